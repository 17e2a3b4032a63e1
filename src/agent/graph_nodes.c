#include "agent/graph_nodes.h"

#include "cuda/driver.h"

#include <stdlib.h>

#define MAX_NESTING 64

/* One node of a graph, and the run of listed nodes that it stands for. */
typedef struct {
    size_t first, end;
    size_t first_edge, end_edge;
    bool awaited, visited;
} Member;

typedef struct {
    CUgraphNode *handles;
    Member *members;
    size_t count;
    Interner indexes; /* of the handles */
    Buffer edges;     /* uint32_t: the index of each dependency */
} Level;

static Span key_of_node(const CUgraphNode *node) {
    return (Span){(const uint8_t *)node, sizeof(CUgraphNode)};
}

static void note_traits(int type, GraphTraits *traits) {
    traits->has_transfers |= type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                             type == CU_GRAPH_NODE_TYPE_MEMSET ||
                             type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    traits->may_change_constants |=
        type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_GRAPH &&
        type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_EVENT_RECORD &&
        type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE;
}

/* Without room for the edges' data, the driver refuses to list a programmatic one. */
static bool read_dependencies(Level *level, size_t index) {
    size_t count = 0;
    CUgraphNode node = level->handles[index];
    if (driver.cuGraphNodeGetDependencies_v2(node, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *found = calloc(count + 1, sizeof(CUgraphNode));
    uint64_t *edge_data = calloc(count + 1, sizeof *edge_data);
    bool read = found && edge_data &&
                (!count || driver.cuGraphNodeGetDependencies_v2(node, found, edge_data, &count) ==
                               CUDA_SUCCESS);
    level->members[index].first_edge = BUFFER_COUNT(&level->edges, uint32_t);
    for (size_t i = 0; read && i < count; i++) {
        uint32_t other = 0;
        read = interner_find(&level->indexes, key_of_node(&found[i]), &other);
        level->members[other].awaited = true;
        BUFFER_PUSH(&level->edges, uint32_t, other);
    }
    level->members[index].end_edge = BUFFER_COUNT(&level->edges, uint32_t);
    free(found);
    free(edge_data);
    return read && !level->edges.failed;
}

static bool read_edges(Level *level) {
    uint32_t index;
    bool added, read = true;
    for (size_t i = 0; read && i < level->count; i++)
        read = interner_add(&level->indexes, key_of_node(&level->handles[i]), &index, &added);
    for (size_t i = 0; read && i < level->count; i++)
        read = read_dependencies(level, i);
    return read;
}

/* An update pairs the nodes that nothing waits for in the order of their creation, and the others
 * by the order of edges. A walk in that order gives each node the rank of its pair. */
static bool rank_nodes(Level *level, GraphNode *nodes) {
    uint32_t *queue = calloc(level->count, sizeof *queue);
    size_t queued = 0, next_rank = level->members[0].first;
    for (uint32_t i = 0; queue && i < level->count; i++)
        if (!level->members[i].awaited)
            queue[queued++] = i;
    for (size_t at = 0; at < queued; at++) {
        const Member *member = &level->members[queue[at]];
        for (size_t i = member->first; i < member->end; i++)
            nodes[i].rank += next_rank - member->first;
        next_rank += member->end - member->first;
        for (size_t edge = member->first_edge; edge < member->end_edge; edge++) {
            uint32_t other = BUFFER_ITEMS(&level->edges, uint32_t)[edge];
            if (!level->members[other].visited)
                queue[queued++] = other;
            level->members[other].visited = true;
        }
    }
    free(queue);
    return queued == level->count;
}

static bool list_level(CUgraph graph, CUgraphNode top, unsigned depth, Buffer *nodes,
                       GraphTraits *traits) {
    Level level = {0};
    if (depth > MAX_NESTING || driver.cuGraphGetNodes(graph, NULL, &level.count) != CUDA_SUCCESS)
        return false;
    if (!level.count)
        return true;
    level.handles = calloc(level.count, sizeof(CUgraphNode));
    level.members = calloc(level.count, sizeof(Member));
    bool listed = level.handles && level.members &&
                  driver.cuGraphGetNodes(graph, level.handles, &level.count) == CUDA_SUCCESS;
    for (size_t i = 0; listed && i < level.count; i++) {
        CUgraphNode handle = level.handles[i];
        CUgraph child;
        int type = -1;
        listed = driver.cuGraphNodeGetType(handle, &type) == CUDA_SUCCESS;
        note_traits(type, traits);
        level.members[i].first = BUFFER_COUNT(nodes, GraphNode);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            BUFFER_PUSH(nodes, GraphNode, .handle = handle, .top = top ? top : handle,
                        .rank = level.members[i].first,
                        .conditional = type == CU_GRAPH_NODE_TYPE_CONDITIONAL);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH)
            listed = driver.cuGraphChildGraphNodeGetGraph(handle, &child) == CUDA_SUCCESS &&
                     list_level(child, top ? top : handle, depth + 1, nodes, traits);
        level.members[i].end = BUFFER_COUNT(nodes, GraphNode);
    }
    listed = listed && !nodes->failed && read_edges(&level) &&
             rank_nodes(&level, BUFFER_ITEMS(nodes, GraphNode));
    free(level.handles);
    free(level.members);
    interner_clear(&level.indexes);
    buffer_clear(&level.edges);
    return listed;
}

bool graph_nodes_list(CUgraph graph, Buffer *nodes, GraphTraits *traits) {
    return list_level(graph, NULL, 0, nodes, traits);
}

/* The nodes of a child graph have consecutive ranks, from wherever that comes in its parent. */
bool graph_nodes_pair(Buffer *listed, const GraphNode *nodes, size_t count) {
    GraphNode *own = BUFFER_ITEMS(listed, GraphNode);
    GraphNode *by_rank =
        BUFFER_COUNT(listed, GraphNode) == count ? calloc(count + 1, sizeof *by_rank) : NULL;
    if (!by_rank)
        return false;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        by_rank[own[i].rank] = own[i];
        least = nodes[i].rank < least ? nodes[i].rank : least;
    }
    for (size_t i = 0; i < count; i++)
        own[i] = by_rank[nodes[i].rank - least];
    free(by_rank);
    return true;
}
