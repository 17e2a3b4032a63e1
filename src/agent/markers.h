/* Events that show when a stream's work has ended, where no collector would.
 *
 * A load holds up its caller, and every launch, until the whole context is idle. Behind a kernel
 * that waits for the program, that is for ever, so the agent first waits by itself, with a limit.
 */
#ifndef WARPMETER_AGENT_MARKERS_H
#define WARPMETER_AGENT_MARKERS_H

#include "agent/contexts.h"

/* Marks the work queued in the stream so far. The stream's context must be current. */
void markers_place(const Context *context, CUstream stream, uint64_t stream_id);

/* Waits for the work marked so far, but for one stream's. False if some goes on; that is not waited
 * for twice. */
bool markers_await(CUcontext context, const uint64_t *but_stream, unsigned patience_seconds);

/* The context is gone. */
void markers_close(CUcontext context);

#endif
