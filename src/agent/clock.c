#include "agent/clock.h"

#include "agent/session.h"
#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 4096,
    FIRST_TRIES = 8,
    FIRST_PATIENCE_NS = 500000000,
    PATIENCE_NS = 100000,   /* a full GPU has no room for the reader */
    MAX_POLL_GAP_NS = 2000, /* longer, and this thread was descheduled */
    MOST_PATIENCE_NS = 2000000,
    DRIFT_DIVISOR = 50000, /* clocks drift by up to about 20 parts in a million */
    SAMPLE_EVERY_NS = 100000000,
    RATE_BASELINE_NS = 50000000,
};

typedef struct {
    uint64_t gpu_ns, host_ns;
} Sample;

typedef struct Clock {
    CUcontext context;
    CUfunction reader;
    CUstream stream;
    _Atomic uint64_t *reading; /* the timer, and its step */
    CUdeviceptr reading_on_device;
    bool overdue;
    uint64_t tried_at, step_ns;
    Sample first, latest;
    struct Clock *next;
} Clock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Clock *clocks;

static bool take_sample(Clock *clock, uint64_t patience_ns, Sample *sample) {
    clock->tried_at = background_now_ns();
    if (clock->overdue && !clock->reading[0])
        return false;
    clock->reading[0] = 0;
    void *arguments[] = {&clock->reading_on_device};
    if (driver.cuLaunchKernel(clock->reader, 1, 1, 1, 1, 1, 1, 0, clock->stream, arguments, NULL) !=
        CUDA_SUCCESS)
        return false;
    uint64_t absent_at = clock->tried_at, deadline = background_now_ns() + patience_ns;
    for (uint64_t now; now = background_now_ns(), !clock->reading[0] && now < deadline;)
        absent_at = now;
    *sample = (Sample){clock->reading[0], background_now_ns()};
    clock->overdue = !sample->gpu_ns;
    uint64_t old_doubt = (sample->host_ns - clock->latest.host_ns) / DRIFT_DIVISOR;
    return sample->gpu_ns && sample->host_ns - absent_at <= MAX_POLL_GAP_NS + old_doubt;
}

/* Every sample is late, so the earliest is the best. */
static bool take_first_sample(Clock *clock) {
    for (int i = 0; i < FIRST_TRIES; i++) {
        Sample sample = {0};
        take_sample(clock, FIRST_PATIENCE_NS, &sample);
        if (sample.gpu_ns && (!clock->step_ns || clock->reading[1] < clock->step_ns))
            clock->step_ns = clock->reading[1];
        if (sample.gpu_ns &&
            (!clock->first.gpu_ns || (int64_t)(sample.host_ns - sample.gpu_ns) <
                                         (int64_t)(clock->first.host_ns - clock->first.gpu_ns)))
            clock->first = sample;
    }
    clock->latest = clock->first;
    return clock->first.gpu_ns != 0;
}

bool clock_start(const Context *context, CUfunction reader, Status *status) {
    Clock *clock = calloc(1, sizeof *clock);
    void *page = pages_allocate(PAGE_BYTES);
    bool registered =
        clock && page &&
        driver.cuMemHostRegister_v2(page, PAGE_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS;
    if (registered)
        *clock = (Clock){.context = context->handle, .reader = reader, .reading = page};
    else
        pages_free(page, PAGE_BYTES);
    if (!registered ||
        driver.cuMemHostGetDevicePointer_v2(&clock->reading_on_device, page, 0) != CUDA_SUCCESS ||
        driver.cuStreamCreate(&clock->stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS ||
        !take_first_sample(clock)) {
        free(clock);
        return status_fail(status, "the GPU's timer could not be read");
    }
    WireClock described = {(uint32_t)context->device, (uint32_t)clock->step_ns};
    session_send(WIRE_CLOCK, SESSION_SPAN(described), NULL);
    pthread_mutex_lock(&lock);
    clock->next = clocks;
    clocks = clock;
    pthread_mutex_unlock(&lock);
    return true;
}

static Clock **link_to(CUcontext context) {
    Clock **link = &clocks;
    while (*link && (*link)->context != context)
        link = &(*link)->next;
    return link;
}

static void refresh(Clock *clock) {
    CUcontext popped;
    Sample sample;
    if (background_now_ns() - clock->tried_at < SAMPLE_EVERY_NS ||
        driver.cuCtxPushCurrent_v2(clock->context) != CUDA_SUCCESS)
        return;
    RELAXED_CAPTURE;
    /* The older the last sample, the longer a new one is worth waiting for. */
    uint64_t patience_ns =
        (background_now_ns() - clock->latest.host_ns) / (SAMPLE_EVERY_NS / PATIENCE_NS);
    if (take_sample(clock, patience_ns < MOST_PATIENCE_NS ? patience_ns : MOST_PATIENCE_NS,
                    &sample))
        clock->latest = sample;
    driver.cuCtxPopCurrent_v2(&popped);
}

/* From the latest sample, at the rate that the two clocks have shown since the first. */
bool clock_to_host(CUcontext context, uint64_t gpu_ns, bool context_lives, uint64_t *host_ns) {
    pthread_mutex_lock(&lock);
    Clock *clock = *link_to(context);
    if (clock) {
        if (context_lives)
            refresh(clock);
        uint64_t baseline = clock->latest.gpu_ns - clock->first.gpu_ns;
        double rate =
            baseline < RATE_BASELINE_NS
                ? 1
                : (double)(clock->latest.host_ns - clock->first.host_ns) / (double)baseline;
        *host_ns = clock->latest.host_ns +
                   (uint64_t)(int64_t)((double)(int64_t)(gpu_ns - clock->latest.gpu_ns) * rate);
    }
    pthread_mutex_unlock(&lock);
    return clock != NULL;
}

bool clock_offset(CUcontext context, int64_t *offset_ns) {
    pthread_mutex_lock(&lock);
    Clock *clock = *link_to(context);
    if (clock) {
        refresh(clock);
        *offset_ns = (int64_t)(clock->latest.host_ns - clock->latest.gpu_ns);
    }
    pthread_mutex_unlock(&lock);
    return clock != NULL;
}

void clock_close(CUcontext context) {
    pthread_mutex_lock(&lock);
    Clock **link = link_to(context), *clock = *link;
    if (clock) {
        *link = clock->next;
        pages_free((void *)clock->reading, PAGE_BYTES);
        free(clock);
    }
    pthread_mutex_unlock(&lock);
}
