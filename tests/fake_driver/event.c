/* Events, and the GPU's timer. */
#include "fake.h"

#include <stdlib.h>
#include <time.h>

struct CUevent_st {
    bool live;
    CUcontext context;
    unsigned long long recorded, reached; /* the number of its latest record, and of one run */
    uint64_t time_ns;
};

typedef struct {
    CUevent event;
    unsigned long long number;
} Record;

static struct CUevent_st events[1 << 16];

uint64_t timer_now_ns(void) {
    const uint64_t epoch_ns = UINT64_C(1700000000000000000);
    const char *drift = getenv("FAKE_CUDA_DRIFT");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t host_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return epoch_ns + host_ns + (drift ? host_ns / 100 * strtoul(drift, NULL, 10) : 0);
}

void events_drop_context(CUcontext context) {
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].live && events[i].context == context)
            events[i].live = false;
}

#define ENTER_EVENT(event)                                                                         \
    ENTER();                                                                                       \
    if (!IS_LIVE(event, events))                                                                   \
    return misuse(ERROR_INVALID_HANDLE, "used a dead event")

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_CONTEXT();
    (void)flags;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!events[i].live) {
            events[i] = (struct CUevent_st){.live = true, .context = current_context()};
            *event = &events[i];
            return CUDA_SUCCESS;
        }
    }
    return misuse(CUDA_ERROR_OUT_OF_MEMORY, "events are leaking");
}

static void reach(const void *argument) {
    const Record *record = argument;
    if (record->number > record->event->reached) {
        record->event->reached = record->number;
        record->event->time_ns = timer_now_ns();
    }
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_EVENT(event);
    if (stream_context(stream) != event->context)
        return misuse(ERROR_INVALID_HANDLE, "recorded an event in another context's stream");
    if (stream_is_capturing(stream))
        return misuse(ERROR_CAPTURE_UNSUPPORTED, "an event went into a captured graph");
    Record record = {event, ++event->recorded};
    if (fault || !stream_is_idle(stream))
        return fault ? fault : stream_add(stream, reach, &record, sizeof record);
    reach(&record);
    return CUDA_SUCCESS;
}

static CUresult state(CUevent event, const char *call) {
    CUresult result = fault ? fault : forbid_in_capture(call);
    return !result && event->reached != event->recorded ? CUDA_ERROR_NOT_READY : result;
}

CUresult cuEventQuery(CUevent event) {
    ENTER_EVENT(event);
    return state(event, __func__);
}

static void await(const void *argument) {
    const Record *record = argument;
    while (!fault && record->event->reached < record->number)
        streams_await_progress();
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER_EVENT(event);
    journal("wait", "\"events\": 1");
    await(&(Record){event, event->recorded});
    return state(event, __func__);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER_EVENT(event);
    Record record = {event, event->recorded};
    return flags ? ERROR_INVALID_VALUE : stream_add(stream, await, &record, sizeof record);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
    ENTER_EVENT(from);
    if (!IS_LIVE(to, events) || from->context != to->context || !from->recorded || !to->recorded)
        return misuse(ERROR_INVALID_HANDLE, "compared events that cannot be compared");
    CUresult result = state(from, __func__);
    if (!result)
        result = state(to, __func__);
    if (!result)
        *milliseconds = (float)((double)(int64_t)(to->time_ns - from->time_ns) / 1e6);
    return result;
}
