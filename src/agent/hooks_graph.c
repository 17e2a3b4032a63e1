/* The hooks on executable graphs. The driver always gets the program's own call first, so that its
 * checks and errors are the program's. */
#include "agent/graphs.h"
#include "agent/hooks.h"
#include "agent/session.h"

#include <string.h>

/* How CUgraphNodeParams begins. */
typedef struct {
    int type, reserved[3];
    union {
        KernelNodeParameters kernel;
        CUgraph child;
    };
} NodeParameters;

static bool succeeded(const Hook *hook, CUresult result) {
    return hook->active && result == CUDA_SUCCESS;
}

/* Twins in a graph outlive the session. */
static bool follows_graphs(const Hook *hook) {
    return hook->active || !session_settings();
}

static CUresult instantiated(const Hook *hook, CUresult result, const CUgraphExec *exec,
                             CUgraph graph, uint64_t flags) {
    if (succeeded(hook, result))
        graph_instantiated(*exec, graph, flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
    else if (result == CUDA_SUCCESS && !session_settings())
        graph_destroying(*exec);
    return result;
}

/* They are the first member of CUDA_GRAPH_INSTANTIATE_PARAMS. */
static uint64_t flags_of(const void *parameters) {
    return parameters ? *(const uint64_t *)parameters : 0;
}

CUresult cuGraphInstantiate(INSTANTIATE_PARAMETERS) {
    HOOK(hook);
    return instantiated(&hook, driver.cuGraphInstantiate(exec, graph, culprit, log, log_size), exec,
                        graph, 0);
}

CUresult cuGraphInstantiate_v2(INSTANTIATE_PARAMETERS) {
    HOOK(hook);
    return instantiated(&hook, driver.cuGraphInstantiate_v2(exec, graph, culprit, log, log_size),
                        exec, graph, 0);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
    HOOK(hook);
    return instantiated(&hook, driver.cuGraphInstantiateWithFlags(exec, graph, flags), exec, graph,
                        flags);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph, void *parameters) {
    HOOK(hook);
    CUresult result = driver.cuGraphInstantiateWithParams(exec, graph, parameters);
    return instantiated(&hook, result, exec, graph, flags_of(parameters));
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *exec, CUgraph graph, void *parameters) {
    HOOK(hook);
    CUresult result = driver.cuGraphInstantiateWithParams_ptsz(exec, graph, parameters);
    return instantiated(&hook, result, exec, graph, flags_of(parameters));
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, int *verdict) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecUpdate(exec, graph, culprit, verdict);
    if (succeeded(&hook, result))
        graph_updated(exec, graph);
    return result;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, void *verdict) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecUpdate_v2(exec, graph, verdict);
    if (succeeded(&hook, result))
        graph_updated(exec, graph);
    return result;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const KernelNodeParameters *parameters) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecKernelNodeSetParams(exec, node, parameters);
    if (succeeded(&hook, result)) {
        KernelNodeParameters whole = {0};
        memcpy(&whole, parameters, offsetof(KernelNodeParameters, kernel));
        graph_kernel_set(exec, node, &whole);
    }
    return result;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                           const KernelNodeParameters *parameters) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecKernelNodeSetParams_v2(exec, node, parameters);
    if (succeeded(&hook, result))
        graph_kernel_set(exec, node, parameters);
    return result;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, void *parameters) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecNodeSetParams(exec, node, parameters);
    const NodeParameters *set = parameters;
    if (succeeded(&hook, result) && set->type == CU_GRAPH_NODE_TYPE_KERNEL)
        graph_kernel_set(exec, node, &set->kernel);
    else if (succeeded(&hook, result) && set->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_child_set(exec, node, set->child);
    return result;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
    HOOK(hook);
    CUresult result = driver.cuGraphExecChildGraphNodeSetParams(exec, node, child);
    if (succeeded(&hook, result))
        graph_child_set(exec, node, child);
    return result;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled) {
    HOOK(hook);
    CUresult result = driver.cuGraphNodeSetEnabled(exec, node, enabled);
    if (succeeded(&hook, result))
        graph_node_enabled(exec, node, enabled);
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
    HOOK(hook);
    if (follows_graphs(&hook))
        graph_destroying(exec);
    return driver.cuGraphExecDestroy(exec);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    HOOK(hook);
    return follows_graphs(&hook) ? graph_replay(driver.cuGraphLaunch, graph, stream, false)
                                 : driver.cuGraphLaunch(graph, stream);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream) {
    HOOK(hook);
    return follows_graphs(&hook) ? graph_replay(driver.cuGraphLaunch_ptsz, graph, stream, true)
                                 : driver.cuGraphLaunch_ptsz(graph, stream);
}
