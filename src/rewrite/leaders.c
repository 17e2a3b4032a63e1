/* Segments that always run as often as another, and so need no count of warps.
 *
 * The lanes that open a convergence region all go on together from its end, if nothing inside lets
 * one of them leave, or give up its turn. But two groups of a warp that are inside at once can come
 * out as one, so the opening must be a place where groups cannot catch up with each other. */
#include "rewrite/plan.h"

#include <stdlib.h>

#define LARGEST_REGION 64 /* segments */
#define EVERY_REGION (~0U)
#define FIELD_REGION FIELD(16, 4)

typedef struct {
    const Graph *graph;
    uint32_t *seen; /* by segment: one more than the last opening site to reach it */
    bool *crowded;  /* by segment: a group of lanes may get there before the last has moved on */
    bool calls_upset;
} Finder;

/* A bit for each region whose lanes may not stay together because of this instruction. */
static unsigned regions_upset_by(const Site *site) {
    const Instruction *instruction = &site->instruction;
    const Opcode *opcode = instruction->opcode;
    if (opcode->effect >= DOES_OPEN_REGION && opcode->effect <= DOES_LEAVE_REGION)
        return 1U << word_get(instruction->word, FIELD_REGION);
    bool plain_jump =
        opcode->flow == FLOW_BRANCH || opcode->flow == FLOW_CALL || opcode->flow == FLOW_RETURN;
    return opcode->effect == DOES_MOVE_REGIONS ||
                   site->marks & (SITE_SYSTEM_CALL | SITE_POINTER_CALL | SITE_IN_COLLECTIVE) ||
                   (instruction_may_switch_lanes(instruction) && !plain_jump)
               ? EVERY_REGION
               : 0;
}

static unsigned regions_upset_within(const Finder *finder, uint32_t first, uint32_t end) {
    unsigned regions = 0;
    for (const Site *site = &finder->graph->program->sites[first]; first < end; first++, site++)
        regions |=
            regions_upset_by(site) |
            (site->instruction.opcode->flow == FLOW_CALL && finder->calls_upset ? EVERY_REGION : 0);
    return regions;
}

static bool is_only_entered_from_inside(const Finder *finder, const uint32_t *members,
                                        uint32_t count, uint32_t mark) {
    const Graph *graph = finder->graph;
    for (uint32_t i = 1; i < count; i++) {
        const Segment *segment = &graph->segments[members[i]];
        for (const Edge *edge = &graph->in [segment->first_in]; edge < &graph->in[segment->end_in];
             edge++)
            if (edge->kind != EDGE_RETURN && finder->seen[edge->from] != mark)
                return false;
    }
    return true;
}

/* Whether every way from the opening comes to the closing, with nothing upsetting on the way. */
static bool stays_together(const Finder *finder, uint32_t opening, uint32_t closing) {
    const Graph *graph = finder->graph;
    unsigned region = regions_upset_by(&graph->program->sites[opening]);
    uint32_t members[LARGEST_REGION] = {graph->segment_of[opening]}, count = 1, mark = opening + 1;
    finder->seen[members[0]] = mark;
    for (uint32_t i = 0; i < count; i++) {
        const Segment *segment = &graph->segments[members[i]];
        bool closes = segment->end == closing + 1;
        if (regions_upset_within(finder, i ? segment->first : opening + 1, segment->end - closes) &
                region ||
            segment->loop != graph->segments[members[0]].loop ||
            segment_last(graph, segment)->opcode->flow == FLOW_RETURN)
            return false;
        for (const Edge *edge = &graph->out[segment->first_out];
             !closes && edge < &graph->out[segment->end_out]; edge++) {
            if (edge->kind == EDGE_CALL)
                continue;
            if (edge->to == members[0] || edge->to == segment->loop || count == LARGEST_REGION)
                return false;
            if (finder->seen[edge->to] != mark)
                members[count++] = edge->to;
            finder->seen[edge->to] = mark;
        }
    }
    return finder->seen[graph->segment_of[closing]] == mark &&
           is_only_entered_from_inside(finder, members, count, mark);
}

static bool is_unconditional(const Instruction *instruction, Effect effect) {
    return instruction->opcode->effect == effect && instruction_guard(instruction) == PT &&
           word_get(instruction->word, FIELD_PREDICATE_IN) == PT;
}

/* An opening names the instruction after its closing. */
static void follow_opening(Plan *plan, const Finder *finder, uint32_t opening) {
    const Graph *graph = plan->graph;
    const Site *sites = graph->program->sites;
    uint32_t after = sites[opening].target;
    if (after == NO_SITE || after <= opening + 1 ||
        !is_unconditional(&sites[after - 1].instruction, DOES_CLOSE_REGION) ||
        regions_upset_by(&sites[after - 1]) != regions_upset_by(&sites[opening]))
        return;
    const Segment *follower = &graph->segments[graph->segment_of[after]];
    if (follower->first == after && follower->end_in - follower->first_in == 1 &&
        stays_together(finder, opening, after - 1))
        plan->segments[graph->segment_of[after]].leader = graph->segment_of[opening];
}

/* A callee's own regions are others than those that its callers have open. */
static void follow_openings(Plan *plan, Finder *finder) {
    const Graph *graph = plan->graph;
    const Program *program = graph->program;
    for (const Segment *segment = graph->segments; segment->first < segment->end; segment++)
        if (segment->in_callee)
            finder->calls_upset |=
                segment->loop != NO_LOOP ||
                regions_upset_within(finder, segment->first, segment->end) == EVERY_REGION;
    for (uint32_t site = 0; site < program->site_count; site++)
        if (is_unconditional(&program->sites[site].instruction, DOES_OPEN_REGION) &&
            graph->segments[graph->segment_of[site]].reachable)
            follow_opening(plan, finder, site);
}

/* Lanes leave a loop, a call or a wait in as many groups as they like. */
static bool is_one_group(const Finder *finder, const Edge *edge) {
    const Segment *from = &finder->graph->segments[edge->from];
    const Segment *to = &finder->graph->segments[edge->to];
    if (edge->kind > EDGE_TAKEN || finder->crowded[edge->from])
        return false;
    Flow flow = segment_last(finder->graph, from)->opcode->flow;
    return (flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_EXIT) &&
           (from->loop == to->loop || (to->loop == edge->to && from->loop == to->outer_loop));
}

static bool needs_whole_warp(const Graph *graph, const Segment *segment) {
    for (uint32_t site = segment->first; site < segment->end && !segment->collective; site++) {
        const Instruction *instruction = &graph->program->sites[site].instruction;
        if (instruction->opcode->flags & OPCODE_WHOLE_WARP && instruction_guard(instruction) == PT)
            return true;
    }
    return false;
}

/* One way in is not crowded, nor is one more that comes back round a loop. */
static bool is_crowded(const Plan *plan, const Finder *finder, uint32_t index) {
    const Graph *graph = plan->graph;
    const Segment *segment = &graph->segments[index];
    if (needs_whole_warp(graph, segment))
        return false;
    if (plan->segments[index].leader != index)
        return finder->crowded[plan->segments[index].leader];
    unsigned entries = index == 0, turns = 0;
    for (const Edge *edge = &graph->in [segment->first_in]; edge < &graph->in[segment->end_in];
         edge++) {
        if (!is_one_group(finder, edge))
            return true;
        if (graph->segments[edge->from].loop == index)
            turns++;
        else
            entries++;
    }
    return entries != 1 || turns > 1;
}

static void drop_crowded_regions(Plan *plan, const Finder *finder) {
    uint32_t count = plan->graph->segment_count;
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = 0; i < count; i++)
            if (!finder->crowded[i] && is_crowded(plan, finder, i))
                again = finder->crowded[i] = true;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t opening = plan->segments[i].leader;
        plan->segments[i].leader = finder->crowded[opening] ? i : plan->segments[opening].leader;
    }
}

/* The probes that feed the cache model sleep when their ring is full. */
bool plan_find_leaders(Plan *plan) {
    const Graph *graph = plan->graph;
    const Program *program = graph->program;
    if (!program->arch->run_on_hardware || !plan->tallies || plan->tallies & TALLY_MODELLED)
        return true;
    Finder finder = {graph, calloc(graph->segment_count + 1, sizeof(uint32_t)),
                     calloc(graph->segment_count + 1, sizeof(bool)), false};
    bool allocated = finder.seen && finder.crowded;
    if (allocated) {
        follow_openings(plan, &finder);
        drop_crowded_regions(plan, &finder);
    }
    free(finder.seen);
    free(finder.crowded);
    return allocated;
}
