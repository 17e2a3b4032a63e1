// Threads, streams, contexts and processes that come and go.
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include <cuda.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static void require(bool success, const char *what) {
    if (!success) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

// Each thread has a grid of its own, and ends with its kernels still queued.
static void launch_from_threads(cudaStream_t (*stream_of_thread)()) {
    constexpr unsigned THREADS = 4, LAUNCHES = 50;
    std::vector<std::thread> threads;
    for (unsigned grid = 1; grid <= THREADS; grid++) {
        for (unsigned i = 0; i < LAUNCHES; i++)
            announce_spin("spin", grid, grid * 50 * MICROSECOND);
    }
    for (unsigned grid = 1; grid <= THREADS; grid++) {
        threads.emplace_back([=] {
            cudaStream_t stream = stream_of_thread();
            for (unsigned i = 0; i < LAUNCHES; i++)
                spin<<<grid, 32, 0, stream>>>(grid * 50 * MICROSECOND);
            CHECK(cudaGetLastError());
        });
    }
    for (std::thread &thread : threads)
        thread.join();
}

CASE(threads) {
    launch_from_threads(new_stream);
}

CASE(per_thread_streams) {
    launch_from_threads([] { return cudaStreamPerThread; });
}

// The driver is likely to give each new stream the handle of the last.
CASE(destroyed_stream) {
    for (unsigned grid = 1; grid <= 4; grid++) {
        cudaStream_t stream = new_stream();
        for (int i = 0; i < 3; i++)
            launch_spin(grid, grid * MILLISECOND, stream);
        CHECK(cudaStreamDestroy(stream));
    }
}

// Contexts take turns on the GPU, so one waits for the other to keep the durations known.
static void spin_and_wait(unsigned grid) {
    for (int i = 0; i < 3; i++)
        launch_spin(grid, grid * 100 * MICROSECOND);
    CHECK(cudaDeviceSynchronize());
}

CASE(two_contexts) {
    spin_and_wait(1);
    CUcontext second;
#if CUDA_VERSION >= 13000
    require(cuCtxCreate(&second, nullptr, 0, 0) == CUDA_SUCCESS, "cuCtxCreate");
#else
    require(cuCtxCreate(&second, 0, 0) == CUDA_SUCCESS, "cuCtxCreate");
#endif
    spin_and_wait(2);
    require(cuCtxPopCurrent(nullptr) == CUDA_SUCCESS, "cuCtxPopCurrent");
    spin_and_wait(3);
    require(cuCtxPushCurrent(second) == CUDA_SUCCESS, "cuCtxPushCurrent");
    spin_and_wait(4);
    require(cuCtxDestroy(second) == CUDA_SUCCESS, "cuCtxDestroy");
    spin_and_wait(5);
}

CASE(device_reset) {
    spin_and_wait(1);
    CHECK(cudaDeviceReset());
    spin_and_wait(2);
}

CASE(in_child) {
    spin_and_wait(2);
}

CASE(child_process) {
    spin_and_wait(1);
    char program[] = "/proc/self/exe", name[] = "in_child";
    char *arguments[] = {program, name, nullptr};
    pid_t child;
    int status;
    require(posix_spawn(&child, program, nullptr, nullptr, arguments, environ) == 0, "posix_spawn");
    require(waitpid(child, &status, 0) == child && status == 0, "the child");
}
