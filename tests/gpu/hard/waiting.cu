// Kernels that wait: for each other, or for the host.
#include <chrono>
#include <thread>

#include <cooperative_groups.h>

#include "hard.h"

constexpr unsigned TURNS = 20;

KERNEL take_turns(uint32_t *out, unsigned side) {
    for (unsigned turn = side; turn < TURNS && wait_for(out, turn); turn += 2)
        atomicAdd(out, 1);
}

CASE(ping_pong) {
    Buffers data;
    Stream left, right;
    LAUNCH_WITH(take_turns, 1, 1, 0, left, data.out, 0);
    LAUNCH_WITH(take_turns, 1, 1, 0, right, data.out, 1);
    require_word(data.out, TURNS, "taking turns");
    data.print();
}

KERNEL persistent(uint32_t *out, const volatile uint32_t *flag) {
    if (threadIdx.x == 0)
        atomicAdd(out, wait_for(flag, 1));
    __syncthreads();
}

KERNEL side_job(uint32_t *out) {
    out[1] = scramble(out[1] + 1);
}

// The host works on, in new streams and with copies, before it lets the kernel end.
CASE(persistent_kernel) {
    Buffers data;
    Flag flag;
    Stream own;
    load_beforehand(persistent, side_job);
    LAUNCH_WITH(persistent, 1, 32, 0, own, data.out, flag.word);
    for (int round = 0; round < 3; round++) {
        Stream other;
        uint32_t word;
        LAUNCH_WITH(side_job, 1, 1, 0, other, data.out);
        CHECK(cudaMemcpyAsync(&word, data.out + 1, sizeof word, cudaMemcpyDeviceToHost, other));
        other.wait();
    }
    LAUNCH_WITH(side_job, 1, 1, 0, own, data.out);
    *flag.word = 1;
    require_word(data.out, 1, "releasing the kernel");
    data.print();
}

template <typename Kernel> static unsigned resident_blocks(Kernel kernel, unsigned threads) {
    int blocks, sms;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0));
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return blocks * sms;
}

// No other kernel finds room, so one that warpmeter put in the other stream would hold up its copy.
CASE(persistent_kernel_fills_gpu) {
    Buffers data;
    Flag one;
    Stream own, other;
    load_beforehand(persistent, side_job);
    unsigned blocks = resident_blocks(persistent, 1024);
    for (int i = 0; i < 3; i++) {
        LAUNCH_WITH(side_job, 1, 1, 0, other, data.out);
        other.wait();
    }
    LAUNCH_WITH(persistent, blocks, 1024, 0, own, data.out, data.out + 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    other.wait();
    *one.word = 1;
    CHECK(cudaMemcpyAsync(data.out + 2, const_cast<uint32_t *>(one.word), sizeof *one.word,
                          cudaMemcpyHostToDevice, other));
    require_word(data.out, blocks, "releasing the kernel");
    data.print();
}

// Each `late_` kernel is first seen while earlier work waits. These cases run with
// CUDA_MODULE_LOADING=EAGER, so that they need load nothing beforehand.
KERNEL late_partner(volatile uint32_t *flag) {
    *flag = 1;
}

CASE(late_partner) {
    Buffers data;
    Stream own, other;
    LAUNCH_WITH(persistent, 1, 32, 0, own, data.out, data.out + 1);
    LAUNCH_WITH(late_partner, 1, 1, 0, other, data.out + 1);
    require_word(data.out, 1, "releasing the kernel");
    LAUNCH_WITH(late_partner, 1, 1, 0, other, data.out + 2);
    data.print();
}

KERNEL late_in_stream(uint32_t *out) {
    out[1] += out[0];
}

CASE(late_in_stream) {
    Buffers data;
    Flag flag;
    Stream own;
    LAUNCH_WITH(persistent, 1, 32, 0, own, data.out, flag.word);
    LAUNCH_WITH(late_in_stream, 1, 1, 0, own, data.out);
    *flag.word = 1;
    require_word(data.out, 1, "releasing the kernel");
    LAUNCH_WITH(late_in_stream, 1, 1, 0, own, data.out);
    data.print();
}

KERNEL late_behind_host(uint32_t *out) {
    out[0] += 1;
}

static void wait_on_host(void *flag) {
    volatile uint32_t *word = static_cast<Flag *>(flag)->word;
    auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(PATIENCE_NS);
    while (!*word && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    *word = *word ? 2 : 3;
}

CASE(late_behind_host_function) {
    Buffers data;
    Flag flag;
    Stream own;
    CHECK(cudaLaunchHostFunc(own, wait_on_host, &flag));
    LAUNCH_WITH(late_behind_host, 1, 1, 0, own, data.out);
    require(*flag.word == 0, "releasing the host function");
    *flag.word = 1;
    own.wait();
    LAUNCH_WITH(late_behind_host, 1, 1, 0, own, data.out);
    data.print();
}

// Its registers, not the number of threads, limit the blocks on an SM.
template <unsigned LIVE>
static __device__ void exchange_in_grid(uint32_t *out, const uint32_t *in) {
    uint32_t values[LIVE], hash = 0;
#pragma unroll
    for (unsigned k = 0; k < LIVE; k++)
        values[k] = __ldcv(in + (thread_index() + k * 32) % WORDS);
    if (threadIdx.x == 0)
        out[blockIdx.x] = values[0];
    cooperative_groups::this_grid().sync();
    hash = out[gridDim.x - 1 - blockIdx.x];
#pragma unroll
    for (unsigned k = 0; k < LIVE; k++)
        hash = scramble(hash + values[k]);
    atomicAdd(out + WORDS - 1 - threadIdx.x, hash);
}

KERNEL __maxnreg__(32) full_grid_32_registers(uint32_t *out, const uint32_t *in) {
    exchange_in_grid<26>(out, in);
}

KERNEL __maxnreg__(40) full_grid_40_registers(uint32_t *out, const uint32_t *in) {
    exchange_in_grid<34>(out, in);
}

CASE(cooperative_at_full_occupancy) {
    Buffers data;
    void *arguments[] = {&data.out, &data.in};
    for (unsigned threads : {96, 1024}) {
        for (auto kernel : {full_grid_32_registers, full_grid_40_registers}) {
            const char *name;
            CHECK(cudaFuncGetName(&name, kernel));
            unsigned blocks = resident_blocks(kernel, threads);
            announce_launch(name);
            CHECK(cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments));
            printf("one more block: %s\n", cudaGetErrorName(cudaLaunchCooperativeKernel(
                                               kernel, blocks + 1, threads, arguments)));
            cudaGetLastError();
            data.print();
        }
    }
}
