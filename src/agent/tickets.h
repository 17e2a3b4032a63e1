/* A ticket is the number under which one launch writes to the ring, and what its records need.
 * Records can arrive before the driver has returned from the launch, so it is made first. */
#ifndef WARPMETER_AGENT_TICKETS_H
#define WARPMETER_AGENT_TICKETS_H

#include "agent/kernels.h"
#include "agent/simulations.h"

typedef struct Ticket {
    uint32_t number;
    atomic_uint references;
    Kernel *kernel; /* retained */
    uint32_t grid[3], block[3];
    _Atomic uint64_t settled; /* records that are sent, filtered out, or with the simulation */

    /* For a trace. */
    bool filtered;
    Buffer kept; /* AddressSpan: the chosen allocations, as of the launch */
    int64_t timer_offset_ns;

    Simulation simulation; /* for the model */

    bool closed;
    struct Ticket *next;
} Ticket;

/* Takes over what the draft holds, even if it fails, and numbers it. NULL if out of memory. */
Ticket *ticket_open(Ticket *draft);
/* Releases it too. From now on its records are dropped. */
void ticket_close(Ticket *ticket);
bool tickets_are_open(void);
/* Returns when one is, or after a second at most. */
void tickets_await_open(void);

/* Retained; NULL unless it is open. */
Ticket *ticket_find(uint32_t number);
void ticket_release(Ticket *ticket);

/* Sends a WIRE_ACCESSES, unless the ticket is closed. */
void ticket_send_block(const Ticket *ticket, Span payload);

/* Ends the reading of all rings for good. The first reason stands. */
void tickets_stop(const char *reason);
const char *tickets_why_stopped(void);
extern const char size_limit_reason[];

#endif
