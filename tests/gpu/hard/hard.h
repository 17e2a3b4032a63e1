// What the hard cases share. hard_checks.py says how each is run.
#ifndef WARPMETER_TESTS_GPU_HARD_H
#define WARPMETER_TESTS_GPU_HARD_H

#include <cstdio>
#include <cstdlib>

#include "../kernels/harness.h"

inline void require(bool success, const char *what) {
    if (!success) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

#define DRIVER(call) require((call) == CUDA_SUCCESS, #call)

struct Stream {
    cudaStream_t handle;

    explicit Stream(unsigned flags = cudaStreamNonBlocking) {
        CHECK(cudaStreamCreateWithFlags(&handle, flags));
    }
    ~Stream() {
        CHECK(cudaStreamDestroy(handle));
    }
    Stream(const Stream &) = delete;
    operator cudaStream_t() const {
        return handle;
    }
    void wait() const {
        CHECK(cudaStreamSynchronize(handle));
    }
};

// A word that the host and kernels both see.
struct Flag {
    volatile uint32_t *word;

    Flag() {
        CHECK(cudaHostAlloc(const_cast<uint32_t **>(&word), sizeof *word, cudaHostAllocMapped));
        *word = 0;
    }
    ~Flag() {
        CHECK(cudaFreeHost(const_cast<uint32_t *>(word)));
    }
    Flag(const Flag &) = delete;
};

template <typename Enqueue> cudaGraphExec_t capture(cudaStream_t stream, Enqueue enqueue) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphDestroy(graph));
    return exec;
}

// Loading a kernel may wait for those that run, so CUDA's guide to lazy loading asks for this.
template <typename... Kernels> void load_beforehand(Kernels... kernels) {
    cudaFuncAttributes unused;
    (CHECK(cudaFuncGetAttributes(&unused, kernels)), ...);
}

constexpr uint64_t PATIENCE_NS = 6000000000;

static __device__ __forceinline__ uint64_t timer_ns() {
    uint64_t now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    return now;
}

// False if the time ran out: a deadlock shows as a different output, and never hangs the GPU.
static __device__ __forceinline__ bool wait_for(const volatile uint32_t *word, uint32_t value) {
    for (uint64_t deadline = timer_ns() + PATIENCE_NS; *word < value; __nanosleep(200000))
        if (timer_ns() > deadline)
            return false;
    return true;
}

inline void require_word(const uint32_t *device_word, uint32_t wanted, const char *what) {
    uint32_t word;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&word, device_word, sizeof word, cudaMemcpyDeviceToHost));
    require(word == wanted, what);
}

#endif
