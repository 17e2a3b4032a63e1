/* Where each probe stands, and which registers it works in.
 *
 * The counters of the deepest loops live in uniform registers that the program never names, and
 * reach memory when the warp exits. Every other probe adds to memory at once, working in dead
 * registers, or failing that in ones that it saves below the stack pointer. The register count
 * never grows past what the kernel's occupancy allows anyway. */
#ifndef WARPMETER_REWRITE_PLACEMENT_H
#define WARPMETER_REWRITE_PLACEMENT_H

#include "rewrite/plan.h"
#include "rewrite/room.h"

#define MAX_RESIDENTS 32
#define SPILL_BYTES 32
#define START_STAMP_LAST_PAIR 4

enum {
    PAIR_VALUE,
    PAIR_ADDRESS,
    PAIR_SAVED_PREDICATE,
    PAIR_KINDS
};

typedef struct {
    uint8_t pairs[PAIR_KINDS]; /* RZ if not needed */
    uint8_t spilled;           /* a bit for each pair that holds something of the program's */
    uint8_t predicate;         /* PT if not needed; borrowed if PAIR_SAVED_PREDICATE is set */
    uint8_t scoreboard;
    uint8_t lead_in; /* cycles to let the program's last results land */
} Scratch;

typedef struct {
    uint32_t counter, site;
    uint8_t resident; /* the uniform pair that holds its count, or 0 */
    Scratch scratch;
} Probe;

/* What an exit instruction must move from uniform registers to memory. */
typedef struct {
    uint32_t site;
    uint32_t residents;     /* a bit for each */
    uint8_t vote_predicate; /* for an exit that only some lanes may take */
    uint8_t pair, predicate;
} Flush;

/* What an exit instruction needs in order to write the time first. */
typedef struct {
    uint32_t site;
    Scratch scratch;
    uint8_t wait; /* for these scoreboards, to free the registers */
} EndStamp;

typedef struct {
    bool stamps;  /* the twin times, and counts nothing */
    bool uniform; /* the next three are in use */
    uint8_t row;  /* pair: the address of this SM's counters */
    uint8_t one, temporary;
    uint8_t threshold; /* what a line's hash must not exceed to be sampled; 0 if none is free */
    uint8_t uniform_predicate; /* PT if none is free */
    Probe residents[MAX_RESIDENTS];
    unsigned resident_count;
    Buffer probes;     /* Probe, by site */
    Buffer flushes;    /* Flush, by site */
    Buffer end_stamps; /* EndStamp, by site */
    Buffer loans;      /* Loans, for each of the plan's accesses */
    unsigned registers;
    unsigned spill_bytes; /* below the stack pointer */
} Placement;

typedef enum {
    PLACE_BEST,
    PLACE_PLAINLY,  /* as for a kernel that leaves no uniform register free */
    PLACE_SPILLING, /* as for one that leaves nothing free at all */
    PLACE_NOTHING,  /* as on a GPU whose code cannot be rewritten */
} PlacementStyle;

/* WARPMETER_PROBES=plain, spilling or none puts every kernel through what only a few need, for
 * tests. */
PlacementStyle placement_style_from_environment(void);

bool placement_build(const Plan *plan, PlacementStyle style, Placement *placement, Status *status);
bool placement_build_stamps(const Plan *plan, PlacementStyle style, bool residence,
                            Placement *placement, Status *status);
void placement_clear(Placement *placement);

/* Whether the condition is more than one ordinary predicate. */
static inline bool condition_is_compound(Condition condition) {
    return condition.second != PT || condition.uniform_guard || condition.test != TEST_NONE;
}

#endif
