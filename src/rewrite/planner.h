/* The walk over a program's instructions, shared by the parts of the planner. */
#ifndef WARPMETER_REWRITE_PLANNER_H
#define WARPMETER_REWRITE_PLANNER_H

#include "rewrite/plan.h"

#define NO_TALLY TALLY_COUNT

/* The instructions of a segment that one value of one predicate guards share their counters. */
typedef struct {
    uint32_t first, last;
    uint32_t lanes[2], any[2]; /* slots, for the predicate and for its negation */
} GuardGroup;

/* The last count of requests that took a probe of its own. */
typedef struct {
    uint32_t site;
    Test test;
    uint32_t slot;
} CompoundRequests;

typedef struct {
    Plan *plan;
    TallySet wanted;
    uint32_t segment, site;
    const Instruction *instruction;
    GuardGroup groups[2 * PREDICATE_NOT]; /* by predicate, then by uniform predicate */
    CompoundRequests compound;
    Buffer patterns; /* the addresses that this segment has measured, while they stay valid */
} Planner;

static inline bool planner_wants(const Planner *planner, Tally tally) {
    return tally != NO_TALLY && planner->wanted & TALLY_BIT(tally);
}

void planner_add_term(Planner *planner, Tally tally, uint32_t slot, uint32_t weight);

/* Slots: the lanes for which the instruction's condition holds, and the executions with any. */
uint32_t planner_lanes(Planner *planner, Condition condition);
uint32_t planner_requests(Planner *planner, Condition condition);

/* What the instruction adds to the tallies of memory, and the probes for that. */
void plan_traffic(Planner *planner);

/* Takes out of the plan's tallies those that this program's probes cannot give. */
void plan_find_gaps(Plan *plan);

#endif
