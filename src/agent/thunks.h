/* Every call of the program's passes through a thunk, which times it without knowing its
 * signature. A hook's exported symbol is a thunk; other entry points get one from a pool. */
#ifndef WARPMETER_AGENT_THUNKS_H
#define WARPMETER_AGENT_THUNKS_H

#include "agent/hooks.h"

/* exported_cuInit is the address of the exported cuInit, which may lead to another library's
 * (wrappers.h). thunk_cuInit always leads to the hook. */
#define X(symbol, ...)                                                                             \
    __attribute__((visibility("hidden"))) void exported_##symbol(void), thunk_##symbol(void);
DRIVER_HOOKS(X)
#undef X

/* A function that records a call under `name` and passes it on to `target`. The same arguments
 * give the same one. NULL if the pool is used up. */
void *thunk_for(void *target, const char *name, bool by_runtime);

/* On this thread. */
bool thunk_is_running(void);

#endif
