#include "cli/output.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "cli/arguments.h"
#include "os/host.h"
#include "wire/filter.h"

#define MIN_WIDTH 40
#define TERMINAL_WIDTH 80
#define FILE_WIDTH 160

static const char *const row_names[] = {
    [ROWS_KERNEL] = "kernel",           [ROWS_LAUNCH] = "launch", [ROWS_OPCODE] = "opcode",
    [ROWS_INSTRUCTION] = "instruction", [ROWS_CALL] = "call",     [ROWS_RANGE] = "range",
    [ROWS_ALLOCATION] = "allocation"};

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
    style->format = format;
    style->rows = rows;
    return arguments_number(arguments, OPTION_TOP, &style->top, status) &&
           output_parse_width(arguments, &style->width, status);
}

bool output_check_style(const ReportStyle *style, bool timed, Status *status) {
    if (!timed && style->format == FORMAT_PERFETTO)
        return status_fail(status, "--format perfetto needs times, which 'warpmeter time' records");
    if (!timed && style->rows >= ROWS_CALL)
        return status_fail(status, "--by %s needs times, which 'warpmeter time' records",
                           row_names[style->rows]);
    if (timed && (style->rows == ROWS_OPCODE || style->rows == ROWS_INSTRUCTION))
        return status_fail(status, "--by %s needs counts, which 'warpmeter count' records",
                           row_names[style->rows]);
    return true;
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

bool output_report(const Report *report, const ReportStyle *style, FILE *out, Status *status) {
    if (style->format == FORMAT_JSON)
        return report_write_json(report, out, status);
    if (style->format == FORMAT_TABLE) {
        Page page = output_page(out, style->width);
        return report_write_table(report, &page, status);
    }
    /* The others have no place for these. */
    for (size_t i = 0; i < report->request.recording_count; i++) {
        const Recording *recording = &report->request.recordings[i];
        if (*recording->run.partial)
            output_message("'%s' is partial, so launches may be missing: %s", recording->path,
                           recording->run.partial);
        for (size_t n = 0; n < BUFFER_COUNT(&recording->notices, const char *); n++)
            output_message("%s", BUFFER_ITEMS(&recording->notices, const char *)[n]);
    }
    bool lists_all = style->format == FORMAT_CSV && style->rows == ROWS_LAUNCH;
    if (!lists_all && (report->reasons.size || report->timing.lost_transfers))
        output_message("%s; %s--by launch lists them with the reasons",
                       report->timed ? "some launches or copies were not timed"
                                     : "some launches were not counted",
                       style->format == FORMAT_CSV ? "" : "--format csv ");
    if (style->format == FORMAT_PERFETTO)
        return report_write_perfetto(report, out, status);
    if (style->format == FORMAT_CSV)
        return report_write_csv(report, out, status);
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
