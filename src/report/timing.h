/* The sums over timed recordings, other than those by kernel. No filter narrows them. */
#ifndef WARPMETER_REPORT_TIMING_H
#define WARPMETER_REPORT_TIMING_H

#include "base/text.h"
#include "report/attribution.h"

/* All zero is the sum of nothing. */
typedef struct {
    uint64_t count, total_ns, min_ns, max_ns;
} TimeSum;

void time_sum_add(TimeSum *sum, int64_t duration_ns);
/* Rounded; 0 for nothing. */
uint64_t time_sum_average(const TimeSum *sum);

/* Copies of one kind between the same kinds of memory, or memsets. */
typedef struct {
    TimeSum time;
    const char *kind;
    WireMemory from, to;
    WideCount bytes;
} TransferSum;

typedef struct {
    TimeSum time;
    const char *name, *runtime_name;
} CallSum;

typedef struct {
    TimeSum time;
    const char *domain, *text;
    WireRangeKind kind;
    uint64_t gpu_ns, unfinished;
} RangeSum;

/* One process's use of one GPU. Processes are kept apart, because the same ordinal may stand for
 * different GPUs in each. */
typedef struct {
    size_t recording;
    const StoredProcess *process;
    const StoredDevice *device; /* or NULL */
    uint64_t activities, transfer_ns;
    int64_t first_ns, last_ns;
    uint64_t busy_ns; /* the union of the activities */
    bool incomplete;  /* some of its work has no time, so it may have been busier */
} GpuSum;

uint64_t gpu_span_ns(const GpuSum *gpu);

/* One process's allocations of pinned memory, or of device or managed memory on one GPU. */
typedef struct {
    size_t recording;
    const StoredProcess *process;
    const StoredDevice *device; /* or NULL */
    WireMemory memory;          /* arrays count as device memory */
    uint64_t bytes, peak_bytes;
} MemorySum;

/* Takes allocations by time. NULL for lack of memory. */
const MemorySum *memory_sums_add(Groups *sums, size_t recording,
                                 const StoredAllocation *allocation);

typedef struct {
    Groups transfers, calls, ranges; /* of the sums above, the most time first */
    Groups gpus, memories;           /* by rank, then by process and device */
    Buffer attributions;             /* an Attribution for each recording */
    uint64_t gpu_ns, call_ns;        /* the sums of all activities, and of all calls */
    uint64_t lost_transfers;
} Timing;

/* Fails only for lack of memory; ask recording_check too. Clear it in either case. */
bool timing_init(Timing *timing, Recording *recordings, size_t count);
void timing_clear(Timing *timing);

uint64_t timing_range_gpu_ns(const Timing *timing, size_t recording, const StoredRange *range);
/* The highest among the memory sums of this kind. */
uint64_t timing_peak_bytes(const Timing *timing, WireMemory memory);

#endif
