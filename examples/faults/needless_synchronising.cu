// Waiting after every step keeps the next launch from being issued while this one runs.
#include "example.cuh"

constexpr int N = 1 << 22, STEPS = 100;

__global__ void relax(float *items) {
    int i = blockIdx.x * 256 + threadIdx.x;
    items[i] = items[i] * 0.999f + 0.001f;
}

int main(int argc, char **argv) {
    bool waits = !wants_fix(argc, argv);
    float *items = device_numbers(N);
    return measure(items, N, [=] {
        for (int step = 0; step < STEPS; step++) {
            relax<<<N / 256, 256>>>(items);
            if (waits)
                check(cudaDeviceSynchronize());
        }
    });
}
