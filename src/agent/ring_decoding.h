/* From the ring's records of a trace to the accesses that a recording holds. */
#ifndef WARPMETER_AGENT_RING_DECODING_H
#define WARPMETER_AGENT_RING_DECODING_H

#include "agent/tickets.h"
#include "wire/accesses.h"

/* In place: the batch comes with RingAccess records and marked addresses. Applies the ticket's
 * filter too. */
void ring_decode(AccessBatch *batch, const Ticket *ticket);

#endif
