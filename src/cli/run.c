#include "cli/run.h"

#include <errno.h>

#include "cli/session.h"
#include "cli/source_files.h"
#include "metrics/occupancy.h"
#include "os/host.h"
#include "os/write_behind.h"
#include "report/catalogue.h"
#include "store/journal.h"

const char *run_command(Run *run) {
    if (!run->command.size)
        for (char *const *word = run->plan.program; *word; word++) {
            text_add(&run->command, word == run->plan.program ? "" : " ");
            text_add_shell_word(&run->command, *word);
        }
    return text_string(&run->command);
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

bool run_create_draft(Run *run, Status *status) {
    const RunPlan *plan = &run->plan;
    Destination *destination = &run->destination;
    if (plan->temporary) {
        if (!folder_create_private(run->folder, status))
            return false;
        path_format(destination->path, "%s/run.wm", run->folder);
    } else if (!destination_init(destination, plan->output, plan->replace, plan->program[0],
                                 run->child.pid, status)) {
        return false;
    }
    return destination_create_draft(destination, status);
}

static Recorder *open_recorder(Run *run, Status *status) {
    if (!run_create_draft(run, status))
        return NULL;
    const Settings *settings = &run->plan.settings;
    Buffer views = {0};
    catalogue_add_sql_views(&views);
    RunStart start = {.mode = mode_name(settings->once ? MODE_ANALYZE : settings->mode),
                      .residence = settings->residence,
                      .command = run_command(run),
                      .host = host_name(),
                      .metrics = run->plan.metrics,
                      .views = text_string(&views),
                      .trace = settings->mode == MODE_TRACE ? &settings->trace : NULL};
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

/* Returns whether there is a recording, if only of the run's start. */
static bool finish_recording(Run *run, Recorder *recorder, Status *status) {
    Destination *destination = &run->destination;
    recorder_save(recorder);
    bool worth_keeping = recorder_has_saved_work(recorder);
    if (recorder_close(recorder, (RunEnd){run->child.exit_code, run->child.exit_signal}, status))
        return true;
    status_set(status, "cannot write '%.150s': %.100s; free some space or change -o",
               destination->path, status->message);
    Status ignored;
    if (!worth_keeping) {
        journal_remove(destination->draft);
        return false;
    }
    if (journal_recover(destination->draft, &ignored)) {
        status_set(&run->failure, "%.300s. The recording holds the start of the run",
                   status->message);
        return true;
    }
    /* A file system that copies on write needs room even to take a step back. */
    if (!run->plan.temporary)
        status_set(status, "%.300s. Then 'warpmeter report %.140s' shows the start of the run",
                   status->message, destination->draft);
    destination->draft[0] = 0;
    return false;
}

static int record(Run *run, Session *session, Status *status) {
    const RunPlan *plan = &run->plan;
    if (!session_open(session, &plan->settings, status) ||
        !child_prepare(&run->child, plan->program, session->variables, session->variable_count,
                       status))
        return EXIT_OWN_FAILURE;
    session->greeter = (Greeter){plan->connected, plan->context};
    session->timeout_ms = plan->timeout_ms;
    Recorder *recorder = open_recorder(run, status);
    if (!recorder) {
        child_cancel(&run->child);
        return EXIT_OWN_FAILURE;
    }
    int error = child_release(&run->child);
    if (error) {
        recorder_close(recorder, (RunEnd){0}, status);
        return refuse_program(plan->program[0], error, status);
    }
    if (plan->settings.mode == MODE_TRACE)
        write_behind_start(run->destination.draft);
    Status failure;
    if (!session_record(session, &run->child, recorder, &failure))
        status_set(&run->failure, "%.400s; later events were dropped", failure.message);
    run->timed_out = session->timed_out;
    run->worked = recorder_has_work(recorder);
    return finish_recording(run, recorder, status) ? 0 : EXIT_OWN_FAILURE;
}

int run_record(Run *run, Status *status) {
    Target *target = run->plan.target;
    int code;
    if (target) {
        code = target->record(target, run, status);
    } else {
        Session session = {0};
        code = record(run, &session, status);
        write_behind_stop(); /* not before the recording is closed, whose lock it would end */
        session_close(&session);
    }
    if (!code)
        source_files_store(run_recording_path(run), !target);
    return code;
}

bool run_publish(Run *run, Status *status) {
    if (*run->failure.message)
        destination_spare_older(&run->destination);
    return run->plan.temporary || destination_publish(&run->destination, status);
}

const char *run_recording_path(const Run *run) {
    return run->destination.draft[0] ? run->destination.draft : run->destination.path;
}

void run_clear(Run *run) {
    destination_clear(&run->destination);
    if (run->folder[0])
        folder_remove(run->folder);
    run->folder[0] = 0;
    buffer_clear(&run->command);
}
