#include "agent/event_clock.h"

#include "cuda/driver.h"
#include "os/background.h"

enum {
    /* Clocks drift apart by microseconds in this time; a float still resolves nanoseconds. */
    REFRESH_NS = 50000000,
    DRIFT_DIVISOR = 20000, /* 50 parts in a million */
    PROBE_COUNT = 4,
    /* Our stream may share a hardware queue with a busy one, and the GPU be shared with other
     * processes. Polling contends with the program, so it is kept short. */
    PATIENCE_NS = 200000,
    MOST_DOUBLINGS = 10,
    /* An event happens late in its round trip: the way back is one write to host memory. */
    RETURN_NS = 1000,
};

CUresult event_interval(CUevent from, CUevent to, int64_t *interval_ns) {
    float milliseconds = 0;
    CUresult result = driver.cuEventElapsedTime(&milliseconds, from, to);
    *interval_ns = (int64_t)((double)milliseconds * 1e6 + (milliseconds < 0 ? -0.5 : 0.5));
    return result;
}

static CUresult equip(EventClock *clock) {
    CUresult result = CUDA_SUCCESS;
    if (!clock->stream)
        result = driver.cuStreamCreate(&clock->stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS && !clock->probe)
        result = driver.cuEventCreate(&clock->probe, 0);
    if (result == CUDA_SUCCESS && clock->probe_is_out)
        result = driver.cuEventQuery(clock->probe);
    return result;
}

static CUresult probe(EventClock *clock) {
    CUresult result = equip(clock);
    if (result != CUDA_SUCCESS)
        return result;
    uint64_t patience_ns = (uint64_t)PATIENCE_NS << clock->doublings;
    uint64_t before = background_now_ns(), absent_at = before, after;
    result = driver.cuEventRecord(clock->probe, clock->stream);
    if (result != CUDA_SUCCESS)
        return result;
    do {
        uint64_t asked_at = background_now_ns();
        result = driver.cuEventQuery(clock->probe);
        after = background_now_ns();
        if (result == CUDA_ERROR_NOT_READY)
            absent_at = asked_at;
    } while (result == CUDA_ERROR_NOT_READY && after - before < patience_ns);
    clock->probe_is_out = result != CUDA_SUCCESS;
    /* With no reference, or a stale one, a rough one is worth waiting for. */
    if (result == CUDA_SUCCESS)
        clock->doublings = 0;
    else if (clock->doublings < MOST_DOUBLINGS &&
             (!clock->reference || after - clock->reference_ns > 2 * patience_ns * DRIFT_DIVISOR))
        clock->doublings++;
    /* How late it may have been seen. The whole round trip would hide a pause between two polls. */
    uint64_t doubt = after - absent_at;
    uint64_t old_doubt = clock->doubt_ns + (after - clock->reference_ns) / DRIFT_DIVISOR;
    if (result == CUDA_SUCCESS && (!clock->reference || doubt < old_doubt)) {
        CUevent spare = clock->reference;
        clock->reference = clock->probe;
        clock->probe = spare;
        clock->reference_ns =
            after - ((after - before) / 2 < RETURN_NS ? (after - before) / 2 : RETURN_NS);
        clock->doubt_ns = doubt;
    }
    return result;
}

CUresult event_clock_refresh(EventClock *clock) {
    uint64_t now = background_now_ns();
    if (clock->reference && now - clock->tried_ns < REFRESH_NS)
        return CUDA_SUCCESS;
    clock->tried_ns = now;
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; i < PROBE_COUNT && result == CUDA_SUCCESS; i++)
        result = probe(clock);
    return clock->reference ? CUDA_SUCCESS : result;
}

CUresult event_clock_place(const EventClock *clock, CUevent event, uint64_t *time_ns) {
    int64_t interval_ns;
    CUresult result = event_interval(clock->reference, event, &interval_ns);
    if (result == CUDA_SUCCESS)
        *time_ns = clock->reference_ns + (uint64_t)interval_ns;
    return result;
}
