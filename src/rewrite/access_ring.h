/* What the probes that send records through the ring share. wire/ring.h gives the protocol. */
#ifndef WARPMETER_REWRITE_ACCESS_RING_H
#define WARPMETER_REWRITE_ACCESS_RING_H

#include "rewrite/access_emitter.h"

#define UNIT_BYTES 8

void emit_first_row(Emitter *emitter, unsigned guard, unsigned pair);

/* The high half of `value` becomes the ticket, and the low half the samples so far. */
void emit_ticket(Emitter *emitter, unsigned guard, Scope scope);

/* A graph's twins also run in replays that are not measured, and then have no ticket. */
void emit_exit_without_ticket(Emitter *emitter);

/* Makes the highest of the lanes the leader, and leaves its number in `number`. */
void emit_highest_as_leader(Emitter *emitter, unsigned lanes, unsigned number);

/* Counts the record, takes `position` units, waits for room, and points `place` at them. Only the
 * first few warps that wait ask the host for its limit, since the bus serves them one by one; the
 * others watch the copy. Takes `value` and `p`. */
void emit_reservation(Emitter *emitter, unsigned position, unsigned lanes);

/* Each of the lanes, in which `guard` holds, sends `a` as one unit after `offset`. */
void emit_unit_of_each(Emitter *emitter, unsigned guard, unsigned lanes, size_t offset);

#endif
