/* How evenly the ranks of a parallel job share the work. */
#ifndef WARPMETER_REPORT_RANKS_H
#define WARPMETER_REPORT_RANKS_H

#include "report/report.h"

/* The processes of one rank: a child inherits its parent's. */
typedef struct {
    const StoredProcess *process; /* the first */
    const char *host;
    uint64_t launches, missing; /* with figures and without */
    WideCount amount;
} RankSum;

typedef struct {
    WideCount min, max;
    uint32_t min_rank, max_rank;
    double max_over_mean; /* 0 if all are 0 */
} Spread;

typedef struct {
    /* What an amount is: GPU time in nanoseconds, copies included; a metric; or launches. */
    const char *measure;
    Groups ranks; /* RankSum, by rank */
    Spread total;
    Buffer kernels; /* a Spread for each of the report's, by id */
} Ranks;

/* Fails only for lack of memory; ask report_check too. Clear it in either case. */
bool ranks_init(Ranks *ranks, const Report *report);
void ranks_clear(Ranks *ranks);
bool report_has_ranks(const Report *report);

static inline const Spread *ranks_kernel(const Ranks *ranks, const KernelSum *kernel) {
    return &BUFFER_ITEMS(&ranks->kernels, Spread)[kernel->id];
}

#endif
