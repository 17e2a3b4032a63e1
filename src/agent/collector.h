/* The small kernel that follows each twin in its stream. It adds up the rows of counters, clears
 * them for the next launch, and writes the sums to host memory. */
#ifndef WARPMETER_AGENT_COLLECTOR_H
#define WARPMETER_AGENT_COLLECTOR_H

#include "agent/contexts.h"
#include "rewrite/probes.h"

/* Once for each context, which must be current. Calls must not overlap. */
bool collector_load(Context *context, Status *status);

CUresult collector_launch(const Context *context, CUstream stream, CUdeviceptr counters,
                          CUdeviceptr sums, uint32_t counter_count, CounterTable table);

#endif
