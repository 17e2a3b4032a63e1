/* The few times that the agent waits for the GPU: before a load, and at a context's end. A kernel
 * may never end, and the program would not have waited for it, so each wait has a limit. */
#include "agent/outboxes.h"
#include "agent/session.h"
#include "cuda/driver.h"
#include "os/background.h"

enum {
    END_PATIENCE_SECONDS = 10,
    LOAD_PATIENCE_SECONDS = 2,
    POLL_MICROSECONDS = 100
};

/* After a fault, nothing more runs in the context. */
static void give_up_if_failed(CUcontext context) {
    CUcontext popped;
    CUresult result = driver.cuCtxPushCurrent_v2(context);
    if (result == CUDA_SUCCESS) {
        int capturing = 0; /* asking about a stream would end its capture */
        result = driver.cuStreamIsCapturing(CU_STREAM_PER_THREAD, &capturing);
        if (result == CUDA_SUCCESS && !capturing)
            result = driver.cuStreamQuery(CU_STREAM_PER_THREAD);
        driver.cuCtxPopCurrent_v2(&popped);
    }
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY ||
        (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
         result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD))
        return;
    Status loss;
    status_set(&loss, "it did not finish: its context failed with %s", driver_error_name(result));
    outboxes_give_up(context, loss.message);
}

/* Only for launches made before the wait began, or busy threads could keep it up for ever.
 * `stuck_at` is the launch that was given up on: it is not waited for twice. */
static bool await(const OutboxFilter *filter, unsigned patience_seconds,
                  _Atomic uint64_t *stuck_at) {
    uint64_t launch, seen = UINT64_MAX, deadline = 0, end = session_launch_count();
    outboxes_fetch(filter);
    for (CUcontext context;
         (context = outboxes_oldest_outstanding(filter, &launch)) && launch < end;) {
        if (launch == *stuck_at)
            return false;
        if (launch != seen)
            deadline = background_now_ns() + patience_seconds * UINT64_C(1000000000);
        else if (background_now_ns() > deadline)
            *stuck_at = launch;
        seen = launch;
        give_up_if_failed(context);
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
    session_flush();
}
