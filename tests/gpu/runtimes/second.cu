#include "units.h"

static __constant__ float weights[4] = {5, 6, 7, 8};
static __device__ float bias = -2;
__device__ int visits;

__global__ void visit(float *values) {
    values[thread_number()] += bias;
    atomicAdd(&visits, 1);
}

static __global__ void local_name(float *values) {
    values[thread_number()] = fmaf(values[thread_number()], weights[threadIdx.x % 4], bias);
}

void run_second_unit(float *values) {
    local_name<<<BLOCKS, THREADS>>>(values);
    add_step<1><<<BLOCKS, THREADS>>>(values);
    visit<<<BLOCKS, THREADS>>>(values);
}
