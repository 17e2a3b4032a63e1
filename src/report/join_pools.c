#include "report/join_pools.h"

/* Loops that wait, for one, take a varying number of turns. */
#define SAME_WORK_TOLERANCE 0.05

/* Its instructions, or whatever else was counted. */
static uint64_t work_of(const StoredCounts *counts) {
    uint64_t work = 0;
    for (int tally = 0; tally < TALLY_MODEL_LOADED; tally++)
        work += counts->tallies[tally];
    return work;
}

void pools_add(Groups *pools, const KernelSum *kernel, const StoredLaunch *launch,
               const Quantities *quantities) {
    const StoredSetup *setup = launch->setup;
    const uint32_t key[] = {kernel->id,      setup->grid[0],       setup->grid[1],
                            setup->grid[2],  setup->block[0],      setup->block[1],
                            setup->block[2], setup->process->rank, setup->dynamic_shared_bytes};
    Pool *pool = groups_item(pools, KEY_OF(key), sizeof *pool);
    if (!pool)
        return;
    pool->kernel = kernel->id;
    pool->setup = setup;
    pool->in_graphs += launch->graph_launch != 0;
    if (!launch->counts) {
        pool->timed++;
        quantities_add_range(&pool->sums, quantities, QUANTITY_DURATION, QUANTITY_WARP_TIME);
        return;
    }
    uint64_t work = work_of(launch->counts);
    pool->least_work = !pool->counted++ || work < pool->least_work ? work : pool->least_work;
    pool->most_work = work > pool->most_work ? work : pool->most_work;
    quantities_add_range(&pool->sums, quantities, 0, QUANTITY_DURATION);
}

static const char *why_not(const Pool *pool, bool once) {
    if (!pool->timed)
        return once && pool->counted == 1
                   ? "it was the only launch of its shape, and --once counts the first; leave "
                     "--once out to time it too"
                   : "no launch of this shape was timed";
    if (!pool->counted)
        return once && pool->in_graphs == pool->timed
                   ? "--once only times the kernels of a CUDA graph; leave it out to count them too"
                   : "no launch of this shape was counted";
    bool same_launches = !once && pool->timed == pool->counted;
    bool alike = (double)pool->most_work <= (double)pool->least_work * (1 + SAME_WORK_TOLERANCE);
    return same_launches || alike ? NULL
                                  : "the counted launches of this shape differ in their work, so "
                                    "they say nothing of the timed ones";
}

const char *pool_join(const Pool *pool, bool once, KernelSum *kernel) {
    const char *refusal = why_not(pool, once);
    if (refusal)
        return refusal;
    Quantities scaled = pool->sums;
    for (unsigned i = 0; i < QUANTITY_DURATION; i++)
        scaled.values[i] = (scaled.values[i] * pool->timed + pool->counted / 2) / pool->counted;
    quantities_add(&kernel->joined, &scaled);
    kernel->joined_launches += pool->timed;
    kernel->by_shape += pool->timed;
    return NULL;
}
