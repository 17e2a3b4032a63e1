/* Adding to residents. A count of lanes takes three instructions that depend on each other, so they
 * are spread among the program's, and the warp seldom waits for them. */
#ifndef WARPMETER_REWRITE_INCREMENTS_H
#define WARPMETER_REWRITE_INCREMENTS_H

#include "rewrite/placement.h"
#include "sass/build.h"
#include "sass/writer.h"

/* Set the first two fields. Positions are one more than the writer's, and 0 for none. */
typedef struct {
    const Placement *placement;
    Writer *writer;
    const Probe *unfinished;
    bool counted;
    uint32_t stepped_at; /* the last use of the temporary register */
    uint32_t added_at[URZ], last_added_at, burnt_at;
    uint32_t last_at; /* of any of these */
} Increments;

/* Clears the residents, and fills up the fuel. */
void increments_write_prologue(const Placement *placement, Writer *writer);
Word increments_refuel(const Placement *placement);

/* `holds` is the predicate of the counter's condition, a uniform one if `is_uniform`. */
void increments_start(Increments *increments, const Probe *probe, CountKind kind, unsigned holds,
                      bool is_uniform);
void increments_burn_fuel(Increments *increments);

/* Just before the site's instruction: goes on as far as costs no wait, or as the instruction needs.
 */
void increments_advance(Increments *increments, const Graph *graph, uint32_t site);
/* Before a branch, or another use of the temporary register. */
void increments_finish(Increments *increments);

/* For the kinds that add 1: the vote, and whether they add when it comes out false. */
static inline VoteMode vote_for(CountKind kind, unsigned *negation) {
    *negation = kind == COUNT_NONE || kind == COUNT_SPLIT ? PREDICATE_NOT : 0;
    return kind == COUNT_SPLIT ? VOTE_EQUAL : VOTE_ANY;
}

static inline Word clear_uniform_pair(unsigned pair) {
    return sass_uniform_multiply_add(pair, URZ, 0, URZ);
}

#endif
