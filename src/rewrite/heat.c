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

/* Mathematical functions compare with huge, tiny or very negative numbers to find special cases.
 * Returns how often such a comparison holds, or a half for any other. */
static float odds_of_comparison(const Instruction *instruction, unsigned predicate) {
    enum {
        IF_LESS = 1,
        IF_GREATER = 4,
        FORM_IMMEDIATE = 4
    };
    Word word = instruction->word;
    if (instruction->opcode->effect != DOES_COMPARE_FLOATS ||
        word_get(word, FIELD_FORM) != FORM_IMMEDIATE ||
        word_get(word, FIELD_PREDICATE_OUT) != predicate ||
        word_get(word, FIELD_PREDICATE_IN) != PT)
        return 0.5F;
    uint32_t bits = (uint32_t)word_get(word, FIELD_IMMEDIATE);
    float bound;
    memcpy(&bound, &bits, sizeof bound);
    unsigned usually = bound >= 65536                                   ? IF_LESS
                       : bound <= -100 || (bound > 0 && bound < 1e-30F) ? IF_GREATER
                                                                        : 0;
    return !usually ? 0.5F : word_get(word, FIELD(76, 4)) & usually ? 1 - rarely : rarely;
}

static float odds_of_guard(const Graph *graph, const Segment *segment) {
    const Instruction *branch = segment_last(graph, segment);
    unsigned guard = instruction_guard(branch), predicate = guard % PREDICATE_NOT;
    for (uint32_t site = segment->end; predicate != PT && site-- > segment->first;) {
        const Instruction *instruction = &graph->program->sites[site].instruction;
        if (registers_has(&instruction->writes, FILE_P + predicate)) {
            float odds = odds_of_comparison(instruction, predicate);
            return guard == predicate ? odds : 1 - odds;
        }
    }
    return 0.5F;
}

/* An exit mostly checks bounds, unless all that is left after it is one stretch of code. */
float graph_taken_share(const Graph *graph, const Segment *segment) {
    const Instruction *last = segment_last(graph, segment);
    if (!instruction_may_fall_through(last))
        return 1;
    if (last->opcode->flow == FLOW_EXIT) {
        const Instruction *later =
            segment[1].first < segment[1].end ? segment_last(graph, segment + 1) : last;
        return later->opcode->flow == FLOW_EXIT && !instruction_may_fall_through(later)
                   ? 0.5F
                   : 2 * rarely;
    }
    if (last->opcode->flow != FLOW_BRANCH || segment->end_out - segment->first_out != 2)
        return 0.5F;
    float odds = odds_of_guard(graph, segment);
    float taken = odds * weight_of(graph, &graph->out[segment->first_out]);
    return taken / (taken + (1 - odds) * weight_of(graph, &graph->out[segment->first_out + 1]));
}

static float share_of(const Graph *graph, const Edge *edge) {
    const Segment *from = &graph->segments[edge->from];
    if (edge->kind == EDGE_RESUME || segment_last(graph, from)->opcode->flow <= FLOW_REGROUP)
        return 1;
    float taken = graph_taken_share(graph, from);
    if (edge->kind == EDGE_NEXT)
        return 1 - taken;
    uint32_t ways = from->end_out - from->first_out;
    return taken / (float)(ways - (graph->out[from->end_out - 1].kind != edge->kind));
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
