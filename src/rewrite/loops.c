/* The loops of a graph, from a depth-first walk. They nest, even where one has several entries. */
#include "rewrite/graph.h"

#include <stdlib.h>

#define LONGEST_WAIT_LOOP 12 /* instructions */

typedef struct {
    uint32_t entered, left; /* ticks of the walk; 0 if not reached */
    uint32_t next_edge;
} Visit;

typedef struct {
    Graph *graph;
    Visit *visits;
    uint32_t *stack;
    uint32_t *order, count; /* at the end of the array: the last segment to be left comes first */
} Walk;

static void walk_graph(Walk *walk) {
    const Graph *graph = walk->graph;
    uint32_t height = 1, tick = 1;
    walk->visits[0].entered = tick++;
    while (height) {
        const Segment *segment = &graph->segments[walk->stack[height - 1]];
        Visit *visit = &walk->visits[walk->stack[height - 1]];
        if (segment->first_out + visit->next_edge == segment->end_out) {
            visit->left = tick++;
            walk->order[graph->segment_count - ++walk->count] = walk->stack[--height];
            continue;
        }
        const Edge *edge = &graph->out[segment->first_out + visit->next_edge++];
        if (edge->kind != EDGE_RETURN && !walk->visits[edge->to].entered) {
            walk->visits[edge->to].entered = tick++;
            walk->stack[height++] = edge->to;
        }
    }
}

static bool descends_from(const Visit *visits, uint32_t segment, uint32_t ancestor) {
    return visits[segment].entered && visits[segment].entered >= visits[ancestor].entered &&
           visits[segment].left <= visits[ancestor].left;
}

static bool only_waits(const Graph *graph, const uint32_t *members, uint32_t count) {
    bool polls = false;
    uint32_t length = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Segment *segment = &graph->segments[members[i]];
        length += segment->end - segment->first;
        if (length > LONGEST_WAIT_LOOP)
            return false;
        for (uint32_t site = segment->first; site < segment->end; site++)
            polls |= graph->program->sites[site].instruction.opcode->effect == DOES_POLL;
    }
    return polls;
}

/* A loop is what leads back to its header without leaving the header's part of the walk. */
static void claim_loop(Walk *walk, uint32_t header) {
    Graph *graph = walk->graph;
    uint32_t *members = walk->stack, count = 1, outer = graph->segments[header].loop;
    members[0] = header;
    for (uint32_t i = 0; i < count; i++) {
        const Segment *segment = &graph->segments[members[i]];
        for (uint32_t edge = segment->first_in; edge < segment->end_in; edge++) {
            uint32_t from = graph->in[edge].from;
            if (!descends_from(walk->visits, from, header) || graph->segments[from].loop == header)
                continue;
            graph->segments[from].loop = header;
            if (from != header)
                members[count++] = from;
        }
    }
    if (graph->segments[header].loop != header)
        return;
    graph->segments[header].outer_loop = outer;
    graph->segments[header].waits = only_waits(graph, members, count);
    for (uint32_t i = 0; i < count; i++)
        graph->segments[members[i]].loop_depth += !graph->segments[header].waits;
}

bool graph_find_loops(Graph *graph) {
    Walk walk = {.graph = graph,
                 .visits = calloc(graph->segment_count + 1, sizeof(Visit)),
                 .stack = calloc(graph->segment_count + 1, sizeof(uint32_t)),
                 .order = calloc(graph->segment_count + 1, sizeof(uint32_t))};
    bool allocated = walk.visits && walk.stack && walk.order;
    if (allocated) {
        walk_graph(&walk);
        for (uint32_t i = 0; i <= graph->segment_count; i++) {
            graph->segments[i].reachable = walk.visits[i].entered;
            graph->segments[i].loop = graph->segments[i].outer_loop = NO_LOOP;
        }
        const uint32_t *order = &walk.order[graph->segment_count - walk.count];
        for (uint32_t i = 0; i < walk.count; i++)
            claim_loop(&walk, order[i]);
        graph_guess_heats(graph, order, walk.count);
    }
    free(walk.visits);
    free(walk.stack);
    free(walk.order);
    return allocated;
}
