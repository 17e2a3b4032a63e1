/* The threads that decode and pack batches of accesses, and send them in the order in which they
 * came. */
#ifndef WARPMETER_AGENT_PACKERS_H
#define WARPMETER_AGENT_PACKERS_H

#include "agent/tickets.h"
#include "wire/accesses.h"

#define PACKERS_MAX_BATCHES 16 /* that they hold */

typedef struct {
    Ticket *ticket;    /* retained */
    AccessBatch batch; /* as ring_decode takes it */
} TicketBatch;

/* Once. They send `max_bytes` at most, and then stop the tickets. */
bool packers_start(uint64_t max_bytes);

/* Takes it, and leaves an empty batch in its place. Waits while the packers are behind.
 * Calls must not overlap. */
void packers_take(TicketBatch *full);

bool packers_are_idle(void);

#endif
