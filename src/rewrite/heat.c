/* Guesses at how often code runs, from its shape. They only decide where counting is made cheap. */
#include "rewrite/graph.h"

enum {
    TURNS = 8, /* of a loop */
    DEEPEST = 6,
    LONGEST_SLOW_PATH = 8 /* instructions before the call */
};

static const float rarely = 0.01F, seldom = 0.1F;

/* Division, square roots and assertions leave their rare cases to a call. */
static bool is_slow_path(const Graph *graph, const Segment *segment) {
    return segment->end_in - segment->first_in == 1 &&
           segment->end - segment->first <= LONGEST_SLOW_PATH &&
           segment_last(graph, segment)->opcode->flow == FLOW_CALL;
}

static float weight_of(const Graph *graph, const Edge *edge) {
    const Segment *from = &graph->segments[edge->from], *to = &graph->segments[edge->to];
    if (is_slow_path(graph, to) ||
        (edge->kind == EDGE_TAKEN && instruction_tests_divergence(segment_last(graph, from))))
        return rarely;
    if (to->waits)
        return seldom;
    bool leaves_loop = from->loop != NO_LOOP && !graph->segments[from->loop].waits &&
                       !graph_loop_holds(graph, from->loop, edge->to);
    return leaves_loop ? 1.0F / (TURNS - 1) : 1;
}

static float share_of(const Graph *graph, const Edge *edge) {
    const Segment *from = &graph->segments[edge->from];
    Flow flow = segment_last(graph, from)->opcode->flow;
    if (flow == FLOW_EXIT || flow == FLOW_RETURN)
        return 1 - seldom / 4;
    if (edge->kind == EDGE_RESUME)
        return 1;
    if (flow != FLOW_BRANCH)
        return 1 / (float)(from->end_out - from->first_out - (flow == FLOW_CALL && from->end_out - from->first_out > 1));
    float total = 0;
    for (uint32_t i = from->first_out; i < from->end_out; i++)
        total += weight_of(graph, &graph->out[i]);
    return weight_of(graph, edge) / total;
}

/* Edges that go back come from segments with no heat yet, and so add none. */
void graph_guess_heats(Graph *graph, const uint32_t *order, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        Segment *segment = &graph->segments[order[i]];
        float heat = i ? 0 : 1, most = segment->in_callee ? TURNS * TURNS : 1;
        for (const Edge *edge = &graph->in [segment->first_in]; edge < &graph->in[segment->end_in];
             edge++)
            if (edge->kind != EDGE_RETURN)
                heat += graph->segments[edge->from].heat * share_of(graph, edge);
        if (segment->loop == order[i] && !segment->waits)
            heat *= TURNS;
        for (unsigned depth = 0; depth < segment->loop_depth && depth < DEEPEST; depth++)
            most *= TURNS;
        segment->heat = heat < most ? heat : most;
    }
}
