/* The small kernel that follows twins in their stream. It reduces the rows that they wrote, clears
 * them for the next launch, and writes the results to host memory. */
#ifndef WARPMETER_AGENT_COLLECTOR_H
#define WARPMETER_AGENT_COLLECTOR_H

#include "agent/contexts.h"
#include "rewrite/probes.h"
#include "wire/settings.h"

/* Once for each context, which must be current. Calls must not overlap. */
bool collector_load(Context *context, Mode mode, Status *status);

#define MAX_COUNTED_BATCH 32

typedef struct {
    CUdeviceptr address;
    uint32_t first_sum, counter_count, row_count, row_bytes;
} CountedTable;

typedef struct {
    CountedTable tables[MAX_COUNTED_BATCH];
} CountedBatch;

/* Writes the sum of each counter of the first `count` tables. */
CUresult collector_fetch_counts(const Context *context, CUstream stream, CountedBatch *batch,
                                uint32_t count, CUdeviceptr sums);

/* Writes the start and the end of each of the first `count` columns. */
CUresult collector_fetch_stamps(const Context *context, CUstream stream, CUdeviceptr stamps,
                                CUdeviceptr times, uint32_t count);

#endif
