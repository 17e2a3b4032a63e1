#include "agent/ring_runs.h"

#include "os/background.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    SLICE_RECORDS = 1024,
    SLICE_UNITS = SLICE_RECORDS * RING_ACCESS_UNITS,
    LEAST_SHARED_SLICES = 4,
    MAX_HELPERS = 2,
    PREFETCH_UNITS = 512,
    WAKEFUL_NS = 100000, /* waking up takes as long as a helper's whole share */
};

/* Only the slices before it tell whether a slice starts at a record at all. So it is copied on
 * that guess, and counted and cleared in its turn. */
static struct {
    uint64_t *from, *to;
    uint32_t ticket;
    uint64_t first_slice;
    size_t taken; /* belongs to the slice whose turn it is */
} run;
static _Atomic uint64_t offered, claimed, counted, cleared; /* slices, ever */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_slices = PTHREAD_COND_INITIALIZER;

static size_t copy_run(const uint64_t *from, uint32_t ticket, uint64_t *to, size_t most) {
    const uint64_t form_and_ticket = RING_STRIDED | (uint64_t)ticket << 32;
    size_t count = 0;
    for (; count < most; count++, from += RING_ACCESS_UNITS, to += RING_ACCESS_UNITS) {
        if (((to[0] = ring_unit(from, 0)) & UINT64_C(0xffffffff00000003)) != form_and_ticket ||
            !(to[1] = ring_unit(from, 1)) || !(uint32_t)(to[2] = ring_unit(from, 2)) ||
            !(to[3] = ring_unit(from, 3)) || !(to[4] = ring_unit(from, 4)) ||
            !(to[5] = ring_unit(from, 5)))
            break;
        /* Only as far as the second cache, which can have more lines on their way. */
        __builtin_prefetch(from + PREFETCH_UNITS, 0, 2);
        __builtin_prefetch(to + PREFETCH_UNITS, 0, 2);
    }
    return count;
}

/* False if none is left. */
static bool take_slice(void) {
    uint64_t slice = claimed;
    do {
        if (slice == offered)
            return false;
    } while (!atomic_compare_exchange_weak(&claimed, &slice, slice + 1));
    size_t place = slice - run.first_slice;
    uint64_t *from = run.from + place * SLICE_UNITS;
    size_t count = copy_run(from, run.ticket, run.to + place * SLICE_UNITS, SLICE_RECORDS);
    while (counted != slice)
        sched_yield();
    if (run.taken != place * SLICE_RECORDS)
        count = 0;
    run.taken += count;
    counted++;
    memset(from, 0, count * sizeof(RingAccess));
    cleared++;
    return true;
}

static void *keep_helping(void *unused) {
    for (;;) {
        for (uint64_t since = background_now_ns(); background_now_ns() < since + WAKEFUL_NS;) {
            if (take_slice())
                since = background_now_ns();
            else
                sched_yield();
        }
        pthread_mutex_lock(&lock);
        while (claimed == offered)
            pthread_cond_wait(&more_slices, &lock);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* Copying gets one core in eight, since the packers need the rest. The caller's is the first, so it
 * does not matter if no helper starts. */
static void start_helpers(void) {
    for (unsigned i = 1; i < background_worker_count(4 * (MAX_HELPERS + 1)) / 4; i++)
        background_start(keep_helping, "warpmeter-copy");
}

static size_t share_run(uint64_t *from, uint32_t ticket, uint64_t *to, size_t slices) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_helpers);
    run.from = from;
    run.to = to;
    run.ticket = ticket;
    run.first_slice = offered;
    run.taken = 0;
    pthread_mutex_lock(&lock);
    offered += slices;
    pthread_cond_broadcast(&more_slices);
    pthread_mutex_unlock(&lock);
    while (cleared != offered)
        if (!take_slice())
            sched_yield();
    return run.taken;
}

/* Those whose last unit the GPU has reached. */
static size_t count_written_slices(const uint64_t *from, size_t most) {
    size_t slices = 0;
    while (slices < most && ring_unit(from + slices * SLICE_UNITS, SLICE_UNITS - 1))
        slices++;
    return slices;
}

static size_t take_alone(RingReader *reader, uint32_t ticket, uint64_t *to, size_t most) {
    size_t count = copy_run(ring_record(reader), ticket, to, most);
    ring_skip(reader, (unsigned)count * RING_ACCESS_UNITS);
    return count;
}

size_t ring_take_run(RingReader *reader, uint32_t ticket, void *room, size_t most) {
    size_t units_left = reader->capacity - (reader->read & (reader->capacity - 1));
    if (most > units_left / RING_ACCESS_UNITS)
        most = units_left / RING_ACCESS_UNITS;
    /* A run that lasts for one slice is likely to go on. */
    size_t count = take_alone(reader, ticket, room, most < SLICE_RECORDS ? most : SLICE_RECORDS);
    if (count < SLICE_RECORDS)
        return count;
    uint64_t *to = (uint64_t *)room + SLICE_UNITS;
    size_t slices = count_written_slices(ring_record(reader), most / SLICE_RECORDS - 1);
    if (slices < LEAST_SHARED_SLICES)
        return count;
    size_t shared = share_run(ring_record(reader), ticket, to, slices);
    reader->read += shared * RING_ACCESS_UNITS;
    return count + shared;
}
