/* Copying a run of like records out of a ring. One core cannot fetch memory as fast as the GPU
 * fills it, so several threads share a long run. */
#ifndef WARPMETER_AGENT_RING_RUNS_H
#define WARPMETER_AGENT_RING_RUNS_H

#include "agent/ring_reader.h"

/* Takes the next records for as long as they are whole, strided and of this ticket, and returns
 * how many. Writes anywhere in the room for `most`. Calls must not overlap. */
size_t ring_take_run(RingReader *reader, uint32_t ticket, void *room, size_t most);

#endif
