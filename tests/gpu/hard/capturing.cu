// Work beside a capture. With -rdc, a twin needs its function pointers read from the GPU.
#include <thread>

#include "hard.h"

static __device__ __noinline__ uint32_t doubled(uint32_t x) {
    return 2 * x + 1;
}

static __device__ __noinline__ uint32_t scrambled(uint32_t x) {
    return scramble(x);
}

__device__ uint32_t (*operations[2])(uint32_t) = {doubled, scrambled};

KERNEL beside_capture(uint32_t *out) {
    out[threadIdx.x] = operations[threadIdx.x % 2](out[threadIdx.x] + threadIdx.x);
}

KERNEL in_capture(uint32_t *out) {
    out[64] += 1;
}

// While a blocking stream is captured in the global mode, no thread may use the legacy stream,
// allocate, or ask about an event. Another thread's launches and graphs must not end the capture.
CASE(work_beside_capture) {
    Buffers data;
    Stream captured(cudaStreamDefault), other;
    cudaGraphExec_t beside =
        capture(other, [&] { LAUNCH_WITH(in_capture, 1, 1, 0, other, data.out + 1); });
    cudaGraphExec_t exec = capture(captured, [&] {
        cudaFunction_t looked_up;
        CHECK(cudaGetFuncBySymbol(&looked_up, reinterpret_cast<const void *>(beside_capture)));
        LAUNCH_WITH(in_capture, 1, 1, 0, captured, data.out);
        std::thread([&] {
            LAUNCH_WITH(beside_capture, 1, 32, 0, other, data.out);
            CHECK(cudaGraphLaunch(beside, other));
            Stream brief;
            LAUNCH_WITH(beside_capture, 1, 32, 0, brief, data.out + 32);
        }).join();
    });
    CHECK(cudaGraphLaunch(exec, captured));
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphExecDestroy(beside));
}
