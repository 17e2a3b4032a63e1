#include "cli/profile.h"

#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/rerun.h"
#include "cli/session.h"
#include "os/host.h"

#define DEFAULT_TOP 20
#define DRIVER_LIBRARY "libcuda.so.1"

typedef struct {
    const Arguments *arguments;
    Mode mode;
    const char *verb;
    ReportStyle style;
    Buffer metrics;     /* as text */
    Recording baseline; /* its path is NULL if there is none */
    Run run;
} Job;

/* Two runs go by the settings for counting, and one by those for timing. */
static void plan_analysis(const Arguments *arguments, Settings *settings) {
    settings->residence = true;
    settings->once = arguments_value(arguments, OPTION_ONCE) != NULL;
    settings->mode = settings->once ? MODE_TIME : MODE_COUNT;
}

static bool runs_twice(const Job *job) {
    return job->mode == MODE_ANALYZE && !job->run.plan.settings.once;
}

static bool plan(Job *job, Status *status) {
    const Arguments *arguments = job->arguments;
    RunPlan *plan = &job->run.plan;
    Settings *settings = &plan->settings;
    plan->program = arguments_operands(arguments);
    plan->target = arguments->target;
    plan->output = arguments_value(arguments, OPTION_OUTPUT);
    plan->replace = arguments_value(arguments, OPTION_FORCE) != NULL;
    settings->max_launches = UINT64_MAX;
    job->style.top = arguments_value(arguments, OPTION_METRICS) ? 0 : DEFAULT_TOP;
    MetricSelection selection = {0};
    int start = 0;
    bool valid =
        arguments_metrics(arguments, &selection, &job->metrics, status) &&
        arguments_filters(arguments, settings, status) &&
        arguments_number(arguments, OPTION_SKIP, &settings->skip_launches, status) &&
        arguments_number(arguments, OPTION_COUNT, &settings->max_launches, status) &&
        arguments_choice(arguments, OPTION_FROM_START, &start, status) &&
        arguments_seconds(arguments, OPTION_TIMEOUT, &plan->timeout_ms, status) &&
        output_parse_style(arguments, &job->style, status) &&
        output_check_style(&job->style, job->mode, status) &&
        (job->mode != MODE_COUNT || selection_check_untimed(&selection, status)) &&
        (settings->mode != MODE_TRACE || trace_parse_settings(arguments, &settings->trace, status));
    if (settings->mode == MODE_COUNT)
        settings->tallies =
            selection_count(&selection) ? selection_tallies(&selection) : TALLY_DEFAULT;
    if (job->mode == MODE_ANALYZE) {
        plan_analysis(arguments, settings);
        settings->tallies =
            selection_count(&selection) ? selection_tallies(&selection) | TALLY_DEFAULT : TALLY_ALL;
    }
    selection_clear(&selection);
    if (!valid)
        return false;
    settings->await_profiler_start = start != 0;
    plan->metrics = text_string(&job->metrics);
    if (settings->mode == MODE_COUNT &&
        (job->style.rows == ROWS_OPCODE || job->style.rows == ROWS_INSTRUCTION))
        settings->tallies |= TALLY_BIT(TALLY_WARP_INSTRUCTIONS);
    if (!settings->max_launches)
        return status_fail(status, "-c 0 would %s nothing; leave -c out for no limit", job->verb);
    if (job->style.format == FORMAT_HTML && stream_is_terminal(stderr))
        return status_fail(status, "--format html is for a browser; record without it, then run "
                                   "'warpmeter report FILE --format html -o page.html'");
    if (!plan->program[0])
        return status_fail(status, "no program given; try 'warpmeter %s ./app'", job->verb);
    const char *baseline = arguments_value(arguments, OPTION_BASELINE);
    if (baseline && !output_open_baseline(&job->baseline, baseline, status))
        return false;
    run_command(&job->run);
    return !(job->run.command.failed || job->metrics.failed) || status_no_memory(status);
}

static void print_fact(const char *label, const char *value) {
    page_item(&(Page){.out = stdout, .width = PAGE_UNLIMITED}, TONE_PLAIN, label, 16, value);
}

static bool describe(Job *job, Status *status) {
    Run *run = &job->run;
    const RunPlan *plan = &run->plan;
    char agent[PATH_SIZE], folder[PATH_SIZE] = ".";
    if (!destination_init(&run->destination, plan->output, plan->replace, plan->program[0], 0,
                          status) ||
        !session_find_agent(agent, status))
        return false;
    path_resolve(".", folder);
    const Settings *settings = &plan->settings;
    print_fact("Would run:", run_command(run));
    if (plan->target) {
        plan->target->describe(plan->target, print_fact);
    } else {
        print_fact("On host:", host_name());
        print_fact("In folder:", folder);
        print_fact("Preloading:", agent);
    }
    print_fact("Recording to:", run->destination.path);
    if (job->mode == MODE_ANALYZE)
        print_fact("Runs:", runs_twice(job) ? "two, for times and then for counts" : "one");
    if (settings->tallies)
        print_fact("Metrics:", *plan->metrics              ? plan->metrics
                               : job->mode == MODE_ANALYZE ? "all"
                                                           : "all that need no addresses");
    if (settings->mode == MODE_TRACE)
        trace_describe(job->arguments, &settings->trace, print_fact);
    for (uint32_t i = 0; i < settings->kernel_count; i++)
        print_fact("Kernel:", settings->kernels[i]);
    for (uint32_t i = 0; i < settings->skipped_library_count; i++)
        print_fact("Skip library:", settings->skipped_libraries[i]);
    for (uint32_t i = 0; i < settings->nvtx_range_count; i++)
        print_fact("NVTX range:", settings->nvtx_ranges[i]);
    if (settings->await_profiler_start)
        print_fact("Starting at:", "cudaProfilerStart");
    if (plan->timeout_ms)
        print_fact("Timeout (s):", arguments_value(job->arguments, OPTION_TIMEOUT));
    if (settings->skip_launches)
        print_fact("Skip launches:", arguments_value(job->arguments, OPTION_SKIP));
    if (settings->max_launches != UINT64_MAX)
        print_fact((const char *const[]){[MODE_COUNT] = "Count at most:",
                                         [MODE_TIME] = "Time at most:",
                                         [MODE_TRACE] = "Trace at most:",
                                         [MODE_ANALYZE] = "Take at most:"}[job->mode],
                   arguments_value(job->arguments, OPTION_COUNT));
    return true;
}

static const char *driver_advice(int init_result) {
    switch (init_result) {
    case 34:
        return "the library that was loaded is the toolkit's stub; take its folder out of "
               "LD_LIBRARY_PATH";
    case 100:
        return "it found no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case 803:
        return "its library and kernel module differ in version; check nvidia-smi";
    default:
        return "check that nvidia-smi works for this user";
    }
}

/* Says why a recording holds no launch, and returns whether that is a failure of the run. */
static bool explain_no_launch(const Run *run, const Recording *recording) {
    size_t count = BUFFER_COUNT(&recording->processes, StoredProcess);
    for (size_t i = 0; i < count; i++) {
        int result = BUFFER_ITEMS(&recording->processes, StoredProcess)[i].init_result;
        if (!result)
            continue;
        output_message("no kernel was launched: the CUDA driver did not start (cuInit returned "
                       "%d): %s",
                       result, driver_advice(result));
        return true;
    }
    if ((count || run->timed_out) && *recording->run.partial) {
        output_message("no kernel launch was recorded, but some may be missing: %s",
                       recording->run.partial);
        return true;
    }
    if (!count && !run->plan.target && host_program_is_privileged(run->plan.program[0])) {
        output_message(
            "nothing was seen: '%s' is set-uid or set-gid or has capabilities, so the "
            "loader keeps warpmeter's agent out of it; profile a plain copy, made with cp",
            run->plan.program[0]);
        return true;
    }
    if (!count && (run->plan.target ? run->lacks_driver : !host_can_load_library(DRIVER_LIBRARY))) {
        output_message("no kernel was launched: no CUDA driver was found (" DRIVER_LIBRARY "). Run "
                       "this on a machine with an NVIDIA GPU and its driver; in a container, pass "
                       "the GPU in (docker run --gpus all). 'warpmeter inspect' needs neither");
        return true;
    }
    if (run->child.exit_code)
        output_message("no kernel was launched before the program ended with %s %d; check that it "
                       "works without warpmeter",
                       run->child.exit_signal ? "signal" : "exit code",
                       run->child.exit_signal ? run->child.exit_signal : run->child.exit_code);
    else if (count &&
             (run->plan.settings.await_profiler_start || run->plan.settings.nvtx_range_count))
        output_message(
            "no kernel was recorded, though the program used CUDA; check that it launches one %s",
            run->plan.settings.await_profiler_start ? "after cudaProfilerStart"
                                                    : "inside a range of --nvtx-include");
    else if (count)
        output_message("no kernel was launched, though the program used CUDA; check that its "
                       "arguments make it run one, and that its launches succeed");
    else
        output_message("no kernel was launched: the program never initialised CUDA. If it should "
                       "have, check that it is not setuid, and that no wrapper (sudo, env -i, "
                       "ssh, docker) drops LD_PRELOAD; run warpmeter inside such a wrapper");
    return run->child.exit_code != 0;
}

/* An empty recording is of use only to a script that named it, and never worth an older one. One
 * that holds driver calls is worth a report. */
static bool keeps_empty_recording(const Run *run, Status *status, bool *keep, bool *show) {
    Recording recording;
    bool read = recording_open(&recording, run->destination.draft, status);
    bool failed = read && explain_no_launch(run, &recording);
    *show = read && !failed && recording.functions.size;
    for (size_t i = 0; !*show && i < BUFFER_COUNT(&recording.notices, const char *); i++)
        output_message("%s", BUFFER_ITEMS(&recording.notices, const char *)[i]);
    recording_close(&recording);
    *keep = *show || run->destination.chosen;
    if (*keep && failed && path_kind(run->destination.path) != PATH_ABSENT) {
        output_message("the older '%s' is left as it was", run->destination.path);
        *keep = false;
    }
    return read;
}

static void print_footer(const Job *job, const Report *report) {
    static const char *const more[] = {[MODE_COUNT] = "--metrics all",
                                       [MODE_TIME] = "--by launch, or --format perfetto",
                                       [MODE_TRACE] = "--accesses, or --by launch",
                                       [MODE_ANALYZE] = "--source, or --format html -o page.html"};
    Buffer path = {0}, text = {0};
    text_add_shell_word(&path, job->run.destination.path);
    text_format(&text, "Recorded. For more: warpmeter report %s %s", text_string(&path),
                more[report->timed ? MODE_TIME : job->mode]);
    Page page = output_page(stderr, job->style.width);
    fputc('\n', stderr);
    page_paragraph(&page, TONE_FAINT, 0, text_string(&text));
    buffer_clear(&path);
    buffer_clear(&text);
}

static void explain_filters(const Recording *recording, const Settings *settings) {
    output_unmatched_kernels(recording, 1, settings);
    if (settings->skip_launches)
        output_message("no launch was left after -s %" PRIu64 "; it counts, in each process, "
                       "the launches that pass the other filters",
                       settings->skip_launches);
    if (settings->nvtx_range_count)
        output_message(
            "no launch was selected; check that the program opens the NVTX range '%s' around one",
            settings->nvtx_ranges[0]);
    if (settings->await_profiler_start)
        output_message("no launch was selected; with --profile-from-start off, the program must "
                       "call cudaProfilerStart");
}

static bool print_report(Job *job, Status *status) {
    Recording recording;
    Report report = {0};
    ReportRequest request = {.recordings = &recording,
                             .recording_count = 1,
                             .rows = job->style.rows,
                             .top = job->style.top,
                             .baselines = &job->baseline,
                             .baseline_count = job->baseline.path != NULL,
                             .keeps_launches = output_shows_launches(&job->style)};
    bool table = job->style.format == FORMAT_TABLE;
    fputs(table ? "\n" : "", stderr);
    bool printed = recording_open(&recording, job->run.destination.path, status);
    /* Where analyze stopped after its first run. */
    if (printed && recording_is_timed(&recording) &&
        (request.rows == ROWS_OPCODE || request.rows == ROWS_INSTRUCTION))
        request.rows = ROWS_KERNEL;
    printed = printed && report_open(&report, &request, status) &&
              output_report(&report, &job->style, stderr, status);
    if (printed && table)
        print_footer(job, &report);
    if (printed && report.launches && report.filtered == report.launches)
        explain_filters(&recording, &job->run.plan.settings);
    report_close(&report);
    recording_close(&recording);
    return printed;
}

static bool conclude(Job *job, Status *status) {
    Run *run = &job->run;
    bool keep = true, show = true;
    if (!run->worked && !keeps_empty_recording(run, status, &keep, &show))
        return false;
    if (keep && !run_publish(run, status))
        return false;
    if (show) {
        child_stop_holding_signals();
        if (!print_report(job, status))
            return false;
    }
    return !*run->failure.message || status_fail(status, "%s", run->failure.message);
}

int profile_program(Mode mode, const Arguments *arguments, Status *status) {
    Job job = {.arguments = arguments,
               .mode = mode,
               .verb = mode_name(mode),
               .run.plan.settings.mode = mode};
    int code = EXIT_OWN_FAILURE;
    if (plan(&job, status)) {
        bool dry = arguments_value(arguments, OPTION_DRY_RUN) != NULL;
        code = dry                ? 0
               : runs_twice(&job) ? run_record_twice(&job.run, status)
                                  : run_record(&job.run, status);
        if (!code && !(dry ? describe : conclude)(&job, status))
            code = EXIT_OWN_FAILURE;
    }
    run_clear(&job.run);
    recording_close(&job.baseline);
    buffer_clear(&job.metrics);
    if (code || !job.run.child.ended)
        return code;
    fflush(stderr);
    child_exit_alike(&job.run.child);
}
