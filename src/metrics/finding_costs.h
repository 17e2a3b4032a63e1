/* What a line of source or an instruction cost, in the terms that findings are made of. */
#ifndef WARPMETER_METRICS_FINDING_COSTS_H
#define WARPMETER_METRICS_FINDING_COSTS_H

#include "metrics/metric.h"

/* The name in JSON and CSV, and what it counts. */
#define COST_TABLE(X)                                                                              \
    X(WARPS, "warps", "instructions that warps executed")                                          \
    X(THREADS, "threads", "instructions that active threads executed")                             \
    X(SPLITS, "divergent_branches", "branches that split a warp")                                  \
    X(ACCESSES, "traced_requests", "requests of any space that a trace holds")                     \
    X(REQUESTS, "global_requests", "requests to global memory")                                    \
    X(SECTORS, "global_sectors", "32-byte sectors of those requests")                              \
    X(EXCESS, "excess_sectors", "sectors beyond the fewest that could hold the bytes")             \
    X(WAVEFRONTS, "shared_wavefronts", "passes over the banks of shared memory")                   \
    X(CONFLICTS, "shared_conflicts", "passes beyond the ideal")                                    \
    X(LOCAL, "local_requests", "loads and stores of local memory")                                 \
    X(FP64, "fp64_warps", "double-precision instructions")                                         \
    X(ATOMICS, "atomic_threads", "atomic operations of threads")                                   \
    X(DRAM, "dram_sectors", "sectors read from DRAM or written to it")

typedef enum {
#define X(id, name, meaning) COST_##id,
    COST_TABLE(X)
#undef X
    COST_COUNT
} Cost;

/* All are exact but COST_DRAM, which is modelled. */
typedef struct {
    WideCount values[COST_COUNT];
} Costs;

/* One instruction, summed over launches. */
typedef struct {
    const char *opcode;
    WideCount warps, threads, threads_on, splits;
    const Quantities *memory; /* its share of the memory tallies, or NULL */
} ExecutedInstruction;

/* Sums over an instruction's requests of some kinds. */
typedef struct {
    WideCount requests, sectors;
    WideCount fewest; /* sectors that could hold the bytes, and at least one for each request */
} SectorSum;

enum {
    MOVES_LOADS = 1,
    MOVES_STORES = 2,
    MOVES_ATOMICS = 4,
};

SectorSum sector_sum(const Quantities *memory, unsigned moves);
/* Of the tallies from `first` to `last`. */
WideCount tally_sum(const Quantities *quantities, Tally first, Tally last);

const char *cost_name(Cost cost);
const char *cost_meaning(Cost cost);
/* A bit for each cost that these tallies determine. */
unsigned costs_known(TallySet tallies);
void costs_of_instruction(const ExecutedInstruction *instruction, Costs *costs);
void costs_add(Costs *sum, const Costs *more);

#endif
