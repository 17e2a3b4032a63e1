// What linked_callee.cu offers to linked_caller.cu under separate compilation.
#ifndef WARPMETER_TESTS_GPU_LINKED_H
#define WARPMETER_TESTS_GPU_LINKED_H

#include "harness.h"

extern __device__ uint32_t linked_total;
extern __constant__ uint32_t linked_weights[4];

__device__ uint32_t linked_weigh(uint32_t x);
__device__ uint32_t linked_exchange(uint32_t x);
__device__ uint32_t linked_even(unsigned depth, uint32_t x);
__device__ uint32_t linked_odd(unsigned depth, uint32_t x);

#endif
