/* Loading twins before they are needed.
 *
 * The driver lets no kernel start after a load until all that ran before it have ended. A program
 * whose kernels wait for each other therefore loads them all before it launches the first, by
 * looking them up or asking for their attributes. Their twins must be loaded by then too. */
#ifndef WARPMETER_AGENT_PRELOADING_H
#define WARPMETER_AGENT_PRELOADING_H

#include "agent/contexts.h"

/* The program has shown interest in this CUfunction or CUkernel. */
void preloading_note(const void *handle);

/* Before a launch in the context, which must be current: loads the twins of those last noted. */
void preloading_run(Context *context, CUstream stream);

#endif
