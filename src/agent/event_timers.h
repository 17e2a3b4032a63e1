/* Timing work between two CUDA events: copies, memsets, and kernels that have no twin. */
#ifndef WARPMETER_AGENT_EVENT_TIMERS_H
#define WARPMETER_AGENT_EVENT_TIMERS_H

#include "agent/contexts.h"
#include "wire/events.h"

typedef struct EventTimer EventTimer;

/* Records the first event. The stream is not NULL and its context is current. NULL on failure. */
EventTimer *event_timer_start(Context *context, CUstream stream);

/* Records the second, right after the work. */
void event_timer_stop(EventTimer *timer, CUstream stream);

/* One of these ends each timer: a WIRE_TIME or WIRE_LOST will follow; or the WIRE_TRANSFER, given
 * with the time of its call; or nothing was queued. */
void event_timer_report_launch(EventTimer *timer, uint64_t launch);
void event_timer_report_transfer(EventTimer *timer, const WireTransfer *transfer);
void event_timer_cancel(EventTimer *timer);

/* These take a context, or NULL for all. The first waits for outstanding work, though not for
 * ever. The second gives up on what is left, and calls the driver no more. */
void event_timers_drain(CUcontext context);
void event_timers_close(CUcontext context);

#endif
