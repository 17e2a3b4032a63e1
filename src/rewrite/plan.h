/* What to count, and how every reported value follows from the counters. */
#ifndef WARPMETER_REWRITE_PLAN_H
#define WARPMETER_REWRITE_PLAN_H

#include "rewrite/formula.h"
#include "rewrite/graph.h"
#include "wire/events.h"

/* A question about the instruction that the probe stands before. */
typedef enum {
    TEST_NONE,
    TEST_GLOBAL, /* does the lane's generic address lie there? */
    TEST_LOCAL,
    TEST_SHARED,
    TEST_FIRST_WITH_TARGET, /* does no lower lane go where this one does? */
    TEST_TARGETS_DIFFER,
} Test;

/* Holds for a lane if both predicates and the test do. For the tests of targets, the predicates
 * only say which lanes jump: falling through is a target too. */
typedef struct {
    uint8_t guard, second;
    bool uniform_guard;
    Test test;
} Condition;

#define CONDITION_ALWAYS ((Condition){PT, PT, false, TEST_NONE})

/* What is added each time that a warp passes. */
typedef enum {
    COUNT_WARPS,   /* 1 */
    COUNT_ABSENT,  /* the lanes that are not active: mostly none, which costs no atomic */
    COUNT_LANES,   /* the active lanes for which the condition holds */
    COUNT_FAILED,  /* those for which it does not */
    COUNT_ANY,     /* 1 if it holds for any */
    COUNT_NONE,    /* 1 if it holds for none */
    COUNT_SPLIT,   /* 1 if it holds for some, but not for all */
    COUNT_ESCAPES, /* 1 if a call through a pointer leaves the twin */
} CountKind;

typedef struct {
    CountKind kind;
    Condition condition;
    uint32_t first, last; /* the probe can stand before any of these sites */
    uint32_t slot;
    float odds; /* a guess at how often it adds anything */
} Counter;

/* Rough costs of a probe, in instructions issued. One in memory only tests, unless it must add. */
#define COST_IN_REGISTER 3.0F
static inline float cost_in_memory(float odds) {
    return 2 + 30 * odds;
}

/* A segment's values, WIRE_NONE until planned. */
typedef struct {
    uint32_t warps, threads;
    uint32_t taken;  /* threads that its last instruction sends elsewhere */
    uint32_t leader; /* the segment that counts its warps: itself, or one that runs as often */
} SegmentSlots;

/* What becomes a WireSite. */
typedef struct {
    uint32_t site, kind, width;
} TracedSite;

typedef struct {
    const Graph *graph;
    TallySet tallies;
    const char *gap; /* why those are fewer than were asked for; or NULL */
    Buffer counters; /* Counter */
    Formula formula;
    SegmentSlots *segments;
    Buffer instructions, terms; /* WireInstruction, WireTerm */

    Buffer accesses;     /* AccessProbe, by site */
    Buffer access_slots; /* uint32_t: their counters' slots. They follow the other counters */
    Buffer model_sites;  /* ModelSite */
    Buffer traced;       /* TracedSite */
    bool uses_ring;
    uint32_t ring_counter;
} Plan;

bool plan_build(const Graph *graph, TallySet tallies, Plan *plan, Status *status);
void plan_clear(Plan *plan);

/* For the parts of the planner. Each gives a slot. */
uint32_t plan_count(Plan *plan, CountKind kind, Condition condition, uint32_t first, uint32_t last);
/* For the last counter, where more is known than its kind tells. */
void plan_set_odds(Plan *plan, float odds);
uint32_t plan_warps(Plan *plan, uint32_t segment);

/* Adds the ring's counters, after all others. */
void plan_use_ring(Plan *plan);

/* Fills in each segment's leader. False if out of memory. */
bool plan_find_leaders(Plan *plan);

/* Plans `threads` and `taken` for all segments, with few counters. False if out of memory. */
bool plan_threads(Plan *plan);

static inline Condition condition_of(const Instruction *instruction) {
    return (Condition){(uint8_t)instruction_guard(instruction),
                       (uint8_t)instruction_condition(instruction),
                       instruction->opcode->flags & OPCODE_UNIFORM_GUARD, TEST_NONE};
}

#endif
