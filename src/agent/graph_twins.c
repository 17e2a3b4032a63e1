/* Changing the kernel nodes of an executable graph to their twins. */
#include "agent/arguments.h"
#include "agent/graph_arguments.h"
#include "agent/graph_nodes.h"
#include "agent/graphs.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "agent/ticketing.h"
#include "cuda/driver.h"
#include "rewrite/stamps.h"

#include <stdlib.h>

/* Holds an executable graph, with its context current. */
typedef struct {
    GraphExec *exec;
    Context *context;
    GraphArguments arguments; /* of the graph that it is being given, if any */
    int capture_mode;
} Editor;

static bool editor_open(Editor *editor, GraphExec *exec, CUgraph source) {
    *editor = (Editor){.exec = exec, .arguments.graph = source};
    if (exec && driver.cuCtxPushCurrent_v2(exec->context) == CUDA_SUCCESS) {
        editor->capture_mode = capture_relax();
        editor->context = context_get(exec->context);
        return true;
    }
    if (exec)
        graph_exec_unlock(exec);
    return false;
}

static void editor_close(Editor *editor) {
    CUcontext popped;
    buffer_clear(&editor->arguments.words);
    capture_restore(&editor->capture_mode);
    driver.cuCtxPopCurrent_v2(&popped);
    graph_exec_unlock(editor->exec);
}

/* Stamps lie side by side, so that one collector fetches a whole replay's. */
static bool give_table(GraphExec *exec, GraphNode *node) {
    GraphNode *nodes = BUFFER_ITEMS(&exec->nodes, GraphNode);
    size_t count = BUFFER_COUNT(&exec->nodes, GraphNode);
    const CounterTable *table = &node->kernel->table;
    size_t bytes = (size_t)table->row_count * table->row_bytes;
    if (node->kernel->stamps && !node->table) {
        unsigned columns = stamp_columns(session_measures_residence());
        CUdeviceptr first = graph_exec_allocate(exec, round_up(count * columns, STAMP_COLUMNS) /
                                                          STAMP_COLUMNS * STAMP_BLOCK_BYTES);
        for (size_t i = 0; first && i < count; i++)
            nodes[i].table = first + stamp_column_offset(i * columns);
    } else if (!node->kernel->stamps && bytes > node->table_bytes) {
        node->table = graph_exec_allocate(exec, bytes);
        node->table_bytes = node->table ? bytes : 0;
    }
    return node->table != 0;
}

static bool is_device_updatable(CUgraphNode node) {
    uint64_t value[16] = {0};
    return driver.cuGraphKernelNodeGetAttribute(
               node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, value) == CUDA_SUCCESS &&
           (uint32_t)value[0];
}

static bool can_be_twin(Editor *editor, GraphNode *node, Status *status) {
    GraphExec *exec = editor->exec;
    Kernel *kernel = node->kernel;
    if (exec->refusal || kernel->unselected)
        return status_fail(status, "%s", exec->refusal ? exec->refusal : kernel->unselected);
    if (!kernel_prepare_twin(kernel, editor->context, NULL, status))
        return false;
    if (kernel->constant_copies.size && graph_arguments_reach_constants(&editor->arguments, kernel))
        exec->traits.may_change_constants = true;
    if (kernel->constant_copies.size && exec->traits.may_change_constants)
        return status_fail(
            status, "it reads __constant__ variables, which its graph may change as it runs");
    return give_table(exec, node) || status_fail(status, "there is no memory for its counters");
}

/* Records what the node now runs. With `target`, changes it to its twin there: in the executable
 * graph if `in_exec`, or else in the graph that `target` belongs to. */
static void take_node(Editor *editor, GraphNode *node, const KernelNodeParameters *parameters,
                      CUgraphNode target, bool in_exec) {
    graph_node_reset(node);
    node->event = (WireLaunch){.dynamic_shared_bytes = parameters->shared_bytes};
    memcpy(node->event.grid, parameters->grid, sizeof node->event.grid);
    memcpy(node->event.block, parameters->block, sizeof node->event.block);
    CUfunction function =
        parameters->function ? parameters->function : (CUfunction)parameters->kernel;
    Handle handle;
    if (!editor->context || (parameters->context && parameters->context != editor->exec->context) ||
        (handles_find(function, &handle) && handle.context &&
         handle.context != editor->exec->context)) {
        node->refusal = strdup("it belongs to another context than its graph");
        return;
    }
    node->kernel = kernel_find(function, editor->context);
    if (!node->kernel)
        return;
    kernel_retain(node->kernel);
    kernel_describe_launch(node->kernel, &node->event);
    Status status;
    TwinArguments extended = {0};
    if (can_be_twin(editor, node, &status) &&
        twin_arguments_init(&extended, parameters->arguments, parameters->extra,
                            node->kernel->parameters,
                            ticketing_parameter(node->table, &node->event), &status)) {
        KernelNodeParameters twin = *parameters;
        twin.function = node->kernel->twin_function;
        twin.kernel = NULL;
        twin.arguments = extended.arguments;
        twin.extra = extended.extra;
        CUresult result = kernel_mirror_attributes(node->kernel, true);
        if (result == CUDA_SUCCESS)
            result = in_exec ? driver.cuGraphExecKernelNodeSetParams_v2(editor->exec->handle,
                                                                        target, &twin)
                             : driver.cuGraphKernelNodeSetParams_v2(target, &twin);
        node->is_twin = result == CUDA_SUCCESS ||
                        status_fail(&status, "the driver refused its twin in its graph (%s)",
                                    driver_error_name(result));
    }
    twin_arguments_clear(&extended);
    if (!node->is_twin)
        node->refusal = strdup(status.message);
}

static void take_from(Editor *editor, GraphNode *node, CUgraphNode source, CUgraphNode target,
                      bool in_exec) {
    KernelNodeParameters parameters = {0};
    graph_node_reset(node);
    if (node->conditional ||
        driver.cuGraphKernelNodeGetParams_v2(source, &parameters) != CUDA_SUCCESS)
        return;
    if (is_device_updatable(source))
        editor->exec->refusal = "its graph is updated from the device";
    take_node(editor, node, &parameters, target, in_exec);
}

static void refuse_all(GraphNode *nodes, size_t count, const char *reason) {
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i].is_twin && nodes[i].refusal)
            continue;
        free(nodes[i].refusal);
        nodes[i].refusal = strdup(reason);
        nodes[i].is_twin = false;
    }
}

/* NULL if it cannot be copied. */
static CUgraph copy_of(CUgraph graph) {
    CUgraph copy;
    return driver.cuGraphClone(&copy, graph) == CUDA_SUCCESS ? copy : NULL;
}

/* The nodes of `graph` now stand for these. Only a whole graph can update those in child
 * graphs, or those whose first graph may be gone, so its `copy` takes the twins, and is destroyed.
 * `top` is the child-graph node that `graph` is for, or NULL. */
static void take_through_copy(Editor *editor, GraphNode *nodes, size_t count, CUgraph graph,
                              CUgraph copy, CUgraphNode top) {
    GraphExec *exec = editor->exec;
    Buffer listed = {0}, copies = {0};
    bool copied = copy != NULL;
    bool paired = graph_nodes_list(graph, &listed, &exec->traits) &&
                  graph_nodes_list(copied ? copy : graph, &copies, &exec->traits) &&
                  graph_nodes_pair(&listed, nodes, count) &&
                  graph_nodes_pair(&copies, nodes, count);
    const char *refusal = exec->refusal;
    if (!copied)
        exec->refusal = "its graph was updated from one that cannot be copied";
    for (size_t i = 0; i < count; i++) {
        graph_node_reset(&nodes[i]);
        /* A node frees its arguments when it is set, so it cannot be set from its own. */
        if (paired)
            take_from(editor, &nodes[i], BUFFER_ITEMS(&listed, GraphNode)[i].handle,
                      BUFFER_ITEMS(&copies, GraphNode)[i].handle, false);
    }
    exec->refusal = copied ? exec->refusal : refusal;
    uint64_t verdict[8] = {0};
    if (copied && paired &&
        (exec->refusal ||
         (top ? driver.cuGraphExecChildGraphNodeSetParams(exec->handle, top, copy)
              : driver.cuGraphExecUpdate_v2(exec->handle, copy, verdict)) != CUDA_SUCCESS))
        refuse_all(nodes, count,
                   exec->refusal ? exec->refusal : "the driver refused the twins of its graph");
    if (copied)
        driver.cuGraphDestroy(copy);
    buffer_clear(&listed);
    buffer_clear(&copies);
}

/* The run of nodes that a node of the instantiated graph stands for. */
static size_t nodes_under(const GraphExec *exec, CUgraphNode top, GraphNode **first) {
    GraphNode *nodes = BUFFER_ITEMS(&exec->nodes, GraphNode);
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&exec->nodes, GraphNode); i++)
        if (nodes[i].top == top && count++ == 0)
            *first = &nodes[i];
    return count;
}

static void take_child(Editor *editor, CUgraphNode top, CUgraph child) {
    GraphNode *first = NULL;
    size_t count = nodes_under(editor->exec, top, &first);
    if (count)
        take_through_copy(editor, first, count, child, copy_of(child), top);
}

void graph_instantiated(CUgraphExec handle, CUgraph graph, bool for_device_launch) {
    CUcontext context = stream_current_context();
    Editor editor;
    if (!context || !editor_open(&editor, graph_exec_create(handle, context), graph))
        return;
    GraphExec *exec = editor.exec;
    if (for_device_launch)
        exec->refusal = "its graph can be launched from the device";
    bool listed = graph_nodes_list(graph, &exec->nodes, &exec->traits);
    GraphNode *nodes = BUFFER_ITEMS(&exec->nodes, GraphNode);
    for (size_t i = 0; listed && i < BUFFER_COUNT(&exec->nodes, GraphNode); i++) {
        CUgraph child;
        if (nodes[i].top == nodes[i].handle)
            take_from(&editor, &nodes[i], nodes[i].handle, nodes[i].handle, true);
        else if ((i == 0 || nodes[i - 1].top != nodes[i].top) &&
                 driver.cuGraphChildGraphNodeGetGraph(nodes[i].top, &child) == CUDA_SUCCESS)
            take_child(&editor, nodes[i].top, child);
    }
    editor_close(&editor);
    if (!listed)
        graph_destroying(handle);
}

/* A graph with memory or conditional nodes cannot be copied, but its own nodes can be named. */
static bool is_instantiated_from(const GraphExec *exec, CUgraph graph) {
    Buffer listed = {0};
    GraphTraits traits = {0};
    bool same = graph_nodes_list(graph, &listed, &traits) && listed.size == exec->nodes.size;
    for (size_t i = 0; same && i < BUFFER_COUNT(&listed, GraphNode); i++) {
        const GraphNode *node = &BUFFER_ITEMS(&listed, GraphNode)[i];
        same = node->top == node->handle &&
               node->handle == BUFFER_ITEMS(&exec->nodes, GraphNode)[i].handle;
    }
    buffer_clear(&listed);
    return same;
}

void graph_updated(CUgraphExec handle, CUgraph graph) {
    Editor editor;
    if (!editor_open(&editor, graph_exec_find(handle), graph))
        return;
    GraphNode *nodes = BUFFER_ITEMS(&editor.exec->nodes, GraphNode);
    size_t count = BUFFER_COUNT(&editor.exec->nodes, GraphNode);
    CUgraph copy = copy_of(graph);
    if (copy || !is_instantiated_from(editor.exec, graph))
        take_through_copy(&editor, nodes, count, graph, copy, NULL);
    else
        for (size_t i = 0; i < count; i++)
            take_from(&editor, &nodes[i], nodes[i].handle, nodes[i].handle, true);
    editor_close(&editor);
}

static GraphNode *find_node(const GraphExec *exec, CUgraphNode handle) {
    for (size_t i = 0; i < BUFFER_COUNT(&exec->nodes, GraphNode); i++)
        if (BUFFER_ITEMS(&exec->nodes, GraphNode)[i].handle == handle)
            return &BUFFER_ITEMS(&exec->nodes, GraphNode)[i];
    return NULL;
}

void graph_kernel_set(CUgraphExec handle, CUgraphNode node,
                      const KernelNodeParameters *parameters) {
    Editor editor;
    if (!editor_open(&editor, graph_exec_find(handle), NULL))
        return;
    GraphNode *found = find_node(editor.exec, node);
    if (found)
        take_node(&editor, found, parameters, node, true);
    editor_close(&editor);
}

void graph_child_set(CUgraphExec handle, CUgraphNode node, CUgraph child) {
    Editor editor;
    if (!editor_open(&editor, graph_exec_find(handle), child))
        return;
    take_child(&editor, node, child);
    editor_close(&editor);
}

void graph_node_enabled(CUgraphExec handle, CUgraphNode node, bool enabled) {
    GraphExec *exec = graph_exec_find(handle);
    if (!exec)
        return;
    GraphNode *found = find_node(exec, node);
    if (found)
        found->disabled = !enabled;
    graph_exec_unlock(exec);
}
