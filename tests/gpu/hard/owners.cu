// Contexts, modules and threads that come and go.
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include <cuda.h>

#define PRODUCTS 2
#include "namesake.h"

void launch_other_namesake(uint32_t *out);

CASE(two_static_kernels) {
    Buffers data;
    for (unsigned step = 0; step < 4; step++)
        (step % 2 ? launch_other_namesake : launch_namesake)(data.out + step);
    data.print();
}

static std::string reloaded_source(unsigned products) {
    std::string source = ".version 7.8\n.target sm_90\n.address_size 64\n"
                         ".visible .entry reloaded(.param .u64 out) {\n"
                         ".reg .b64 %out; .reg .f32 %x;\n"
                         "ld.param.u64 %out, [out]; ld.global.f32 %x, [%out];\n";
    for (unsigned i = 0; i < products; i++)
        source += "fma.rn.f32 %x, %x, 0f3f000000, 0f3f800000;\n";
    return source + "st.global.f32 [%out], %x; ret; }\n";
}

// The driver hands out the same handles again, for a kernel of the same name and other code. Each
// module is unloaded with its launch still queued.
CASE(reused_handles) {
    Buffers data;
    for (unsigned step = 0; step < 6; step++) {
        unsigned products = 1 + step % 3;
        std::string source = reloaded_source(products);
        bool is_library = step >= 3;
        CUmodule module;
        CUlibrary library;
        CUfunction function;
        if (is_library) {
            DRIVER(cuLibraryLoadData(&library, source.c_str(), nullptr, nullptr, 0, nullptr,
                                     nullptr, 0));
            DRIVER(
                cuLibraryGetKernel(reinterpret_cast<CUkernel *>(&function), library, "reloaded"));
        } else {
            DRIVER(cuModuleLoadData(&module, source.c_str()));
            DRIVER(cuModuleGetFunction(&function, module, "reloaded"));
        }
        uint32_t *out = data.out + step;
        void *arguments[] = {&out};
        announce_launch("reloaded");
        expect("flop_count_sp_fma", products);
        DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
        DRIVER(is_library ? cuLibraryUnload(library) : cuModuleUnload(module));
    }
    data.print();
}

__device__ uint32_t own_total = 5;
__constant__ uint32_t own_step = 1;

KERNEL add_step(uint32_t *out) {
    *out = atomicAdd(&own_total, own_step);
}

template <typename Work> static void on_threads(unsigned count, Work work) {
    std::vector<std::thread> threads;
    for (unsigned i = 0; i < count; i++)
        threads.emplace_back(work, i);
    for (std::thread &thread : threads)
        thread.join();
}

// Returns what the first four of five launches added. Nothing waits for the last.
static uint32_t add_steps(uint32_t step) {
    uint32_t *out, total;
    CHECK(cudaMalloc(&out, sizeof *out));
    CHECK(cudaMemcpyToSymbol(own_step, &step, sizeof step));
    for (int i = 0; i < 4; i++)
        LAUNCH(add_step, 1, 1, out);
    CHECK(cudaMemcpyFromSymbol(&total, own_total, sizeof total));
    LAUNCH(add_step, 1, 1, out);
    return total;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CASE(contexts_on_threads) {
    uint32_t totals[2];
    DRIVER(cuInit(0));
    on_threads(2, [&](unsigned i) {
        CUcontext context;
#if CUDA_VERSION >= 13000
        DRIVER(cuCtxCreate(&context, nullptr, 0, 0));
#else
        DRIVER(cuCtxCreate(&context, 0, 0));
#endif
        totals[i] = add_steps(i + 2);
        DRIVER(i ? cuCtxDetach(context) : cuCtxDestroy(context));
    });
    printf("totals %u %u\n", totals[0], totals[1]);
}

CASE(reset_with_work_queued) {
    for (uint32_t step = 2; step <= 3; step++) {
        printf("total %u\n", add_steps(step));
        uint32_t *out;
        CHECK(cudaMalloc(&out, sizeof *out));
        cudaGraphExec_t exec = capture(
            cudaStreamPerThread, [&] { LAUNCH_WITH(add_step, 1, 1, 0, cudaStreamPerThread, out); });
        CHECK(cudaGraphLaunch(exec, cudaStreamPerThread));
        if (step == 2)
            CHECK(cudaDeviceReset());
    }
}

KERNEL raced_for(uint32_t *out) {
    atomicAdd(out, 1);
}

CASE(first_launch_on_many_threads) {
    constexpr unsigned THREADS = 8;
    Buffers data;
    std::atomic<unsigned> ready{0};
    on_threads(THREADS, [&](unsigned i) {
        Stream stream;
        for (ready++; ready < THREADS;)
            std::this_thread::yield();
        for (int round = 0; round < 10; round++)
            LAUNCH_WITH(raced_for, 1 + i, 32, 0, stream, data.out + i);
    });
    data.print();
}

KERNEL in_green_context(uint32_t *out) {
    out[thread_index()] += scramble(thread_index());
}

KERNEL in_green_default(uint32_t *out) {
    out[thread_index()] *= 3;
}

static CUdevResourceDesc share_of_sms() {
    CUdevResource all, share;
    CUdevResourceDesc description;
    unsigned groups = 1;
    DRIVER(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    DRIVER(cuDevSmResourceSplitByCount(&share, &groups, &all, nullptr, 0, 16));
    DRIVER(cuDevResourceGenerateDesc(&description, &share, 1));
    return description;
}

// A green context has a share of the SMs, and the primary context's modules and memory.
CASE(green_contexts) {
    Buffers data;
    CUdevResourceDesc description = share_of_sms();
    for (int round = 0; round < 2; round++) {
        CUgreenCtx green;
        CUcontext context;
        CUstream stream;
        DRIVER(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
        DRIVER(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
        LAUNCH_WITH(in_green_context, 40, 64, 0, stream, data.out);
        DRIVER(cuStreamSynchronize(stream));
        DRIVER(cuCtxFromGreenCtx(&context, green));
        DRIVER(cuCtxPushCurrent(context));
        CHECK(cudaMemsetAsync(data.out, 1, 64));
        for (int i = 0; i < 12; i++)
            LAUNCH(in_green_default, 41, 64, data.out);
        DRIVER(cuCtxSynchronize());
        DRIVER(cuCtxPopCurrent(&context));
        DRIVER(cuStreamDestroy(stream));
        DRIVER(cuGreenCtxDestroy(green));
        LAUNCH(in_green_context, 42, 64, data.out);
        data.print();
    }
}

// Nothing else holds the primary context, so that ends with each green one.
CASE(only_green_contexts) {
    DRIVER(cuInit(0));
    for (unsigned products = 1; products <= 2; products++) {
        CUgreenCtx green;
        CUcontext context;
        CUmodule module;
        CUfunction function;
        CUdeviceptr out;
        uint32_t result;
        DRIVER(cuGreenCtxCreate(&green, share_of_sms(), 0, CU_GREEN_CTX_DEFAULT_STREAM));
        DRIVER(cuCtxFromGreenCtx(&context, green));
        DRIVER(cuCtxPushCurrent(context));
        DRIVER(cuModuleLoadData(&module, reloaded_source(products).c_str()));
        DRIVER(cuModuleGetFunction(&function, module, "reloaded"));
        DRIVER(cuMemAlloc(&out, sizeof result));
        DRIVER(cuMemsetD32(out, 0, 1));
        void *arguments[] = {&out};
        for (int i = 0; i < 4; i++) {
            announce_launch("reloaded");
            expect("flop_count_sp_fma", products);
            DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
        }
        DRIVER(cuMemcpyDtoH(&result, out, sizeof result));
        printf("result %x\n", result);
        DRIVER(cuCtxPopCurrent(&context));
        DRIVER(cuGreenCtxDestroy(green));
    }
}

KERNEL paired_first(uint32_t *out, uint32_t step) {
    *out = scramble(*out + step);
}

KERNEL paired_second(uint32_t *out, uint32_t step) {
    *out = scramble(*out * step) + __float_as_uint(fmaf(step, 3.0f, 1.0f));
}

static cudaKernelNodeParams node_parameters(void (*kernel)(uint32_t *, uint32_t),
                                            void **arguments) {
    return {reinterpret_cast<void *>(kernel), dim3(1), dim3(1), 0, arguments, nullptr};
}

// An update pairs nodes by their edges, in whatever order they were made.
CASE(update_from_reordered_graph) {
    Buffers data;
    uint32_t step = 3;
    void *arguments[] = {&data.out, &step};
    cudaKernelNodeParams parameters[] = {node_parameters(paired_first, arguments),
                                         node_parameters(paired_second, arguments)};
    cudaGraph_t graphs[2];
    cudaGraphNode_t nodes[2][2];
    for (unsigned i = 0; i < 2; i++) {
        CHECK(cudaGraphCreate(&graphs[i], 0));
        for (unsigned made : {i, 1 - i})
            CHECK(
                cudaGraphAddKernelNode(&nodes[i][made], graphs[i], nullptr, 0, &parameters[made]));
        CHECK(cudaGraphAddDependencies(graphs[i], &nodes[i][0], &nodes[i][1], nullptr, 1));
        step++;
    }
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo verdict;
    CHECK(cudaGraphInstantiate(&exec, graphs[0]));
    CHECK(cudaGraphExecUpdate(exec, graphs[1], &verdict));
    CHECK(cudaGraphNodeSetEnabled(exec, nodes[0][0], 0));
    announce_launch("paired_second");
    expect("flop_count_sp_fma", 1);
    CHECK(cudaGraphLaunch(exec, nullptr));
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
    for (cudaGraph_t graph : graphs)
        CHECK(cudaGraphDestroy(graph));
}
