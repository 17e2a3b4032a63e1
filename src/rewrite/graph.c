#include "rewrite/graph.h"

#include <stdlib.h>

static bool cut_segments(Graph *graph, Status *status) {
    const Program *program = graph->program;
    uint32_t *starts = graph->segment_of;
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Site *site = &program->sites[i];
        Flow flow = site->instruction.opcode->flow;
        if (site->marks & SITE_ENTRY)
            starts[i] = 1;
        if (flow > FLOW_REGROUP && site->target != NO_SITE)
            starts[site->target] = 1;
        bool inside = site->marks & SITE_IN_COLLECTIVE &&
                      site->instruction.opcode->effect != DOES_END_COLLECTIVE;
        if (inside && flow > FLOW_REGROUP)
            return status_fail(status, "it branches inside a collective operation");
        if (i + 1 < program->site_count && flow != FLOW_NEXT && !inside)
            starts[i + 1] = 1;
    }
    Buffer segments = {0};
    for (uint32_t i = 0; i < program->site_count; i++) {
        if (starts[i])
            BUFFER_PUSH(&segments, Segment, .first = i,
                        .collective = program->sites[i].marks & SITE_IN_COLLECTIVE);
        graph->segment_of[i] = (uint32_t)BUFFER_COUNT(&segments, Segment) - 1;
    }
    BUFFER_PUSH(&segments, Segment, .first = program->site_count, .end = program->site_count);
    graph->segments = BUFFER_ITEMS(&segments, Segment);
    if (segments.failed)
        return status_no_memory(status);
    graph->segment_count = (uint32_t)BUFFER_COUNT(&segments, Segment) - 1;
    for (uint32_t i = 0; i < graph->segment_count; i++)
        graph->segments[i].end = graph->segments[i + 1].first;
    return true;
}

/* Appends a segment's edges; `jump` walks the program's jumps alongside. */
static bool add_edges(const Graph *graph, uint32_t from, uint32_t *jump, Buffer *edges,
                      Status *status) {
    const Program *program = graph->program;
    uint32_t last = graph->segments[from].end - 1;
    const Site *site = &program->sites[last];
    Flow flow = site->instruction.opcode->flow;
    bool has_next = last + 1 < program->functions[site->function].end, has_jump = false;
    for (; *jump < program->jump_count && program->jumps[*jump].from <= last; ++*jump) {
        has_jump = true;
        BUFFER_PUSH(edges, Edge, from, graph->segment_of[program->jumps[*jump].to],
                    flow == FLOW_CALL ? EDGE_CALL : EDGE_TAKEN);
    }
    if (!has_jump &&
        (flow == FLOW_JUMP_TABLE ||
         (flow == FLOW_CALL && !(site->marks & (SITE_SYSTEM_CALL | SITE_POINTER_CALL)))))
        return status_fail(status, "its cubin does not say where a jump or call leads");
    if (flow == FLOW_BRANCH)
        BUFFER_PUSH(edges, Edge, from, graph->segment_of[site->target], EDGE_TAKEN);
    if (flow == FLOW_RETURN)
        BUFFER_PUSH(edges, Edge, from, graph->segment_count, EDGE_RETURN);
    if (has_next && flow == FLOW_CALL)
        BUFFER_PUSH(edges, Edge, from, from + 1, EDGE_RESUME);
    else if (has_next && instruction_may_fall_through(&site->instruction))
        BUFFER_PUSH(edges, Edge, from, from + 1, EDGE_NEXT);
    return true;
}

static bool connect_segments(Graph *graph, Status *status) {
    Buffer edges = {0};
    uint32_t jump = 0, hub = graph->segment_count;
    bool known = true;
    for (uint32_t i = 0; known && i <= hub; i++) {
        graph->segments[i].first_out = (uint32_t)BUFFER_COUNT(&edges, Edge);
        if (i < hub)
            known = add_edges(graph, i, &jump, &edges, status);
        for (uint32_t to = 0; i == hub && to < hub; to++)
            if (graph->program->sites[graph->segments[to].first].marks & SITE_RETURN_POINT)
                BUFFER_PUSH(&edges, Edge, hub, to, EDGE_RETURN);
        graph->segments[i].end_out = (uint32_t)BUFFER_COUNT(&edges, Edge);
    }
    graph->out = BUFFER_ITEMS(&edges, Edge);
    graph->edge_count = (uint32_t)BUFFER_COUNT(&edges, Edge);
    graph->in = calloc(graph->edge_count + 1, sizeof(Edge));
    if (!known)
        return false;
    if (edges.failed || !graph->in)
        return status_no_memory(status);
    for (uint32_t i = 0; i < graph->edge_count; i++)
        graph->segments[graph->out[i].to].end_in++;
    for (uint32_t i = 0, start = 0; i <= hub; i++) {
        Segment *segment = &graph->segments[i];
        segment->first_in = start;
        start += segment->end_in;
        segment->end_in = segment->first_in;
    }
    for (uint32_t i = 0; i < graph->edge_count; i++)
        graph->in[graph->segments[graph->out[i].to].end_in++] = graph->out[i];
    return true;
}

bool graph_spread(const Graph *graph, bool *flags, bool backward, unsigned kinds) {
    uint32_t *stack = calloc(graph->segment_count + 1, sizeof *stack), height = 0;
    if (!stack)
        return false;
    for (uint32_t i = 0; i <= graph->segment_count; i++)
        if (flags[i])
            stack[height++] = i;
    while (height) {
        const Segment *segment = &graph->segments[stack[--height]];
        const Edge *edge =
            backward ? &graph->in[segment->first_in] : &graph->out[segment->first_out];
        const Edge *end = backward ? &graph->in[segment->end_in] : &graph->out[segment->end_out];
        for (; edge < end; edge++) {
            uint32_t other = backward ? edge->from : edge->to;
            if (kinds >> edge->kind & 1 && !flags[other]) {
                flags[other] = true;
                stack[height++] = other;
            }
        }
    }
    free(stack);
    return true;
}

static bool find_callees(Graph *graph) {
    bool *called = calloc(graph->segment_count + 1, sizeof *called);
    if (!called)
        return false;
    for (uint32_t i = 0; i < graph->edge_count; i++)
        called[graph->out[i].to] |= graph->out[i].kind == EDGE_CALL;
    bool spread = graph_spread(graph, called, false, ~(1U << EDGE_RETURN));
    for (uint32_t i = 0; i < graph->segment_count; i++)
        graph->segments[i].in_callee = called[i];
    free(called);
    return spread;
}

bool graph_build(const Program *program, Graph *graph, Status *status) {
    *graph =
        (Graph){.program = program, .segment_of = calloc(program->site_count, sizeof(uint32_t))};
    if (!graph->segment_of)
        return status_no_memory(status);
    if (!cut_segments(graph, status) || !connect_segments(graph, status))
        return false;
    if (graph->segments[0].end_in > graph->segments[0].first_in)
        return status_fail(status, "it jumps back to its first instruction");
    return (find_callees(graph) && graph_find_loops(graph)) || status_no_memory(status);
}

void graph_clear(Graph *graph) {
    free(graph->segments);
    free(graph->segment_of);
    free(graph->out);
    free(graph->in);
    *graph = (Graph){0};
}
