#include "agent/event_timers.h"

#include "agent/ending.h"
#include "agent/event_clock.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_TIMERS = 1 << 15, /* in a context */
    MAX_BUSY_STREAMS = 64,
    POLL_MICROSECONDS = 25000, /* polling contends with launches for the driver's lock */
    DRAIN_POLL_MICROSECONDS = 100,
};
/* A kernel may never end, and the program would not have waited for it. */
#define PATIENCE_NS UINT64_C(10000000000)

typedef struct Pool Pool;

struct EventTimer {
    EventTimer *next;
    Pool *pool;
    CUevent start, stop;
    CUresult stop_result;
    uint64_t stream, serial;
    uint64_t began_ns, called_ns; /* before the first event was recorded, and before the work */
    uint64_t start_ns;            /* 0 until known */
    bool is_launch;
    uint64_t launch;
    WireTransfer transfer;
};

typedef struct {
    EventTimer *first, *last;
} Queue;

/* A context's timers. */
struct Pool {
    Pool *next;
    CUcontext context; /* NULL once closed */
    EventTimer *idle;
    Queue reported;
    unsigned timer_count;
    /* These two are under `harvesting`. */
    Queue watched;
    EventClock clock;
};

/* `harvesting` is taken first. `lock` is never held across a driver call, so launches do not wait
 * for a harvest. Pools are added at the head, and removed only under both. */
static pthread_mutex_t harvesting = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static Pool *_Atomic pools;
static _Atomic uint64_t last_serial;
static bool has_work, exiting;

static void join(Queue *queue, Queue more) {
    if (!more.first)
        return;
    *(queue->first ? &queue->last->next : &queue->first) = more.first;
    queue->last = more.last;
    queue->last->next = NULL;
}

/* The events of a closed pool went with its context. Its last timer frees it. */
static void recycle(EventTimer *timer) {
    Pool *pool = timer->pool;
    pthread_mutex_lock(&lock);
    if (pool->context) {
        timer->next = pool->idle;
        pool->idle = timer;
    } else {
        free(timer);
        if (!--pool->timer_count)
            free(pool);
    }
    pthread_mutex_unlock(&lock);
}

static void deliver(EventTimer *timer, uint64_t duration_ns) {
    /* Placing errs by microseconds, but work cannot start before it is asked for. If the thread was
     * held up after the first event, that much of the interval is not the work's, or it ends late.
     */
    uint64_t start_ns = timer->start_ns > timer->called_ns ? timer->start_ns : timer->called_ns;
    uint64_t held_up_ns =
        start_ns - (timer->start_ns > timer->began_ns ? timer->start_ns : timer->began_ns);
    if (timer->start_ns && held_up_ns < duration_ns)
        duration_ns -= held_up_ns;
    if (timer->is_launch) {
        WireTime time = {timer->launch, start_ns, duration_ns, WIRE_BY_EVENTS, 0};
        session_send(WIRE_TIME, SESSION_SPAN(time), NULL);
    } else {
        timer->transfer.start_ns = start_ns;
        timer->transfer.duration_ns = duration_ns;
        session_send(WIRE_TRANSFER, SESSION_SPAN(timer->transfer), NULL);
    }
    recycle(timer);
}

static void lose(EventTimer *timer, const char *reason) {
    if (timer->is_launch) {
        WireLost lost = {timer->launch};
        session_send(WIRE_LOST, SESSION_SPAN(lost), reason);
        recycle(timer);
    } else {
        timer->start_ns = 0;
        deliver(timer, WIRE_NO_TIME);
    }
}

/* False if its work has not ended. The start is placed as soon as it has happened, while the
 * reference is near it. */
static bool settle(EventTimer *timer, CUresult clock_result) {
    CUresult result = timer->stop_result != CUDA_SUCCESS ? timer->stop_result : clock_result;
    if (result == CUDA_SUCCESS && !timer->start_ns)
        result = event_clock_place(&timer->pool->clock, timer->start, &timer->start_ns);
    int64_t duration_ns = 0;
    if (result == CUDA_SUCCESS)
        result = event_interval(timer->start, timer->stop, &duration_ns);
    if (result == CUDA_ERROR_NOT_READY)
        return false;
    if (result != CUDA_SUCCESS) {
        Status loss;
        status_set(&loss, "its events failed with %s", driver_error_name(result));
        lose(timer, loss.message);
    } else if (duration_ns < 0) {
        lose(timer, "its events came out of order");
    } else {
        deliver(timer, (uint64_t)duration_ns);
    }
    return true;
}

/* Work ends in stream order, so what follows an unfinished timer is not asked about. */
static void settle_watched(Pool *pool, CUresult clock_result) {
    uint64_t busy[MAX_BUSY_STREAMS];
    size_t busy_count = 0;
    Queue left = {0};
    for (EventTimer *timer = pool->watched.first, *next; timer; timer = next) {
        next = timer->next;
        size_t i = 0;
        while (i < busy_count && busy[i] != timer->stream)
            i++;
        if (i == busy_count && settle(timer, clock_result))
            continue;
        if (i == busy_count && busy_count < MAX_BUSY_STREAMS)
            busy[busy_count++] = timer->stream;
        join(&left, (Queue){timer, timer});
    }
    pool->watched = left;
}

static void watch_reported(Pool *pool) {
    pthread_mutex_lock(&lock);
    join(&pool->watched, pool->reported);
    pool->reported = (Queue){0};
    pthread_mutex_unlock(&lock);
}

static void harvest_pool(Pool *pool) {
    watch_reported(pool);
    if (!pool->watched.first)
        return;
    CUresult result = driver.cuCtxPushCurrent_v2(pool->context);
    if (result != CUDA_SUCCESS) {
        settle_watched(pool, result);
        return;
    }
    /* In any other mode, asking about an event would break a capture in another thread. */
    int mode = capture_relax();
    settle_watched(pool, event_clock_refresh(&pool->clock));
    capture_restore(&mode);
    CUcontext popped;
    driver.cuCtxPopCurrent_v2(&popped);
}

/* Returns how many timers are left, of those up to this serial number. */
static size_t harvest(CUcontext context, uint64_t serial) {
    size_t left = 0;
    for (Pool *pool = pools; pool; pool = pool->next) {
        if (context && pool->context != context)
            continue;
        harvest_pool(pool);
        for (const EventTimer *timer = pool->watched.first; timer; timer = timer->next)
            left += timer->serial <= serial;
    }
    return left;
}

static void *watch(void *unused) {
    for (size_t left = 0;;) {
        pthread_mutex_lock(&lock);
        while (!left && !has_work)
            pthread_cond_wait(&work, &lock);
        pthread_mutex_unlock(&lock);
        background_sleep(POLL_MICROSECONDS);
        pthread_mutex_lock(&lock);
        has_work = false;
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&harvesting);
        left = exiting ? 0 : harvest(NULL, UINT64_MAX);
        pthread_mutex_unlock(&harvesting);
    }
    return unused;
}

static const char *ending(CUcontext context) {
    return context ? "it had not finished when its context was destroyed"
                   : "it had not finished when the program ended";
}

static void give_up(Pool *pool, const char *reason) {
    watch_reported(pool);
    for (EventTimer *timer = pool->watched.first, *next; timer; timer = next) {
        next = timer->next;
        lose(timer, reason);
    }
    pool->watched = (Queue){0};
}

/* Only for work queued before the wait began, or busy threads could keep it up for ever. What does
 * not end is dropped here, so that our thread keeps out of a context that is being destroyed. */
void event_timers_drain(CUcontext context) {
    if (!session_settings())
        return;
    uint64_t serial = last_serial, deadline = 0;
    for (size_t seen = SIZE_MAX;; background_sleep(DRAIN_POLL_MICROSECONDS)) {
        pthread_mutex_lock(&harvesting);
        size_t left = harvest(context, serial);
        if (left < seen)
            deadline = background_now_ns() + PATIENCE_NS;
        seen = left;
        bool is_stuck = left && background_now_ns() > deadline;
        for (Pool *pool = pools; pool && is_stuck; pool = pool->next)
            if (!context || pool->context == context)
                give_up(pool, ending(context));
        pthread_mutex_unlock(&harvesting);
        if (!left || is_stuck)
            return;
    }
}

/* Our thread must be out of the driver before the driver's own exit handler runs. */
static void drain_at_exit(void) {
    ending_check_interruption();
    if (!session_settings())
        return;
    event_timers_drain(NULL);
    pthread_mutex_lock(&harvesting);
    exiting = true;
    pthread_mutex_unlock(&harvesting);
}

static void start_watching(void) {
    background_start(watch, "warpmeter-event");
    atexit(drain_at_exit);
}

/* Timers that other threads still hold keep the pool's memory alive. */
static void remove_pool(Pool *pool) {
    pthread_mutex_lock(&lock);
    if (pools == pool)
        pools = pool->next;
    for (Pool *other = pools; other; other = other->next)
        if (other->next == pool)
            other->next = pool->next;
    pool->context = NULL;
    for (EventTimer *timer = pool->idle, *next; timer; timer = next) {
        next = timer->next;
        free(timer);
        pool->timer_count--;
    }
    if (!pool->timer_count)
        free(pool);
    pthread_mutex_unlock(&lock);
}

void event_timers_close(CUcontext context) {
    pthread_mutex_lock(&harvesting);
    for (Pool *pool = pools, *next; pool; pool = next) {
        next = pool->next;
        if (!context || pool->context == context)
            give_up(pool, ending(context));
        if (context && pool->context == context)
            remove_pool(pool);
    }
    pthread_mutex_unlock(&harvesting);
}

static EventTimer *take_timer(CUcontext context) {
    pthread_mutex_lock(&lock);
    Pool *pool = pools;
    while (pool && pool->context != context)
        pool = pool->next;
    if (!pool && (pool = calloc(1, sizeof *pool))) {
        pool->context = context;
        pool->next = pools;
        pools = pool;
    }
    EventTimer *timer = pool ? pool->idle : NULL;
    if (timer) {
        pool->idle = timer->next;
    } else if (pool && pool->timer_count < MAX_TIMERS && (timer = calloc(1, sizeof *timer))) {
        timer->pool = pool;
        pool->timer_count++;
    }
    pthread_mutex_unlock(&lock);
    return timer;
}

static bool has_event(CUevent *event) {
    return *event || driver.cuEventCreate(event, 0) == CUDA_SUCCESS;
}

EventTimer *event_timer_start(Context *context, CUstream stream) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    EventTimer *timer = take_timer(context->handle);
    if (!timer)
        return NULL;
    if (has_event(&timer->start) && has_event(&timer->stop)) {
        timer->stream = stream_id(stream);
        timer->start_ns = 0;
        timer->began_ns = timer->called_ns = background_now_ns();
        if (driver.cuEventRecord(timer->start, stream) == CUDA_SUCCESS)
            return timer;
    }
    recycle(timer);
    return NULL;
}

void event_timer_stop(EventTimer *timer, CUstream stream) {
    timer->stop_result = driver.cuEventRecord(timer->stop, stream);
}

static void report(EventTimer *timer) {
    pthread_mutex_lock(&lock);
    bool is_open = timer->pool->context != NULL;
    if (is_open) {
        timer->serial = ++last_serial;
        join(&timer->pool->reported, (Queue){timer, timer});
        if (!has_work)
            pthread_cond_signal(&work);
        has_work = true;
    }
    pthread_mutex_unlock(&lock);
    if (!is_open)
        lose(timer, "its context was destroyed while it was being launched");
}

void event_timer_report_launch(EventTimer *timer, uint64_t launch) {
    timer->is_launch = true;
    timer->launch = launch;
    report(timer);
}

void event_timer_report_transfer(EventTimer *timer, const WireTransfer *transfer) {
    timer->is_launch = false;
    timer->transfer = *transfer;
    timer->called_ns = transfer->start_ns;
    report(timer);
}

void event_timer_cancel(EventTimer *timer) {
    if (timer)
        recycle(timer);
}
