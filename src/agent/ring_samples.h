/* From a ring's sampled lines to each launch's model of the caches. */
#ifndef WARPMETER_AGENT_RING_SAMPLES_H
#define WARPMETER_AGENT_RING_SAMPLES_H

#include "agent/ring_reader.h"

/* One pass. Returns how many records it read. */
unsigned ring_samples_read(RingReader *reader);

#endif
