/* A random kernel, taken through the rewriter as far as the placement of its probes. */
#ifndef WARPMETER_TESTS_PLANNED_KERNEL_H
#define WARPMETER_TESTS_PLANNED_KERNEL_H

#include "random_kernel.h"
#include "rewrite/placement.h"

typedef struct {
    uint64_t seed;
    RandomKernel kernel;
    Buffer bytes;
    Cubin cubin;
    Program program;
    Graph graph;
    Plan plan;
    Placement placement;
    bool placed; /* not if the kernel leaves a probe no register at all */
} PlannedKernel;

/* Clear it either way. */
static inline bool planned_kernel_init(PlannedKernel *planned, uint64_t seed, TallySet tallies,
                                       PlacementStyle style, Status *status) {
    *planned = (PlannedKernel){.seed = seed};
    random_kernel(seed, &planned->kernel);
    planned->bytes = random_kernel_cubin(&planned->kernel);
    if (!cubin_open(buffer_span(&planned->bytes), &planned->cubin, status) ||
        !program_load(&planned->cubin, &(Buffer){0}, SMALL_KERNEL_SYMBOL, &planned->program,
                      status) ||
        !graph_build(&planned->program, &planned->graph, status) ||
        !plan_build(&planned->graph, tallies, &planned->plan, status))
        return false;
    planned->placed = placement_build(&planned->plan, style, &planned->placement, status);
    return true;
}

static inline void planned_kernel_clear(PlannedKernel *planned) {
    placement_clear(&planned->placement);
    plan_clear(&planned->plan);
    graph_clear(&planned->graph);
    program_clear(&planned->program);
    cubin_close(&planned->cubin);
    buffer_clear(&planned->bytes);
}

#endif
