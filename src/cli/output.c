#include "cli/output.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "cli/arguments.h"
#include "os/file.h"
#include "os/host.h"
#include "report/access_list.h"
#include "report/html.h"
#include "report/trace_notes.h"
#include "report/trace_records.h"
#include "store/journal.h"
#include "wire/filter.h"

#define MIN_WIDTH 40
#define TERMINAL_WIDTH 80
#define FILE_WIDTH 160

static const char *const row_names[] = {
    [ROWS_KERNEL] = "kernel",           [ROWS_LAUNCH] = "launch", [ROWS_OPCODE] = "opcode",
    [ROWS_INSTRUCTION] = "instruction", [ROWS_CALL] = "call",     [ROWS_RANGE] = "range",
    [ROWS_ALLOCATION] = "allocation",   [ROWS_LINE] = "line"};

bool output_parse_width(const Arguments *arguments, uint64_t *width, Status *status) {
    *width = WIDTH_AUTOMATIC;
    return arguments_number(arguments, OPTION_WIDTH, width, status);
}

bool output_parse_style(const Arguments *arguments, ReportStyle *style, Status *status) {
    int format = FORMAT_TABLE;
    if (!arguments_choice(arguments, OPTION_FORMAT, &format, status))
        return false;
    int rows = format == FORMAT_CSV ? ROWS_LAUNCH : ROWS_KERNEL;
    if (!arguments_choice(arguments, OPTION_BY, &rows, status))
        return false;
    /* Each command offers its own rows, so they go by name. */
    const char *by = arguments_value(arguments, OPTION_BY);
    for (size_t i = 0; by && i < COUNT_OF(row_names); i++)
        rows = text_equal(by, row_names[i]) ? (int)i : rows;
    if (by && format == FORMAT_HTML)
        return status_fail(status, "--format html has every kind of row, so it takes no --by");
    style->format = format;
    style->rows = format == FORMAT_HTML ? ROWS_INSTRUCTION : rows;
    return arguments_number(arguments, OPTION_TOP, &style->top, status) &&
           output_parse_width(arguments, &style->width, status);
}

bool output_check_style(const ReportStyle *style, Mode mode, Status *status) {
    static const char *const sources[] = {[MODE_COUNT] = "counts, which 'warpmeter count' records",
                                          [MODE_TIME] = "times, which 'warpmeter time' records",
                                          [MODE_TRACE] =
                                              "a trace, which 'warpmeter trace' records"};
    /* The mode to advise, and another that has these rows. */
    static const Mode modes[][2] = {
        [ROWS_OPCODE] = {MODE_COUNT, MODE_COUNT},    [ROWS_INSTRUCTION] = {MODE_COUNT, MODE_TRACE},
        [ROWS_CALL] = {MODE_TIME, MODE_TIME},        [ROWS_RANGE] = {MODE_TIME, MODE_TIME},
        [ROWS_ALLOCATION] = {MODE_TIME, MODE_TRACE}, [ROWS_LINE] = {MODE_TRACE, MODE_TRACE}};
    if (mode == MODE_COUNT && style->format == FORMAT_PERFETTO)
        return status_fail(status, "--format perfetto needs %s", sources[MODE_TIME]);
    if (mode == MODE_TRACE && style->format == FORMAT_NCU_CSV)
        return status_fail(status,
                           "--format ncu-csv needs counts or times; for a trace, use --format csv");
    if (style->format == FORMAT_HTML)
        return true;
    const Mode *having = modes[style->rows];
    return style->rows <= ROWS_LAUNCH || mode == having[0] || mode == having[1] ||
           (mode == MODE_ANALYZE && having[0] != MODE_TRACE) ||
           status_fail(status, "--by %s needs %s", row_names[style->rows], sources[having[0]]);
}

bool output_shows_launches(const ReportStyle *style) {
    return style->rows == ROWS_LAUNCH || style->format == FORMAT_JSON ||
           style->format == FORMAT_PERFETTO || style->format == FORMAT_HTML;
}

bool output_open_recording(Recording *recording, const char *path, Status *status) {
    *recording = (Recording){0};
    char draft[PATH_SIZE];
    if (path_kind(path) == PATH_ABSENT && file_find_draft(path, draft))
        return status_fail(status,
                           "there is no '%.150s', since its run goes on or warpmeter was killed; "
                           "what was recorded is in '%.200s'",
                           path, draft);
    return journal_recover(path, status) && recording_open(recording, path, status);
}

bool output_open_baseline(Recording *baseline, const char *path, Status *status) {
    return output_open_recording(baseline, path, status) &&
           (recording_is_timed(baseline) ||
            status_fail(status, "the baseline '%s' holds no times; record it with 'warpmeter time'",
                        path));
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

Page output_page(FILE *out, uint64_t width) {
    bool terminal = stream_is_terminal(out);
    if (width == WIDTH_AUTOMATIC) {
        width = strtoul(variable("COLUMNS"), NULL, 10);
        width = width ? width : stream_columns(out);
        width = width ? width : terminal ? TERMINAL_WIDTH : FILE_WIDTH;
    }
    if (!width || width > PAGE_UNLIMITED)
        width = PAGE_UNLIMITED;
    return (Page){.out = out,
                  .width = width < MIN_WIDTH ? MIN_WIDTH : width,
                  .colour =
                      terminal && !*variable("NO_COLOR") && !text_equal(variable("TERM"), "dumb")};
}

/* For the formats that have no place for them. */
static void print_caveats(const Report *report, const ReportStyle *style) {
    for (size_t i = 0; i < report->request.recording_count; i++) {
        const Recording *recording = &report->request.recordings[i];
        if (*recording->run.partial)
            output_message("'%s' is partial, so launches may be missing: %s", recording->path,
                           recording->run.partial);
        for (size_t n = 0; n < BUFFER_COUNT(&recording->notices, const char *); n++)
            output_message("%s", BUFFER_ITEMS(&recording->notices, const char *)[n]);
    }
    bool lists_all = style->format == FORMAT_CSV && style->rows == ROWS_LAUNCH &&
                     !report->request.lists_accesses;
    if (!lists_all && (report->reasons.size || report->timing.lost_transfers))
        output_message("%s; %s--by launch lists them with the reasons",
                       report->timed    ? "some launches or copies were not timed"
                       : report->traced ? "some launches were not traced"
                                        : "some launches were not counted",
                       style->format == FORMAT_CSV ? "" : "--format csv ");
    Buffer caveats = {0};
    if (report->traced)
        trace_add_caveats(report, &caveats);
    const char *caveat;
    for (size_t at = 0; (caveat = span_string(buffer_span(&caveats), at)); at += strlen(caveat) + 1)
        output_message("%s", caveat);
    buffer_clear(&caveats);
}

bool output_report(const Report *report, const ReportStyle *style, FILE *out, Status *status) {
    bool lists = report->request.lists_accesses;
    if (style->format == FORMAT_JSON)
        return report_write_json(report, out, status);
    if (style->format == FORMAT_HTML)
        return stream_is_terminal(out)
                   ? status_fail(status, "--format html is for a browser; write it to a file with "
                                         "'warpmeter report FILE --format html -o page.html'")
                   : report_write_html(report, out, status);
    if (style->format == FORMAT_TABLE && !lists) {
        Page page = output_page(out, style->width);
        return report_write_table(report, &page, status);
    }
    print_caveats(report, style);
    if (lists)
        return (style->format == FORMAT_NPY   ? report_write_accesses_npy
                : style->format == FORMAT_CSV ? report_write_accesses_csv
                                              : report_write_accesses_text)(report, out, status);
    if (style->format == FORMAT_PERFETTO)
        return report_write_perfetto(report, out, status);
    if (style->format == FORMAT_CSV)
        return (report->traced ? report_write_trace_csv : report_write_csv)(report, out, status);
    if (report->by_events)
        output_message("some launches were timed by events, which overstate by some microseconds");
    return report_write_ncu_csv(report, out, status);
}

void output_message(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    Buffer printable = {0};
    text_add_printable(&printable, message);
    fprintf(stderr, "warpmeter: %s\n", printable.failed ? format : text_string(&printable));
    fflush(stderr);
    buffer_clear(&printable);
}

void output_unmatched_kernels(const Recording *recordings, size_t count, const Settings *filter) {
    if (!filter->kernel_count)
        return;
    Suggestion suggestion = {.typed = filter->kernels[0]};
    char example[sizeof suggestion.best] = "";
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < BUFFER_COUNT(&recordings[i].kernels, StoredKernel); k++) {
            const char *mangled = BUFFER_ITEMS(&recordings[i].kernels, StoredKernel)[k].name;
            DemangledName name;
            if (filter_selects_kernel(filter, mangled) || !demangled_name_init(&name, mangled))
                return;
            suggestion_offer(&suggestion, name.bare);
            if (!*example)
                snprintf(example, sizeof example, "%s", name.bare);
            demangled_name_clear(&name);
        }
    }
    if (*example)
        output_message("-k '%s'%s matched no kernel; %s '%s'%s Give a whole name, or regex:PART; "
                       "without -k, all kernels are listed",
                       filter->kernels[0], filter->kernel_count > 1 ? " and the others" : "",
                       *suggestion.best ? "did you mean" : "one that ran is",
                       *suggestion.best ? suggestion.best : example, *suggestion.best ? "?" : ".");
}
