/* How deep in loops each segment lies. This only guides where counting is made cheap. */
#include "rewrite/graph.h"

#include <stdlib.h>

typedef struct {
    uint32_t entered, left; /* ticks of a depth-first walk; 0 if not reached */
    uint32_t next_edge;
    uint32_t header; /* one more than the last loop header that claimed it */
} Visit;

/* Waiting for a barrier, or catching up with diverged lanes, is no work to optimise for. */
static bool is_followed(const Graph *graph, const Edge *edge) {
    return edge->kind != EDGE_RETURN &&
           !(edge->kind == EDGE_TAKEN &&
             instruction_is_warp_branch(segment_last(graph, &graph->segments[edge->from])));
}

static bool is_wait_loop(const Graph *graph, const Edge *edge) {
    const Segment *segment = &graph->segments[edge->to];
    for (uint32_t i = segment->first; edge->from == edge->to && i < segment->end; i++)
        if (graph->program->sites[i].instruction.opcode->effect == DOES_POLL)
            return true;
    return false;
}

static void walk(const Graph *graph, Visit *visits, uint32_t *stack) {
    uint32_t height = 1, tick = 1;
    visits[0].entered = tick++;
    while (height) {
        const Segment *segment = &graph->segments[stack[height - 1]];
        Visit *visit = &visits[stack[height - 1]];
        if (segment->first_out + visit->next_edge == segment->end_out) {
            visit->left = tick++;
            height--;
            continue;
        }
        const Edge *edge = &graph->out[segment->first_out + visit->next_edge++];
        if (is_followed(graph, edge) && !visits[edge->to].entered) {
            visits[edge->to].entered = tick++;
            stack[height++] = edge->to;
        }
    }
}

static bool descends_from(const Visit *visits, uint32_t segment, uint32_t ancestor) {
    return visits[segment].entered && visits[segment].entered >= visits[ancestor].entered &&
           visits[segment].left <= visits[ancestor].left;
}

/* A loop is what leads back to its header without leaving the header's part of the walk. */
static void deepen_loop(Graph *graph, Visit *visits, uint32_t *stack, uint32_t header) {
    uint32_t height = 1;
    stack[0] = header;
    while (height) {
        uint32_t current = stack[--height];
        const Segment *segment = &graph->segments[current];
        for (const Edge *edge = &graph->in [segment->first_in]; edge < &graph->in[segment->end_in];
             edge++) {
            if (!is_followed(graph, edge) || !descends_from(visits, edge->from, header) ||
                visits[edge->from].header == header + 1 || is_wait_loop(graph, edge))
                continue;
            visits[edge->from].header = header + 1;
            graph->segments[edge->from].loop_depth++;
            if (edge->from != header)
                stack[height++] = edge->from;
        }
    }
}

bool graph_find_loops(Graph *graph) {
    Visit *visits = calloc(graph->segment_count + 1, sizeof *visits);
    uint32_t *stack = calloc(graph->segment_count + 1, sizeof *stack);
    bool allocated = visits && stack;
    if (allocated) {
        walk(graph, visits, stack);
        for (uint32_t header = 0; header < graph->segment_count; header++)
            if (visits[header].entered)
                deepen_loop(graph, visits, stack, header);
    }
    free(visits);
    free(stack);
    return allocated;
}
