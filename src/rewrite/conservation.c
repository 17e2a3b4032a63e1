/* Thread counts with few counters. Threads are conserved: as many leave a point of the program as
 * reach it. So the counts along a spanning tree of the graph follow from those of the other arcs,
 * and the tree is chosen to hold the arcs that would be dearest to count. Warps are not conserved,
 * since they split and join. */
#include "rewrite/plan.h"

#include <stdlib.h>

typedef enum {
    ARC_LAUNCH,
    ARC_SEGMENT,
    ARC_TAKEN,
    ARC_NOT_TAKEN
} ArcKind;

/* A flow of threads that a probe could count. */
typedef struct {
    ArcKind kind;
    uint32_t segment;
    uint32_t from, to; /* points */
    float cost;
    uint32_t slot;
    bool unsolved;
} Arc;

/* Each segment has a start and an end. One more point stands for everything outside: the launch,
 * exits, and both ends of calls, returns and table jumps. */
typedef struct {
    uint32_t joined_to;
    uint32_t unsolved_count, unsolved_xor; /* the tree's arcs here; alone, the xor is its index */
    uint32_t first_touch;                  /* one more than an index into `touches` */
} Point;

typedef struct {
    uint32_t arc, next;
} Touch;

typedef struct {
    Plan *plan;
    Point *points;
    Arc *arcs;
    Touch *touches;
    uint32_t arc_count, outside;
} Network;

static uint32_t start_of(uint32_t segment) {
    return 2 * segment;
}

static uint32_t end_of(uint32_t segment) {
    return 2 * segment + 1;
}

static uint32_t root_of(Point *points, uint32_t point) {
    while (points[point].joined_to != point)
        point = points[point].joined_to = points[points[point].joined_to].joined_to;
    return point;
}

/* Returns false if they were one already. */
static bool join(Point *points, uint32_t a, uint32_t b) {
    a = root_of(points, a);
    b = root_of(points, b);
    points[a].joined_to = b;
    return a != b;
}

static float odds_of(const Graph *graph, ArcKind kind, const Segment *segment) {
    float taken = graph_taken_share(graph, segment);
    return kind == ARC_TAKEN ? taken : 1 - taken;
}

/* A probe for either way out of a segment runs as often as the segment, and has no instruction
 * after it to hide behind. A join runs once for each group of lanes that arrives. */
static float cost_of(const Graph *graph, ArcKind kind, const Segment *segment) {
    if (kind == ARC_SEGMENT)
        return COST_IN_REGISTER + (segment->end_in - segment->first_in > 1 ? 0.75F : 0);
    float in_memory = cost_in_memory(odds_of(graph, kind, segment));
    return in_memory < 1.5F * COST_IN_REGISTER ? in_memory : 1.5F * COST_IN_REGISTER;
}

static void add_arc(Network *network, ArcKind kind, uint32_t segment, uint32_t from, uint32_t to) {
    const Segment *where = &network->plan->graph->segments[segment];
    float cost = kind == ARC_LAUNCH ? -1 : where->heat * cost_of(network->plan->graph, kind, where);
    network->arcs[network->arc_count++] = (Arc){kind, segment, from, to, cost, WIRE_NONE, false};
}

/* Where no probe could tell flows apart, their points become one. */
static void add_segment(Network *network, uint32_t index) {
    const Graph *graph = network->plan->graph;
    const Segment *segment = &graph->segments[index];
    const Instruction *last = segment_last(graph, segment);
    uint32_t end = end_of(index), next = start_of(index + 1), away = network->outside;
    if (segment->collective) {
        /* Lanes pass through, but one region runs on behalf of all that meet. */
        join(network->points, start_of(index), end);
        network->plan->segments[index].threads = plan_count(
            network->plan, COUNT_LANES, CONDITION_ALWAYS, segment->first, segment->end - 1);
    } else {
        add_arc(network, ARC_SEGMENT, index, start_of(index), end);
    }
    for (uint32_t i = segment->first_out; i < segment->end_out; i++) {
        const Edge *edge = &graph->out[i];
        if (last->opcode->flow == FLOW_BRANCH && edge->kind == EDGE_TAKEN)
            away = start_of(edge->to);
        else if (edge->kind != EDGE_NEXT && edge->kind != EDGE_RETURN)
            join(network->points, start_of(edge->to), network->outside);
    }
    if (last->opcode->flow <= FLOW_REGROUP) {
        join(network->points, end, next);
    } else if (!instruction_may_fall_through(last)) {
        join(network->points, end, away);
    } else if (instruction_is_warp_branch(last)) {
        join(network->points, end, away);
        join(network->points, end, next);
    } else {
        add_arc(network, ARC_TAKEN, index, end, away);
        add_arc(network, ARC_NOT_TAKEN, index, end, next);
    }
}

static int compare_arcs(const void *left, const void *right) {
    const Arc *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind > b->kind ? -1 : 1;
    return a->segment < b->segment ? -1 : 1;
}

static uint32_t count_arc(Plan *plan, const Arc *arc) {
    const Segment *segment = &plan->graph->segments[arc->segment];
    uint32_t last = segment->end - 1;
    if (arc->kind == ARC_LAUNCH)
        return SLOT_LAUNCHED_THREADS;
    if (arc->kind == ARC_SEGMENT) {
        uint32_t warps = plan_warps(plan, arc->segment);
        uint32_t absent = plan_count(plan, COUNT_ABSENT, CONDITION_ALWAYS, segment->first, last);
        return formula_rest(&plan->formula, WARP_SIZE, warps, absent);
    }
    uint32_t slot = plan_count(plan, arc->kind == ARC_TAKEN ? COUNT_LANES : COUNT_FAILED,
                               condition_of(segment_last(plan->graph, segment)), last, last);
    plan_set_odds(plan, odds_of(plan->graph, arc->kind, segment));
    return slot;
}

static void touch(Network *network, uint32_t point, uint32_t arc, uint32_t index) {
    Point *touched = &network->points[point];
    network->touches[index] = (Touch){arc, touched->first_touch};
    touched->first_touch = index + 1;
    if (network->arcs[arc].unsolved) {
        touched->unsolved_count++;
        touched->unsolved_xor ^= arc;
    }
}

static void choose_tree(Network *network) {
    for (uint32_t i = 0; i < network->arc_count; i++) {
        network->arcs[i].from = root_of(network->points, network->arcs[i].from);
        network->arcs[i].to = root_of(network->points, network->arcs[i].to);
    }
    qsort(network->arcs, network->arc_count, sizeof(Arc), compare_arcs);
    for (uint32_t i = 0; i < network->arc_count; i++) {
        Arc *arc = &network->arcs[i];
        arc->unsolved = arc->kind != ARC_LAUNCH && join(network->points, arc->from, arc->to);
        arc->slot = arc->unsolved ? formula_new_slot(&network->plan->formula)
                                  : count_arc(network->plan, arc);
        if (arc->from != arc->to) {
            touch(network, arc->from, i, 2 * i);
            touch(network, arc->to, i, 2 * i + 1);
        }
    }
}

/* Solves a leaf's only unknown arc, and goes on while that makes its neighbour a leaf. */
static void solve_from(Network *network, uint32_t point) {
    while (network->points[point].unsolved_count == 1) {
        uint32_t index = network->points[point].unsolved_xor;
        const Arc *arc = &network->arcs[index];
        for (uint32_t i = network->points[point].first_touch; i; i = network->touches[i - 1].next) {
            const Arc *other = &network->arcs[network->touches[i - 1].arc];
            if (other != arc)
                formula_add(&network->plan->formula, arc->slot,
                            (other->to == point) == (arc->to == point) ? -1 : 1, other->slot);
        }
        network->points[point].unsolved_count = 0;
        point = arc->to == point ? arc->from : arc->to;
        network->points[point].unsolved_count--;
        network->points[point].unsolved_xor ^= index;
    }
}

static void solve(Network *network) {
    Plan *plan = network->plan;
    for (uint32_t point = 0; point <= network->outside; point++)
        network->points[point].joined_to = point;
    add_arc(network, ARC_LAUNCH, 0, network->outside, start_of(0));
    for (uint32_t i = 0; i < plan->graph->segment_count; i++)
        if (plan->graph->segments[i].reachable)
            add_segment(network, i);
    choose_tree(network);
    for (uint32_t point = 0; point <= network->outside; point++)
        solve_from(network, point);
    for (uint32_t i = 0; i < network->arc_count; i++) {
        const Arc *arc = &network->arcs[i];
        if (arc->kind == ARC_SEGMENT)
            plan->segments[arc->segment].threads = arc->slot;
        else if (arc->kind == ARC_TAKEN)
            plan->segments[arc->segment].taken = arc->slot;
    }
}

bool plan_threads(Plan *plan) {
    size_t segments = plan->graph->segment_count, max_arcs = 3 * segments + 1;
    Network network = {.plan = plan,
                       .points = calloc(2 * segments + 1, sizeof(Point)),
                       .arcs = calloc(max_arcs, sizeof(Arc)),
                       .touches = calloc(2 * max_arcs, sizeof(Touch)),
                       .outside = (uint32_t)(2 * segments)};
    bool allocated = network.points && network.arcs && network.touches;
    if (allocated)
        solve(&network);
    free(network.points);
    free(network.arcs);
    free(network.touches);
    return allocated;
}
