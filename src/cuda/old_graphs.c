#include "cuda/old_graphs.h"

#include "base/buffer.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct Shadow {
    CUgraphExec exec; /* the program's */
    Buffer nodes;     /* CUgraphNode: of the graph that was instantiated, by which updates go */
    CUgraph copy;     /* with every change so far; NULL once one could not be made */
    CUgraphExec instance;
    bool differs; /* from the program's */
    bool stale;   /* the instance lacks changes */
    struct Shadow *next;
} Shadow;

static Driver real;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Shadow *shadows;

static Shadow **link_to(CUgraphExec exec) {
    Shadow **link = &shadows;
    while (*link && (*link)->exec != exec)
        link = &(*link)->next;
    return link;
}

static bool list_nodes(CUgraph graph, Buffer *nodes) {
    size_t count = 0;
    return real.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS &&
           (!count || (buffer_extend(nodes, count * sizeof(CUgraphNode)) &&
                       real.cuGraphGetNodes(graph, BUFFER_ITEMS(nodes, CUgraphNode), &count) ==
                           CUDA_SUCCESS));
}

/* With NULL, or on failure, the program's own graph is launched from now on. */
static CUresult copy_from(Shadow *shadow, CUgraph graph) {
    if (shadow->copy)
        real.cuGraphDestroy(shadow->copy);
    CUresult result = graph ? real.cuGraphClone(&shadow->copy, graph) : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS)
        shadow->copy = NULL;
    shadow->stale = true;
    return result;
}

/* The node of the copy that stands for this one, or NULL. */
static CUgraphNode counterpart(const Shadow *shadow, CUgraphNode node) {
    Buffer copies = {0};
    CUgraphNode found = NULL;
    if (shadow && shadow->copy && list_nodes(shadow->copy, &copies) &&
        copies.size == shadow->nodes.size)
        for (size_t i = 0; i < BUFFER_COUNT(&copies, CUgraphNode); i++)
            if (BUFFER_ITEMS(&shadow->nodes, CUgraphNode)[i] == node)
                found = BUFFER_ITEMS(&copies, CUgraphNode)[i];
    buffer_clear(&copies);
    return found;
}

static void forget(CUgraphExec exec, bool context_lives) {
    pthread_mutex_lock(&lock);
    Shadow **link = link_to(exec), *shadow = *link;
    if (shadow)
        *link = shadow->next;
    pthread_mutex_unlock(&lock);
    if (!shadow)
        return;
    if (context_lives && shadow->instance)
        real.cuGraphExecDestroy(shadow->instance);
    if (context_lives)
        copy_from(shadow, NULL);
    buffer_clear(&shadow->nodes);
    free(shadow);
}

static CUresult instantiate(INSTANTIATE_PARAMETERS) {
    CUresult result = real.cuGraphInstantiate(exec, graph, culprit, log, log_size);
    if (result != CUDA_SUCCESS)
        return result;
    forget(*exec, false); /* Its context was destroyed, and the driver has reused the handle. */
    Shadow *shadow = calloc(1, sizeof *shadow);
    if (!shadow)
        return result;
    shadow->exec = *exec;
    copy_from(shadow, list_nodes(graph, &shadow->nodes) ? graph : NULL);
    pthread_mutex_lock(&lock);
    shadow->next = shadows;
    shadows = shadow;
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult destroy(CUgraphExec exec) {
    forget(exec, true);
    return real.cuGraphExecDestroy(exec);
}

typedef CUresult (*NodeSetter)(CUgraphNode node, const void *parameters);

/* A copy that misses one of the program's own changes is of no more use. */
static CUresult change(CUgraphExec exec, CUgraphNode node, NodeSetter set, const void *parameters,
                       bool by_program) {
    pthread_mutex_lock(&lock);
    Shadow *shadow = *link_to(exec);
    CUgraphNode copy = counterpart(shadow, node);
    CUresult result = copy ? set(copy, parameters) : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_SUCCESS) {
        shadow->stale = true;
        shadow->differs |= !by_program;
    } else if (shadow && by_program) {
        copy_from(shadow, NULL);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult mirror(CUresult result, CUgraphExec exec, CUgraphNode node, NodeSetter set,
                       const void *parameters) {
    if (result == CUDA_SUCCESS)
        change(exec, node, set, parameters, true);
    return result;
}

static CUresult set_kernel_node(CUgraphNode node, const void *parameters) {
    return real.cuGraphKernelNodeSetParams(node, parameters);
}

static CUresult set_kernel(CUgraphExec exec, CUgraphNode node,
                           const KernelNodeParameters *parameters) {
    return mirror(real.cuGraphExecKernelNodeSetParams(exec, node, parameters), exec, node,
                  set_kernel_node, parameters);
}

static CUresult set_copy(CUgraphExec exec, CUgraphNode node, const void *parameters,
                         CUcontext context) {
    return mirror(real.cuGraphExecMemcpyNodeSetParams(exec, node, parameters, context), exec, node,
                  real.cuGraphMemcpyNodeSetParams, parameters);
}

static CUresult set_memset(CUgraphExec exec, CUgraphNode node, const void *parameters,
                           CUcontext context) {
    return mirror(real.cuGraphExecMemsetNodeSetParams(exec, node, parameters, context), exec, node,
                  real.cuGraphMemsetNodeSetParams, parameters);
}

static CUresult set_host(CUgraphExec exec, CUgraphNode node, const void *parameters) {
    return mirror(real.cuGraphExecHostNodeSetParams(exec, node, parameters), exec, node,
                  real.cuGraphHostNodeSetParams, parameters);
}

static CUresult replace(CUgraphExec exec, CUgraph graph, bool differs) {
    pthread_mutex_lock(&lock);
    Shadow *shadow = *link_to(exec);
    CUresult result = shadow ? copy_from(shadow, graph) : CUDA_ERROR_NOT_SUPPORTED;
    if (shadow)
        shadow->differs = differs;
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult update(CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, int *verdict) {
    CUresult result = real.cuGraphExecUpdate(exec, graph, culprit, verdict);
    if (result == CUDA_SUCCESS)
        replace(exec, graph, false);
    return result;
}

/* No program can call the next three, which this driver lacks. */

static CUresult set_any_kernel(CUgraphExec exec, CUgraphNode node,
                               const KernelNodeParameters *parameters) {
    return change(exec, node, set_kernel_node, parameters, false);
}

static CUresult update_any_kernels(CUgraphExec exec, CUgraph graph, void *verdict) {
    (void)verdict;
    return replace(exec, graph, true);
}

/* Gives the kernels in a child-graph node the parameters of those in a graph of the same shape. */
static CUresult assign_child(CUgraphNode node, const void *graph) {
    CUgraph child;
    Buffer to = {0}, from = {0};
    CUresult result = real.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS &&
                              list_nodes(child, &to) && list_nodes((CUgraph)graph, &from) &&
                              to.size == from.size
                          ? CUDA_SUCCESS
                          : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; result == CUDA_SUCCESS && i < BUFFER_COUNT(&to, CUgraphNode); i++) {
        CUgraphNode target = BUFFER_ITEMS(&to, CUgraphNode)[i];
        CUgraphNode source = BUFFER_ITEMS(&from, CUgraphNode)[i];
        KernelNodeParameters parameters = {0};
        int type = -1;
        result = real.cuGraphNodeGetType(source, &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
            result = real.cuGraphKernelNodeGetParams(source, &parameters);
            result = result ? result : set_kernel_node(target, &parameters);
        } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
            result = real.cuGraphChildGraphNodeGetGraph(source, &child);
            result = result ? result : assign_child(target, child);
        }
    }
    buffer_clear(&to);
    buffer_clear(&from);
    return result;
}

/* Half a change must not run. */
static CUresult set_any_child(CUgraphExec exec, CUgraphNode node, CUgraph child) {
    CUresult result = change(exec, node, assign_child, child, false);
    if (result != CUDA_SUCCESS)
        replace(exec, NULL, false);
    return result;
}

/* An update is quicker, and works while the functions stay the same. */
static void refresh(Shadow *shadow) {
    CUgraphNode culprit;
    int verdict;
    shadow->stale = false;
    if (shadow->instance) {
        if (real.cuGraphExecUpdate(shadow->instance, shadow->copy, &culprit, &verdict) ==
            CUDA_SUCCESS)
            return;
        real.cuGraphExecDestroy(shadow->instance);
    }
    if (real.cuGraphInstantiate(&shadow->instance, shadow->copy, NULL, NULL, 0) != CUDA_SUCCESS)
        shadow->instance = NULL;
}

/* If the program's own graph must run after all, its kernels are reported as having no results. */
static CUgraphExec to_launch(CUgraphExec exec) {
    pthread_mutex_lock(&lock);
    Shadow *shadow = *link_to(exec);
    if (shadow && shadow->copy && shadow->differs) {
        if (shadow->stale)
            refresh(shadow);
        exec = shadow->instance ? shadow->instance : exec;
    }
    pthread_mutex_unlock(&lock);
    return exec;
}

static CUresult launch(CUgraphExec exec, CUstream stream) {
    return real.cuGraphLaunch(to_launch(exec), stream);
}

static CUresult launch_per_thread(CUgraphExec exec, CUstream stream) {
    return real.cuGraphLaunch_ptsz(to_launch(exec), stream);
}

void old_graphs_install(Driver *table) {
    real = *table;
    table->cuGraphInstantiate = instantiate;
    table->cuGraphExecDestroy = destroy;
    table->cuGraphExecKernelNodeSetParams = set_kernel;
    table->cuGraphExecMemcpyNodeSetParams = set_copy;
    table->cuGraphExecMemsetNodeSetParams = set_memset;
    table->cuGraphExecHostNodeSetParams = set_host;
    table->cuGraphExecUpdate = update;
    table->cuGraphLaunch = launch;
    table->cuGraphLaunch_ptsz = launch_per_thread;
    table->cuGraphExecKernelNodeSetParams_v2 = set_any_kernel;
    table->cuGraphExecUpdate_v2 = update_any_kernels;
    table->cuGraphExecChildGraphNodeSetParams = set_any_child;
}
