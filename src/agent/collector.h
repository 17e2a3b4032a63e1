/* The small kernel that follows twins in their stream. It reduces the rows that they wrote, clears
 * them for the next launch, and writes the results to host memory. */
#ifndef WARPMETER_AGENT_COLLECTOR_H
#define WARPMETER_AGENT_COLLECTOR_H

#include "agent/contexts.h"
#include "rewrite/probes.h"
#include "wire/settings.h"

/* Once for each context, which must be current. Calls must not overlap. */
bool collector_load(Context *context, Mode mode, Status *status);

CUresult collector_fetch_counts(const Context *context, CUstream stream, CUdeviceptr counters,
                                CUdeviceptr sums, uint32_t counter_count, CounterTable table);

/* Writes the start and the end of each of the first `count` columns. */
CUresult collector_fetch_stamps(const Context *context, CUstream stream, CUdeviceptr stamps,
                                CUdeviceptr times, uint32_t count);

#endif
