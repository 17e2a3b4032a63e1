/* Profiling the self-test's program in each mode, and coming to a verdict. */
#include "cli/self_test_parts.h"

#include <signal.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/run.h"
#include "cli/self_test_checks.h"
#include "os/host.h"

enum {
    DEFAULT_SECONDS = 30, /* for each pass */
    MAX_SECONDS = 3600,
    STOPPING_MS = 10000,           /* that run_record may take to end a program */
    TRACE_BUFFER_BYTES = 16 << 20, /* a Jetson's memory is the program's too */
    LAUNCHES = TEST_STYLES * TEST_KERNELS,
};

typedef struct {
    const char *doing;
    Mode mode;
    TallySet tallies;
    bool (*check)(const Trial *trial, Status *status);
} Pass;

static const Pass passes[] = {
    {"counting", MODE_COUNT, TALLY_DEFAULT, trial_check_counts},
    {"timing", MODE_TIME, 0, trial_check_time},
    {"counting memory traffic", MODE_COUNT, TALLY_ALL, trial_check_counts},
    {"tracing", MODE_TRACE, 0, trial_check_trace},
};

static uint64_t pass_limit_ms(void) {
    const char *text = getenv("WARPMETER_SELF_TEST_SECONDS");
    double seconds = text ? strtod(text, NULL) : 0;
    return (uint64_t)(1000 *
                      (seconds >= 0.001 && seconds <= MAX_SECONDS ? seconds : DEFAULT_SECONDS));
}

uint64_t self_test_limit_ms(void) {
    return COUNT_OF(passes) * pass_limit_ms() + STOPPING_MS;
}

/* The originals' launches come first. */
static bool next_profiled_launch(Trial *trial) {
    while (recording_next_launch(trial->recording, &trial->launch))
        if (!text_equal(trial->launch.outcome->status, "filtered"))
            return true;
    return false;
}

static bool check_launches(const Pass *pass, Trial *trial, Status *status) {
    for (unsigned i = 0; i < LAUNCHES; i++) {
        trial->kernel = i % TEST_KERNELS;
        const char *name = test_kernel_names[trial->kernel];
        if (!next_profiled_launch(trial) || !text_equal(trial->launch.setup->kernel->name, name))
            return status_fail(status, "the launch of %s was not recorded", name);
        Status problem;
        const char *reason = trial->launch.outcome->reason;
        if (*reason || !pass->check(trial, &problem))
            return status_fail(status, "%s, with %s probes: %.300s", name,
                               test_styles[i / TEST_KERNELS], *reason ? reason : problem.message);
    }
    return true;
}

static TestProgress read_progress(const char *path) {
    TestProgress progress = {.stage = TEST_ORIGINALS};
    Span file;
    Status ignored;
    if (file_map(path, &file, &ignored))
        span_read(file, 0, &progress, sizeof progress);
    file_unmap(file);
    file_remove(path);
    return progress;
}

static bool was_stopped(const Run *run) {
    int signal = run->child.exit_signal;
    return !run->timed_out && (signal == SIGINT || signal == SIGQUIT || signal == SIGTERM ||
                               signal == SIGHUP || signal == SIGKILL);
}

static SelfTestVerdict judge_run(const Pass *pass, const Run *run, const TestProgress *progress,
                                 Status *status) {
    if (run->timed_out)
        status_set(status, "it hung, and was stopped after %g s", (double)pass_limit_ms() / 1000);
    else if (run->child.exit_signal)
        status_set(status, "it was ended by signal %d (%s)", run->child.exit_signal,
                   strsignal(run->child.exit_signal));
    else if (run->child.exit_code)
        status_set(status, "%s",
                   *progress->failure.message ? progress->failure.message : "it ended early");
    if (run->timed_out || run->child.exit_code)
        return progress->stage == TEST_ORIGINALS || was_stopped(run) ? SELF_TEST_UNDECIDED
                                                                     : SELF_TEST_FAILED;
    Recording recording;
    Trial trial = {.recording = &recording, .tallies = pass->tallies, .progress = progress};
    SelfTestVerdict verdict = SELF_TEST_UNDECIDED;
    if (recording_open(&recording, run_recording_path(run), status))
        verdict = check_launches(pass, &trial, status) ? SELF_TEST_PASSED : SELF_TEST_FAILED;
    recording_close(&recording);
    return verdict;
}

static SelfTestResult run_pass(const Pass *pass, char *const *program, const char *progress_path) {
    SelfTestResult result = {.verdict = SELF_TEST_UNDECIDED};
    Run run = {.plan = {.program = program,
                        .settings = {.mode = pass->mode,
                                     .tallies = pass->tallies,
                                     .trace = trace_settings_default(),
                                     .await_profiler_start = true,
                                     .max_launches = UINT64_MAX},
                        .temporary = true,
                        .timeout_ms = pass_limit_ms()}};
    run.plan.settings.trace.buffer_bytes = TRACE_BUFFER_BYTES;
    Status problem = {""};
    if (run_record(&run, &problem) == 0) {
        TestProgress progress = read_progress(progress_path);
        result.verdict = judge_run(pass, &run, &progress, &problem);
    }
    run_clear(&run);
    /* Other programs may have filled the GPU, which says nothing of the probes. */
    if (strstr(problem.message, "OUT_OF_MEMORY"))
        result.verdict = SELF_TEST_UNDECIDED;
    if (result.verdict != SELF_TEST_PASSED)
        status_set(&result.reason, "%s: %.400s", pass->doing, problem.message);
    return result;
}

SelfTestResult self_test_judge(char **words) {
    SelfTestResult result = {SELF_TEST_UNDECIDED, false, {"warpmeter cannot find its own program"}};
    char own[PATH_SIZE], folder[PATH_SIZE], progress_path[PATH_SIZE];
    if (!host_executable_path(own) || !folder_create_private(folder, &result.reason))
        return result;
    path_format(progress_path, "%s/progress", folder);
    char *program[] = {own, SELF_TEST_WORD, words[0], words[1], words[2], progress_path, NULL};
    result.verdict = SELF_TEST_PASSED;
    for (size_t i = 0; result.verdict == SELF_TEST_PASSED && i < COUNT_OF(passes); i++) {
        /* The next program would start with them blocked. */
        child_stop_holding_signals();
        result = run_pass(&passes[i], program, progress_path);
    }
    folder_remove(folder);
    return result;
}
