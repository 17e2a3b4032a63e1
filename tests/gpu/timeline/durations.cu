// Durations, overlap and the clock.
#include <chrono>
#include <initializer_list>
#include <thread>

#include "spin.h"

static __device__ __forceinline__ uint64_t now() {
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

static __device__ __forceinline__ void wait(uint64_t ns) {
    for (uint64_t end = now() + ns; now() < end;) {
    }
}

KERNEL spin(uint64_t ns) {
    wait(ns);
}

// The block that starts last is not the one that ends last.
KERNEL first_block_longest(uint64_t ns) {
    if (blockIdx.x == 0)
        wait(ns);
}

// Nor is the first lane, the first warp or the first block.
KERNEL lanes_exit_early(uint64_t ns) {
    if (threadIdx.x != 81 || blockIdx.x != 2)
        return;
    wait(ns);
}

void announce_spin(const char *kernel, unsigned grid, uint64_t ns) {
    announce_launch(kernel);
    expect("grid", grid);
    expect("spin_ns", ns);
}

void launch_spin(unsigned grid, uint64_t ns, cudaStream_t stream) {
    announce_spin("spin", grid, ns);
    spin<<<grid, 32, 0, stream>>>(ns);
    CHECK(cudaGetLastError());
}

cudaStream_t new_stream() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

CASE(durations) {
    constexpr int REPEATS = 5;
    unsigned grid = 1;
    for (uint64_t us : {20, 100, 1000, 50000}) {
        for (int i = 0; i < REPEATS; i++)
            launch_spin(grid, us * MICROSECOND);
        grid++;
    }
    for (int i = 0; i < REPEATS; i++) {
        announce_spin("first_block_longest", 20000, 500 * MICROSECOND);
        first_block_longest<<<20000, 128>>>(500 * MICROSECOND);
        announce_spin("lanes_exit_early", 4, 300 * MICROSECOND);
        lanes_exit_early<<<4, 128>>>(300 * MICROSECOND);
        CHECK(cudaGetLastError());
    }
}

CASE(overlap) {
    cudaStream_t left = new_stream(), right = new_stream();
    for (cudaStream_t stream : {left, right})
        launch_spin(3, 20 * MICROSECOND, stream);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 5; i++) {
        launch_spin(1, 5 * MILLISECOND, left);
        launch_spin(2, 4 * MILLISECOND, right);
    }
}

// Two branches (grids 1 and 2), then a node that waits for both.
CASE(graph_durations) {
    uint64_t ns[] = {3 * MILLISECOND, 2 * MILLISECOND, 50 * MICROSECOND};
    cudaGraph_t graph;
    cudaGraphNode_t nodes[3];
    CHECK(cudaGraphCreate(&graph, 0));
    for (unsigned i = 0; i < 3; i++) {
        void *arguments[] = {&ns[i]};
        cudaKernelNodeParams node = {(void *)spin, dim3(i + 1), dim3(32), 0, arguments, nullptr};
        CHECK(cudaGraphAddKernelNode(&nodes[i], graph, i == 2 ? nodes : nullptr, i == 2 ? 2 : 0,
                                     &node));
    }
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    cudaStream_t stream = new_stream();
    for (int replay = 0; replay < 5; replay++) {
        for (unsigned i = 0; i < 3; i++)
            announce_spin("spin", i + 1, ns[i]);
        CHECK(cudaGraphLaunch(exec, stream));
    }
}

// Runs for long enough that the GPU's clock drifts from the host's.
CASE(one_clock) {
    constexpr size_t BYTES = 1 << 16;
    void *device, *pinned;
    CHECK(cudaMalloc(&device, BYTES));
    CHECK(cudaMallocHost(&pinned, BYTES));
    cudaStream_t stream = new_stream();
    for (int round = 0; round < 100; round++) {
        launch_spin(1, 50 * MICROSECOND, stream);
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, stream));
        CHECK(cudaStreamSynchronize(stream));
        std::this_thread::sleep_for(std::chrono::milliseconds(32));
    }
}

// Goes on for 20 s, unless --timeout ends it.
CASE(long_running) {
    for (int round = 0; round < 2000; round++) {
        spin<<<1, 32>>>(10 * MILLISECOND);
        CHECK(cudaDeviceSynchronize());
    }
}
