/* What the parts of placement share. */
#ifndef WARPMETER_REWRITE_PLACER_H
#define WARPMETER_REWRITE_PLACER_H

#include "rewrite/scratch.h"

typedef struct {
    const Plan *plan;
    Placement *placement;
    Workspace workspace;
    RegisterSet named; /* by the program, or taken since */
} Placer;

/* Raises the twin's register count to cover the pair. */
void placer_use_pair(Placer *placer, unsigned pair);

/* Takes those that all probes share, if the program leaves them free. */
void placer_reserve_uniform_registers(Placer *placer);
/* One register or an aligned pair; 0 if there is none. */
uint8_t placer_take_uniform(Placer *placer, unsigned width);
/* PT if there is none. */
uint8_t placer_take_uniform_predicate(Placer *placer);

/* Fills in the tiers and flushes, and the registers of the probes of residents. False if out of
 * memory. */
bool placer_choose_residents(Placer *placer, Plan *plan);

/* Whether the segment is all that some lanes run after the others have left, as when one writes a
 * block's result. Residents are flushed before it. */
bool placer_is_tail(const Placer *placer, uint32_t segment);

/* Adds the flushes at exits to the others, and orders them all. `written` has, for each segment and
 * the hub, a bit for each uniform pair that it adds to; it is changed. False if an exit has no
 * room.
 */
bool placer_add_exit_flushes(Placer *placer, uint64_t *written);

#endif
