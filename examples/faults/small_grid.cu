// A grid-stride loop is right for any grid, but eight blocks use eight SMs.
#include "example.cuh"

constexpr int N = 1 << 23;

__global__ void halve(float *items) { // fault
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N; i += gridDim.x * blockDim.x)
        items[i] *= 0.5f;
}

int main(int argc, char **argv) {
    int blocks = wants_fix(argc, argv) ? 2048 : 8;
    float *items = device_numbers(N);
    return measure(items, N, [=] { halve<<<blocks, 1024>>>(items); });
}
