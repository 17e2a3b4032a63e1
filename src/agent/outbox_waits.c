/* The few times that the agent waits for the GPU: before a load, before a launch that could
 * overtake a collector, and at a context's end. A kernel may never end, and the program would not
 * have waited for it, so each wait has a limit. */
#include "agent/faults.h"
#include "agent/history.h"
#include "agent/markers.h"
#include "agent/outboxes.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "os/background.h"

#include <limits.h>
#include <stdlib.h>

#define LOAD_PATIENCE_VARIABLE "WARPMETER_LOAD_WAIT_SECONDS"

enum {
    END_PATIENCE_SECONDS = 10,
    OTHER_STREAM_PATIENCE_SECONDS = 2,
    OWN_STREAM_PATIENCE_SECONDS = 10,
    COLLECTOR_PATIENCE_NS = 100000000, /* other processes may have their turns on the GPU first */
    COLLECTOR_SPIN_NS = 100000,
    POLL_MICROSECONDS = 100
};

/* Only for launches made before the wait began, or busy threads could keep it up for ever.
 * `stuck_at` is the launch that was given up on: it is not waited for twice, unless it has
 * ended since and only its trace is still being read. */
static bool await(const OutboxFilter *filter, unsigned patience_seconds,
                  _Atomic uint64_t *stuck_at) {
    uint64_t launch, seen = UINT64_MAX, deadline = 0, end = session_launch_count();
    outboxes_fetch(filter);
    for (CUcontext context; session_settings() &&
                            (context = outboxes_oldest_outstanding(filter, &launch)) &&
                            launch < end;) {
        if (launch != seen) {
            if (launch == *stuck_at && !history_was_awaited(launch))
                return false;
            deadline = background_now_ns() + patience_seconds * UINT64_C(1000000000);
        } else if (background_now_ns() > deadline) {
            *stuck_at = launch;
            return false;
        }
        seen = launch;
        faults_check(context);
        background_sleep(POLL_MICROSECONDS);
    }
    return true;
}

static unsigned load_patience(unsigned usual_seconds) {
    const char *text = getenv(LOAD_PATIENCE_VARIABLE);
    char *end = NULL;
    unsigned long seconds = text ? strtoul(text, &end, 10) : 0;
    return seconds && seconds <= UINT_MAX && !*end ? (unsigned)seconds : usual_seconds;
}

static bool fail_behind(const char *work, unsigned seconds, Status *status) {
    return status_fail(status,
                       "its twin could not be loaded while %s ran on for over %u s, and may have "
                       "been waiting for the program (" LOAD_PATIENCE_VARIABLE " sets that time)",
                       work, seconds);
}

/* A long kernel is likelier to be followed in its own stream, so that gets more time. */
bool outboxes_await_idle(const Context *context, CUstream stream, Status *status) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    uint64_t id = stream ? stream_id(stream) : UINT64_MAX;
    unsigned seconds = load_patience(OTHER_STREAM_PATIENCE_SECONDS);
    if (!await(&(OutboxFilter){.context = context->handle, .but_stream = &id}, seconds,
               &stuck_at) ||
        !markers_await(context->handle, &id, seconds))
        return fail_behind("a kernel of another stream", seconds, status);
    if (stream)
        markers_place(context, stream, id);
    seconds = load_patience(OWN_STREAM_PATIENCE_SECONDS);
    return markers_await(context->handle, NULL, seconds) ||
           fail_behind("earlier work in its stream", seconds, status);
}

void outboxes_await_loose_collectors(const OutboxFilter *filter) {
    for (uint64_t began = background_now_ns(), waited = 0;
         outboxes_have_loose_collector(filter, waited > COLLECTOR_PATIENCE_NS);
         waited = background_now_ns() - began)
        if (waited > COLLECTOR_SPIN_NS)
            background_sleep(POLL_MICROSECONDS);
}

void outboxes_drain(CUcontext context) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    if (!session_settings())
        return;
    await(&(OutboxFilter){.context = context, .ending = true}, END_PATIENCE_SECONDS, &stuck_at);
}
