/* How counts and stamps reach the host without anyone waiting for the GPU.
 *
 * An outbox is a table on the GPU for twins to write to, and host memory for what the collector
 * makes of it. It serves one stream for as long as that has launches outstanding. A thread of ours
 * watches the host memory. */
#ifndef WARPMETER_AGENT_OUTBOXES_H
#define WARPMETER_AGENT_OUTBOXES_H

#include "agent/parcels.h"

#define OUTBOX_WORDS (TWIN_COUNTER_BYTES / sizeof(uint64_t))

typedef struct Outbox Outbox;

/* Takes the stream's outbox, with room for `words` more, until it is released: twins are
 * expected in the order of their launches. The context must be current. */
Outbox *outbox_acquire(const Context *context, CUstream stream, uint64_t stream_id, size_t words,
                       Status *status);
void outbox_release(Outbox *outbox);

/* A cleared table for the kernel's next launch. It may fetch to make room. */
CUdeviceptr outbox_table(Outbox *outbox, const Kernel *kernel);

/* Parcels that no collector has been launched for. */
size_t outbox_unfetched(const Outbox *outbox);
uint64_t outbox_fetched_at_ns(const Outbox *outbox);

/* The twin has been launched with this table. Unfetched parcels must be all of counts, or all of
 * stamps in consecutive columns; those with a graph's tables are fetched before the release. */
void outbox_expect(Outbox *outbox, Parcel parcel, CUdeviceptr table);
/* Launches the collector for the unfetched parcels, if any. */
void outbox_fetch(Outbox *outbox);

/* Which outboxes to act on; a NULL or false field asks nothing. */
typedef struct {
    CUcontext context;
    const uint64_t *stream, *but_stream;
    bool used_by_this_thread;
    uint64_t fetched_before_ns;
    bool ending; /* the context or the process is, so that streams may be made to wait for others */
} OutboxFilter;

void outboxes_fetch(const OutboxFilter *filter);
/* A collector in an idle stream is loose until it has run: nothing keeps a later kernel of another
 * stream from starting first. */
bool outboxes_have_loose_collector(const OutboxFilter *filter, bool forget);
/* Waits, within a limit, until none is. */
void outboxes_await_loose_collectors(const OutboxFilter *filter);
/* Whether some parcels have yet to be fetched in this stream. */
bool outboxes_need_stream(CUstream stream);

/* Delivers what has arrived, and gives the context of the oldest fetched launch that has not. */
CUcontext outboxes_oldest_outstanding(const OutboxFilter *filter, uint64_t *launch);
void outboxes_give_up(CUcontext context, const char *reason);

/* Before a load: waits, within limits, for the context's launches. `stream` is the one about to be
 * launched in, or NULL. Fails if some go on. */
bool outboxes_await_idle(const Context *context, CUstream stream, Status *status);

/* For one context, or for all if it is NULL: waits, within limits, for what is outstanding. */
void outboxes_drain(CUcontext context);
/* Reports the rest as lost. The context must be gone, or the process ending. */
void outboxes_close(CUcontext context);

#endif
