/* Launches of one kernel and shape that have a time or counts, but not both. Where it is sound, the
 * mean counts of the one kind stand in for those of the other. */
#ifndef WARPMETER_REPORT_JOIN_POOLS_H
#define WARPMETER_REPORT_JOIN_POOLS_H

#include "report/report.h"

typedef struct {
    uint32_t kernel; /* a KernelSum's id */
    const StoredSetup *setup;
    uint64_t timed, counted, in_graphs;
    Quantities sums; /* the counts of the counted, and the times of the timed */
    uint64_t least_work, most_work;
} Pool;

void pools_add(Groups *pools, const KernelSum *kernel, const StoredLaunch *launch,
               const Quantities *quantities);
/* Adds the pool to its kernel's `joined` and returns NULL, or else says why not. */
const char *pool_join(const Pool *pool, bool once, KernelSum *kernel);

#endif
