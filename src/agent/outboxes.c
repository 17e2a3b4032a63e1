#include "agent/outboxes.h"

#include "agent/session.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <stdlib.h>

enum {
    SUM_CAPACITY = TWIN_COUNTER_BYTES / sizeof(uint64_t),
    MAX_OUTBOXES = 256,
    POLL_MICROSECONDS = 1000,
    /* A kernel may never end, and the program would not have waited for it. */
    END_PATIENCE_SECONDS = 10,
    LOAD_PATIENCE_SECONDS = 2,
};
#define NOT_ARRIVED UINT64_MAX

typedef struct {
    Kernel *kernel;
    uint64_t launch, blocks, threads_per_block;
    size_t first_sum;
} Expected;

struct Outbox {
    CUcontext context;
    CUdeviceptr counters, sums_on_device;
    volatile uint64_t *sums; /* our own pages, so that they outlive the context */
    size_t used;
    uint64_t stream_id;
    unsigned reservations;
    bool cleared; /* known to be, since a launch has come back */
    bool spoilt;
    Buffer expected; /* in stream order */
    size_t arrived;  /* of those */
    pthread_mutex_t
        launching; /* no other launch of the stream may come between twin and collector */
    Outbox *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static Outbox *outboxes;
static unsigned outbox_count;
static bool has_work;

static bool is_waiting(const Outbox *outbox) {
    return outbox->arrived < BUFFER_COUNT(&outbox->expected, Expected);
}

static void report_lost(const Expected *expected, const char *reason) {
    WireLost lost = {expected->launch};
    session_send(WIRE_LOST, SESSION_SPAN(lost), reason);
}

static bool deliver(const Outbox *outbox, const Expected *expected) {
    static Buffer event;
    const Formula *formula = &expected->kernel->formula;
    const volatile uint64_t *sums = outbox->sums + expected->first_sum;
    for (size_t i = formula_counter_count(formula); i-- > 0;)
        if (sums[i] == NOT_ARRIVED)
            return false;
    atomic_thread_fence(memory_order_acquire);
    event.size = 0;
    BUFFER_PUSH(&event, WireCounts, expected->launch);
    uint64_t *values = buffer_extend(&event, formula->slot_count * sizeof *values);
    Status status;
    if (values ? formula_evaluate(formula, (const uint64_t *)sums, expected->blocks,
                                  expected->threads_per_block, values, &status)
               : status_no_memory(&status))
        session_send(WIRE_COUNTS, buffer_span(&event), NULL);
    else
        report_lost(expected, status.message);
    return true;
}

/* Delivers what has arrived, and with a `loss` gives up on the rest. Returns whether any is left.
 */
static bool harvest(CUcontext context, const char *loss) {
    bool waiting = false;
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (context && outbox->context != context)
            continue;
        for (; is_waiting(outbox); outbox->arrived++) {
            const Expected *expected = &BUFFER_ITEMS(&outbox->expected, Expected)[outbox->arrived];
            if (!deliver(outbox, expected)) {
                if (!loss)
                    break;
                report_lost(expected, loss);
                outbox->spoilt = true;
            }
            outbox->cleared = true;
            kernel_release(expected->kernel);
        }
        if (!is_waiting(outbox) && !outbox->reservations)
            outbox->used = outbox->arrived = outbox->expected.size = 0;
        waiting |= is_waiting(outbox);
    }
    return waiting;
}

static void *watch(void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!has_work)
            pthread_cond_wait(&work, &lock);
        has_work = harvest(NULL, NULL);
        pthread_mutex_unlock(&lock);
        session_flush();
        background_sleep(POLL_MICROSECONDS);
    }
    return unused;
}

static void drain_all(void) {
    outboxes_drain(NULL);
}

/* Registered after the driver's own exit handler, so that it runs while the GPU still works. */
static void start_watching(void) {
    background_start(watch, "warpmeter");
    atexit(drain_all);
}

void outboxes_wake(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    pthread_mutex_lock(&lock);
    if (!has_work)
        pthread_cond_signal(&work);
    has_work = true;
    pthread_mutex_unlock(&lock);
}

static CUresult allocate(Outbox *outbox, CUstream stream) {
    CUresult result = driver.cuMemAlloc_v2(&outbox->counters, TWIN_COUNTER_BYTES);
    if (result != CUDA_SUCCESS)
        return result;
    void *sums = (void *)outbox->sums;
    result = driver.cuMemHostRegister_v2(sums, TWIN_COUNTER_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) {
        driver.cuMemFree_v2(outbox->counters);
        return result;
    }
    result = driver.cuMemHostGetDevicePointer_v2(&outbox->sums_on_device, sums, 0);
    if (result == CUDA_SUCCESS)
        result = driver.cuMemsetD8Async(outbox->counters, 0, TWIN_COUNTER_BYTES, stream);
    outbox->spoilt = result != CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

static void destroy(Outbox *outbox) {
    pages_free((void *)outbox->sums, TWIN_COUNTER_BYTES);
    buffer_clear(&outbox->expected);
    free(outbox);
}

/* Its counters are cleared in this stream's order, so it must serve this stream first. */
static Outbox *create(CUcontext context, CUstream stream, Status *status) {
    Outbox *outbox = calloc(1, sizeof *outbox);
    if (!outbox) {
        status_set(status, "out of memory");
        return NULL;
    }
    outbox->context = context;
    outbox->sums = pages_allocate(TWIN_COUNTER_BYTES);
    pthread_mutex_init(&outbox->launching, NULL);
    CUresult result = outbox->sums ? allocate(outbox, stream) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        return outbox;
    status_set(status, "there is no memory for its counters (%s)", driver_error_name(result));
    destroy(outbox);
    return NULL;
}

static Outbox *find(CUcontext context, uint64_t stream_id, size_t counter_count) {
    Outbox *idle = NULL;
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (outbox->context != context || outbox->spoilt)
            continue;
        if (outbox->stream_id == stream_id && counter_count <= SUM_CAPACITY - outbox->used)
            return outbox;
        if (!outbox->used && outbox->cleared)
            idle = outbox;
    }
    return idle;
}

bool outbox_reserve(CUcontext context, CUstream stream, uint64_t stream_id, size_t counter_count,
                    Reservation *reservation, Status *status) {
    pthread_mutex_lock(&lock);
    Outbox *outbox = find(context, stream_id, counter_count);
    if (!outbox) {
        bool too_many = outbox_count >= MAX_OUTBOXES;
        pthread_mutex_unlock(&lock);
        if (too_many)
            return status_fail(status, "more than %d streams had counts outstanding", MAX_OUTBOXES);
        outbox = create(context, stream, status);
        if (!outbox)
            return false;
        pthread_mutex_lock(&lock);
        outbox->next = outboxes;
        outboxes = outbox;
        outbox_count++;
        if (outbox->spoilt) {
            pthread_mutex_unlock(&lock);
            return status_fail(status, "the driver could not set up its counters");
        }
    }
    size_t first = outbox->used;
    outbox->stream_id = stream_id;
    outbox->used += counter_count;
    outbox->reservations++;
    pthread_mutex_unlock(&lock);

    for (size_t i = 0; i < counter_count; i++)
        outbox->sums[first + i] = NOT_ARRIVED;
    *reservation = (Reservation){outbox, outbox->counters,
                                 outbox->sums_on_device + first * sizeof(uint64_t), first};
    pthread_mutex_lock(&outbox->launching);
    return true;
}

static void end_reservation(Outbox *outbox, const Expected *expected, bool spoilt) {
    pthread_mutex_lock(&lock);
    if (expected)
        buffer_append(&outbox->expected, expected, sizeof *expected);
    outbox->spoilt |= spoilt || outbox->expected.failed;
    outbox->reservations--;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&outbox->launching);
}

void outbox_expect(const Reservation *reservation, Kernel *kernel, uint64_t launch, uint64_t blocks,
                   uint64_t threads_per_block) {
    kernel_retain(kernel);
    end_reservation(reservation->outbox,
                    &(Expected){kernel, launch, blocks, threads_per_block, reservation->first_sum},
                    false);
}

void outbox_cancel(const Reservation *reservation) {
    end_reservation(reservation->outbox, NULL, false);
}

void outbox_spoil(const Reservation *reservation) {
    end_reservation(reservation->outbox, NULL, true);
}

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
    pthread_mutex_lock(&lock);
    harvest(context, loss.message);
    pthread_mutex_unlock(&lock);
}

typedef struct {
    CUcontext context;          /* or NULL for all */
    const uint64_t *but_stream; /* or NULL */
    unsigned patience_seconds;
    _Atomic uint64_t *stuck_at; /* the launch that was given up on: it is not waited for twice */
} Wait;

/* The context of the oldest launch that is outstanding, or NULL. */
static CUcontext oldest_outstanding(const Wait *wait, uint64_t *launch) {
    CUcontext context = NULL;
    *launch = UINT64_MAX;
    pthread_mutex_lock(&lock);
    harvest(wait->context, NULL);
    for (const Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (!is_waiting(outbox) || (wait->context && outbox->context != wait->context) ||
            (wait->but_stream && outbox->stream_id == *wait->but_stream))
            continue;
        uint64_t first = BUFFER_ITEMS(&outbox->expected, Expected)[outbox->arrived].launch;
        if (first < *launch) {
            *launch = first;
            context = outbox->context;
        }
    }
    pthread_mutex_unlock(&lock);
    return context;
}

/* Only for launches made before the wait began, or busy threads could keep it up for ever. */
static bool await(const Wait *wait) {
    uint64_t launch, seen = UINT64_MAX, deadline = 0, end = session_launch_count();
    for (CUcontext context; (context = oldest_outstanding(wait, &launch)) && launch < end;) {
        if (launch == *wait->stuck_at)
            return false;
        if (launch != seen)
            deadline = background_now_ns() + wait->patience_seconds * UINT64_C(1000000000);
        else if (background_now_ns() > deadline)
            *wait->stuck_at = launch;
        seen = launch;
        give_up_if_failed(context);
        background_sleep(POLL_MICROSECONDS / 10);
    }
    return true;
}

bool outboxes_await_other_streams(CUcontext context, uint64_t stream_id) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    return await(&(Wait){context, &stream_id, LOAD_PATIENCE_SECONDS, &stuck_at});
}

void outboxes_drain(CUcontext context) {
    static _Atomic uint64_t stuck_at = UINT64_MAX;
    if (!session_settings())
        return;
    await(&(Wait){context, NULL, END_PATIENCE_SECONDS, &stuck_at});
    session_flush();
}

void outboxes_close(CUcontext context) {
    pthread_mutex_lock(&lock);
    harvest(context, context ? "it had not finished when its context was destroyed"
                             : "it had not finished when the program ended");
    for (Outbox **link = &outboxes; context && *link;) {
        Outbox *outbox = *link;
        if (outbox->context == context) {
            *link = outbox->next;
            outbox_count--;
            destroy(outbox);
        } else {
            link = &outbox->next;
        }
    }
    pthread_mutex_unlock(&lock);
}
