// Reverses each run of 128 items. The launch asks for far more shared memory than that takes.
#include "example.cuh"

constexpr int N = 1 << 24;

__global__ void reverse(const float *in, float *out) { // fault
    extern __shared__ float run[];
    int i = blockIdx.x * 128 + threadIdx.x;
    run[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = run[127 - threadIdx.x];
}

int main(int argc, char **argv) {
    int shared_bytes = wants_fix(argc, argv) ? 128 * sizeof(float) : 48 << 10;
    float *in = device_numbers(N), *out = device_numbers(N);
    return measure(out, N, [=] { reverse<<<N / 128, 128, shared_bytes>>>(in, out); });
}
