#include "agent/graph_arguments.h"

#include "agent/graph_nodes.h"
#include "cuda/driver.h"

static void add_words(CUgraphNode node, Buffer *words) {
    KernelNodeParameters parameters = {0};
    if (driver.cuGraphKernelNodeGetParams_v2(node, &parameters) != CUDA_SUCCESS ||
        !parameters.arguments)
        return;
    CUfunction function = parameters.function;
    if (!function && driver.cuKernelGetFunction(&function, parameters.kernel) != CUDA_SUCCESS)
        return;
    size_t offset, size;
    for (size_t i = 0; driver.cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS; i++)
        buffer_append(words, parameters.arguments[i], size - size % sizeof(uint64_t));
}

static void read_graph(GraphArguments *arguments) {
    Buffer nodes = {0};
    GraphTraits traits = {0};
    graph_nodes_list(arguments->graph, &nodes, &traits);
    for (size_t i = 0; i < BUFFER_COUNT(&nodes, GraphNode); i++)
        if (!BUFFER_ITEMS(&nodes, GraphNode)[i].conditional)
            add_words(BUFFER_ITEMS(&nodes, GraphNode)[i].handle, &arguments->words);
    buffer_clear(&nodes);
    arguments->graph = NULL;
}

bool graph_arguments_reach_constants(GraphArguments *arguments, const Kernel *kernel) {
    if (arguments->graph)
        read_graph(arguments);
    for (size_t i = 0; i < BUFFER_COUNT(&kernel->constant_copies, ConstantCopy); i++) {
        const ConstantCopy *copy = &BUFFER_ITEMS(&kernel->constant_copies, ConstantCopy)[i];
        for (size_t word = 0; word < BUFFER_COUNT(&arguments->words, uint64_t); word++)
            if (BUFFER_ITEMS(&arguments->words, uint64_t)[word] - copy->from < copy->size)
                return true;
    }
    return arguments->words.failed;
}
