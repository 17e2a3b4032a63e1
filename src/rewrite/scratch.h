/* Finding registers for a probe at one site. */
#ifndef WARPMETER_REWRITE_SCRATCH_H
#define WARPMETER_REWRITE_SCRATCH_H

#include "rewrite/placement.h"

#define NO_FIT UINT32_MAX

typedef struct Workspace {
    const Graph *graph;
    Room *rooms;
    uint8_t *register_limits; /* by segment: general registers below this exist there */
    bool has_stack, changes_limit;
    bool always_spill;
} Workspace;

typedef struct {
    bool value, address, predicate;
    bool own_predicate;  /* a borrowed one will not do */
    bool reads_operands; /* of the instruction that it stands before */
} Needs;

bool workspace_init(Workspace *workspace, const Graph *graph);
void workspace_clear(Workspace *workspace);

/* Returns roughly the cycles that this place adds to the probe, or NO_FIT. */
uint32_t scratch_find(const Workspace *workspace, uint32_t site, Needs needs, Scratch *scratch);

/* Fills in the registers of the flush, whose site and kind are set. */
bool scratch_find_for_flush(const Workspace *workspace, Flush *flush);

bool scratch_find_for_stamp(const Workspace *workspace, bool needs_address, EndStamp *stamp);

/* The lowest aligned pair outside `taken`, or RZ; and the highest such predicate, or PT. */
uint8_t scratch_find_pair(const RegisterSet *taken, unsigned limit);
uint8_t scratch_find_predicate(const RegisterSet *taken);
/* Returns roughly the cycles that waiting for it adds. */
uint32_t scratch_choose_scoreboard(const Room *room, Scratch *scratch);

/* The register count that a kernel needs if it uses this pair. */
unsigned scratch_registers_needed(unsigned pair);

#endif
