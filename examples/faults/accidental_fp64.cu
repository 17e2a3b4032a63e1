// 0.3 is a double, so each step converts x, computes in double precision and converts back.
#include "example.cuh"

constexpr int N = 1 << 22;

__global__ void iterate_double(float *items) {
    int i = blockIdx.x * 256 + threadIdx.x;
    float x = items[i];
    for (int step = 0; step < 256; step++)
        x = x * x * 0.3 + 0.6; // fault
    items[i] = x;
}

__global__ void iterate_float(float *items) {
    int i = blockIdx.x * 256 + threadIdx.x;
    float x = items[i];
    for (int step = 0; step < 256; step++)
        x = x * x * 0.3f + 0.6f;
    items[i] = x;
}

int main(int argc, char **argv) {
    auto kernel = wants_fix(argc, argv) ? iterate_float : iterate_double;
    float *items = device_numbers(N);
    return measure(items, N, [=] { kernel<<<N / 256, 256>>>(items); });
}
