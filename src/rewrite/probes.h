/* The instructions of the probes. */
#ifndef WARPMETER_REWRITE_PROBES_H
#define WARPMETER_REWRITE_PROBES_H

#include "rewrite/increments.h"

#define MAX_COUNTER_ROWS 128
#define NO_BRANCH UINT32_MAX

/* Counters are 64-bit, in rows; an SM adds to the row of its number, modulo the count of rows. */
typedef struct {
    uint32_t parameter_offset; /* in constant bank 0, of the pointer to the first row */
    uint32_t row_count;        /* a power of two */
    uint32_t row_bytes;
} CounterTable;

typedef struct {
    const Plan *plan;
    const Placement *placement;
    CounterTable table;
    bool residence; /* its stamps also say how long warps and SMs were busy */
} Probes;

/* What a warp runs before the kernel's first instruction. */
void probes_write_prologue(const Probes *probes, Writer *writer);

typedef struct {
    const Probe *probe;
    uint32_t branch;
} ProbeDetour;

/* Returns NO_BRANCH, or for a probe that detours, the branch that does so. */
uint32_t probes_write(const Probes *probes, const Probe *probe, Increments *increments);
void probes_write_detour(const Probes *probes, ProbeDetour detour, Writer *writer);

#endif
