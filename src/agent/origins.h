/* Which code a function runs. CUDA runtimes before 12 load their modules through a private table of
 * the driver, which must be left alone, so their images are searched for by the kernels' names. */
#ifndef WARPMETER_AGENT_ORIGINS_H
#define WARPMETER_AGENT_ORIGINS_H

#include "agent/contexts.h"
#include "agent/handles.h"

/* Gives the function its image, if the load of its module was not seen and only one image fits.
 * Calls must not overlap. */
void origin_search(Handle *function, const Context *context, unsigned registers);

/* The function's handle, with an image and a name, and its module; or why they are not known. */
bool origin_of(CUfunction function, Handle *handle, CUmodule *module, Status *status);

#endif
