/* What a probe may use just before each instruction. A register is free if it is dead, and if no
 * load, store or tensor operation that was issued earlier can still read or write it. */
#ifndef WARPMETER_REWRITE_ROOM_H
#define WARPMETER_REWRITE_ROOM_H

#include "rewrite/graph.h"

#define TENSOR_CYCLES 60 /* more than a product without a scoreboard takes on Hopper */

typedef struct {
    RegisterSet live;
    RegisterSet in_flight;
    RegisterSet untracked; /* in flight even after waiting for every scoreboard */
    /* And even after TENSOR_CYCLES, and a store to the stack that has read its sources: accesses
     * read theirs in order. */
    RegisterSet unspillable;
    uint8_t busy_scoreboards; /* waiting for one of these waits for the program too */
    uint8_t slow_scoreboards; /* and for these, for its loads from global memory */
    /* These await a predicate, which an R2P of other predicates seems able to undo. The compiler
     * never lets the two overlap, so a probe waits for them before it gives a predicate back. */
    uint8_t predicate_scoreboards;
} Room;

/* One Room a site, to be freed; NULL if out of memory. */
Room *room_find(const Graph *graph);

/* The two analyses behind it. False if out of memory. */
bool room_find_live(const Graph *graph, Room *rooms);
bool room_find_in_flight(const Graph *graph, Room *rooms);

#endif
