/* Where each probe stands, and which registers it works in.
 *
 * The counters that seem hottest are residents: they live in uniform registers that the program
 * never names, until a flush adds them to memory. Every other probe adds to memory at once, working
 * in dead registers, or failing that in ones that it saves below the stack pointer. The register
 * count never grows past what the kernel's occupancy allows anyway. */
#ifndef WARPMETER_REWRITE_PLACEMENT_H
#define WARPMETER_REWRITE_PLACEMENT_H

#include "rewrite/plan.h"
#include "rewrite/room.h"

#define MAX_RESIDENT_PAIRS 40
#define FLUSH_PREDICATES 5
#define EVERY_PAIR UINT64_MAX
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
    uint8_t lead_in;      /* cycles to let the program's last results land */
    uint8_t restore_wait; /* the scoreboards to wait for before a borrowed predicate goes back */
} Scratch;

typedef struct {
    uint32_t counter, site;
    uint8_t resident;     /* the uniform register that holds its count, or 0 */
    bool detours;         /* only a test stands at the site, and the rest after the function */
    bool saves, restores; /* neighbours that borrow the same registers do each only once */
    uint8_t shift, bits;  /* where there; 64 bits take a pair */
    Scratch scratch;
} Probe;

/* Residents, by why they cannot overflow. */
typedef enum {
    TIER_ONCE,   /* a lane passes them at most once */
    TIER_LOOPED, /* each turn of their loops burns fuel, and they are flushed when it runs out */
    TIER_WIDE,   /* they have 64 bits */
    TIERS
} TierKind;

/* Consecutive counters, which fill the pairs in order. */
typedef struct {
    uint32_t first, count;
    unsigned bits, pair_count;
    uint8_t pairs[MAX_RESIDENT_PAIRS];
} Tier;

/* In the order in which they stand before one site. */
typedef enum {
    FLUSH_NO_FUEL, /* of the looped tier, in a loop's header */
    FLUSH_LAST,    /* at an exit that all the active lanes take */
    FLUSH_PARTING, /* at one that a part of a whole warp takes, while all lanes can still help */
    FLUSH_AHEAD,   /* at one that leaves only a short tail, whose counters are then in memory */
} FlushKind;

typedef struct {
    uint32_t site;
    FlushKind kind;
    uint64_t reached; /* a bit for each uniform pair that may hold anything to flush */
    uint8_t pairs[PAIR_KINDS], predicates[FLUSH_PREDICATES];
    uint8_t borrowed; /* a bit for each predicate that holds something of the program's */
    uint8_t scoreboard, restore_wait;
    uint8_t leaving; /* a dead predicate, for an exit that has two */
} Flush;

/* What an exit instruction needs in order to write the time first. */
typedef struct {
    uint32_t site;
    Scratch scratch;
    uint8_t wait; /* for these scoreboards, to free the registers */
} EndStamp;

typedef struct {
    bool stamps;  /* the twin times, and counts nothing */
    bool quick;   /* probes may use what only Hopper has, or has been seen to do */
    uint8_t sm;   /* without `uniform`: a uniform register with the number of this SM's row, or 0 */
    bool uniform; /* the next three are in use */
    uint8_t row;  /* pair: the address of this SM's counters */
    uint8_t one, temporary;
    uint8_t threshold; /* what a line's hash must not exceed to be sampled; 0 if none is free */
    uint8_t uniform_predicate; /* for votes; PT if none is free */
    uint8_t fuel, no_fuel;     /* a uniform register, and a uniform predicate */
    Tier tiers[TIERS];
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

/* Renumbers the plan's counters, but for the first. */
bool placement_build(Plan *plan, PlacementStyle style, Placement *placement, Status *status);
bool placement_build_stamps(const Plan *plan, PlacementStyle style, bool residence,
                            Placement *placement, Status *status);
void placement_clear(Placement *placement);

/* The turns of loops after which counters of this width must be flushed. A lane may be part of the
 * way through a turn already, and may slip past the test as the fuel runs out. */
static inline uint32_t fuel_for(unsigned bits) {
    return ((1U << bits) - 1) / WARP_SIZE - 2;
}

/* Whether the condition is more than one ordinary predicate. */
static inline bool condition_is_compound(Condition condition) {
    return condition.second != PT || condition.uniform_guard || condition.test != TEST_NONE;
}

/* Whether a branch alone can tell that the counter has nothing to add. */
static inline bool counter_can_detour(const Counter *counter) {
    Condition condition = counter->condition;
    return counter->kind >= COUNT_LANES && counter->kind <= COUNT_NONE && condition.guard != PT &&
           condition.second == PT && condition.test == TEST_NONE;
}

/* Whether the probe must work its condition out in a predicate of its own. */
static inline bool probe_needs_predicate(const Probe *probe, const Counter *counter) {
    Condition condition = counter->condition;
    condition.uniform_guard &=
        !probe->detours && (!probe->resident || counter->kind > COUNT_FAILED);
    return condition_is_compound(condition);
}

#endif
