/* The control-flow graph. Its nodes are segments: runs of instructions that the same lanes of a
 * warp execute together. They are basic blocks, cut again wherever lanes can join or leave. */
#ifndef WARPMETER_REWRITE_GRAPH_H
#define WARPMETER_REWRITE_GRAPH_H

#include "rewrite/program.h"

#define NO_LOOP UINT32_MAX

typedef enum {
    EDGE_NEXT,
    EDGE_TAKEN, /* a branch, or a case of a jump table */
    EDGE_CALL,
    EDGE_RESUME, /* from a call to its return point, over the callee */
    EDGE_RETURN, /* from every return to the hub, and from the hub to every return point */
} EdgeKind;

typedef struct {
    uint32_t from, to;
    EdgeKind kind;
} Edge;

typedef struct {
    uint32_t first, end; /* its sites */
    uint32_t first_out, end_out, first_in, end_in;
    uint32_t loop;       /* the header of the innermost loop that holds it, or NO_LOOP */
    uint32_t outer_loop; /* for a header, that of the next loop out */
    unsigned loop_depth; /* of the loops that do more than wait */
    float heat;          /* a guess at how often a warp runs it */
    bool reachable, collective, in_callee;
    bool waits; /* it is the header of a loop that only polls */
} Segment;

typedef struct {
    const Program *program;
    Segment *segments;    /* in address order, and then the hub, which has no sites */
    uint32_t *segment_of; /* by site */
    Edge *out, *in;       /* the same edges, ordered by each end */
    uint32_t segment_count, edge_count;
} Graph;

bool graph_build(const Program *program, Graph *graph, Status *status);
void graph_clear(Graph *graph);

/* Sets the flag of every segment that a flagged one leads to, or comes from if `backward`.
 * `kinds` has a bit for each EdgeKind to follow. False if out of memory. */
bool graph_spread(const Graph *graph, bool *flags, bool backward, unsigned kinds);

/* Fills in the loops and heats. Every cycle but those through returns passes the header of a loop
 * that holds the whole cycle. False if out of memory. */
bool graph_find_loops(Graph *graph);
/* `order` holds the segments that can be reached, each before those that it leads to, loops aside.
 */
void graph_guess_heats(Graph *graph, const uint32_t *order, uint32_t count);
/* Likewise, the share of a segment's executions in which its last instruction branches or exits. */
float graph_taken_share(const Graph *graph, const Segment *segment);

static inline bool graph_loop_holds(const Graph *graph, uint32_t header, uint32_t segment) {
    uint32_t loop = graph->segments[segment].loop;
    while (loop != NO_LOOP && loop != header)
        loop = graph->segments[loop].outer_loop;
    return loop != NO_LOOP;
}

static inline const Instruction *segment_last(const Graph *graph, const Segment *segment) {
    return &graph->program->sites[segment->end - 1].instruction;
}

/* Whether some lanes may go on to the next instruction instead of branching, calling or leaving. */
static inline bool instruction_may_fall_through(const Instruction *instruction) {
    return instruction->opcode->flow <= FLOW_REGROUP || instruction_guard(instruction) != PT ||
           instruction_condition(instruction) != PT || instruction_is_warp_branch(instruction);
}

#endif
