/* A rough model of how long a kernel keeps each of a GPU's units busy. It sizes findings. */
#ifndef WARPMETER_METRICS_FINDING_LOAD_H
#define WARPMETER_METRICS_FINDING_LOAD_H

#include "metrics/finding_costs.h"

typedef enum {
    LOAD_ISSUE,
    LOAD_FP64,
    LOAD_TENSOR,
    LOAD_L1, /* and shared memory */
    LOAD_L2,
    LOAD_DRAM,
    LOAD_ATOMICS, /* that wait for one another */
    LOAD_UNITS
} LoadUnit;

/* In nanoseconds. */
typedef struct {
    double units[LOAD_UNITS];
} Load;

/* Of the counted launches together. A figure that is unknown is 0. */
typedef struct {
    const Quantities *totals;
    uint64_t launches;
    double time_ns;
    uint32_t sm_count, blocks_per_sm;
    const char *limiter; /* of its occupancy */
    double cycles_per_ns, dram_bytes_per_ns, fp64_flops_per_ns;
    double tensor_ns; /* that its tensor operations take at the peak rate */
} KernelFacts;

/* What no fix takes from a launch. */
#define LAUNCH_FLOOR_NS 2000

/* 0 for a quantity that is missing. */
double facts_total(const KernelFacts *facts, unsigned quantity);
/* Whether tensor cores or asynchronous copies hide its latencies, in place of many warps. */
bool facts_are_pipelined(const KernelFacts *facts);

/* The time of one cycle, or one sector, when the work is spread over the GPU. */
double load_of_cycle(const KernelFacts *facts);
double load_of_issue(const KernelFacts *facts);
double load_of_l2_read(const KernelFacts *facts);
double load_of_l2_write(const KernelFacts *facts);
double load_of_dram(const KernelFacts *facts);
/* Of one warp's instruction. */
double load_of_fp64(const KernelFacts *facts);
double load_of_conversion(const KernelFacts *facts);

/* Adds what only the kernel's totals tell. */
void load_add_totals(Load *load, const KernelFacts *facts);
void load_add(Load *sum, const Load *more);
double load_peak(const Load *load);

/* The share of the kernel's time that is saved if the units are relieved of this much: no more
 * than the relief, and no more than brings the kernel down to the unit that is then busiest. */
double load_saved_share(const KernelFacts *facts, const Load *load, const Load *relief);

#endif
