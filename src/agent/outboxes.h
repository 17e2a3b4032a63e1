/* How counts reach the host without anyone waiting for the GPU.
 *
 * An outbox is a table of counters on the GPU, and host memory for their sums. It serves one
 * stream for as long as that has launches outstanding. A thread of ours watches the host memory,
 * and makes no CUDA call, so it cannot disturb a stream capture. */
#ifndef WARPMETER_AGENT_OUTBOXES_H
#define WARPMETER_AGENT_OUTBOXES_H

#include "agent/kernels.h"

typedef struct Outbox Outbox;

/* The right to launch one twin, and then its collector, on the stream. */
typedef struct {
    Outbox *outbox;
    CUdeviceptr counters, sums;
    size_t first_sum;
} Reservation;

/* `stream_id` tells streams apart. The context must be current. */
bool outbox_reserve(CUcontext context, CUstream stream, uint64_t stream_id, size_t counter_count,
                    Reservation *reservation, Status *status);

/* One of these ends each reservation: the sums will come; nothing was launched; or the twin was
 * launched without its collector, so that its counters can never be used again. */
void outbox_expect(const Reservation *reservation, Kernel *kernel, uint64_t launch, uint64_t blocks,
                   uint64_t threads_per_block);
void outbox_cancel(const Reservation *reservation);
void outbox_spoil(const Reservation *reservation);

/* Makes sure that queued events are sent soon. */
void outboxes_wake(void);

/* Waits a little for the counted launches of the context's other streams. False if some go on. */
bool outboxes_await_other_streams(CUcontext context, uint64_t stream_id);

/* For one context, or for all if it is NULL: waits, within limits, for the outstanding counts. */
void outboxes_drain(CUcontext context);
/* Reports the rest as lost. The context must be gone, or the process ending. */
void outboxes_close(CUcontext context);

#endif
