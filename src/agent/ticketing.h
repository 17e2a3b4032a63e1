/* What a launch needs if its twin writes to the ring. The context must be current. */
#ifndef WARPMETER_AGENT_TICKETING_H
#define WARPMETER_AGENT_TICKETING_H

#include "agent/tickets.h"

AddedParameter ticketing_parameter(CUdeviceptr table, const WireLaunch *launch);

/* Opens a ticket and writes it to the table, in stream order. Leaves it NULL if the twin needs
 * none. Returns why the launch cannot be measured, or NULL. */
const char *ticketing_begin(Kernel *kernel, const WireLaunch *launch, CUdeviceptr table,
                            CUstream stream, Ticket **ticket);

/* The twin was not launched after all, so no collector will clear its table. Accepts NULL. */
void ticketing_cancel(Ticket *ticket, CUdeviceptr table, CUstream stream);

#endif
