// Each thread keeps 48 values alive. Asking for 2,048 threads on an SM leaves it 32 registers.
#include "example.cuh"

constexpr int N = 1 << 20, VALUES = 48;

template <int BLOCKS> __global__ void __launch_bounds__(256, BLOCKS) smooth(float *items) {
    int i = blockIdx.x * 256 + threadIdx.x;
    float v[VALUES], sum = 0;
    for (int k = 0; k < VALUES; k++)
        v[k] = items[i] * k;
#pragma unroll 1
    for (int step = 0; step < 64; step++)
        for (int k = 0; k < VALUES; k++)
            v[k] = v[k] * 0.01f + v[(k + 1) % VALUES]; // fault
    for (int k = 0; k < VALUES; k++)
        sum += v[k];
    items[i] = sum / 4096;
}

int main(int argc, char **argv) {
    auto kernel = wants_fix(argc, argv) ? smooth<4> : smooth<8>;
    float *items = device_numbers(N);
    return measure(items, N, [=] { kernel<<<N / 256, 256>>>(items); });
}
