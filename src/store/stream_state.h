/* What the files of the event stream share. */
#ifndef WARPMETER_STORE_STREAM_STATE_H
#define WARPMETER_STORE_STREAM_STATE_H

#include "base/intern.h"
#include "store/stream.h"
#include "store/writer_trace.h"

typedef struct {
    uint32_t id, code, sites; /* in the recording; the last two are WIRE_NONE until announced */
    TallyRule rule;
} Kernel;

typedef struct {
    uint64_t launch;
    LaunchRow row;
    uint32_t kernel; /* index among the stream's */
    WireOutcome outcome;
    uint32_t fallback; /* of one that is timed, a number among the stream's */
    uint32_t ticket;   /* of one that is traced; WIRE_NONE until it is announced */
    bool ended;
    bool has_time; /* and waits only for its residence */
    uint64_t start_ns, duration_ns;
} Waiting;

struct EventStream {
    Recorder *recorder;
    Greeter greeter;
    Buffer unread;
    bool greeted, finished, broken;
    uint32_t pid, process;
    uint64_t latest_time_ns;
    Interner device_ids, kernel_ids; /* from the agent's ids to indexes in the next two */
    Buffer devices, kernels;         /* uint32_t ids in the recording; Kernel */
    Buffer waiting;                  /* Waiting, sorted by launch */
    size_t ended_count;
    Interner fallbacks, api_ids;
    Buffer apis;    /* ApiRow */
    Buffer tickets; /* sorted by number */
    size_t ended_ticket_count;
};

/* Reads an event's struct, and points `strings` at the `count` that follow it. */
bool event_unpack(Span payload, void *event, size_t size, const char **strings, size_t count,
                  Status *status);
bool stream_check_time(const EventStream *stream, uint64_t start_ns, uint64_t duration_ns,
                       Status *status);
bool stream_find_kernel(const EventStream *stream, uint32_t id, uint32_t *index, Status *status);
Waiting *stream_find_waiting(EventStream *stream, uint64_t launch, Status *status);

static inline Kernel *kernel_at(EventStream *stream, uint32_t index) {
    return &BUFFER_ITEMS(&stream->kernels, Kernel)[index];
}

static inline void stream_end_waiting(EventStream *stream, Waiting *waiting) {
    waiting->ended = true;
    stream->ended_count++;
}

bool stream_on_sites(EventStream *stream, Span payload, Status *status);
bool stream_on_ticket(EventStream *stream, Span payload, Status *status);
bool stream_on_accesses(EventStream *stream, Span payload, Status *status);
bool stream_on_trace_end(EventStream *stream, Span payload, Status *status);
/* For a launch whose end will not come. False, with nothing written, unless accesses of it came. */
bool stream_salvage_trace(EventStream *stream, const Waiting *waiting, const char *reason);
void stream_close_tickets(EventStream *stream);

#endif
