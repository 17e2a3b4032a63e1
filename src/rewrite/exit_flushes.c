/* Where residents are flushed as lanes exit. Lanes that add to one go on to an exit that flushes
 * it: their own, unless they leave others behind there, and then those others'. */
#include "rewrite/placer.h"

#include <stdlib.h>

enum {
    PARTING_FLUSHES = 3, /* at the last exits, where one lane commonly stays to write a result */
    LONGEST_TAIL = 32    /* instructions */
};

/* An exit that runs less often shares its flush with the others. */
static const float own_flush_heat = 0.1F;

static void spread_forward(const Graph *graph, uint64_t *pairs) {
    for (bool again = true; again;) {
        again = false;
        for (const Edge *edge = graph->out; edge < graph->out + graph->edge_count; edge++) {
            again |= edge->to <= edge->from && pairs[edge->from] & ~pairs[edge->to];
            pairs[edge->to] |= pairs[edge->from];
        }
    }
}

static bool is_exit(const Graph *graph, const Segment *segment) {
    return segment->reachable && segment_last(graph, segment)->opcode->flow == FLOW_EXIT;
}

static bool may_part(const Instruction *exit) {
    return instruction_guard(exit) % PREDICATE_NOT != PT && instruction_condition(exit) == PT;
}

bool placer_is_tail(const Placer *placer, uint32_t segment) {
    const Graph *graph = placer->plan->graph;
    const Segment *tail = &graph->segments[segment];
    uint32_t length = tail->end - tail->first;
    if (length > LONGEST_TAIL || tail->first < 2 * length || tail->end_in - tail->first_in != 1 ||
        !is_exit(graph, tail) || instruction_may_fall_through(segment_last(graph, tail)) ||
        graph->in[tail->first_in].kind != EDGE_NEXT || !is_exit(graph, tail - 1))
        return false;
    Flush flush = {.site = tail->first - 1, .kind = FLUSH_AHEAD};
    return scratch_find_for_flush(&placer->workspace, &flush);
}

static int compare_flushes(const void *left, const void *right) {
    const Flush *a = left, *b = right;
    if (a->site != b->site)
        return a->site < b->site ? -1 : 1;
    return a->kind < b->kind ? -1 : 1;
}

bool placer_add_exit_flushes(Placer *placer, uint64_t *written) {
    const Graph *graph = placer->plan->graph;
    Buffer *flushes = &placer->placement->flushes;
    spread_forward(graph, written);
    unsigned partings = 0;
    for (uint32_t i = graph->segment_count; i-- > 0;) {
        const Segment *segment = &graph->segments[i];
        if (!is_exit(graph, segment) || !written[i] || placer_is_tail(placer, i))
            continue;
        bool is_hot = segment->heat * graph_taken_share(graph, segment) >= own_flush_heat;
        Flush last = {segment->end - 1, FLUSH_LAST, .reached = is_hot ? written[i] : EVERY_PAIR};
        Flush parting = {segment->end - 1, FLUSH_PARTING, .reached = written[i]};
        if (!scratch_find_for_flush(&placer->workspace, &last))
            return false;
        buffer_append(flushes, &last, sizeof last);
        if (i + 1 < graph->segment_count && placer_is_tail(placer, i + 1))
            parting.kind = FLUSH_AHEAD;
        else if (!may_part(segment_last(graph, segment)) || partings++ >= PARTING_FLUSHES)
            continue;
        if (scratch_find_for_flush(&placer->workspace, &parting))
            buffer_append(flushes, &parting, sizeof parting);
    }
    if (flushes->size)
        qsort(flushes->data, BUFFER_COUNT(flushes, Flush), sizeof(Flush), compare_flushes);
    for (size_t i = 0; i < BUFFER_COUNT(flushes, Flush); i++)
        for (int pair = 0; pair < PAIR_KINDS; pair++)
            placer_use_pair(placer, BUFFER_ITEMS(flushes, Flush)[i].pairs[pair]);
    return true;
}
