/* The few times that the agent waits for the GPU: before a load, and at a context's end. A kernel
 * may never end, and the program would not have waited for it, so each wait has a limit. */
#include "agent/faults.h"
#include "agent/outboxes.h"
#include "agent/session.h"
#include "os/background.h"

enum {
    END_PATIENCE_SECONDS = 10,
    LOAD_PATIENCE_SECONDS = 2,
    POLL_MICROSECONDS = 100
};

/* Only for launches made before the wait began, or busy threads could keep it up for ever.
 * `stuck_at` is the launch that was given up on: it is not waited for twice. */
static bool await(const OutboxFilter *filter, unsigned patience_seconds,
                  _Atomic uint64_t *stuck_at) {
    uint64_t launch, seen = UINT64_MAX, deadline = 0, end = session_launch_count();
    outboxes_fetch(filter);
    for (CUcontext context; session_settings() &&
                            (context = outboxes_oldest_outstanding(filter, &launch)) &&
                            launch < end;) {
        if (launch == *stuck_at)
            return false;
        if (launch != seen)
            deadline = background_now_ns() + patience_seconds * UINT64_C(1000000000);
        else if (background_now_ns() > deadline)
            *stuck_at = launch;
        seen = launch;
        faults_check(context);
        background_sleep(POLL_MICROSECONDS);
    }
    return true;
}

bool outboxes_await_other_streams(CUcontext context, uint64_t stream_id) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    return await(&(OutboxFilter){.context = context, .but_stream = &stream_id},
                 LOAD_PATIENCE_SECONDS, &stuck_at);
}

void outboxes_drain(CUcontext context) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    if (!session_settings())
        return;
    await(&(OutboxFilter){.context = context, .ending = true}, END_PATIENCE_SECONDS, &stuck_at);
}
