#include "agent/rings.h"

#include "agent/ring_accesses.h"
#include "agent/ring_samples.h"
#include "agent/session.h"
#include "agent/tickets.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <stdlib.h>

enum {
    TRACE_RING_BYTES = 32 << 20,
    MODEL_RING_BYTES = 8 << 20,
    SMALLEST_RING_BYTES = 4 << 10,
    DEFAULT_BUFFER_BYTES = 256 << 20,
    POLL_MICROSECONDS = 50,
    QUIET_PATIENCE_NS = 2000000000,
};

typedef struct Ring {
    CUcontext context;
    RingPlace place;
    RingReader reader;
    atomic_bool closed;
    struct Ring *next;
} Ring;

/* Others only add at the front, so the reading thread walks the list without the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Ring *_Atomic rings;
static _Atomic uint64_t bytes_left; /* for further rings */
static _Atomic uint64_t quiet_rounds;
static bool tracing;

static size_t ring_bytes(uint32_t capacity) {
    return sizeof(RingPages) + ((size_t)capacity + RING_SLACK_UNITS) * sizeof(uint64_t);
}

static void destroy(Ring *ring) {
    pages_free(ring->reader.pages, ring_bytes(ring->reader.capacity));
    free(ring);
}

static void remove_ring(Ring *ring) {
    pthread_mutex_lock(&lock);
    if (rings == ring)
        rings = ring->next;
    for (Ring *other = rings; other; other = other->next)
        if (other->next == ring)
            other->next = ring->next;
    pthread_mutex_unlock(&lock);
    destroy(ring);
}

static bool read_ring(RingReader *reader) {
    bool stopped = tickets_why_stopped() != NULL;
    bool read = !stopped && (tracing ? ring_accesses_read : ring_samples_read)(reader) != 0;
    if (read || stopped)
        ring_give_room(reader, stopped);
    return read;
}

static void *keep_reading(void *unused) {
    for (;;) {
        if (tracing && !session_settings())
            tickets_stop("the warpmeter command is gone");
        bool busy = false;
        for (Ring *ring = rings, *next; ring; ring = next) {
            next = ring->next;
            if (ring->closed)
                remove_ring(ring);
            else
                busy |= read_ring(&ring->reader);
        }
        bool all_sent = !tracing || ring_accesses_flush();
        if (busy)
            continue;
        quiet_rounds += all_sent;
        /* Not for ever: a launch that was given up on may still need room. */
        if (all_sent && !tickets_are_open())
            tickets_await_open();
        else
            background_sleep(POLL_MICROSECONDS);
    }
    return unused;
}

/* Half of the budget is for the rings, and half for the batches behind them. */
static bool start_reading(const Settings *settings) {
    static bool tried, started;
    if (tried)
        return started;
    tried = true;
    tracing = settings->mode == MODE_TRACE;
    uint64_t half = (tracing ? settings->trace.buffer_bytes : DEFAULT_BUFFER_BYTES) / 2;
    bytes_left = half;
    started = (!tracing || ring_accesses_start(half, settings->trace.max_bytes)) &&
              background_start(keep_reading, "warpmeter-ring");
    return started;
}

/* In a stream of its own, since the program's may hold a kernel that waits for the host. */
static CUresult clear_now(CUdeviceptr address, size_t size) {
    CUstream stream;
    CUresult result = driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (result != CUDA_SUCCESS)
        return result;
    result = driver.cuMemsetD8Async(address, 0, size, stream);
    if (result == CUDA_SUCCESS)
        result = driver.cuStreamSynchronize(stream);
    driver.cuStreamDestroy_v2(stream);
    return result;
}

static CUresult share_with_gpu(Ring *ring, bool *registered) {
    CUdeviceptr control = 0, pages = 0;
    CUresult result = driver.cuMemAlloc_v2(&control, sizeof(RingControl));
    if (result != CUDA_SUCCESS)
        return result;
    result = clear_now(control, sizeof(RingControl));
    if (result == CUDA_SUCCESS)
        result = driver.cuMemHostRegister_v2(ring->reader.pages, ring_bytes(ring->reader.capacity),
                                             CU_MEMHOSTREGISTER_DEVICEMAP);
    *registered = result == CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        result = driver.cuMemHostGetDevicePointer_v2(&pages, ring->reader.pages, 0);
    if (result == CUDA_SUCCESS)
        ring->place = (RingPlace){control, pages, ring->reader.capacity};
    else
        driver.cuMemFree_v2(control);
    return result;
}

static void add(Ring *ring) {
    ring_give_room(&ring->reader, false);
    bytes_left -= ring_bytes(ring->reader.capacity);
    pthread_mutex_lock(&lock);
    ring->next = rings;
    rings = ring;
    pthread_mutex_unlock(&lock);
}

/* Each takes at most half of what is left, so that there is some for every GPU. */
static bool create(CUcontext context, RingPlace *place, Status *status) {
    size_t bytes = tracing ? TRACE_RING_BYTES : MODEL_RING_BYTES;
    while (bytes > bytes_left / 2)
        bytes /= 2;
    if (bytes < SMALLEST_RING_BYTES)
        return status_fail(status, "its context would take the buffers beyond their size limit");
    uint32_t capacity = (uint32_t)(bytes / sizeof(uint64_t));
    Ring *ring = calloc(1, sizeof *ring);
    if (!ring)
        return status_no_memory(status);
    ring->context = context;
    ring->reader = (RingReader){pages_allocate(ring_bytes(capacity)), capacity, 0};
    bool registered = false;
    CUresult result =
        ring->reader.pages ? share_with_gpu(ring, &registered) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS) {
        *place = ring->place;
        add(ring);
        return true;
    }
    if (registered) /* the driver holds on to them */
        ring->reader.pages = NULL;
    destroy(ring);
    return status_fail(status, "there is no memory for the buffer that its probes write to (%s)",
                       driver_error_name(result));
}

static Ring *find(CUcontext context) {
    Ring *ring = rings;
    while (ring && (ring->context != context || ring->closed))
        ring = ring->next;
    return ring;
}

bool rings_find(CUcontext context, const Settings *settings, RingPlace *place, Status *status) {
    if (!start_reading(settings))
        return status_fail(status, "no thread could be started to read what its probes write");
    pthread_mutex_lock(&lock);
    const Ring *ring = find(context);
    if (ring)
        *place = ring->place;
    pthread_mutex_unlock(&lock);
    return ring || create(context, place, status);
}

/* The round that is under way may have passed a ring already. */
void rings_await_quiet(void) {
    uint64_t enough = quiet_rounds + 2, deadline = background_now_ns() + QUIET_PATIENCE_NS;
    while (tickets_are_open() && quiet_rounds < enough && background_now_ns() < deadline)
        background_sleep(POLL_MICROSECONDS);
}

void rings_close(CUcontext context) {
    pthread_mutex_lock(&lock);
    Ring *ring = find(context);
    if (ring) {
        bytes_left += ring_bytes(ring->reader.capacity);
        ring->closed = true;
    }
    pthread_mutex_unlock(&lock);
}
