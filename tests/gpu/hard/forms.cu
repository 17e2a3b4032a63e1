// Unusual kernels, and unusual ways to launch them.
#include <cooperative_groups.h>
#include <cuda.h>

#include "hard.h"

__constant__ uint32_t link_salt;

KERNEL dependent_link(uint32_t *out, unsigned link) {
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
    uint32_t x = out[link * 256 + 255 - thread_index()] + thread_index();
    out[(link + 1) * 256 + thread_index()] = scramble(x) + __float_as_uint(fmaf(x, 3.0f, 1.0f));
}

KERNEL dependent_with_constant(uint32_t *out, unsigned link) {
    cudaTriggerProgrammaticLaunchCompletion();
    uint32_t salt = link_salt;
    cudaGridDependencySynchronize();
    out[(link + 1) * 256 + thread_index()] =
        scramble(out[link * 256 + 255 - thread_index()] + salt);
}

constexpr unsigned LINKS = 24;

static void launch_chain(uint32_t *out, cudaStream_t stream) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3(4), dim3(64), 0, stream, &attribute, 1};
    for (unsigned link = 0; link < LINKS; link++) {
        bool plain = link % 4 != 3;
        announce_launch(plain ? "dependent_link" : "dependent_with_constant");
        if (plain)
            expect("flop_count_sp_fma", 256);
        CHECK(cudaLaunchKernelEx(&config, plain ? dependent_link : dependent_with_constant, out,
                                 link));
    }
}

CASE(dependent_launch) {
    Buffers data;
    Stream stream;
    for (unsigned round = 0; round < 2; round++) {
        CHECK(cudaMemcpyToSymbolAsync(link_salt, data.in + round, sizeof link_salt, 0,
                                      cudaMemcpyDeviceToDevice, stream));
        launch_chain(data.out, stream);
        data.print();
    }
    cudaGraphExec_t exec = capture(stream, [&] { launch_chain(data.out + 8192, stream); });
    CHECK(cudaGraphLaunch(exec, stream));
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
}

static __device__ void rotate_in_cluster(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t slots[64];
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    slots[threadIdx.x] = in[thread_index()];
    cluster.sync();
    unsigned neighbour = (cluster.block_rank() + 1) % cluster.num_blocks();
    out[thread_index()] += cluster.map_shared_rank(slots, neighbour)[63 - threadIdx.x];
    cluster.sync();
}

KERNEL __cluster_dims__(4) cluster_in_code(uint32_t *out, const uint32_t *in) {
    rotate_in_cluster(out, in);
}

KERNEL cluster_of_16(uint32_t *out, const uint32_t *in) {
    rotate_in_cluster(out, in);
}

CASE(cluster_sizes) {
    Buffers data;
    Stream stream;
    CHECK(cudaFuncSetAttribute(cluster_of_16, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {16, 1, 1};
    cudaLaunchConfig_t config = {dim3(32), dim3(64), 0, stream, &attribute, 1};
    auto launch_both = [&] {
        LAUNCH_WITH(cluster_in_code, 8, 64, 0, stream, data.out, data.in);
        announce_launch("cluster_of_16");
        CHECK(cudaLaunchKernelEx(&config, cluster_of_16, data.out, data.in));
    };
    launch_both();
    cudaGraphExec_t exec = capture(stream, launch_both);
    CHECK(cudaGraphLaunch(exec, stream));
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
}

static __device__ __noinline__ uint32_t leave_if_odd(uint32_t x) {
    if (x & 1)
        asm volatile("exit;");
    return scramble(x);
}

// Lanes, and a whole warp, leave from a callee and before a barrier.
KERNEL exit_in_callee(uint32_t *out, const uint32_t *in) {
    uint32_t x = leave_if_odd(threadIdx.x < 32 ? 1 : in[thread_index()]);
    __syncthreads();
    out[thread_index()] = x;
    out[thread_index()] = leave_if_odd(x >> 3);
}
SIMPLE_CASE(exit_in_callee, 3, 128)

template <unsigned BYTES> struct Parameters {
    uint32_t words[(BYTES - sizeof(uint32_t *)) / sizeof(uint32_t)];
};

#define WITH_PARAMETERS(BYTES)                                                                     \
    KERNEL parameters_##BYTES(uint32_t *out, const __grid_constant__ Parameters<BYTES> all) {      \
        for (unsigned i = threadIdx.x; i < sizeof all / sizeof(uint32_t); i += blockDim.x)         \
            out[i] += all.words[i];                                                                \
    }
WITH_PARAMETERS(4096)
WITH_PARAMETERS(32000)
WITH_PARAMETERS(32764)

template <unsigned BYTES> static Parameters<BYTES> numbered() {
    Parameters<BYTES> all;
    uint32_t number = BYTES;
    for (uint32_t &word : all.words)
        word = number++;
    return all;
}

CASE(large_parameters) {
    Buffers data;
    LAUNCH(parameters_4096, 1, 64, data.out, numbered<4096>());
    LAUNCH(parameters_32000, 1, 64, data.out, numbered<32000>());
    LAUNCH(parameters_32764, 1, 64, data.out, numbered<32764>());
    data.print();
}

KERNEL refused_launch(uint32_t *out) {
    out[threadIdx.x] += 1;
}

CASE(refused_launches) {
    Buffers data;
    for (int round = 0; round < 2; round++) {
        refused_launch<<<1, 2048>>>(data.out);
        printf("threads: %s\n", cudaGetErrorName(cudaGetLastError()));
        refused_launch<<<0, 32>>>(data.out);
        printf("grid: %s\n", cudaGetErrorName(cudaGetLastError()));
        refused_launch<<<1, 32, 100 << 10>>>(data.out);
        printf("shared memory: %s\n", cudaGetErrorName(cudaGetLastError()));
        LAUNCH(refused_launch, 1, 32, data.out);
    }
    data.print();
}

KERNEL deprecated_launch(uint32_t *out) {
    out[thread_index()] += thread_index();
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CASE(deprecated_launches) {
    Buffers data;
    Stream stream;
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(deprecated_launch)));
    DRIVER(cuFuncSetBlockShape(function, 32, 1, 1));
    DRIVER(cuParamSetv(function, 0, &data.out, sizeof data.out));
    DRIVER(cuParamSetSize(function, sizeof data.out));
    DRIVER(cuLaunch(function));
    DRIVER(cuLaunchGrid(function, 2, 1));
    CHECK(cudaDeviceSynchronize());
    DRIVER(cuLaunchGridAsync(function, 3, 1, stream));
    void *arguments[] = {&data.out};
    CUDA_LAUNCH_PARAMS launch = {function, 4, 1, 1, 32, 1, 1, 0, stream, arguments};
    DRIVER(cuLaunchCooperativeKernelMultiDevice(&launch, 1, 0));
    for (int i = 0; i < 4; i++)
        announce_launch("deprecated_launch");
    data.print();
}
