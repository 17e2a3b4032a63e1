#include "report/attribution.h"

#include "base/bisect.h"
#include "store/spool.h"

typedef struct {
    int64_t called_ns;
    uint64_t gpu_ns; /* once finished, summed with all earlier work */
} Work;

typedef struct {
    uint32_t process, thread;
} ThreadKey;

typedef struct {
    uint32_t process;
    Spool work;
} Thread;

void attribution_add(Attribution *attribution, Recording *recording,
                     const StoredActivity *activity) {
    StoredCall call;
    if (!timeline_find_call(recording, activity->process, activity->call, &call)) {
        if (activity->kind != ACTIVITY_KERNEL)
            return;
        call = (StoredCall){.thread = WIRE_NONE, .start_ns = activity->launch.host_time_ns};
    }
    ThreadKey key = {activity->process->id, call.thread};
    Thread *thread = groups_item(&attribution->threads, KEY_OF(key), sizeof *thread);
    if (!thread)
        return;
    thread->process = key.process;
    SPOOL_PUSH(&thread->work, Work, call.start_ns, (uint64_t)activity->duration_ns);
}

static int compare_work(const void *left, const void *right) {
    return ORDER(((const Work *)left)->called_ns, ((const Work *)right)->called_ns);
}

void attribution_finish(Attribution *attribution) {
    for (size_t i = 0; i < GROUPS_COUNT(&attribution->threads, Thread); i++) {
        Thread *thread = GROUPS_AT(&attribution->threads, Thread, i);
        spool_sort(&thread->work, compare_work);
        uint64_t sum = 0;
        for (size_t at = 0; at < thread->work.count; at++)
            sum = SPOOL_CHANGE(&thread->work, Work, at)->gpu_ns += sum;
        attribution->threads.failed |= spool_failed(&thread->work);
    }
}

static uint64_t gpu_ns_before(const Thread *thread, int64_t time_ns) {
    const Spool *work = &thread->work;
    size_t low = 0;
    BISECT(low, work->count, SPOOL_AT(work, Work, low)->called_ns < time_ns);
    return low ? SPOOL_AT(work, Work, low - 1)->gpu_ns : 0;
}

static uint64_t gpu_ns_within(const Attribution *attribution, size_t index,
                              const StoredRange *range) {
    const Thread *thread = GROUPS_AT(&attribution->threads, Thread, index);
    if (thread->process != range->process->id)
        return 0;
    return gpu_ns_before(thread, range->start_ns + range->duration_ns) -
           gpu_ns_before(thread, range->start_ns);
}

uint64_t attribution_gpu_ns(const Attribution *attribution, const StoredRange *range) {
    ThreadKey key = {range->process->id, range->thread};
    uint32_t index;
    if (attribution->threads.failed)
        return 0;
    if (range->kind != WIRE_STARTED_RANGE)
        return interner_find(&attribution->threads.index, KEY_OF(key), &index)
                   ? gpu_ns_within(attribution, index, range)
                   : 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < GROUPS_COUNT(&attribution->threads, Thread); i++)
        sum += gpu_ns_within(attribution, i, range);
    return sum;
}

void attribution_clear(Attribution *attribution) {
    for (size_t i = 0; i < GROUPS_COUNT(&attribution->threads, Thread); i++)
        spool_clear(&GROUPS_AT(&attribution->threads, Thread, i)->work);
    groups_clear(&attribution->threads);
}
