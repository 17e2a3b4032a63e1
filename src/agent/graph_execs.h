/* What is known of each executable graph. */
#ifndef WARPMETER_AGENT_GRAPH_EXECS_H
#define WARPMETER_AGENT_GRAPH_EXECS_H

#include "agent/tickets.h"

/* A kernel node, or a conditional node, whose body cannot be seen. */
typedef struct {
    CUgraphNode handle; /* in the graph that was instantiated: what updates name it by */
    CUgraphNode top;    /* the child-graph node that holds it, or the same */
    size_t rank;        /* which an update pairs it by */
    bool conditional, disabled;
    Kernel *kernel;   /* retained; NULL if unknown */
    WireLaunch event; /* its kernel and sizes are set once it is replayed */
    bool is_twin;
    char *refusal; /* why not */
    CUdeviceptr table;
    size_t table_bytes;
    /* During a replay. */
    const char *unselected, *no_ticket;
    Ticket *ticket;
} GraphNode;

typedef struct {
    CUdeviceptr address;
    size_t size, used;
    bool cleared;
} GraphMemory;

typedef struct {
    bool has_transfers;        /* copy or memset nodes */
    bool may_change_constants; /* by those or a kernel, or while it waits for something outside */
} GraphTraits;

typedef struct GraphExec {
    CUgraphExec handle;
    CUcontext context;
    const char *refusal; /* for all its nodes */
    GraphTraits traits;
    Buffer nodes;      /* GraphNode, in the order of their creation, depth first */
    Buffer memory;     /* GraphMemory */
    CUevent collected; /* after the collectors of the latest replay */
    bool replayed;
    uint64_t last_stream_id;
    pthread_mutex_t lock;
    struct GraphExec *next;
} GraphExec;

/* Both give it locked, or NULL. */
GraphExec *graph_exec_create(CUgraphExec handle, CUcontext context);
GraphExec *graph_exec_find(CUgraphExec handle);

static inline void graph_exec_unlock(GraphExec *exec) {
    pthread_mutex_unlock(&exec->lock);
}

/* Device memory that is zero by the next replay, and lasts as long as the graph. 0 if none. */
CUdeviceptr graph_exec_allocate(GraphExec *exec, size_t size);

/* Forgets the node's kernel and refusal. */
void graph_node_reset(GraphNode *node);

#endif
