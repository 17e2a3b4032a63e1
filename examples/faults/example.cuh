// What the examples share. Each has a fault, and runs without it when given the argument "fixed".
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline void check(cudaError_t result) {
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

inline bool wants_fix(int argc, char **argv) {
    return argc > 1 && strcmp(argv[1], "fixed") == 0;
}

// Eighths from 0 to 7/8. Pinned, so that copying them is no fault.
inline float *pinned_numbers(size_t count) {
    float *numbers;
    check(cudaMallocHost(&numbers, count * sizeof(float)));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (i * 2654435761u >> 13 & 7) / 8.0f;
    return numbers;
}

inline float *device_numbers(size_t count) {
    float *numbers;
    check(cudaMalloc(&numbers, count * sizeof(float)));
    check(cudaMemcpy(numbers, pinned_numbers(count), count * sizeof(float), cudaMemcpyDefault));
    return numbers;
}

// Prints the best time of three, and a checksum of the result, which a fix must not change.
template <typename Work> int measure(const float *result, size_t count, Work work) {
    double best = 1e30;
    nvtxRangePushA("work");
    for (int round = 0; round < 3; round++) {
        auto start = std::chrono::steady_clock::now();
        work();
        check(cudaDeviceSynchronize());
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        best = time.count() < best ? time.count() : best;
    }
    nvtxRangePop();
    check(cudaGetLastError());
    float *copy = pinned_numbers(count);
    check(cudaMemcpy(copy, result, count * sizeof(float), cudaMemcpyDefault));
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += copy[i] * (1 + i % 7);
    printf("%.1f us, checksum %.6g\n", best, sum);
    return 0;
}
