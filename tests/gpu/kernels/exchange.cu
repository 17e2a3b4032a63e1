// Shuffles, votes and warp reductions, converged and not.
#include "harness.h"

// SASS: SHFL.BFLY; SHFL.UP; SHFL.IDX
KERNEL shuffles(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    for (int distance = 16; distance > 0; distance /= 2)
        x = x * 3 + __shfl_xor_sync(ALL_LANES, x, distance);
    out[thread_index()] = __shfl_up_sync(ALL_LANES, x, 3) ^ __shfl_sync(ALL_LANES, x, x % 32);
}
SIMPLE_CASE(shuffles, 8, 128)

// SASS: VOTE; MATCH; REDUX
KERNEL votes(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    out[thread_index()] = __ballot_sync(ALL_LANES, x & 1) + __all_sync(ALL_LANES, x > 1 << 26) +
                          __match_any_sync(ALL_LANES, x % 5) + __reduce_add_sync(ALL_LANES, x);
}
SIMPLE_CASE(votes, 8, 128)

// SASS: SHFL; VOTE
KERNEL exchange_in_branch(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    uint32_t odd_lanes = __ballot_sync(ALL_LANES, x & 1);
    if (x & 1) {
        x += __shfl_sync(odd_lanes, x, __ffs(odd_lanes) - 1);
        x ^= __ballot_sync(odd_lanes, x & 2);
    } else {
        x = __reduce_max_sync(~odd_lanes, x);
    }
    out[thread_index()] = x;
}
SIMPLE_CASE(exchange_in_branch, 8, 128)

// Lanes in different branches join one shuffle, which takes the compiler's collective path.
// SASS: WARPSYNC.COLLECTIVE; BRA.DIV
KERNEL exchange_across_branches(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
    unsigned rounds = 2 + in[0] % 2;
    if (x & 1) {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++)
            x = scramble(x) + __shfl_xor_sync(ALL_LANES, x, 1);
        out[i] = x;
    } else {
#pragma unroll 1
        for (unsigned round = 0; round < rounds; round++)
            x = in[x % WORDS] ^ __shfl_xor_sync(ALL_LANES, x, 1);
        out[i + 4096] = x;
    }
}
SIMPLE_CASE(exchange_across_branches, 4, 64)

// SASS: WARPSYNC
KERNEL syncwarp_in_loop(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t slots[64];
    uint32_t x = in[thread_index()];
    uint32_t lanes = ALL_LANES;
    while (true) {
        bool going_on = x % 5 != 0;
        lanes = __ballot_sync(lanes, going_on);
        if (!going_on)
            break;
        slots[threadIdx.x] = x;
        __syncwarp(lanes);
        x = scramble(x + slots[threadIdx.x / 32 * 32 + __ffs(lanes) - 1]);
        __syncwarp(lanes);
    }
    out[thread_index()] = x;
}
SIMPLE_CASE(syncwarp_in_loop, 4, 64)
