/* The accesses of a big grid, interleaved as a GPU sends them. */
#ifndef WARPMETER_TESTS_SIMULATED_TRACE_H
#define WARPMETER_TESTS_SIMULATED_TRACE_H

#include "wire/accesses.h"

#define SIMULATED_SMS 132
#define SIMULATED_BLOCKS (SIMULATED_SMS * 8) /* that run at once */
#define SIMULATED_WARPS 8                    /* in a block */
#define SIMULATED_SITES 3                    /* two loads and a store, each of its own array */
#define SIMULATED_ARRAY(site) (UINT64_C(0x7f0000000000) + ((uint64_t)(site) << 36))

typedef enum {
    SIMULATE_COALESCED, /* a thread takes one element */
    SIMULATE_LOOP,      /* a grid of one wave strides over the arrays */
    SIMULATE_TILES,     /* a warp takes two rows of 16 elements */
    SIMULATE_GATHER,    /* the second load reads at random in 1 GiB */
    SIMULATIONS
} Simulation;

typedef struct {
    Simulation simulation;
    uint64_t random, made, next_block;
    struct {
        uint64_t block;
        uint32_t steps[SIMULATED_WARPS], steps_left;
    } running[SIMULATED_BLOCKS];
} SimulatedGrid;

static inline uint64_t simulated_random(uint64_t *state) {
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline void simulate_addresses(SimulatedGrid *grid, Access *access, uint64_t round,
                                      AccessBatch *batch) {
    uint64_t array = SIMULATED_ARRAY(access->site);
    uint64_t warp = (round * SIMULATED_BLOCKS + access->block) * SIMULATED_WARPS + access->warp;
    bool gathers = grid->simulation == SIMULATE_GATHER && access->site == 1;
    access->listed = gathers || grid->simulation == SIMULATE_TILES;
    if (!access->listed) {
        access->base = array + warp * 128;
        access->stride = 4;
        return;
    }
    for (uint64_t lane = 0; lane < ACCESS_LANES; lane++) {
        uint64_t x = access->block % 512 * 16 + lane % 16;
        uint64_t y = access->block / 512 * 16 + access->warp * 2U + lane / 16;
        uint64_t element = gathers ? simulated_random(&grid->random) >> 36 : y * 8192 + x;
        BUFFER_PUSH(&batch->addresses, uint64_t, array + element * 4);
    }
}

/* Replaces what the batch holds. Warps take turns at random, and times are up to 2 us out of order.
 */
static inline void simulate_batch(SimulatedGrid *grid, size_t count, AccessBatch *batch) {
    uint32_t steps = grid->simulation == SIMULATE_LOOP ? 1U << 28 : SIMULATED_SITES;
    batch->accesses.size = batch->addresses.size = 0;
    while (BUFFER_COUNT(&batch->accesses, Access) < count) {
        uint64_t random = simulated_random(&grid->random);
        size_t slot = (uint32_t)random % SIMULATED_BLOCKS, warp = (random >> 32) % SIMULATED_WARPS;
        if (!grid->running[slot].steps_left) {
            memset(&grid->running[slot], 0, sizeof grid->running[slot]);
            grid->running[slot].block = grid->next_block++;
            grid->running[slot].steps_left = steps * SIMULATED_WARPS;
        }
        uint32_t step = grid->running[slot].steps[warp];
        if (step == steps)
            continue;
        grid->running[slot].steps[warp]++;
        grid->running[slot].steps_left--;
        Access access = {.time_ns = (grid->made++ / 8 + (random >> 58)) * 32,
                         .block = grid->running[slot].block,
                         .site = step % SIMULATED_SITES,
                         .mask = UINT32_MAX,
                         .sm = slot % SIMULATED_SMS,
                         .warp = (uint8_t)warp};
        simulate_addresses(grid, &access, step / SIMULATED_SITES, batch);
        buffer_append(&batch->accesses, &access, sizeof access);
    }
}

#endif
