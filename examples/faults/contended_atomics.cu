// Sums an array. The fix adds within each thread, warp and block first.
#include "example.cuh"

constexpr int N = 1 << 21;

__global__ void sum_by_thread(const float *items, float *sum) {
    atomicAdd(sum, items[blockIdx.x * 256 + threadIdx.x]); // fault
}

__global__ void sum_by_block(const float *items, float *sum) {
    __shared__ float warps[8];
    float own = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N; i += gridDim.x * 256)
        own += items[i];
    for (int step = 16; step; step /= 2)
        own += __shfl_down_sync(~0u, own, step);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 8; warp++)
            own += warps[warp];
        atomicAdd(sum, own);
    }
}

int main(int argc, char **argv) {
    bool fixed = wants_fix(argc, argv);
    float *items = device_numbers(N), *sum = device_numbers(1);
    return measure(sum, 1, [=] {
        check(cudaMemsetAsync(sum, 0, sizeof *sum));
        if (fixed)
            sum_by_block<<<512, 256>>>(items, sum);
        else
            sum_by_thread<<<N / 256, 256>>>(items, sum);
    });
}
