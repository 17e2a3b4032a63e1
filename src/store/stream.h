/* One agent's bytes, checked and turned into rows of the recording. */
#ifndef WARPMETER_STORE_STREAM_H
#define WARPMETER_STORE_STREAM_H

#include "store/writer.h"

typedef struct EventStream EventStream;

/* If `call` is set, it is told of a process that greets. */
typedef struct {
    void (*call)(void *context, uint32_t pid, const char *program);
    void *context;
} Greeter;

/* NULL for lack of memory. */
EventStream *event_stream_open(Recorder *recorder, Greeter greeter);

/* Takes bytes in pieces of any size. Fails at the first invalid event, and ignores all after it. */
bool event_stream_feed(EventStream *stream, Span bytes, Status *status);

/* Whether the agent has said goodbye. */
bool event_stream_finished(const EventStream *stream);

/* Records the launches that still wait for counts or times as lost. If anything may be missing,
 * marks the recording as partial: "process N " and then `fate`, such as "ended abruptly". */
void event_stream_close(EventStream *stream, const char *fate);

#endif
