// Copies, memsets and allocations. Prints "transfer KIND BYTES" and "peak BYTES".
#include <cstdio>
#include <vector>

#include "spin.h"

constexpr size_t MIB = 1 << 20;

__device__ char symbol[512];

#define TRANSFER(kind, bytes, call)                                                                \
    do {                                                                                           \
        printf("transfer %s %zu\n", kind, size_t(bytes));                                          \
        CHECK(call);                                                                               \
        CHECK(cudaDeviceSynchronize());                                                            \
    } while (0)

// No two have the same size, so a wrong one is easy to find.
CASE(transfers) {
    constexpr size_t LARGE = 64 * MIB;
    constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
    constexpr auto ACROSS = cudaMemcpyDeviceToDevice, ANY = cudaMemcpyDefault;
    char *first, *second, *pinned;
    CHECK(cudaMalloc(&first, LARGE));
    CHECK(cudaMalloc(&second, LARGE));
    CHECK(cudaMallocHost(&pinned, LARGE));
    std::vector<char> memory(MIB, 1);
    char *pageable = memory.data();
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    CHECK(cudaMallocArray(&array, &format, 64, 64));
    cudaStream_t stream = new_stream();

    TRANSFER("memset", 3 * MIB, cudaMemset(first, 1, 3 * MIB));
    TRANSFER("memset", 1001, cudaMemsetAsync(first, 2, 1001, stream));
    TRANSFER("memset", 100 * 7, cudaMemset2D(first, 512, 3, 100, 7));
    TRANSFER("HtoD", 4, cudaMemcpy(first, pageable, 4, UP));
    TRANSFER("HtoD", MIB, cudaMemcpy(first, pageable, MIB, UP));
    TRANSFER("DtoH", MIB - 1, cudaMemcpy(pageable, first, MIB - 1, DOWN));
    TRANSFER("DtoD", 5 * MIB, cudaMemcpy(second, first, 5 * MIB, ACROSS));
    TRANSFER("DtoD", 6000, cudaMemcpyAsync(second, first, 6000, ACROSS, stream));
    TRANSFER("HtoD", 7001, cudaMemcpy(first, pinned, 7001, ANY));
    TRANSFER("DtoH", 7002, cudaMemcpyAsync(pageable, first, 7002, ANY, stream));
    TRANSFER("DtoD", 7003, cudaMemcpyAsync(second, first, 7003, ANY, stream));
    TRANSFER("HtoH", 7004, cudaMemcpyAsync(pinned + MIB, pinned, 7004, ANY, stream));
    TRANSFER("HtoD", 300 * 9, cudaMemcpy2D(first, 512, pageable, 400, 300, 9, UP));
    TRANSFER("HtoA", 256 * 64, cudaMemcpy2DToArray(array, 0, 0, pageable, 256, 256, 64, UP));
    TRANSFER("AtoH", 256 * 32, cudaMemcpy2DFromArray(pageable, 256, array, 0, 0, 256, 32, DOWN));
    TRANSFER("HtoD", 500, cudaMemcpyToSymbol(symbol, pageable, 500));
    TRANSFER("DtoH", 400, cudaMemcpyFromSymbol(pageable, symbol, 400));
    TRANSFER("HtoD", LARGE, cudaMemcpyAsync(first, pinned, LARGE, UP, stream));
    TRANSFER("DtoH", LARGE - 8, cudaMemcpyAsync(pinned, first, LARGE - 8, DOWN, stream));
}

// The peak is neither the sum, nor the largest, nor the last; pinned memory is no part of it.
CASE(peak_memory) {
    void *a, *b, *c, *d, *pinned;
    cudaStream_t stream = new_stream();
    CHECK(cudaMallocHost(&pinned, 8 * MIB));
    CHECK(cudaMalloc(&a, 100 * MIB));
    CHECK(cudaMalloc(&b, 50 * MIB));
    launch_spin(1, 20 * MICROSECOND, stream);
    CHECK(cudaFree(a));
    CHECK(cudaMallocAsync(&c, 70 * MIB, stream));
    CHECK(cudaMalloc(&d, 40 * MIB));
    printf("peak %zu\n", (50 + 70 + 40) * MIB);
    CHECK(cudaFreeAsync(c, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaFree(b));
    CHECK(cudaMalloc(&a, 90 * MIB));
    CHECK(cudaFree(a));
    CHECK(cudaFree(d));
    CHECK(cudaFreeHost(pinned));
}
