/* warpmeter report */
#include <errno.h>
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/output.h"
#include "os/file.h"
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

static bool write_report(const Report *report, const ReportStyle *style, const char *path,
                         Status *status) {
    if (!path || text_equal(path, "-"))
        return output_report(report, style, stdout, status);
    if (!check_output(path, report, status))
        return false;
    FILE *out = fopen(path, "we");
    if (!out)
        return status_fail(status, "cannot create '%s': %s", path, strerror(errno));
    bool whole = output_report(report, style, out, status), failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return status_fail(status, "cannot write '%s': %s", path, strerror(errno));
    return whole;
}

static bool report_files(const Arguments *arguments, ReportRequest request,
                         const ReportStyle *style, Status *status) {
    request.recording_count = arguments_operand_count(arguments);
    if (!request.recording_count)
        return status_fail(status, "no recording given; try 'warpmeter report app.wm', after "
                                   "'warpmeter count ./app'");
    request.recordings = calloc(request.recording_count, sizeof *request.recordings);
    if (!request.recordings)
        return status_no_memory(status);
    bool done = true;
    for (size_t i = 0; done && i < request.recording_count; i++)
        done = recording_open(&request.recordings[i], arguments_operands(arguments)[i], status);
    Report report = {0};
    done = done && report_open(&report, &request, status) &&
           output_check_style(style, recording_is_timed(request.recordings), status) &&
           write_report(&report, style, arguments_value(arguments, OPTION_OUTPUT), status);
    fflush(stdout);
    if (done)
        output_unmatched_kernels(request.recordings, request.recording_count, request.filter);
    report_close(&report);
    for (size_t i = 0; i < request.recording_count; i++)
        recording_close(&request.recordings[i]);
    free(request.recordings);
    return done;
}

static int run_report(const Arguments *arguments, Status *status) {
    MetricSelection metrics = {0};
    Settings filter = {0};
    ReportStyle style = {0};
    bool done = output_parse_style(arguments, &style, status) &&
                arguments_metrics(arguments, &metrics, NULL, status) &&
                arguments_filters(arguments, &filter, status);
    ReportRequest request = {.metrics = &metrics,
                             .selects = selects,
                             .filter = &filter,
                             .rows = style.rows,
                             .top = style.top};
    done = done && report_files(arguments, request, &style, status);
    selection_clear(&metrics);
    return done ? 0 : EXIT_BAD_INPUT;
}

const Command report_command = {
    .name = "report",
    .summary = "Show recordings as a table, CSV, JSON or a Perfetto trace",
    .usage = "[OPTIONS] FILE...",
    .description = "Reports on recordings that 'warpmeter count' or 'warpmeter time' made. It "
                   "needs no GPU. Kernels "
                   "are summed over all the files, and the ranks of a parallel job are compared.",
    .options =
        (const Option[]){
            {OPTION_METRICS, 'm', "metrics", "A,B|all",
             "The metrics to show (default: those that the run asked for)"},
            KERNEL_OPTION("Show"),
            {OPTION_OUTPUT, 'o', "output", "FILE", "Write the report there, and not to stdout"},
            STYLE_OPTIONS("kernel|launch|opcode|instruction|call|range|allocation", "0"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter report app.wm", "The main figures of each kernel"},
            {"warpmeter report app.wm -k gemm --metrics all", "Every metric of one kernel"},
            {"warpmeter report app.wm -k gemm --by opcode", "Its opcode histogram"},
            {"warpmeter report app.wm --format csv -o app.csv", "One row for each launch"},
            {"warpmeter report app.wm --format perfetto -o app.json",
             "A timeline for ui.perfetto.dev"},
            {"warpmeter report app-rank*.wm", "The imbalance between ranks"},
            {0},
        },
    .run = run_report,
};
