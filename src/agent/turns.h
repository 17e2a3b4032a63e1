/* For analyze --once: which of a kernel's launches are counted, in place of being timed. */
#ifndef WARPMETER_AGENT_TURNS_H
#define WARPMETER_AGENT_TURNS_H

#include "agent/kernels.h"

/* Notes the launch. If it is its turn to be counted, returns the kernel's counting self, with its
 * twin loaded; else NULL. The kernel must have been announced. */
Kernel *turns_take(Kernel *kernel, Context *context, CUstream stream, const WireLaunch *launch);

#endif
