/* The allocations that are live at each moment of a run, and which one an address falls in. */
#ifndef WARPMETER_REPORT_REGIONS_H
#define WARPMETER_REPORT_REGIONS_H

#include "store/spool.h"
#include "store/timeline.h"

typedef struct {
    uint64_t address, bytes;
    uint32_t number; /* within its process, from 0, in the order of making */
    WireMemory memory;
} Region;

typedef struct {
    Buffer live;      /* Region, by address */
    uint64_t changes; /* so far */
    uint32_t made;
} ProcessRegions;

typedef struct {
    Recording *recording;
    Spool changes;
    Buffer processes;
    size_t applied;
} RegionHistory;

/* A failure marks the recording. */
void regions_init(RegionHistory *history, Recording *recording);
void regions_clear(RegionHistory *history);
/* The time may only rise from call to call. Never NULL unless the recording is marked. */
const ProcessRegions *regions_at(RegionHistory *history, const StoredProcess *process,
                                 int64_t time_ns);

#define NO_REGION UINT32_MAX

/* Addresses that all fall in one region, or all in none. All zero holds no address. */
typedef struct {
    uint64_t first, size;
    uint32_t index; /* among the live regions, or NO_REGION */
} Extent;

Extent regions_find(const Buffer *live, uint64_t address);

static inline bool extent_holds(const Extent *extent, uint64_t address) {
    return address - extent->first < extent->size;
}

/* Looks only if the extent, which it updates, does not hold the address. */
static inline uint32_t regions_follow(const Buffer *live, Extent *extent, uint64_t address) {
    if (!extent_holds(extent, address))
        *extent = regions_find(live, address);
    return extent->index;
}

#endif
