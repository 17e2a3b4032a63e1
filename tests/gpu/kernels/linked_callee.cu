// Functions and data that another file's kernels use.
#include "linked.h"

__device__ uint32_t linked_total = 5;
__constant__ uint32_t linked_weights[4] = {3, 5, 7, 11};

__device__ uint32_t linked_weigh(uint32_t x) {
    atomicAdd(&linked_total, x & 15);
    return __float_as_uint(to_float(x) / linked_weights[x % 4]);
}

__device__ uint32_t linked_exchange(uint32_t x) {
    __shared__ uint32_t slots[128];
    slots[threadIdx.x] = x;
    __syncthreads();
    return slots[127 - threadIdx.x];
}

__device__ uint32_t linked_even(unsigned depth, uint32_t x) {
    return depth == 0 ? x : scramble(linked_odd(depth - 1, x + 2));
}
