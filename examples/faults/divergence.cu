// Even and odd items need different work. The fix gives each warp items of one kind.
#include "example.cuh"

constexpr int N = 1 << 22;

__device__ void update(float *items, int i) {
    float x = items[i];
    if (i % 2) { // fault
        for (int step = 0; step < 512; step++)
            x = x * x * 0.25f + 0.5f;
    } else {
        for (int step = 0; step < 512; step++)
            x = (1 - x) * x * 2.5f;
    }
    items[i] = x;
}

__global__ void update_in_order(float *items) {
    update(items, blockIdx.x * 256 + threadIdx.x);
}

__global__ void update_by_kind(float *items) {
    update(items, blockIdx.x * 256 + threadIdx.x % 128 * 2 + threadIdx.x / 128);
}

int main(int argc, char **argv) {
    auto kernel = wants_fix(argc, argv) ? update_by_kind : update_in_order;
    float *items = device_numbers(N);
    return measure(items, N, [=] { kernel<<<N / 256, 256>>>(items); });
}
