/* When to fetch. One collector serves many launches, which keeps it out of their way. */
#ifndef WARPMETER_AGENT_BATCHES_H
#define WARPMETER_AGENT_BATCHES_H

#include "agent/hooks.h"
#include "agent/outboxes.h"

/* Before any kernel or graph is launched in the stream, measured or not. */
void batches_before_launch(uint64_t stream_id);

/* Whether this launch is to have a collector of its own. */
bool batches_leave_out(const Kernel *kernel, CUstream stream, bool is_first_launch);
/* Whether the kernel's launch at this time ends the outbox's batch. */
bool batches_is_due(const Outbox *outbox, const Kernel *kernel, uint64_t time_ns);

/* Around a wait of the program for the GPU. Cheap if nothing is due. */
void batches_before_wait(const Hook *hook);
void batches_after_wait(void);

/* Before the program destroys the stream. False if it must be kept, to fetch in it later. */
bool batches_stream_ending(CUstream stream);

#endif
