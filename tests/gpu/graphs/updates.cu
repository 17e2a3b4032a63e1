// Graphs that change between replays. None waits for a replay unless it must, so a change that
// reaches an earlier replay shows.
#include <cstdio>

#include "steps.h"

namespace {

// Two nodes, one after the other.
struct Chain {
    Step first, second;
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first_node = first.add_to(graph);
    cudaGraphNode_t second_node = second.add_to(graph, {first_node});
    cudaGraphExec_t exec = instantiate(graph);
};

// In turn: an argument, the grid, the function, and all of them back.
std::vector<Step> changes(const GraphTest &test) {
    return {STEP(stir, 2, 40), STEP(stir, 9, 40), STEP(accumulate, 5, 7), STEP(stir, 2, 10)};
}

} // namespace

CASE(constant_between_replays) {
    GraphTest test;
    cudaGraphExec_t exec = instantiate(test.capture_steps({STEP(by_constant, 2, 0)}));
    static const unsigned values[] = {5, 900, 17};
    for (const unsigned &rounds : values) {
        set_constant_rounds(&rounds, test.stream);
        test.replay(exec, {STEP(by_constant, 2, rounds)});
    }
}

CASE(constant_by_memcpy_node) {
    GraphTest test;
    unsigned *rounds;
    CHECK(cudaMallocHost(&rounds, 2 * sizeof *rounds));
    Step first = STEP(by_constant, 2, 0), second = STEP(by_constant, 3, 0);
    first.may_skip = second.may_skip = true;
    // Loads the module before the capture.
    set_constant_rounds(&first.rounds, test.stream);
    cudaGraphExec_t exec = instantiate(test.capture([&] {
        set_constant_rounds(&rounds[0], test.stream);
        first.launch(test.stream);
        set_constant_rounds(&rounds[1], test.stream);
        second.launch(test.stream);
    }));
    for (unsigned value : {6, 31}) {
        rounds[0] = first.rounds = value;
        rounds[1] = second.rounds = 2 * value;
        test.replay(exec, {first, second});
        CHECK(cudaStreamSynchronize(test.stream));
    }
}

CASE(kernel_node_set_params) {
    GraphTest test;
    Chain chain = {STEP(stir, 2, 10), STEP(shake, 3, 20)};
    test.replay(chain.exec, {chain.first, chain.second});
    for (Step step : changes(test)) {
        cudaKernelNodeParams parameters = step.parameters();
        CHECK(cudaGraphExecKernelNodeSetParams(chain.exec, chain.first_node, &parameters));
        test.replay(chain.exec, {step, chain.second});
    }
}

CASE(node_set_params) {
    GraphTest test;
    Chain chain = {STEP(shake, 3, 20), STEP(stir, 2, 10)};
    for (Step step : changes(test)) {
        cudaKernelNodeParams parameters = step.parameters();
        cudaGraphNodeParams node = {cudaGraphNodeTypeKernel};
        node.kernel.func = parameters.func;
        node.kernel.gridDim = parameters.gridDim;
        node.kernel.blockDim = parameters.blockDim;
        node.kernel.kernelParams = parameters.kernelParams;
        CHECK(cudaGraphExecNodeSetParams(chain.exec, chain.second_node, &node));
        test.replay(chain.exec, {chain.first, step});
    }
}

CASE(exec_update) {
    GraphTest test;
    Step first = STEP(stir, 2, 10), second = STEP(shake, 3, 20);
    cudaGraphExec_t exec = instantiate(test.capture_steps({first, second}));
    test.replay(exec, {first, second});
    cudaGraphExecUpdateResultInfo result;
    for (const Step &step : changes(test)) {
        cudaGraph_t graph = test.capture_steps({step, second});
        CHECK(cudaGraphExecUpdate(exec, graph, &result));
        CHECK(cudaGraphDestroy(graph));
        test.replay(exec, {step, second});
    }
    // An update that is refused must leave the exec as it was.
    cudaError_t error = cudaGraphExecUpdate(exec, test.capture_steps({second}), &result);
    printf("refused %s %d\n", cudaGetErrorName(error), result.result);
    cudaGetLastError();
    test.replay(exec, {changes(test).back(), second});
}

CASE(node_enabled) {
    GraphTest test;
    Chain chain = {STEP(stir, 2, 10), STEP(shake, 3, 20)};
    test.replay(chain.exec, {chain.first, chain.second});
    CHECK(cudaGraphNodeSetEnabled(chain.exec, chain.first_node, 0));
    unsigned enabled;
    CHECK(cudaGraphNodeGetEnabled(chain.exec, chain.first_node, &enabled));
    printf("enabled %u\n", enabled);
    test.replay(chain.exec, {chain.second});
    CHECK(cudaGraphNodeSetEnabled(chain.exec, chain.first_node, 1));
    CHECK(cudaGraphNodeSetEnabled(chain.exec, chain.second_node, 0));
    test.replay(chain.exec, {chain.first});
    CHECK(cudaGraphNodeSetEnabled(chain.exec, chain.second_node, 1));
    test.replay(chain.exec, {chain.first, chain.second});
}

static void print_first_node(const Chain &chain) {
    cudaKernelNodeParams read;
    size_t nodes;
    CHECK(cudaGraphKernelNodeGetParams(chain.first_node, &read));
    CHECK(cudaGraphGetNodes(chain.graph, nullptr, &nodes));
    printf("read nodes=%zu same_function=%d grid=%u block=%u shared=%u", nodes,
           read.func == (void *)chain.first.kernel, read.gridDim.x, read.blockDim.x,
           read.sharedMemBytes);
    if (read.kernelParams)
        printf(" same_out=%d rounds=%u", *(uint32_t **)read.kernelParams[0] == chain.first.out,
               *(unsigned *)read.kernelParams[2]);
    puts("");
}

CASE(parameters_read_back) {
    GraphTest test;
    Chain chain = {STEP(stir, 2, 10), STEP(shake, 3, 20)};
    print_first_node(chain);
    test.replay(chain.exec, {chain.first, chain.second});
    print_first_node(chain);

    // A change to the graph reaches only the execs that are made after it.
    Step changed = STEP(accumulate, 6, 9);
    cudaKernelNodeParams parameters = changed.parameters();
    CHECK(cudaGraphKernelNodeSetParams(chain.second_node, &parameters));
    cudaGraph_t clone;
    CHECK(cudaGraphClone(&clone, chain.graph));
    test.replay(instantiate(clone), {chain.first, changed});
    test.replay(chain.exec, {chain.first, chain.second});
}
