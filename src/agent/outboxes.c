#include "agent/outboxes.h"

#include "agent/clock.h"
#include "agent/collector.h"
#include "agent/ending.h"
#include "agent/graphs.h"
#include "agent/history.h"
#include "agent/rings.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"
#include "rewrite/stamps.h"

#include <stdlib.h>

enum {
    MAX_OUTBOXES = 256,
    /* The first few outboxes have room for the counters of many launches. */
    LARGE_OUTBOXES = 8,
    LARGE_TABLE_BYTES = 4 * TWIN_COUNTER_BYTES,
    MAX_STAMP_COLUMNS = 256,
    POLL_MICROSECONDS = 1000,
};
_Static_assert(MAX_STAMP_COLUMNS / STAMP_COLUMNS * STAMP_BLOCK_BYTES <= TWIN_COUNTER_BYTES,
               "they fit a table");
/* Far from every count, stamp and small negative sum. */
#define NOT_ARRIVED (UINT64_C(1) << 63)

struct Outbox {
    const Context *context;
    CUcontext handle; /* outlives the record above */
    CUdeviceptr table, words_on_device;
    size_t table_bytes;
    volatile uint64_t *words; /* our own pages, so that they outlive the context */
    CUstream stream;          /* changes under both `launching` and `lock` */
    uint64_t stream_id;
    uint64_t thread;
    unsigned holders;
    bool cleared;            /* known to be, since a launch has come back */
    bool spoilt;             /* something may still write to its table */
    bool collector_is_loose; /* the last one went into an idle stream */
    /* Parcels, in stream order, are first expected, then fetched, then delivered. */
    Buffer parcels;
    size_t fetched, delivered;
    size_t words_promised, words_expected, words_fetched, words_delivered;
    uint64_t fetched_at_ns;
    /* Where the unfetched parcels are; under `launching`. */
    bool holds_counts;
    CUdeviceptr first_column;
    size_t table_bytes_used;
    CountedBatch batch;
    pthread_mutex_t launching;
    Outbox *next;
};

/* `harvesting` is taken first. Parcels are delivered without `lock`, so launches do not wait for
 * that. Outboxes are added at the head, and removed only under both. */
static pthread_mutex_t harvesting = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static Outbox *_Atomic outboxes;
static unsigned outbox_count;
static bool has_work;

/* Not its pthread_t, which a later thread takes over, though not its per-thread stream. */
static uint64_t this_thread(void) {
    static _Atomic uint64_t count;
    static _Thread_local uint64_t number;
    if (!number)
        number = ++count;
    return number;
}

static size_t expected(const Outbox *outbox) {
    return BUFFER_COUNT(&outbox->parcels, Parcel);
}

/* Done once words have been read, so that no launch has to take them from the watcher's cache. */
static void rearm(Outbox *outbox, size_t first_word, size_t count) {
    for (size_t i = first_word; i < first_word + count; i++)
        outbox->words[i] = NOT_ARRIVED;
}

static bool has_arrived(const Outbox *outbox, const Parcel *parcel, size_t first_word) {
    for (size_t i = parcel_words(parcel); i-- > 0;)
        if (__atomic_load_n(&outbox->words[first_word + i], __ATOMIC_ACQUIRE) == NOT_ARRIVED)
            return false;
    return parcel_is_complete(parcel, (const uint64_t *)outbox->words + first_word);
}

/* Returns whether it got through a full round, so that there may be more. */
static bool deliver_round(Outbox *outbox, const char *loss) {
    Parcel parcels[PARCELS_AT_ONCE];
    size_t count = 0, done = 0, lost = 0;
    pthread_mutex_lock(&lock);
    for (; count < PARCELS_AT_ONCE && outbox->delivered + count < outbox->fetched; count++)
        parcels[count] = BUFFER_ITEMS(&outbox->parcels, Parcel)[outbox->delivered + count];
    pthread_mutex_unlock(&lock);
    size_t arrived = 0;
    for (size_t at = outbox->words_delivered;
         arrived < count && has_arrived(outbox, &parcels[arrived], at);)
        at += parcel_words(&parcels[arrived++]);
    /* The last stands for those before it, which spares launches a fight for the history's lock. */
    size_t last = arrived;
    while (last && !parcels[last - 1].wanted)
        last--;
    if (last)
        history_note_end(parcels[last - 1].launch);
    parcels_prepare(parcels, arrived);
    for (; done < count; done++) {
        size_t words = parcel_words(&parcels[done]);
        if (done < arrived ||
            (loss && has_arrived(outbox, &parcels[done], outbox->words_delivered))) {
            parcel_deliver(&parcels[done], outbox->handle, !loss,
                           (const uint64_t *)outbox->words + outbox->words_delivered);
            rearm(outbox, outbox->words_delivered, words);
        } else if (loss) {
            parcel_lose(&parcels[done], loss);
            lost++;
        } else {
            break;
        }
        outbox->words_delivered += words;
    }
    pthread_mutex_lock(&lock);
    outbox->delivered += done;
    outbox->cleared |= done > lost;
    outbox->spoilt |= lost > 0;
    pthread_mutex_unlock(&lock);
    return done == PARCELS_AT_ONCE;
}

/* Parcels move to the front as often as they can, so that launches keep writing to warm memory. */
static void drop_delivered(Outbox *outbox) {
    Parcel *parcels = BUFFER_ITEMS(&outbox->parcels, Parcel);
    size_t left = expected(outbox) - outbox->delivered;
    if (left > outbox->delivered)
        return;
    if (left)
        memcpy(parcels, parcels + outbox->delivered, left * sizeof *parcels);
    else
        outbox->words_promised = outbox->words_expected = outbox->words_fetched =
            outbox->words_delivered = 0;
    outbox->parcels.size = left * sizeof *parcels;
    outbox->fetched -= outbox->delivered;
    outbox->delivered = 0;
}

static bool harvest_one(Outbox *outbox, const char *loss) {
    while (deliver_round(outbox, loss)) {
    }
    pthread_mutex_lock(&lock);
    for (; loss && outbox->delivered < expected(outbox); outbox->fetched = ++outbox->delivered) {
        const Parcel *parcel = &BUFFER_ITEMS(&outbox->parcels, Parcel)[outbox->delivered];
        outbox->words_delivered += parcel_words(parcel);
        parcel_lose(parcel, loss);
        outbox->spoilt = true;
    }
    if (!outbox->holders)
        drop_delivered(outbox);
    bool due = outbox->delivered < outbox->fetched;
    pthread_mutex_unlock(&lock);
    return due;
}

/* Delivers what has arrived, and with a `loss` gives up on the rest. Returns whether more is due.
 */
static bool harvest(CUcontext context, const char *loss) {
    bool due = false;
    if (loss)
        rings_await_quiet();
    pthread_mutex_lock(&harvesting);
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next)
        if (!context || outbox->handle == context)
            due |= harvest_one(outbox, loss);
    pthread_mutex_unlock(&harvesting);
    return due;
}

static void *watch(void *unused) {
    for (bool due = false;;) {
        pthread_mutex_lock(&lock);
        while (!due && !has_work)
            pthread_cond_wait(&work, &lock);
        has_work = false;
        pthread_mutex_unlock(&lock);
        due = harvest(NULL, NULL);
        background_sleep(POLL_MICROSECONDS);
    }
    return unused;
}

static void drain_all(void) {
    ending_check_interruption();
    outboxes_drain(NULL);
}

/* Registered after the driver's own exit handler, so that it runs while the GPU still works. */
static void start_watching(void) {
    background_start(watch, "warpmeter");
    atexit(drain_all);
}

static CUresult allocate(Outbox *outbox, CUstream stream) {
    RELAXED_CAPTURE;
    CUresult result = driver.cuMemAlloc_v2(&outbox->table, outbox->table_bytes);
    if (result != CUDA_SUCCESS)
        return result;
    rearm(outbox, 0, OUTBOX_WORDS);
    void *words = (void *)outbox->words;
    result = driver.cuMemHostRegister_v2(words, TWIN_COUNTER_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) {
        driver.cuMemFree_v2(outbox->table);
        return result;
    }
    result = driver.cuMemHostGetDevicePointer_v2(&outbox->words_on_device, words, 0);
    if (result == CUDA_SUCCESS)
        result = driver.cuMemsetD8Async(outbox->table, 0, outbox->table_bytes, stream);
    outbox->spoilt = result != CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

static void destroy(Outbox *outbox) {
    pages_free((void *)outbox->words, TWIN_COUNTER_BYTES);
    buffer_clear(&outbox->parcels);
    free(outbox);
}

/* Its table is cleared in this stream's order, so it must serve this stream first. */
static Outbox *create(const Context *context, CUstream stream, bool large, Status *status) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    Outbox *outbox = calloc(1, sizeof *outbox);
    if (!outbox) {
        status_set(status, "out of memory");
        return NULL;
    }
    outbox->context = context;
    outbox->handle = context->handle;
    outbox->table_bytes = large ? LARGE_TABLE_BYTES : TWIN_COUNTER_BYTES;
    outbox->words = pages_allocate(TWIN_COUNTER_BYTES);
    pthread_mutex_init(&outbox->launching, NULL);
    CUresult result = outbox->words ? allocate(outbox, stream) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        return outbox;
    status_set(status, "there is no memory for its counters (%s)", driver_error_name(result));
    destroy(outbox);
    return NULL;
}

/* Best is the one with the stream's unfetched parcels. If that has no room, it `is_due`. */
static Outbox *find(CUcontext context, uint64_t stream_id, size_t words, bool *is_due) {
    Outbox *own = NULL, *idle = NULL;
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (outbox->handle != context || outbox->spoilt)
            continue;
        bool has_room = words <= OUTBOX_WORDS - outbox->words_promised;
        if (outbox->stream_id == stream_id && outbox_unfetched(outbox)) {
            if (has_room)
                return outbox;
            *is_due = true;
        } else if (outbox->stream_id == stream_id && has_room) {
            own = outbox;
        } else if (!outbox->words_promised && !outbox->holders && outbox->cleared) {
            idle = outbox;
        }
    }
    return own ? own : idle;
}

Outbox *outbox_acquire(const Context *context, CUstream stream, uint64_t stream_id, size_t words,
                       Status *status) {
    if (words > OUTBOX_WORDS) {
        status_set(status, "its graph has more than %zu kernels", OUTBOX_WORDS / stamp_words());
        return NULL;
    }
    pthread_mutex_lock(&lock);
    bool is_due = false;
    Outbox *outbox = find(context->handle, stream_id, words, &is_due);
    if (!outbox) {
        bool too_many = outbox_count >= MAX_OUTBOXES;
        bool large = outbox_count < LARGE_OUTBOXES && !session_is_timing();
        pthread_mutex_unlock(&lock);
        if (too_many)
            status_set(status, "more than %d streams had launches outstanding", MAX_OUTBOXES);
        outbox = too_many ? NULL : create(context, stream, large, status);
        if (!outbox)
            return NULL;
        pthread_mutex_lock(&lock);
        outbox->next = outboxes;
        outboxes = outbox;
        outbox_count++;
        if (outbox->spoilt) {
            pthread_mutex_unlock(&lock);
            status_set(status, "the driver could not set up its counters");
            return NULL;
        }
    }
    outbox->stream_id = stream_id;
    outbox->thread = this_thread();
    outbox->words_promised += words;
    outbox->holders++;
    pthread_mutex_unlock(&lock);
    if (is_due)
        outboxes_fetch(&(OutboxFilter){.context = context->handle, .stream = &stream_id});
    pthread_mutex_lock(&outbox->launching);
    if (outbox->stream != stream) {
        pthread_mutex_lock(&lock);
        outbox->stream = stream;
        pthread_mutex_unlock(&lock);
    }
    return outbox;
}

void outbox_release(Outbox *outbox) {
    pthread_mutex_unlock(&outbox->launching);
    pthread_mutex_lock(&lock);
    outbox->holders--;
    pthread_mutex_unlock(&lock);
}

static size_t counter_bytes(const Kernel *kernel) {
    return (size_t)kernel->table.row_count * kernel->table.row_bytes;
}

CUdeviceptr outbox_table(Outbox *outbox, const Kernel *kernel) {
    unsigned columns = stamp_columns(session_measures_residence());
    if (outbox->holds_counts == kernel->stamps ||
        (kernel->stamps ? outbox_unfetched(outbox) * columns >= MAX_STAMP_COLUMNS
                        : outbox->table_bytes_used + counter_bytes(kernel) > outbox->table_bytes))
        outbox_fetch(outbox);
    return outbox->table + (kernel->stamps ? stamp_column_offset(outbox_unfetched(outbox) * columns)
                                           : outbox->table_bytes_used);
}

size_t outbox_unfetched(const Outbox *outbox) {
    return expected(outbox) - outbox->fetched;
}

uint64_t outbox_fetched_at_ns(const Outbox *outbox) {
    return outbox->fetched_at_ns;
}

void outbox_expect(Outbox *outbox, Parcel parcel, CUdeviceptr table) {
    const Kernel *counted = parcel.counted;
    if (counted) {
        outbox->batch.tables[outbox_unfetched(outbox)] =
            (CountedTable){table, (uint32_t)outbox->words_expected, (uint32_t)parcel_words(&parcel),
                           counted->table.row_count, counted->table.row_bytes};
        outbox->table_bytes_used += counter_bytes(counted);
    } else if (!outbox_unfetched(outbox)) {
        outbox->first_column = table;
    }
    outbox->holds_counts = counted != NULL;
    outbox->words_expected += parcel_words(&parcel);
    pthread_mutex_lock(&lock);
    buffer_append(&outbox->parcels, &parcel, sizeof parcel);
    buffer_prefetch_room(&outbox->parcels);
    bool failed = outbox->parcels.failed;
    outbox->spoilt |= failed;
    pthread_mutex_unlock(&lock);
    if (failed)
        parcel_lose(&parcel, "out of memory");
    if (counted && outbox_unfetched(outbox) == MAX_COUNTED_BATCH)
        outbox_fetch(outbox);
}

static void fetch_in(Outbox *outbox, CUstream stream, bool is_idle) {
    size_t count = outbox_unfetched(outbox);
    outbox->table_bytes_used = 0;
    if (!count)
        return;
    CUdeviceptr words = outbox->words_on_device + outbox->words_fetched * sizeof(uint64_t);
    CUresult result = outbox->holds_counts
                          ? collector_fetch_counts(outbox->context, stream, &outbox->batch,
                                                   (uint32_t)count, outbox->words_on_device)
                          : collector_fetch_stamps(outbox->context, stream, outbox->first_column,
                                                   words, (uint32_t)count);
    pthread_mutex_lock(&lock);
    if (result == CUDA_SUCCESS) {
        const Parcel *first = &BUFFER_ITEMS(&outbox->parcels, Parcel)[outbox->fetched];
        if (first->wanted)
            history_note_collector(first->launch);
        outbox->fetched = expected(outbox);
        outbox->words_fetched = outbox->words_expected;
        outbox->fetched_at_ns = background_now_ns();
        outbox->collector_is_loose = is_idle;
        has_work = true;
        pthread_cond_signal(&work);
    } else {
        Status loss;
        status_set(&loss, "what its probes found could not be fetched (%s)",
                   driver_error_name(result));
        for (size_t i = outbox->fetched; i < expected(outbox); i++)
            parcel_lose(&BUFFER_ITEMS(&outbox->parcels, Parcel)[i], loss.message);
        outbox->parcels.size = outbox->fetched * sizeof(Parcel);
        outbox->words_expected = outbox->words_fetched;
        outbox->spoilt = true;
    }
    pthread_mutex_unlock(&lock);
}

void outbox_fetch(Outbox *outbox) {
    fetch_in(outbox, outbox->stream, false);
}

static bool matches(const Outbox *outbox, const OutboxFilter *filter) {
    return (!filter->context || outbox->handle == filter->context) &&
           (!filter->stream || outbox->stream_id == *filter->stream) &&
           (!filter->but_stream || outbox->stream_id != *filter->but_stream) &&
           (!filter->used_by_this_thread || outbox->thread == this_thread()) &&
           (!filter->fetched_before_ns || outbox->fetched_at_ns < filter->fetched_before_ns);
}

/* Another thread's own stream has no name here, but the legacy stream waits for it. */
static void fetch_from_outside(Outbox *outbox, bool is_others, bool ending) {
    CUstream stream = is_others ? CU_STREAM_LEGACY : outbox->stream;
    CUcontext popped;
    if ((is_others && !ending) || driver.cuCtxPushCurrent_v2(outbox->handle) != CUDA_SUCCESS)
        return;
    if (stream_runs_now(stream))
        fetch_in(outbox, stream, !ending && stream_is_idle(stream));
    driver.cuCtxPopCurrent_v2(&popped);
}

void outboxes_fetch(const OutboxFilter *filter) {
    pthread_mutex_lock(&lock);
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (!outbox_unfetched(outbox) || !matches(outbox, filter))
            continue;
        /* Its holder may be stuck in the driver, behind a kernel that never ends. */
        if (pthread_mutex_trylock(&outbox->launching) != 0)
            continue;
        bool is_others = outbox->stream == CU_STREAM_PER_THREAD && outbox->thread != this_thread();
        outbox->holders++;
        pthread_mutex_unlock(&lock);
        fetch_from_outside(outbox, is_others, filter->ending);
        pthread_mutex_unlock(&outbox->launching);
        pthread_mutex_lock(&lock);
        outbox->holders--;
    }
    pthread_mutex_unlock(&lock);
}

bool outboxes_have_loose_collector(const OutboxFilter *filter, bool forget) {
    bool any = false;
    pthread_mutex_lock(&lock);
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (!outbox->collector_is_loose || !matches(outbox, filter))
            continue;
        outbox->collector_is_loose =
            !forget && outbox->delivered < outbox->fetched && outbox->words_fetched &&
            __atomic_load_n(&outbox->words[outbox->words_fetched - 1], __ATOMIC_RELAXED) ==
                NOT_ARRIVED;
        any |= outbox->collector_is_loose;
    }
    pthread_mutex_unlock(&lock);
    return any;
}

bool outboxes_need_stream(CUstream stream) {
    bool needed = false;
    pthread_mutex_lock(&lock);
    for (const Outbox *outbox = outboxes; outbox; outbox = outbox->next)
        needed |= outbox_unfetched(outbox) && outbox->stream == stream;
    pthread_mutex_unlock(&lock);
    return needed;
}

CUcontext outboxes_oldest_outstanding(const OutboxFilter *filter, uint64_t *launch) {
    CUcontext context = NULL;
    *launch = UINT64_MAX;
    harvest(filter->context, NULL);
    pthread_mutex_lock(&lock);
    for (const Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (outbox->delivered == outbox->fetched || !matches(outbox, filter))
            continue;
        uint64_t first = BUFFER_ITEMS(&outbox->parcels, Parcel)[outbox->delivered].launch;
        if (first < *launch) {
            *launch = first;
            context = outbox->handle;
        }
    }
    pthread_mutex_unlock(&lock);
    return context;
}

void outboxes_give_up(CUcontext context, const char *reason) {
    harvest(context, reason);
}

static void remove_all(CUcontext context) {
    pthread_mutex_lock(&harvesting);
    pthread_mutex_lock(&lock);
    Outbox *first = outboxes;
    for (Outbox **link = &first; *link;) {
        Outbox *outbox = *link;
        if (outbox->handle == context) {
            *link = outbox->next;
            outbox_count--;
            destroy(outbox);
        } else {
            link = &outbox->next;
        }
    }
    outboxes = first;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&harvesting);
}

void outboxes_close(CUcontext context) {
    harvest(context, context ? "it had not finished when its context was destroyed"
                             : "it had not finished when the program ended");
    if (context) {
        remove_all(context);
        clock_close(context);
        rings_close(context);
        graphs_close(context);
    }
}
