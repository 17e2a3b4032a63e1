/* Graphs, whose nodes run in the order in which they were added. An executable graph is a copy
 * that remembers where each node came from. */
#include "fake.h"

#include <stdlib.h>

struct CUgraphNode_st {
    CUgraphNode next, origin;
    int type;
    bool disabled;
    CUgraph child;
    Launch launch;
    void *arguments[MAX_PARAMETERS];
    Work work;
    Buffer argument;
};

struct CUgraph_st {
    CUgraphNode first;
};

struct CUgraphExec_st {
    bool live;
    CUgraph graph;
};

/* The start of CUgraphNodeParams, for a kernel. */
typedef struct {
    int type, reserved[3];
    KernelNodeParameters kernel;
} NodeParameters;

/* A host node only journals its data. */
typedef struct {
    void *function;
    size_t data;
} HostParameters;

enum {
    NODE_TYPE_HOST = 3
};

static struct CUgraphExec_st execs[16];

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

CUgraph graph_create(void) {
    return allocate(sizeof(struct CUgraph_st));
}

static CUgraphNode add_node(CUgraph graph, int type) {
    CUgraphNode *end = &graph->first;
    while (*end)
        end = &(*end)->next;
    *end = allocate(sizeof **end);
    (*end)->type = type;
    return *end;
}

CUgraphNode graph_add_kernel(CUgraph graph, const Launch *launch) {
    CUgraphNode node = add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL);
    node->launch = *launch;
    return node;
}

CUresult graph_add_work(CUgraph graph, bool is_memset, Work work, const void *argument,
                        size_t size) {
    CUgraphNode node =
        add_node(graph, is_memset ? CU_GRAPH_NODE_TYPE_MEMSET : CU_GRAPH_NODE_TYPE_MEMCPY);
    node->work = work;
    buffer_append(&node->argument, argument, size);
    return node->argument.failed ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUgraph copy_of(CUgraph graph) {
    CUgraph copy = graph_create();
    for (CUgraphNode node = graph->first; node; node = node->next) {
        CUgraphNode added = add_node(copy, node->type);
        added->origin = node;
        added->child = node->child ? copy_of(node->child) : NULL;
        added->launch = node->launch;
        added->work = node->work;
        buffer_append(&added->argument, node->argument.data, node->argument.size);
    }
    return copy;
}

static void destroy(CUgraph graph) {
    for (CUgraphNode node = graph->first, next; node; node = next) {
        next = node->next;
        if (node->child)
            destroy(node->child);
        buffer_clear(&node->argument);
        explicit_bzero(node, sizeof *node);
        free(node);
    }
    free(graph);
}

static CUresult set_kernel(Launch *launch, const KernelNodeParameters *parameters) {
    CUlaunchConfig config = {.shared_bytes = parameters->shared_bytes};
    memcpy(config.grid, parameters->grid, sizeof config.grid);
    memcpy(config.block, parameters->block, sizeof config.block);
    CUfunction function =
        parameters->function ? parameters->function : (CUfunction)parameters->kernel;
    Launch made;
    CUresult result =
        launch_prepare(&made, &config, function, parameters->arguments, parameters->extra);
    if (!result)
        *launch = made;
    return result;
}

static KernelNodeParameters widened(const KernelNodeParameters *first_version) {
    KernelNodeParameters whole = {0};
    memcpy(&whole, first_version, offsetof(KernelNodeParameters, kernel));
    return whole;
}

/* In an executable graph, before CUDA 11.2. */
static bool is_forbidden_change(CUfunction from, CUfunction to) {
    return driver_version < 11020 && from != to;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    ENTER();
    *graph = graph_create();
    return flags ? ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *copy, CUgraph graph) {
    ENTER();
    *copy = copy_of(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER();
    destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t after_count, const KernelNodeParameters *parameters) {
    ENTER_CONTEXT();
    Launch launch;
    CUresult result = after_count && !after ? ERROR_INVALID_VALUE : set_kernel(&launch, parameters);
    if (!result)
        *node = graph_add_kernel(graph, &launch);
    return result;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t after_count, const KernelNodeParameters *parameters) {
    KernelNodeParameters whole = widened(parameters);
    return cuGraphAddKernelNode_v2(node, graph, after, after_count, &whole);
}

static void run_host_node(const void *parameters) {
    journal("host_node", "\"data\": %zu", ((const HostParameters *)parameters)->data);
}

static CUresult set_host(CUgraphNode node, const void *parameters) {
    if (!node || node->type != NODE_TYPE_HOST)
        return ERROR_INVALID_VALUE;
    node->work = run_host_node;
    node->argument.size = 0;
    buffer_append(&node->argument, parameters, sizeof(HostParameters));
    return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                            size_t after_count, const void *parameters) {
    ENTER();
    if (after_count && !after)
        return ERROR_INVALID_VALUE;
    *node = add_node(graph, NODE_TYPE_HOST);
    return set_host(*node, parameters);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const void *parameters) {
    ENTER();
    return set_host(node, parameters);
}

/* The fake's copy and memset nodes come only from captures, and keep no parameters to change. */

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const void *parameters) {
    (void)node, (void)parameters;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const void *parameters) {
    return cuGraphMemcpyNodeSetParams(node, parameters);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters,
                                        CUcontext context) {
    (void)exec, (void)context;
    return cuGraphMemcpyNodeSetParams(node, parameters);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters,
                                        CUcontext context) {
    return cuGraphExecMemcpyNodeSetParams(exec, node, parameters, context);
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t after_count, CUgraph child) {
    ENTER();
    if (after_count && !after)
        return ERROR_INVALID_VALUE;
    *node = add_node(graph, CU_GRAPH_NODE_TYPE_GRAPH);
    (*node)->child = copy_of(child);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    ENTER();
    size_t found = 0;
    for (CUgraphNode node = graph->first; node && (!nodes || found < *count); node = node->next) {
        if (nodes)
            nodes[found] = node;
        found++;
    }
    *count = found;
    return CUDA_SUCCESS;
}

/* None has any, so updates pair nodes in the order of their creation. */
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    ENTER();
    if (nodes && *count)
        *nodes = NULL;
    *count = 0;
    return node ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, void *edge_data,
                                       size_t *count) {
    return edge_data && !nodes ? ERROR_INVALID_VALUE
                               : cuGraphNodeGetDependencies(node, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, int *type) {
    ENTER();
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
    ENTER();
    *child = node->child;
    return *child ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, KernelNodeParameters *parameters) {
    ENTER();
    if (node->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return ERROR_INVALID_VALUE;
    Launch *launch = &node->launch;
    if (!launch->function)
        return misuse(ERROR_INVALID_HANDLE, "read a node of a destroyed graph");
    for (unsigned i = 0; i < launch->function->parameter_count; i++)
        node->arguments[i] = launch->parameters + launch->function->parameters[i].offset;
    *parameters = (KernelNodeParameters){.function = launch->function,
                                         .shared_bytes = launch->config.shared_bytes,
                                         .arguments = node->arguments};
    memcpy(parameters->grid, launch->config.grid, sizeof parameters->grid);
    memcpy(parameters->block, launch->config.block, sizeof parameters->block);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const KernelNodeParameters *parameters) {
    ENTER();
    Launch trial;
    CUresult result = set_kernel(&trial, parameters);
    if (result)
        return result;
    /* What cuGraphKernelNodeGetParams gave for this node lasts only until now. */
    memset(node->launch.parameters, 0xdd, sizeof node->launch.parameters);
    return set_kernel(&node->launch, parameters);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, KernelNodeParameters *parameters) {
    KernelNodeParameters whole;
    CUresult result = cuGraphKernelNodeGetParams_v2(node, &whole);
    if (!result)
        memcpy(parameters, &whole, offsetof(KernelNodeParameters, kernel));
    return result;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const KernelNodeParameters *parameters) {
    KernelNodeParameters whole = widened(parameters);
    return cuGraphKernelNodeSetParams_v2(node, &whole);
}

/* No attribute is ever set. */
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, int attribute, void *value) {
    ENTER();
    (void)attribute;
    memset(value, 0, sizeof(int));
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

static CUresult instantiate(CUgraphExec *exec, CUgraph graph) {
    for (size_t i = 0; i < COUNT_OF(execs); i++) {
        if (!execs[i].live) {
            execs[i] = (struct CUgraphExec_st){true, copy_of(graph)};
            *exec = &execs[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphInstantiate_v2(INSTANTIATE_PARAMETERS) {
    ENTER_CONTEXT();
    if (culprit)
        *culprit = NULL;
    if (log_size)
        *log = 0;
    return instantiate(exec, graph);
}

CUresult cuGraphInstantiate(INSTANTIATE_PARAMETERS) {
    return cuGraphInstantiate_v2(exec, graph, culprit, log, log_size);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
    ENTER_CONTEXT();
    (void)flags;
    return instantiate(exec, graph);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph, void *parameters) {
    ENTER_CONTEXT();
    return parameters ? instantiate(exec, graph) : ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *exec, CUgraph graph, void *parameters) {
    return cuGraphInstantiateWithParams(exec, graph, parameters);
}

#define ENTER_EXEC()                                                                               \
    ENTER();                                                                                       \
    if (!IS_LIVE(exec, execs))                                                                     \
    return misuse(ERROR_INVALID_HANDLE, "used a dead executable graph")

CUresult cuGraphExecDestroy(CUgraphExec exec) {
    ENTER_EXEC();
    destroy(exec->graph);
    exec->live = false;
    return CUDA_SUCCESS;
}

static bool same_shape(CUgraph left, CUgraph right) {
    CUgraphNode a = left->first, b = right->first;
    for (; a && b; a = a->next, b = b->next)
        if (a->type != b->type || is_forbidden_change(a->launch.function, b->launch.function) ||
            (a->child && !same_shape(a->child, b->child)))
            return false;
    return !a && !b;
}

/* A node keeps its origin, and stays disabled. */
static void assign(CUgraph to, CUgraph from) {
    for (CUgraphNode a = to->first, b = from->first; a && b; a = a->next, b = b->next) {
        a->launch = b->launch;
        a->argument.size = 0;
        buffer_append(&a->argument, b->argument.data, b->argument.size);
        if (a->child)
            assign(a->child, b->child);
    }
}

static CUresult update(CUgraph to, CUgraph from) {
    if (!same_shape(to, from))
        return ERROR_GRAPH_UPDATE_FAILURE;
    assign(to, from);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, void *verdict) {
    enum {
        UPDATED = 0,
        TOPOLOGY_CHANGED = 2
    };
    ENTER_EXEC();
    CUresult result = update(exec->graph, graph);
    *(int *)verdict = result ? TOPOLOGY_CHANGED : UPDATED;
    return result;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, int *verdict) {
    *culprit = NULL;
    return cuGraphExecUpdate_v2(exec, graph, verdict);
}

/* Only the instantiated graph's own nodes can be named, not those of its children. */
static CUgraphNode find(CUgraphExec exec, CUgraphNode origin, int type) {
    CUgraphNode node = exec->graph->first;
    while (node && (node->origin != origin || node->type != type))
        node = node->next;
    return node;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                           const KernelNodeParameters *parameters) {
    ENTER_EXEC();
    CUgraphNode own = find(exec, node, CU_GRAPH_NODE_TYPE_KERNEL);
    return own && !is_forbidden_change(own->launch.function, parameters->function)
               ? set_kernel(&own->launch, parameters)
               : ERROR_INVALID_VALUE;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const KernelNodeParameters *parameters) {
    KernelNodeParameters whole = widened(parameters);
    return cuGraphExecKernelNodeSetParams_v2(exec, node, &whole);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters) {
    ENTER_EXEC();
    return set_host(find(exec, node, NODE_TYPE_HOST), parameters);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, void *parameters) {
    const NodeParameters *given = parameters;
    return given->type == CU_GRAPH_NODE_TYPE_KERNEL
               ? cuGraphExecKernelNodeSetParams_v2(exec, node, &given->kernel)
               : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
    ENTER_EXEC();
    CUgraphNode own = find(exec, node, CU_GRAPH_NODE_TYPE_GRAPH);
    return own ? update(own->child, child) : ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled) {
    ENTER_EXEC();
    CUgraphNode own = find(exec, node, CU_GRAPH_NODE_TYPE_KERNEL);
    if (own)
        own->disabled = !enabled;
    return own ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

static CUresult replay(CUgraph graph, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = graph->first; node && !result; node = node->next) {
        if (node->child) {
            result = replay(node->child, stream);
        } else if (node->work) {
            result = stream_add(stream, node->work, node->argument.data, node->argument.size);
        } else if (!node->disabled) {
            launch_journal("node", "cuGraphLaunch", &node->launch, stream);
            result = stream_add(stream, kernel_run, &node->launch, sizeof node->launch);
        }
    }
    return result;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    ENTER_CONTEXT();
    if (!IS_LIVE(graph, execs) || stream_is_capturing(stream))
        return misuse(ERROR_INVALID_HANDLE, "launched a dead graph, or into a capture");
    return replay(graph->graph, stream);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream) {
    return cuGraphLaunch(graph, stream ? stream : CU_STREAM_PER_THREAD);
}
