#include "cli/session.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/progress.h"
#include "cli/self_test.h"
#include "os/host.h"
#include "store/stream.h"

#define AGENT_NAME "libwarpmeter-agent.so"
/* How long processes that outlive the program get to finish. A daemon never would. */
#define GRACE_MS 2000
/* From a timeout's SIGTERM to its SIGKILL. */
#define KILL_DELAY_MS 5000
#define MAX_WAIT_MS 60000
/* A killed warpmeter or a full disk loses the events since the last save. */
#define SAVE_MS 250
#define SAVE_BYTES (16 << 20)
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

bool session_find_agent(char path[PATH_SIZE], Status *status) {
    char own[PATH_SIZE], expected[PATH_SIZE];
    if (!host_executable_path(own))
        return status_fail(status, "cannot find warpmeter's own folder; is /proc mounted?");
    path_format(expected, "%.*s../lib/" AGENT_NAME, (int)(path_base_name(own) - own), own);
    return path_resolve(expected, path) ||
           status_fail(status,
                       "the agent is missing: '%.300s'; keep warpmeter's bin and lib folders "
                       "together, or build it again",
                       expected);
}

static void note_failure(Session *session, const Status *status) {
    if (!session->failure.message[0])
        session->failure = *status;
}

static void *on_opened(void *context) {
    const Session *session = context;
    return event_stream_open(session->recorder, session->greeter);
}

static void on_received(void *context, void *stream, Span bytes) {
    Session *session = context;
    Status status;
    session->unsaved_bytes += bytes.size;
    if (!event_stream_feed(stream, bytes, &status))
        note_failure(session, &status);
}

static void on_closed(void *context, void *stream, bool by_peer) {
    (void)context;
    event_stream_close(stream, by_peer ? "ended abruptly" : "outlived the program");
}

/* NVTX serves one tool, and the user's choice of it stands. */
static void ask_for_nvtx(Session *session, const Settings *settings, const char *agent) {
    if (settings->mode != MODE_TIME && !settings->nvtx_range_count)
        return;
    const char *chosen = getenv(NVTX_VARIABLE);
    if (chosen && *chosen && !path_same_file(chosen, agent)) {
        status_set(&session->notice,
                   NVTX_VARIABLE " names another tool (%.300s), so warpmeter sees no NVTX range%s; "
                                 "unset it to change that",
                   chosen, settings->nvtx_range_count ? " and --nvtx-include selects nothing" : "");
        return;
    }
    text_add(&session->agent, agent);
    session->variables[session->variable_count++] =
        (Variable){NVTX_VARIABLE, text_string(&session->agent)};
}

static bool set_variables(Session *session, const Settings *settings, const char *agent,
                          Status *status) {
    /* LD_PRELOAD splits at spaces and colons and expands $, and has no way to quote them. */
    char link[PATH_SIZE];
    if (strpbrk(agent, " :$")) {
        path_format(link, "%s/" AGENT_NAME, session->folder);
        if (!file_link(agent, link, status))
            return false;
        agent = link;
    }
    const char *preload = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");
    text_add(&session->preload, agent);
    if (preload && *preload)
        text_format(&session->preload, ":%s", preload);
    session->variables[0] = (Variable){"LD_PRELOAD", text_string(&session->preload)};
    session->variables[1] = (Variable){WIRE_SESSION_VARIABLE, session->folder};
    session->variable_count = 2;
    ask_for_nvtx(session, settings, agent);
    /* AddressSanitizer refuses to start behind a preloaded library unless it is told to. */
    if (sanitizer) {
        text_format(&session->sanitizer_options, "verify_asan_link_order=0:%s", sanitizer);
        session->variables[session->variable_count++] =
            (Variable){"ASAN_OPTIONS", text_string(&session->sanitizer_options)};
    }
    return !(session->agent.failed || session->preload.failed ||
             session->sanitizer_options.failed) ||
           status_no_memory(status);
}

static bool write_settings(const Session *session, const Settings *settings, Status *status) {
    char path[PATH_SIZE];
    path_format(path, "%s/" WIRE_SETTINGS_FILE, session->folder);
    Buffer encoded = {0};
    settings_encode(settings, &encoded);
    bool written =
        encoded.failed ? status_no_memory(status) : file_write(path, buffer_span(&encoded), status);
    buffer_clear(&encoded);
    return written;
}

bool session_open(Session *session, const Settings *settings, Status *status) {
    *session = (Session){0};
    char agent[PATH_SIZE], socket_path[PATH_SIZE];
    if (!session_find_agent(agent, status) || !folder_create_private(session->folder, status))
        return false;
    self_test_start_serving(session->folder);
    path_format(socket_path, "%s/" WIRE_SOCKET_FILE, session->folder);
    return write_settings(session, settings, status) &&
           set_variables(session, settings, agent, status) &&
           listener_open(&session->listener, socket_path,
                         (ListenerCalls){session, on_opened, on_received, on_closed}, status);
}

static bool has_finished(const void *stream) {
    return event_stream_finished(stream);
}

static bool all_finished(const Session *session) {
    return listener_all(&session->listener, has_finished);
}

static bool save_if_due(Session *session) {
    uint64_t now = host_clock_ms();
    if (!session->unsaved_bytes ||
        (session->unsaved_bytes < SAVE_BYTES && now < session->saved_at_ms + SAVE_MS))
        return true;
    session->unsaved_bytes = 0;
    session->saved_at_ms = now;
    return recorder_save(session->recorder);
}

/* After a failure nobody is left waiting: all connections are closed, and agents stop measuring. */
static bool serve(Session *session, Child *child, int timeout_ms, bool *active) {
    Status status;
    if (session->unsaved_bytes && timeout_ms > SAVE_MS)
        timeout_ms = SAVE_MS;
    bool served = listener_serve(&session->listener, child->events, timeout_ms, active, &status);
    if (!served) {
        note_failure(session, &status);
        recorder_mark_partial(session->recorder, status.message);
    }
    served = served && save_if_due(session);
    if (!served)
        listener_close(&session->listener);
    child_poll(child);
    return served;
}

static void drain(Session *session, Child *child) {
    uint64_t deadline = host_clock_ms() + GRACE_MS;
    for (bool active = true, late = false; !late && (active || !all_finished(session));) {
        uint64_t now = host_clock_ms();
        late = now >= deadline;
        if (!serve(session, child, late || all_finished(session) ? 0 : (int)(deadline - now),
                   &active))
            return;
    }
}

/* Stops the child if its time has come, and returns how long to wait before asking again. */
static int enforce_timeout(Session *session, const Child *child, uint64_t *deadline) {
    uint64_t now = host_clock_ms();
    if (now >= *deadline) {
        Status reason;
        status_set(&reason, "the program was stopped at its timeout of %g s",
                   (double)session->timeout_ms / 1000);
        if (!session->timed_out)
            recorder_mark_partial(session->recorder, reason.message);
        child_stop(child, session->timed_out);
        *deadline = session->timed_out ? UINT64_MAX : now + KILL_DELAY_MS;
        session->timed_out = true;
    }
    return *deadline - now < MAX_WAIT_MS ? (int)(*deadline - now) : MAX_WAIT_MS;
}

bool session_record(Session *session, Child *child, Recorder *recorder, Status *status) {
    session->recorder = recorder;
    bool listening = true, active;
    if (*session->notice.message)
        recorder_add_notice(recorder, session->notice.message);
    recorder_save(recorder);
    uint64_t deadline = session->timeout_ms ? host_clock_ms() + session->timeout_ms : UINT64_MAX;
    ProgressLine progress = progress_begin(recorder);
    while (!child->ended) {
        int wait_ms = progress_update(&progress, enforce_timeout(session, child, &deadline));
        if (listening)
            listening = serve(session, child, wait_ms, &active);
        else
            child_wait(child, wait_ms);
    }
    progress_end(&progress);
    if (child->exit_signal) {
        Status reason;
        status_set(&reason, "the program was ended by signal %d (%s)", child->exit_signal,
                   strsignal(child->exit_signal));
        recorder_mark_partial(recorder, reason.message);
    }
    if (listening)
        drain(session, child);
    listener_close(&session->listener);
    return !session->failure.message[0] || status_fail(status, "%s", session->failure.message);
}

void session_close(Session *session) {
    self_test_stop_serving();
    listener_close(&session->listener);
    if (session->folder[0])
        folder_remove(session->folder);
    session->folder[0] = 0;
    buffer_clear(&session->agent);
    buffer_clear(&session->preload);
    buffer_clear(&session->sanitizer_options);
}
