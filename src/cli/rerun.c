#include "cli/rerun.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "os/host.h"
#include "os/signals.h"
#include "report/join.h"

/* Why there is no second run, or NULL. */
static const char *why_stop(const Run *first) {
    if (first->timed_out)
        return "reached its timeout";
    if (first->child.interrupted || signals_end_is_waiting())
        return "was interrupted";
    return first->child.exit_code || *first->failure.message ? "failed" : NULL;
}

static bool is_pipe(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

/* A file or a pipe gets the program's output once. Returns the descriptor to restore, or -1. */
static int discard_stdout(void) {
    if (stream_is_terminal(stdout))
        return -1;
    fflush(stdout);
    int kept = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int null = kept < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDOUT_FILENO) < 0)
        descriptor_close(&kept);
    descriptor_close(&null);
    return kept;
}

static void restore_stdout(int kept) {
    if (kept >= 0)
        dup2(kept, STDOUT_FILENO);
    descriptor_close(&kept);
}

/* The joined recording takes the place of the first run's draft. */
static bool join_drafts(Run *first, const Run *second, Status *status) {
    Destination *destination = &first->destination;
    char draft[PATH_SIZE];
    if (!file_create_draft(destination->path, draft, status))
        return false;
    Recording timed, counted = {0};
    bool joined = recording_open(&timed, destination->draft, status) &&
                  recording_open(&counted, run_recording_path(second), status) &&
                  join_to_file(&timed, &counted, draft, status);
    recording_close(&timed);
    recording_close(&counted);
    joined = joined && file_move(draft, destination->draft, true, status) == MOVE_DONE;
    if (!joined)
        file_remove(draft);
    return joined;
}

static void count_and_join(Run *first) {
    Run second = {.plan = first->plan};
    second.plan.temporary = true;
    second.plan.settings.residence = false;
    int kept = discard_stdout();
    output_message("run 2 of 2, for counts%s", kept < 0 ? "" : "; its stdout is discarded");
    if (is_pipe(STDIN_FILENO))
        output_message("stdin is a pipe, so this run gets only what the first left; if the program "
                       "reads it, redirect from a file");
    Status status;
    bool recorded = !run_record(&second, &status);
    restore_stdout(kept);
    if (recorded && join_drafts(first, &second, &status)) {
        first->second_pid = second.child.pid;
        second.child.pid = first->child.pid;
        first->child = second.child;
        first->timed_out = second.timed_out;
        first->failure = second.failure;
    } else {
        status_set(&first->failure, "%.400s; the recording holds only the timed run",
                   status.message);
    }
    run_clear(&second);
}

int run_record_twice(Run *run, Status *status) {
    const RunPlan counting = run->plan;
    run->plan.settings.mode = MODE_TIME;
    run->plan.settings.tallies = 0;
    run->plan.metrics = NULL;
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    output_message("run 1 of 2, for times");
    int code = run_record(run, status);
    run->plan = counting;
    if (code || !run->worked)
        return code;
    if (why_stop(run)) {
        output_message(
            "the first run %s, so there is no second, and the recording holds only times",
            why_stop(run));
        return 0;
    }
    if (input_start >= 0)
        lseek(STDIN_FILENO, input_start, SEEK_SET);
    count_and_join(run);
    return 0;
}
