/* From a ring's traced accesses to batches for the packers. All of it runs on the rings' thread. */
#ifndef WARPMETER_AGENT_RING_ACCESSES_H
#define WARPMETER_AGENT_RING_ACCESSES_H

#include "agent/ring_reader.h"

/* Once, before that thread starts. All batches together stay within `batch_bytes`. */
bool ring_accesses_start(uint64_t batch_bytes, uint64_t max_packed_bytes);

/* One pass. Returns how many records it read. */
unsigned ring_accesses_read(RingReader *reader);

/* Hands on the batches that have stopped growing. Returns whether all that was read is sent. */
bool ring_accesses_flush(void);

#endif
