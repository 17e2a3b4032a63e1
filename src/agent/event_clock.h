/* Placing a context's CUDA events on the host's clock. The driver only tells the time between two
 * events, so we record one of our own now and then, and watch for the moment that it happens.
 * For all of these the context is current, and the thread's capture mode relaxed. */
#ifndef WARPMETER_AGENT_EVENT_CLOCK_H
#define WARPMETER_AGENT_EVENT_CLOCK_H

#include "cuda/types.h"

#include <stdbool.h>

/* All zero is new. What it holds goes with the context. */
typedef struct {
    CUstream stream;
    CUevent reference, probe;
    uint64_t reference_ns, doubt_ns; /* when the reference happened; 0 if there is none yet */
    uint64_t tried_ns;
    unsigned doublings; /* of our patience with a probe */
    bool probe_is_out;
} EventClock;

/* Takes a fresh reference if the last is old. CUDA_ERROR_NOT_READY if there is none yet. */
CUresult event_clock_refresh(EventClock *clock);

/* When the event happened; CUDA_ERROR_NOT_READY if it has not. */
CUresult event_clock_place(const EventClock *clock, CUevent event, uint64_t *time_ns);

CUresult event_interval(CUevent from, CUevent to, int64_t *interval_ns);

#endif
