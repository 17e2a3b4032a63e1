// The driver copies pageable memory through a pinned buffer of its own, piece by piece.
#include "example.cuh"

constexpr int N = 1 << 24;

__global__ void halve(float *items) {
    items[blockIdx.x * 256 + threadIdx.x] *= 0.5f;
}

int main(int argc, char **argv) {
    float *pinned = pinned_numbers(N), *items = device_numbers(N);
    std::vector<float> pageable(pinned, pinned + N);
    const float *input = wants_fix(argc, argv) ? pinned : pageable.data();
    return measure(items, N, [=] {
        check(cudaMemcpy(items, input, N * sizeof(float), cudaMemcpyHostToDevice));
        halve<<<N / 256, 256>>>(items);
    });
}
