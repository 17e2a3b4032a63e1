#include "agent/outboxes.h"

#include "agent/clock.h"
#include "agent/collector.h"
#include "agent/graphs.h"
#include "agent/rings.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <stdlib.h>

enum {
    WORD_CAPACITY = TWIN_COUNTER_BYTES / sizeof(uint64_t),
    MAX_OUTBOXES = 256,
    POLL_MICROSECONDS = 1000,
};
/* Far from every count, stamp and small negative sum. */
#define NOT_ARRIVED (UINT64_C(1) << 63)

struct Outbox {
    const Context *context;
    CUcontext handle; /* outlives the record above */
    CUdeviceptr table, words_on_device;
    volatile uint64_t *words; /* our own pages, so that they outlive the context */
    CUstream stream;          /* under `launching` */
    uint64_t stream_id;
    pthread_t thread;
    unsigned holders;
    bool cleared; /* known to be, since a launch has come back */
    bool spoilt;  /* something may still write to its table */
    /* Parcels, in stream order, are first expected, then fetched, then delivered. */
    Buffer parcels;
    size_t fetched, delivered;
    size_t words_promised, words_expected, words_fetched, words_delivered;
    uint64_t fetched_at_ns;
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

static size_t expected(const Outbox *outbox) {
    return BUFFER_COUNT(&outbox->parcels, Parcel);
}

static bool has_arrived(const Outbox *outbox, const Parcel *parcel, size_t first_word) {
    for (size_t i = parcel_words(parcel); i-- > 0;)
        if (outbox->words[first_word + i] == NOT_ARRIVED)
            return false;
    atomic_thread_fence(memory_order_acquire);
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
    parcels_prepare(parcels, arrived);
    for (; done < count; done++) {
        size_t words = parcel_words(&parcels[done]);
        if (done < arrived ||
            (loss && has_arrived(outbox, &parcels[done], outbox->words_delivered))) {
            parcel_deliver(&parcels[done], outbox->handle, !loss,
                           (const uint64_t *)outbox->words + outbox->words_delivered);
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
    if (outbox->delivered == expected(outbox) && !outbox->holders) {
        outbox->parcels.size = outbox->fetched = outbox->delivered = 0;
        outbox->words_promised = outbox->words_expected = outbox->words_fetched =
            outbox->words_delivered = 0;
    }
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
        if (!session_is_timing()) /* which has a thread for that */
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

static CUresult allocate(Outbox *outbox, CUstream stream) {
    RELAXED_CAPTURE;
    CUresult result = driver.cuMemAlloc_v2(&outbox->table, TWIN_COUNTER_BYTES);
    if (result != CUDA_SUCCESS)
        return result;
    void *words = (void *)outbox->words;
    result = driver.cuMemHostRegister_v2(words, TWIN_COUNTER_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) {
        driver.cuMemFree_v2(outbox->table);
        return result;
    }
    result = driver.cuMemHostGetDevicePointer_v2(&outbox->words_on_device, words, 0);
    if (result == CUDA_SUCCESS)
        result = driver.cuMemsetD8Async(outbox->table, 0, TWIN_COUNTER_BYTES, stream);
    outbox->spoilt = result != CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

static void destroy(Outbox *outbox) {
    pages_free((void *)outbox->words, TWIN_COUNTER_BYTES);
    buffer_clear(&outbox->parcels);
    free(outbox);
}

/* Its table is cleared in this stream's order, so it must serve this stream first. */
static Outbox *create(const Context *context, CUstream stream, Status *status) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    Outbox *outbox = calloc(1, sizeof *outbox);
    if (!outbox) {
        status_set(status, "out of memory");
        return NULL;
    }
    outbox->context = context;
    outbox->handle = context->handle;
    outbox->words = pages_allocate(TWIN_COUNTER_BYTES);
    pthread_mutex_init(&outbox->launching, NULL);
    CUresult result = outbox->words ? allocate(outbox, stream) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        return outbox;
    status_set(status, "there is no memory for its counters (%s)", driver_error_name(result));
    destroy(outbox);
    return NULL;
}

static Outbox *find(CUcontext context, uint64_t stream_id, size_t words) {
    Outbox *idle = NULL;
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (outbox->handle != context || outbox->spoilt)
            continue;
        if (outbox->stream_id == stream_id && words <= WORD_CAPACITY - outbox->words_promised)
            return outbox;
        if (!outbox->words_promised && !outbox->holders && outbox->cleared)
            idle = outbox;
    }
    return idle;
}

Outbox *outbox_acquire(const Context *context, CUstream stream, uint64_t stream_id, size_t words,
                       Status *status) {
    if (words > WORD_CAPACITY) {
        status_set(status, "its graph has more than %zu kernels", WORD_CAPACITY / stamp_words());
        return NULL;
    }
    pthread_mutex_lock(&lock);
    Outbox *outbox = find(context->handle, stream_id, words);
    if (!outbox) {
        bool too_many = outbox_count >= MAX_OUTBOXES;
        pthread_mutex_unlock(&lock);
        if (too_many)
            status_set(status, "more than %d streams had launches outstanding", MAX_OUTBOXES);
        outbox = too_many ? NULL : create(context, stream, status);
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
    outbox->thread = pthread_self();
    outbox->words_promised += words;
    outbox->holders++;
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&outbox->launching);
    outbox->stream = stream;
    return outbox;
}

void outbox_release(Outbox *outbox) {
    pthread_mutex_unlock(&outbox->launching);
    pthread_mutex_lock(&lock);
    outbox->holders--;
    pthread_mutex_unlock(&lock);
}

CUdeviceptr outbox_table(const Outbox *outbox) {
    return outbox->table;
}

size_t outbox_unfetched(const Outbox *outbox) {
    return expected(outbox) - outbox->fetched;
}

bool outbox_is_full(const Outbox *outbox) {
    return outbox->words_expected + stamp_words() > WORD_CAPACITY;
}

uint64_t outbox_fetched_at_ns(const Outbox *outbox) {
    return outbox->fetched_at_ns;
}

void outbox_expect(Outbox *outbox, Parcel parcel) {
    outbox->words_expected += parcel_words(&parcel);
    pthread_mutex_lock(&lock);
    buffer_append(&outbox->parcels, &parcel, sizeof parcel);
    buffer_prefetch_room(&outbox->parcels);
    bool failed = outbox->parcels.failed;
    outbox->spoilt |= failed;
    pthread_mutex_unlock(&lock);
    if (failed)
        parcel_lose(&parcel, "out of memory");
}

static void fetch_in(Outbox *outbox, CUstream stream, CUdeviceptr table) {
    size_t count = outbox_unfetched(outbox);
    if (!count)
        return;
    const Kernel *counted = BUFFER_ITEMS(&outbox->parcels, Parcel)[outbox->fetched].counted;
    for (size_t i = outbox->words_fetched; i < outbox->words_expected; i++)
        outbox->words[i] = NOT_ARRIVED;
    CUdeviceptr words = outbox->words_on_device + outbox->words_fetched * sizeof(uint64_t);
    CUresult result =
        counted ? collector_fetch_counts(outbox->context, stream, table, words,
                                         (uint32_t)formula_counter_count(&counted->formula),
                                         counted->table)
                : collector_fetch_stamps(outbox->context, stream, table, words, (uint32_t)count);
    pthread_mutex_lock(&lock);
    if (result == CUDA_SUCCESS) {
        outbox->fetched = expected(outbox);
        outbox->words_fetched = outbox->words_expected;
        outbox->fetched_at_ns = background_now_ns();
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

void outbox_fetch(Outbox *outbox, CUdeviceptr table) {
    fetch_in(outbox, outbox->stream, table);
}

static bool matches(const Outbox *outbox, const OutboxFilter *filter) {
    return (!filter->context || outbox->handle == filter->context) &&
           (!filter->stream || outbox->stream_id == *filter->stream) &&
           (!filter->but_stream || outbox->stream_id != *filter->but_stream) &&
           (!filter->used_by_this_thread || pthread_equal(outbox->thread, pthread_self())) &&
           (!filter->fetched_before_ns || outbox->fetched_at_ns < filter->fetched_before_ns);
}

/* Another thread's own stream has no name here, but the legacy stream waits for it. */
static void fetch_from_outside(Outbox *outbox, bool is_others, bool ending) {
    CUstream stream = is_others ? CU_STREAM_LEGACY : outbox->stream;
    CUcontext popped;
    if ((is_others && !ending) || driver.cuCtxPushCurrent_v2(outbox->handle) != CUDA_SUCCESS)
        return;
    if (stream_runs_now(stream))
        fetch_in(outbox, stream, outbox->table);
    driver.cuCtxPopCurrent_v2(&popped);
}

void outboxes_fetch_stamps(const OutboxFilter *filter) {
    pthread_mutex_lock(&lock);
    for (Outbox *outbox = outboxes; outbox; outbox = outbox->next) {
        if (!outbox_unfetched(outbox) || !matches(outbox, filter))
            continue;
        /* Its holder may be stuck in the driver, behind a kernel that never ends. */
        if (pthread_mutex_trylock(&outbox->launching) != 0)
            continue;
        bool is_others = outbox->stream == CU_STREAM_PER_THREAD &&
                         !pthread_equal(outbox->thread, pthread_self());
        outbox->holders++;
        pthread_mutex_unlock(&lock);
        fetch_from_outside(outbox, is_others, filter->ending);
        pthread_mutex_unlock(&outbox->launching);
        pthread_mutex_lock(&lock);
        outbox->holders--;
    }
    pthread_mutex_unlock(&lock);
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
