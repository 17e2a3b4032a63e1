/* From the GPU's timer to the host's clock. A one-thread kernel on a stream of ours writes the
 * timer to host memory now and then, and the host notes when it arrives: late by about a
 * microsecond. */
#ifndef WARPMETER_AGENT_CLOCK_H
#define WARPMETER_AGENT_CLOCK_H

#include "agent/contexts.h"
#include "base/status.h"

/* Once for each context, which must be current and idle. Measures and announces the timer's step.
 */
bool clock_start(const Context *context, CUfunction reader, Status *status);

/* Takes a new sample if one is due, unless the context may be gone. */
bool clock_to_host(CUcontext context, uint64_t gpu_ns, bool context_lives, uint64_t *host_ns);

/* What to add to the timer for the host's clock, as of about now. The context must live. */
bool clock_offset(CUcontext context, int64_t *offset_ns);

/* The context is gone. */
void clock_close(CUcontext context);

#endif
