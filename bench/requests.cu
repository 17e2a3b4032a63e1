// Makes about this many coalesced requests in one launch of a copy. Usage: requests COUNT
// Prints "NAME NUMBER" lines: the requests made, when the launch began, and peak resident memory.
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <cuda_runtime.h>
#include <sys/resource.h>

constexpr unsigned WORDS = 1 << 26, BLOCKS = 1024, THREADS = 256;
constexpr long REQUESTS_PER_ROUND = 2 * BLOCKS * THREADS / 32;

extern "C" __global__ void copy_round_and_round(unsigned *out, const unsigned *in, long rounds) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    for (long round = 0; round < rounds; round++, i = (i + BLOCKS * THREADS) % WORDS)
        out[i] = in[i];
}

int main(int argc, char **argv) {
    long count = argc == 2 ? atol(argv[1]) : 0;
    if (count < 1) {
        fprintf(stderr, "usage: %s COUNT\n", argv[0]);
        return 2;
    }
    long rounds = (count + REQUESTS_PER_ROUND - 1) / REQUESTS_PER_ROUND;
    unsigned *words = nullptr;
    cudaMalloc(&words, 2 * sizeof *words * WORDS);
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (words)
        copy_round_and_round<<<BLOCKS, THREADS>>>(words + WORDS, words, rounds);
    cudaDeviceSynchronize();
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("requests %ld\n", rounds * REQUESTS_PER_ROUND);
    printf("launched_at %.6f\n", now.tv_sec + now.tv_nsec / 1e9);
    printf("peak_bytes %ld\n", usage.ru_maxrss * 1024);
    return 0;
}
