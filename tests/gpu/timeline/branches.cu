// The program that the nvprof checks profile.
#include "../kernels/harness.h"

static __device__ __forceinline__ uint32_t scramble_often(uint32_t x, unsigned rounds) {
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        x = scramble(x);
    return x;
}

__global__ void divergent(uint32_t *out, const uint32_t *in) {
    out[thread_index()] = scramble_often(in[thread_index()], threadIdx.x % 32);
}

__global__ void uniform(uint32_t *out, const uint32_t *in) {
    out[thread_index()] += scramble_often(in[thread_index()], blockIdx.x % 32);
}

CASE(branches) {
    Buffers data;
    LAUNCH(divergent, 64, 128, data.out, data.in);
    LAUNCH(uniform, 32, 256, data.out, data.in);
    data.print();
}
