/* warpmeter count */
#include <errno.h>
#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/destination.h"
#include "cli/output.h"
#include "cli/session.h"
#include "metrics/occupancy.h"
#include "os/host.h"
#include "report/catalogue.h"

#define DEFAULT_TOP 20
#define DRIVER_LIBRARY "libcuda.so.1"

typedef struct {
    const Arguments *arguments;
    char *const *program;
    Settings settings;
    ReportStyle style;
    Buffer metrics, command; /* as text */
    Destination destination;
    Child child;
} Run;

static bool plan(Run *run, Status *status) {
    const Arguments *arguments = run->arguments;
    Settings *settings = &run->settings;
    settings->max_launches = UINT64_MAX;
    run->style.top = arguments_value(arguments, OPTION_METRICS) ? 0 : DEFAULT_TOP;
    MetricSelection selection = {0};
    bool valid = arguments_metrics(arguments, &selection, &run->metrics, status) &&
                 arguments_filters(arguments, settings, status) &&
                 arguments_number(arguments, OPTION_SKIP, &settings->skip_launches, status) &&
                 arguments_number(arguments, OPTION_COUNT, &settings->max_launches, status) &&
                 output_parse_style(arguments, &run->style, status);
    settings->tallies = selection_count(&selection) ? selection_tallies(&selection) : TALLY_ALL;
    selection_clear(&selection);
    if (!valid)
        return false;
    if (run->style.rows == ROWS_OPCODE || run->style.rows == ROWS_INSTRUCTION)
        settings->tallies |= TALLY_BIT(TALLY_WARP_INSTRUCTIONS);
    if (!settings->max_launches)
        return status_fail(status, "-c 0 would count nothing; leave -c out for no limit");
    if (!run->program[0])
        return status_fail(status, "no program given; try 'warpmeter count ./app'");
    for (char *const *word = run->program; *word; word++) {
        text_add(&run->command, word == run->program ? "" : " ");
        text_add_shell_word(&run->command, *word);
    }
    return !(run->command.failed || run->metrics.failed) || status_no_memory(status);
}

static bool choose_destination(Run *run, int pid, Status *status) {
    return destination_init(&run->destination, arguments_value(run->arguments, OPTION_OUTPUT),
                            arguments_value(run->arguments, OPTION_FORCE) != NULL, run->program[0],
                            pid, status);
}

static void print_fact(const char *label, const char *value) {
    page_item(&(Page){.out = stdout, .width = PAGE_UNLIMITED}, TONE_PLAIN, label, 16, value);
}

static bool describe(Run *run, Status *status) {
    char agent[PATH_SIZE], folder[PATH_SIZE] = ".";
    if (!choose_destination(run, 0, status) || !session_find_agent(agent, status))
        return false;
    path_resolve(".", folder);
    const Settings *settings = &run->settings;
    print_fact("Would run:", text_string(&run->command));
    print_fact("On host:", host_name());
    print_fact("In folder:", folder);
    print_fact("Preloading:", agent);
    print_fact("Recording to:", run->destination.path);
    print_fact("Metrics:", run->metrics.size ? text_string(&run->metrics) : "all");
    for (uint32_t i = 0; i < settings->kernel_count; i++)
        print_fact("Kernel:", settings->kernels[i]);
    for (uint32_t i = 0; i < settings->skipped_library_count; i++)
        print_fact("Skip library:", settings->skipped_libraries[i]);
    if (settings->skip_launches)
        print_fact("Skip launches:", arguments_value(run->arguments, OPTION_SKIP));
    if (settings->max_launches != UINT64_MAX)
        print_fact("Count at most:", arguments_value(run->arguments, OPTION_COUNT));
    return true;
}

static StoredOccupancy stored_occupancy(const WireDevice *device, const WireKernel *kernel,
                                        const WireLaunch *launch) {
    Occupancy occupancy = {0};
    StoredOccupancy stored = {.known = occupancy_compute(device, kernel, launch, &occupancy)};
    stored.blocks_per_sm = occupancy.blocks_per_sm;
    stored.warps_per_sm = occupancy.warps_per_sm;
    snprintf(stored.limiter, sizeof stored.limiter, "%s", occupancy.limiter);
    return stored;
}

static Recorder *open_recorder(Run *run, Status *status) {
    if (!choose_destination(run, run->child.pid, status) ||
        !destination_create_draft(&run->destination, status))
        return NULL;
    Buffer views = {0};
    catalogue_add_sql_views(&views);
    RunStart start = {.mode = "count",
                      .command = text_string(&run->command),
                      .host = host_name(),
                      .metrics = text_string(&run->metrics),
                      .views = text_string(&views)};
    Recorder *recorder = recorder_open(run->destination.draft, &start, stored_occupancy, status);
    buffer_clear(&views);
    if (!recorder)
        status_set(status, "cannot write '%.200s': %.200s", run->destination.path, status->message);
    return recorder;
}

static int refuse_program(const char *program, int error, Status *status) {
    char here[PATH_SIZE];
    bool bare = !strchr(program, '/');
    if (error == ENOENT && bare && path_format(here, "./%s", program) &&
        path_kind(here) == PATH_FILE)
        status_set(status, "cannot run '%s': not found in PATH; did you mean './%s'?", program,
                   program);
    else if (error == ENOENT && !bare && path_kind(program) == PATH_FILE)
        status_set(status, "cannot run '%s': its interpreter or loader is missing", program);
    else if (error == ENOENT)
        status_set(status, "cannot run '%s': not found; check its name%s", program,
                   bare ? " and PATH" : "");
    else
        status_set(status, "cannot run '%s': %s; give an executable file", program,
                   strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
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
    if (count && *recording->run.partial) {
        output_message("no kernel launch was recorded, but some may be missing: %s",
                       recording->run.partial);
        return true;
    }
    if (!count && !host_can_load_library(DRIVER_LIBRARY)) {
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
    else if (count)
        output_message("no kernel was launched, though the program used CUDA; check that its "
                       "arguments make it run one, and that its launches succeed");
    else
        output_message("no kernel was launched: the program never initialised CUDA. If it should "
                       "have, check that it is not setuid, and that no wrapper (sudo, env -i, "
                       "ssh, docker) drops LD_PRELOAD; run warpmeter inside such a wrapper");
    return run->child.exit_code != 0;
}

/* An empty recording is of use only to a script that named it, and never worth an older one. */
static bool keeps_empty_recording(const Run *run, Status *status, bool *keep) {
    Recording recording;
    bool read = recording_open(&recording, run->destination.draft, status);
    bool failed = read && explain_no_launch(run, &recording);
    for (size_t i = 0; i < BUFFER_COUNT(&recording.notices, const char *); i++)
        output_message("%s", BUFFER_ITEMS(&recording.notices, const char *)[i]);
    recording_close(&recording);
    *keep = run->destination.chosen;
    if (*keep && failed && path_kind(run->destination.path) != PATH_ABSENT) {
        output_message("the older '%s' is left as it was", run->destination.path);
        *keep = false;
    }
    return read;
}

static void print_footer(const Run *run) {
    Buffer path = {0}, text = {0};
    text_add_shell_word(&path, run->destination.path);
    text_format(&text, "Recorded. For more: warpmeter report %s --metrics all", text_string(&path));
    Page page = output_page(stderr, run->style.width);
    fputc('\n', stderr);
    page_paragraph(&page, TONE_FAINT, 0, text_string(&text));
    buffer_clear(&path);
    buffer_clear(&text);
}

static bool print_report(const Run *run, Status *status) {
    Recording recording;
    Report report = {0};
    ReportRequest request = {.recordings = &recording,
                             .recording_count = 1,
                             .rows = run->style.rows,
                             .top = run->style.top};
    bool table = run->style.format == FORMAT_TABLE;
    fputs(table ? "\n" : "", stderr);
    bool printed = recording_open(&recording, run->destination.path, status) &&
                   report_open(&report, &request, status) &&
                   output_report(&report, &run->style, stderr, status);
    if (printed && table)
        print_footer(run);
    if (printed && report.filtered == report.launches) {
        output_unmatched_kernels(&recording, 1, &run->settings);
        if (run->settings.skip_launches)
            output_message("no launch was left after -s %" PRIu64 "; it counts, in each process, "
                           "the launches that pass the other filters",
                           run->settings.skip_launches);
    }
    report_close(&report);
    recording_close(&recording);
    return printed;
}

static bool conclude(Run *run, Recorder *recorder, Status *status) {
    bool launched = recorder_launch_count(recorder) > 0, keep = true;
    if (!recorder_close(recorder, (RunEnd){run->child.exit_code, run->child.exit_signal}, status))
        return status_fail(status, "cannot write '%.200s': %.200s; free some space or change -o",
                           run->destination.path, status->message);
    if (!launched && !keeps_empty_recording(run, status, &keep))
        return false;
    if (keep && !destination_publish(&run->destination, status))
        return false;
    if (!launched)
        return true;
    child_stop_holding_signals();
    return print_report(run, status);
}

/* Returns 0 if all went well on our side, whatever became of the program. */
static int profile(Run *run, Session *session, Status *status) {
    if (!session_open(session, &run->settings, status) ||
        !child_prepare(&run->child, run->program, session->variables, session->variable_count,
                       status))
        return EXIT_OWN_FAILURE;
    Recorder *recorder = open_recorder(run, status);
    if (!recorder) {
        child_cancel(&run->child);
        return EXIT_OWN_FAILURE;
    }
    int error = child_release(&run->child);
    if (error) {
        recorder_close(recorder, (RunEnd){0}, status);
        return refuse_program(run->program[0], error, status);
    }
    Status failure;
    bool received = session_record(session, &run->child, recorder, &failure);
    session_close(session);
    if (!conclude(run, recorder, status))
        return EXIT_OWN_FAILURE;
    if (!received)
        status_set(status, "%.400s; later events were dropped", failure.message);
    return received ? 0 : EXIT_OWN_FAILURE;
}

static int run_count(const Arguments *arguments, Status *status) {
    Run run = {.arguments = arguments, .program = arguments_operands(arguments)};
    Session session = {0};
    int code = EXIT_OWN_FAILURE;
    if (plan(&run, status)) {
        if (!arguments_value(arguments, OPTION_DRY_RUN))
            code = profile(&run, &session, status);
        else if (describe(&run, status))
            code = 0;
    }
    session_close(&session);
    destination_clear(&run.destination);
    buffer_clear(&run.metrics);
    buffer_clear(&run.command);
    if (code || !run.child.ended)
        return code;
    fflush(stderr);
    child_exit_alike(&run.child);
}

const Command count_command = {
    .name = "count",
    .summary = "Run a program and count what its kernels execute",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description = "Runs the program once, with probes in its kernels, saves a recording and "
                   "prints a report on stderr. Stdin and stdout are the program's, and warpmeter "
                   "exits as the program did; its own failures exit 125.",
    .options =
        (const Option[]){
            {OPTION_METRICS, 'm', "metrics", "A,B|all",
             "The metrics to count, by nvprof's or Nsight Compute's names; fewer run faster "
             "(default: record all, and show the main ones)"},
            {OPTION_OUTPUT, 'o', "output", "FILE",
             "The recording. %p is the program's process id, %h the host, %q{VAR} a variable and "
             "%% a percent sign (default: PROGRAM.wm, or the next free name)"},
            {OPTION_FORCE, 'f', "force", NULL, "Replace the -o file if it exists"},
            KERNEL_OPTION("Count"),
            {OPTION_SKIP, 's', "launch-skip", "N", "Leave out the first N launches that match"},
            {OPTION_COUNT, 'c', "launch-count", "N", "Count at most N launches after those"},
            {OPTION_SKIP_LIBRARY, 0, "skip-library", "GLOB",
             "Leave the kernels of these libraries untouched; repeat it for several"},
            {OPTION_DRY_RUN, 0, "dry-run", NULL, "Print what would run, and where"},
            STYLE_OPTIONS("20, and 0 with --metrics"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter count ./app 1024", "Count every kernel"},
            {"warpmeter count -m inst_executed,flop_count_sp ./app", "Only these metrics"},
            {"warpmeter count -k regex:gemm -s 10 -c 5 python3 train.py",
             "Five matrix products, after ten to warm up"},
            {"mpirun -n 4 warpmeter count -o 'rank%q{OMPI_COMM_WORLD_RANK}.wm' ./app",
             "One recording for each rank"},
            {0},
        },
    .runs_program = true,
    .run = run_count,
};
