// A GPU with no memory to spare. Nothing else may use it meanwhile.
#include <vector>

#include "hard.h"

KERNEL before_filling(uint32_t *out) {
    out[threadIdx.x] += 1;
}

KERNEL while_full(uint32_t *out) {
    out[threadIdx.x] = scramble(out[threadIdx.x]);
}

KERNEL graph_while_full(uint32_t *out) {
    out[threadIdx.x] += 3;
}

CASE(full_gpu) {
    Buffers data;
    Stream first, second;
    LAUNCH_WITH(before_filling, 1, 32, 0, first, data.out);
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal));
    LAUNCH_WITH(graph_while_full, 1, 32, 0, second, data.out + 64);
    CHECK(cudaStreamEndCapture(second, &graph));
    std::vector<void *> taken;
    for (size_t bytes = size_t{1} << 36; bytes >= 1 << 16;) {
        void *block;
        if (cudaMalloc(&block, bytes) == cudaSuccess)
            taken.push_back(block);
        else
            bytes /= 4;
    }
    cudaGetLastError();
    for (int round = 0; round < 2; round++) {
        LAUNCH_WITH(before_filling, 1, 32, 0, first, data.out);
        LAUNCH_WITH(while_full, 1, 32, 0, second, data.out + 32);
    }
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, second));
    data.print();
    for (void *block : taken)
        CHECK(cudaFree(block));
    LAUNCH_WITH(while_full, 1, 32, 0, second, data.out + 32);
    data.print();
}
