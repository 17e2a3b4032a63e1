// Kernels that end their context. Each case needs a process of its own, which it ends.
#include <cassert>

#include <unistd.h>

#include "hard.h"

KERNEL innocent(uint32_t *out) {
    out[threadIdx.x] += 1;
}

KERNEL never_runs(uint32_t *out) {
    out[threadIdx.x] += 2;
}

KERNEL traps(uint32_t *out) {
    if (out[threadIdx.x] && threadIdx.x == 5)
        __trap();
}

KERNEL asserts(uint32_t *out) {
    assert(threadIdx.x != 5 || out[threadIdx.x] == 0);
}

KERNEL stores_to_null(uint32_t *out) {
    out[threadIdx.x] = 1;
}

static uint32_t *warm_up(cudaStream_t stream) {
    uint32_t *out;
    CHECK(cudaMalloc(&out, 32 * sizeof *out));
    CHECK(cudaMemsetAsync(out, 0, 32 * sizeof *out, stream));
    load_beforehand(innocent, never_runs, traps, asserts, stores_to_null);
    for (int i = 0; i < 3; i++) {
        LAUNCH_WITH(innocent, 1, 32, 0, stream, out);
        CHECK(cudaStreamSynchronize(stream));
    }
    return out;
}

static void print_errors(cudaError_t first) {
    printf("error %s\n", cudaGetErrorName(first));
    printf("then %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

CASE(trap) {
    uint32_t *out = warm_up(nullptr);
    LAUNCH(traps, 1, 32, out);
    print_errors(cudaDeviceSynchronize());
    never_runs<<<1, 32>>>(out);
    print_errors(cudaGetLastError());
    exit(3);
}

// No exit handler runs.
CASE(failed_assertion) {
    uint32_t *out = warm_up(nullptr), word;
    LAUNCH(asserts, 1, 32, out);
    print_errors(cudaMemcpy(&word, out, sizeof word, cudaMemcpyDeviceToHost));
    _exit(3);
}

// The program never asks.
CASE(unnoticed_store_to_null) {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    uint32_t *out = warm_up(stream);
    LAUNCH_WITH(innocent, 1, 32, 0, stream, out);
    LAUNCH_WITH(stores_to_null, 1, 32, 0, stream, nullptr);
    puts("not waiting");
    exit(3);
}

CASE(store_to_null_in_graph) {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    warm_up(stream);
    cudaGraphExec_t exec =
        capture(stream, [&] { LAUNCH_WITH(stores_to_null, 1, 32, 0, stream, nullptr); });
    cudaError_t launched = cudaGraphLaunch(exec, stream);
    printf("launch_error %s\n", cudaGetErrorName(launched));
    print_errors(cudaStreamSynchronize(stream));
    exit(3);
}

// With CUDA_LAUNCH_BLOCKING=1.
CASE(store_to_null_blocking) {
    uint32_t *out = warm_up(nullptr);
    LAUNCH(stores_to_null, 1, 32, out);
    LAUNCH(innocent, 1, 32, out);
    announce_launch("stores_to_null");
    stores_to_null<<<1, 32>>>(nullptr);
    print_errors(cudaGetLastError());
    exit(3);
}
