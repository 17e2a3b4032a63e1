/* warpmeter report */
#include <errno.h>
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/source_files.h"
#include "os/host.h"
#include "report/join.h"
#include "report/source.h"
#include "store/traces.h"
#include "wire/filter.h"

static bool selects(const void *filter, const char *mangled) {
    return filter_selects_kernel(filter, mangled);
}

/* `-o *.wm` and the like must not cost the user a recording. */
static bool check_output(const char *path, const Report *report, Status *status) {
    bool precious = false;
    for (size_t i = 0; i < report->request.recording_count; i++)
        precious = precious || path_same_file(path, report->request.recordings[i].path);
    if (!precious && path_kind(path) == PATH_FILE) {
        Recording recording;
        precious = recording_open(&recording, path, status);
        recording_close(&recording);
    }
    return !precious ||
           status_fail(status, "'%s' is a recording; give -o another name for the report", path);
}

static bool is_stdout(const char *path) {
    return !path || text_equal(path, "-");
}

static bool output(const Report *report, const ReportStyle *style, FILE *out, Status *status) {
    for (size_t i = 0; i < report->request.recording_count; i++)
        source_files_lend(&report->request.recordings[i]);
    if (report->request.view != VIEW_SOURCE || style->format == FORMAT_TABLE)
        return output_report(report, style, out, status);
    return (style->format == FORMAT_CSV ? report_write_source_csv
                                        : report_write_source_json)(report, out, status);
}

static bool write_report(const Report *report, const ReportStyle *style, const char *path,
                         Status *status) {
    if (is_stdout(path))
        return output(report, style, stdout, status);
    if (!check_output(path, report, status))
        return false;
    FILE *out = fopen(path, "we");
    if (!out)
        return status_fail(status, "cannot create '%s': %s", path, strerror(errno));
    bool whole = output(report, style, out, status), failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return status_fail(status, "cannot write '%s': %s", path, strerror(errno));
    return whole;
}

/* The files of one report. */
typedef struct {
    Recording *recordings;
    size_t count;
} Files;

/* Beside a trace, timed recordings are its baselines, and go last. */
static void set_baselines_apart(const Files *files, ReportRequest *request) {
    Recording *recordings = request->recordings = files->recordings;
    size_t traces = 0, timed = 0;
    for (size_t i = 0; i < files->count; i++) {
        traces += recording_is_traced(&recordings[i]);
        timed += recording_is_timed(&recordings[i]);
    }
    request->baseline_count = traces && traces + timed == files->count ? timed : 0;
    request->recording_count = files->count - request->baseline_count;
    request->baselines = recordings + request->recording_count;
    for (size_t i = 0, placed = 0; request->baseline_count && i < files->count; i++)
        if (recording_is_traced(&recordings[i])) {
            Recording trace = recordings[i];
            memmove(recordings + placed + 1, recordings + placed, (i - placed) * sizeof trace);
            recordings[placed++] = trace;
        }
}

static bool open_files(const Arguments *arguments, Files *files, Status *status) {
    size_t count = arguments_operand_count(arguments);
    const char *baseline = arguments_value(arguments, OPTION_BASELINE);
    if (!count)
        return status_fail(status, "no recording given; try 'warpmeter report app.wm', after "
                                   "'warpmeter count ./app'");
    if (!(files->recordings = calloc(count + 1, sizeof *files->recordings)))
        return status_no_memory(status);
    for (size_t i = 0; i < count; i++)
        if (!output_open_recording(&files->recordings[files->count++],
                                   arguments_operands(arguments)[i], status))
            return false;
    return !baseline || output_open_baseline(&files->recordings[files->count++], baseline, status);
}

static Mode mode_of(const ReportRequest *request) {
    const Recording *recording = request->recordings;
    if (recording_is_joined(recording) || join_is_due(recording, request->recording_count))
        return MODE_ANALYZE;
    return recording_is_timed(recording)    ? MODE_TIME
           : recording_is_traced(recording) ? MODE_TRACE
                                            : MODE_COUNT;
}

static bool check_trace_options(const Arguments *arguments, const ReportRequest *request,
                                Status *status) {
    for (size_t i = 0; i < BUFFER_COUNT(&arguments->options, GivenOption); i++) {
        const Option *option = BUFFER_ITEMS(&arguments->options, GivenOption)[i].option;
        bool needs_trace = option->id == OPTION_ACCESSES || option->id == OPTION_LAUNCH ||
                           option->id == OPTION_SPACE || option->id == OPTION_ALLOCATION ||
                           option->id == OPTION_BASELINE;
        if (needs_trace && !recording_is_traced(request->recordings))
            return status_fail(
                status, "--%s needs a trace, and '%.300s' is none; 'warpmeter trace' records one",
                option->name, request->recordings->path);
        if (request->lists_accesses && (option->id == OPTION_BY || option->id == OPTION_TOP))
            return status_fail(status, "--accesses lists every access, so it takes no --%s",
                               option->name);
    }
    return !request->lists_accesses || request->recording_count == 1 ||
           status_fail(status, "--accesses takes one recording at a time");
}

static bool check_list_format(const ReportRequest *request, ReportFormat format, const char *path,
                              Status *status) {
    if (format != FORMAT_NPY)
        return !request->lists_accesses || format == FORMAT_TABLE || format == FORMAT_CSV ||
               status_fail(status, "--accesses takes --format table, csv or npy");
    if (!request->lists_accesses)
        return status_fail(status, "--format npy is for the accesses of a trace; add --accesses");
    return !is_stdout(path) || !stream_is_terminal(stdout) ||
           status_fail(status, "--format npy is binary; give -o FILE, or redirect it");
}

static bool choose_view(const Arguments *arguments, ReportFormat format, ReportRequest *request,
                        Status *status) {
    bool source = arguments_value(arguments, OPTION_SOURCE),
         findings = arguments_value(arguments, OPTION_FINDINGS);
    if (!source && !findings)
        return true;
    const char *name = source ? "--source" : "--findings";
    request->view = source ? VIEW_SOURCE : VIEW_FINDINGS;
    request->rows = source ? ROWS_INSTRUCTION : ROWS_KERNEL;
    if (source + findings + request->lists_accesses > 1)
        return status_fail(status, "give --source, --findings and --accesses one at a time");
    if (arguments_value(arguments, OPTION_BY))
        return status_fail(status, "%s has rows of its own, so it takes no --by", name);
    return format == FORMAT_TABLE || format == FORMAT_JSON || (source && format == FORMAT_CSV) ||
           status_fail(status, "%s takes --format table%s or json", name, source ? ", csv" : "");
}

static bool check_view(const ReportRequest *request, Status *status) {
    return request->view != VIEW_SOURCE || mode_of(request) != MODE_TIME ||
           status_fail(status,
                       "--source needs counts, and '%.300s' holds only times; 'warpmeter analyze' "
                       "records both",
                       request->recordings->path);
}

static void explain_empty_selection(const Report *report) {
    const ReportRequest *request = &report->request;
    output_unmatched_kernels(request->recordings, request->recording_count, request->filter);
    if (request->accesses.launches.size && !report->counted)
        output_message("--launch selected no traced launch; --by launch lists them");
}

static bool report_files(const Arguments *arguments, ReportRequest request,
                         const ReportStyle *style, Status *status) {
    const char *path = arguments_value(arguments, OPTION_OUTPUT);
    Files files = {0};
    Report report = {0};
    bool done = check_list_format(&request, style->format, path, status) &&
                open_files(arguments, &files, status);
    if (done)
        set_baselines_apart(&files, &request);
    done = done && check_trace_options(arguments, &request, status) &&
           check_view(&request, status) && output_check_style(style, mode_of(&request), status) &&
           report_open(&report, &request, status) && write_report(&report, style, path, status);
    fflush(stdout);
    if (done)
        explain_empty_selection(&report);
    report_close(&report);
    for (size_t i = 0; i < files.count; i++)
        recording_close(&files.recordings[i]);
    free(files.recordings);
    return done;
}

static int run_report(const Arguments *arguments, Status *status) {
    MetricSelection metrics = {0};
    Settings filter = {0};
    ReportStyle style = {0};
    AccessFilter accesses = {0};
    bool done = output_parse_style(arguments, &style, status) &&
                arguments_metrics(arguments, &metrics, NULL, status) &&
                arguments_filters(arguments, &filter, status) &&
                arguments_ranges(arguments, OPTION_LAUNCH, &accesses.launches, status) &&
                arguments_ranges(arguments, OPTION_ALLOCATION, &accesses.allocations, status) &&
                arguments_spaces(arguments, &accesses.spaces, status);
    ReportRequest request = {.metrics = &metrics,
                             .selects = selects,
                             .filter = &filter,
                             .rows = style.rows,
                             .top = style.top,
                             .accesses = accesses,
                             .lists_accesses = arguments_value(arguments, OPTION_ACCESSES) != NULL,
                             .keeps_launches = output_shows_launches(&style)};
    done = done && choose_view(arguments, style.format, &request, status) &&
           report_files(arguments, request, &style, status);
    selection_clear(&metrics);
    access_filter_clear(&accesses);
    return done ? 0 : EXIT_BAD_INPUT;
}

const Command report_command = {
    .name = "report",
    .summary = "Show recordings as a table, CSV, JSON or a Perfetto trace",
    .usage = "[OPTIONS] FILE...",
    .description =
        "Reports on recordings that 'warpmeter analyze', 'count', 'time' or 'trace' made. It needs "
        "no GPU. "
        "Times and counts of one program are joined as analyze does. "
        "Kernels are summed over all the files, and the ranks of a parallel job are compared.",
    .options =
        (const Option[]){
            {OPTION_METRICS, 'm', "metrics", "A,B|memory|all",
             "The metrics to show (default: those that the run asked for)"},
            KERNEL_OPTION("Show"),
            {OPTION_OUTPUT, 'o', "output", "FILE", "Write the report there, and not to stdout"},
            {OPTION_FORMAT, 0, "format", FORMATS "|npy",
             FORMATS_HELP NCU_CSV_HELP ". npy is NumPy's, for --accesses"},
            ROW_OPTIONS("kernel|launch|opcode|instruction|call|range|allocation|line", "0"),
            {OPTION_SOURCE, 0, "source", NULL,
             "Show each kernel's source, with the counts of each line"},
            {OPTION_FINDINGS, 0, "findings", NULL, "Show only what to fix, and where"},
            {OPTION_ACCESSES, 0, "accesses", NULL,
             "List every access of a trace, in place of its summary"},
            {OPTION_LAUNCH, 0, "launch", "N,A-B", "Of a trace, take only these launches"},
            SPACE_OPTION("Of a trace, take"),
            ALLOCATION_OPTION("Of a trace, take"),
            BASELINE_OPTION,
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter report app.wm", "The main figures of each kernel"},
            {"warpmeter report app.wm -k gemm --metrics all", "Every metric of one kernel"},
            {"warpmeter report app.wm -k gemm --by opcode", "Its opcode histogram"},
            {"warpmeter report app.wm -k gemm --source", "Its source, line by line"},
            {"warpmeter report app.wm --format csv -o app.csv", "One row for each launch"},
            {"warpmeter report app.wm --format perfetto -o app.json",
             "A timeline for ui.perfetto.dev"},
            {"warpmeter report app-rank*.wm", "The imbalance between ranks"},
            {"warpmeter report app.wm --accesses --format npy -o app.npy",
             "A trace's accesses, for NumPy"},
            {0},
        },
    .run = run_report,
};
