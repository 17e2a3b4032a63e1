#include "agent/graph_execs.h"

#include "agent/graphs.h"
#include "cuda/driver.h"

#include <stdlib.h>

enum {
    LEAST_MEMORY_BYTES = 64 << 10,
    MOST_GROWTH_BYTES = 16 << 20,
    TABLE_ALIGNMENT = 128
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GraphExec *execs;
/* Freeing device memory would wait for the whole GPU, so destroyed graphs pass theirs on. */
static GraphExec *retired;

static GraphExec **link_to(CUgraphExec handle) {
    GraphExec **link = &execs;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void graph_node_reset(GraphNode *node) {
    if (node->kernel)
        kernel_release(node->kernel);
    free(node->refusal);
    node->kernel = NULL;
    node->refusal = NULL;
    node->is_twin = false;
}

static void clear_nodes(GraphExec *exec) {
    for (size_t i = 0; i < BUFFER_COUNT(&exec->nodes, GraphNode); i++)
        graph_node_reset(&BUFFER_ITEMS(&exec->nodes, GraphNode)[i]);
    buffer_clear(&exec->nodes);
}

static GraphExec *take_retired(CUcontext context) {
    for (GraphExec **link = &retired; *link; link = &(*link)->next) {
        GraphExec *exec = *link;
        if (exec->context == context &&
            (!exec->replayed || driver.cuEventQuery(exec->collected) == CUDA_SUCCESS)) {
            *link = exec->next;
            return exec;
        }
    }
    return NULL;
}

GraphExec *graph_exec_create(CUgraphExec handle, CUcontext context) {
    graph_destroying(handle);
    pthread_mutex_lock(&lock);
    GraphExec *exec = take_retired(context);
    if (!exec)
        exec = calloc(1, sizeof *exec);
    if (exec) {
        *exec = (GraphExec){.handle = handle,
                            .context = context,
                            .memory = exec->memory,
                            .collected = exec->collected,
                            .next = execs};
        for (size_t i = 0; i < BUFFER_COUNT(&exec->memory, GraphMemory); i++) {
            BUFFER_ITEMS(&exec->memory, GraphMemory)[i].used = 0;
            BUFFER_ITEMS(&exec->memory, GraphMemory)[i].cleared = false;
        }
        pthread_mutex_init(&exec->lock, NULL);
        pthread_mutex_lock(&exec->lock);
        execs = exec;
    }
    pthread_mutex_unlock(&lock);
    if (exec && !exec->collected &&
        driver.cuEventCreate(&exec->collected, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        exec->refusal = "the driver could not make an event for its graph";
    return exec;
}

GraphExec *graph_exec_find(CUgraphExec handle) {
    pthread_mutex_lock(&lock);
    GraphExec *exec = *link_to(handle);
    pthread_mutex_unlock(&lock);
    if (exec)
        pthread_mutex_lock(&exec->lock);
    return exec;
}

CUdeviceptr graph_exec_allocate(GraphExec *exec, size_t size) {
    size = round_up(size, TABLE_ALIGNMENT);
    size_t total = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&exec->memory, GraphMemory); i++) {
        GraphMemory *memory = &BUFFER_ITEMS(&exec->memory, GraphMemory)[i];
        total += memory->size;
        if (size <= memory->size - memory->used) {
            memory->used += size;
            return memory->address + memory->used - size;
        }
    }
    size_t growth = total < LEAST_MEMORY_BYTES  ? LEAST_MEMORY_BYTES
                    : total < MOST_GROWTH_BYTES ? total
                                                : MOST_GROWTH_BYTES;
    GraphMemory memory = {.size = size > growth ? size : growth, .used = size};
    if (driver.cuMemAlloc_v2(&memory.address, memory.size) != CUDA_SUCCESS)
        return 0;
    buffer_append(&exec->memory, &memory, sizeof memory);
    return exec->memory.failed ? 0 : memory.address;
}

void graph_destroying(CUgraphExec handle) {
    pthread_mutex_lock(&lock);
    GraphExec **link = link_to(handle), *exec = *link;
    if (exec) {
        *link = exec->next;
        clear_nodes(exec);
        exec->next = retired;
        retired = exec;
    }
    pthread_mutex_unlock(&lock);
}

static void close_in(GraphExec **link, CUcontext context) {
    while (*link) {
        GraphExec *exec = *link;
        if (exec->context != context) {
            link = &exec->next;
            continue;
        }
        *link = exec->next;
        clear_nodes(exec);
        buffer_clear(&exec->memory);
        free(exec);
    }
}

void graphs_close(CUcontext context) {
    pthread_mutex_lock(&lock);
    close_in(&execs, context);
    close_in(&retired, context);
    pthread_mutex_unlock(&lock);
}
