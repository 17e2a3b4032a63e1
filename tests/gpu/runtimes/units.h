// One program for every CUDA runtime since 10.2, so it uses only what all of them have.
#ifndef WARPMETER_TESTS_GPU_RUNTIMES_UNITS_H
#define WARPMETER_TESTS_GPU_RUNTIMES_UNITS_H

#include <cstdio>
#include <cstdlib>

constexpr int BLOCKS = 8, THREADS = 128, COUNT = BLOCKS * THREADS;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t error = (call)) {                                                          \
            fprintf(stderr, "%s failed with %d\n", #call, int(error));                             \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

__device__ inline int thread_number() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Several units hold a copy of this, under one name.
template <int STEP> __global__ void add_step(float *values) {
    values[thread_number()] += STEP;
}

void run_second_unit(float *values);
void run_namesake_1(float *values);
void run_namesake_2(float *values);

#endif
