// Launch forms, and kernels that overlap.
#include <cstdio>
#include <cstdlib>

#include <cooperative_groups.h>

#include "harness.h"

namespace groups = cooperative_groups;

// SASS: UCGABAR_ARV; UCGABAR_WAIT
KERNEL cluster_launch(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t slots[64];
    groups::cluster_group cluster = groups::this_cluster();
    slots[threadIdx.x] = in[thread_index()];
    cluster.sync();
    unsigned neighbour = (cluster.block_rank() + 1) % cluster.num_blocks();
    out[thread_index()] = cluster.map_shared_rank(slots, neighbour)[63 - threadIdx.x];
    cluster.sync();
}

CASE(cluster_launch) {
    Buffers data;
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t config = {dim3(8), dim3(64), 0, nullptr, &attribute, 1};
    announce_launch("cluster_launch");
    CHECK(cudaLaunchKernelEx(&config, cluster_launch, data.out, data.in));
    data.print();
}

// SASS: MEMBAR
KERNEL cooperative_launch(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index(), threads = gridDim.x * blockDim.x;
    out[i % WORDS] = __float_as_uint(to_float(in[i % WORDS]) * 3.0f);
    groups::this_grid().sync();
    if (i < 64)
        atomicAdd(out + WORDS - 1 - i, out[(threads - 1 - i) % 4096]);
}

CASE(cooperative_launch) {
    Buffers data;
    void *arguments[] = {&data.out, &data.in};
    announce_launch("cooperative_launch");
    CHECK(cudaLaunchCooperativeKernel(cooperative_launch, dim3(32), dim3(128), arguments));
    data.print();
}

struct Streams {
    static constexpr unsigned COUNT = 4;
    cudaStream_t at[COUNT];

    Streams() {
        for (cudaStream_t &stream : at)
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    ~Streams() {
        for (cudaStream_t stream : at)
            CHECK(cudaStreamDestroy(stream));
    }
};

KERNEL many_streams(uint32_t *out, const uint32_t *in, unsigned rounds) {
    uint32_t x = in[thread_index()];
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        x = scramble(x);
    out[thread_index()] += x;
}

// Each launch has counts of its own, so any mixing of them shows.
CASE(many_streams) {
    Buffers data;
    Streams streams;
    for (unsigned launch = 0; launch < 6; launch++) {
        unsigned lane = launch % Streams::COUNT;
        LAUNCH_WITH(many_streams, 2 + launch, 64, 0, streams.at[lane], data.out + lane * 4096,
                    data.in, 9000 - 1000 * launch);
    }
    data.print();
}

// Raises its own flag and waits, for a bounded time, for the other kernel's.
static __device__ void rendezvous(volatile uint32_t *flags, unsigned self, unsigned polls) {
    flags[self] = 1;
    for (unsigned poll = 0; poll < polls && !flags[1 - self]; poll++)
        __nanosleep(10000);
    flags[2 + self] = __float_as_uint(__fmul_rn(flags[1 - self], 3.0f));
}

// SASS: NANOSLEEP
KERNEL side_by_side_left(uint32_t *flags, unsigned polls) {
    rendezvous(flags, 0, polls);
}

// SASS: NANOSLEEP
KERNEL side_by_side_right(uint32_t *flags, unsigned polls) {
    rendezvous(flags, 1, polls);
}

CASE(side_by_side) {
    Buffers data;
    Streams streams;
    // Loading a kernel may wait for those that run, so the program loads both beforehand, as
    // CUDA's guide to lazy loading asks.
    cudaFuncAttributes unused;
    CHECK(cudaFuncGetAttributes(&unused, side_by_side_left));
    CHECK(cudaFuncGetAttributes(&unused, side_by_side_right));
    unsigned polls = under_oracle() ? 1 : 200000;
    LAUNCH_WITH(side_by_side_left, 1, 1, 0, streams.at[0], data.out, polls);
    LAUNCH_WITH(side_by_side_right, 1, 1, 0, streams.at[1], data.out, polls);
    data.print();

    uint32_t flags[4];
    CHECK(cudaMemcpy(flags, data.out, sizeof flags, cudaMemcpyDeviceToHost));
    if (!under_oracle() && !(flags[2] && flags[3])) {
        fputs("the kernels ran one after the other\n", stderr);
        exit(1);
    }
}
