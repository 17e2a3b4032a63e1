/* warpmeter diff */
#include "report/diff.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "store/traces.h"
#include "wire/filter.h"

typedef struct {
    Settings filter;
    Buffer measures, rules;
    int format;
    uint64_t width;
    Recording recordings[SIDES];
    Report reports[SIDES];
    Diff diff;
} Job;

static bool selects(const void *filter, const char *mangled) {
    return filter_selects_kernel(filter, mangled);
}

static bool parse(Job *job, const Arguments *arguments, Status *status) {
    const GivenOption *given;
    for (size_t at = 0; (given = arguments_next_use(arguments, OPTION_METRICS, &at));)
        if (!measures_add_list(&job->measures, given->value, status))
            return false;
    for (size_t at = 0; (given = arguments_next_use(arguments, OPTION_FAIL_IF, &at));) {
        Rule rule;
        if (!rule_parse(&rule, given->value, status))
            return false;
        buffer_append(&job->rules, &rule, sizeof rule);
    }
    return (!job->rules.failed || status_no_memory(status)) &&
           arguments_filters(arguments, &job->filter, status) &&
           arguments_choice(arguments, OPTION_FORMAT, &job->format, status) &&
           output_parse_width(arguments, &job->width, status) &&
           (arguments_operand_count(arguments) == SIDES ||
            status_fail(status, "give two recordings, as in 'warpmeter diff old.wm new.wm'"));
}

static bool open_side(Job *job, int side, const char *path, Status *status) {
    Recording *recording = &job->recordings[side];
    ReportRequest request = {
        .recordings = recording, .recording_count = 1, .selects = selects, .filter = &job->filter};
    return output_open_recording(recording, path, status) &&
           (!recording_is_traced(recording) ||
            status_fail(status, "'%.300s' holds a trace; diff compares counts and times", path)) &&
           report_open(&job->reports[side], &request, status);
}

static bool write_diff(const Job *job, Status *status) {
    const Diff *diff = &job->diff;
    Page page = output_page(stdout, job->width);
    bool written = job->format == FORMAT_TABLE ? diff_write_table(diff, job->measures.size, &page)
                   : job->format == FORMAT_CSV ? diff_write_csv(diff, stdout)
                                               : diff_write_json(diff, stdout);
    fflush(stdout);
    output_unmatched_kernels(job->recordings, SIDES, &job->filter);
    for (int side = 0; job->format == FORMAT_CSV && side < SIDES; side++)
        if (*job->recordings[side].run.partial)
            output_message("'%s' is partial, so launches may be missing: %s",
                           job->recordings[side].path, job->recordings[side].run.partial);
    for (size_t i = 0; job->format != FORMAT_TABLE && i < BUFFER_COUNT(&diff->failures, Failure);
         i++) {
        Buffer text = {0};
        diff_add_failure(&text, &BUFFER_ITEMS(&diff->failures, Failure)[i]);
        output_message("%s", text_string(&text));
        buffer_clear(&text);
    }
    return written || status_no_memory(status);
}

static int run_diff(const Arguments *arguments, Status *status) {
    Job job = {0};
    bool done = parse(&job, arguments, status);
    for (int side = 0; done && side < SIDES; side++)
        done = open_side(&job, side, arguments_operands(arguments)[side], status);
    done = done &&
           diff_init(&job.diff, &job.reports[SIDE_OLD], &job.reports[SIDE_NEW], &job.measures,
                     &job.rules, status) &&
           write_diff(&job, status);
    int code = !done ? EXIT_BAD_INPUT : job.diff.failures.size ? EXIT_RULE_FAILED : 0;
    if (done)
        *status = (Status){0};
    diff_clear(&job.diff);
    for (int side = 0; side < SIDES; side++) {
        report_close(&job.reports[side]);
        recording_close(&job.recordings[side]);
    }
    buffer_clear(&job.measures);
    buffer_clear(&job.rules);
    return code;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Compare two recordings kernel by kernel, and fail on a regression",
    .usage = "[OPTIONS] OLD NEW",
    .description =
        "Compares the counts and times of each kernel, summed over its launches. It needs no GPU. "
        "It exits 1 if a rule of --fail-if is tripped for any kernel, or cannot be checked: "
        "because the kernel is in only one recording, or was not measured in every launch.",
    .options =
        (const Option[]){
            {OPTION_METRICS, 'm', "metrics", "A,B|memory|all",
             "What to show: metrics, launches, time, average_time or registers (default: those of "
             "the main ones that differ)"},
            {OPTION_FAIL_IF, 0, "fail-if", "RULE",
             "A name, one of > >= < <= !=, and a change with its sign (+2%, -1000, +10us) or a new "
             "value without one; repeat it for several"},
            KERNEL_OPTION("Compare"),
            {OPTION_FORMAT, 0, "format", "table|csv|json", "The output's format (default: table)"},
            WIDTH_OPTION,
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter diff old.wm new.wm", "What changed"},
            {"warpmeter diff old.wm new.wm --fail-if 'inst_executed>+2%'",
             "A regression check that noise cannot trip"},
            {"warpmeter diff old.wm new.wm --fail-if 'time>+10%' --fail-if 'gld_efficiency<80'",
             "Two rules, on recordings of analyze"},
            {0},
        },
    .run = run_diff,
};
