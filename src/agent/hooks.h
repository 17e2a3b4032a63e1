/* The agent's stand-ins for the driver's entry points. What it exports under each name is a thunk
 * (thunks.h), which records the call and comes here. */
#ifndef WARPMETER_AGENT_HOOKS_H
#define WARPMETER_AGENT_HOOKS_H

#include "cuda/driver.h"

#include <errno.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are declarators */
#define X(symbol, name, version, stream, parameters)                                               \
    CUresult symbol parameters __asm__("hook_" #symbol);
DRIVER_HOOKS(X)
#undef X

typedef struct {
    bool bound;  /* `driver` can be called */
    bool active; /* the agent is to act: it has a session, and the call is not the driver's own */
    bool timing; /* active, in MODE_TIME */
    int saved_errno;
} Hook;

Hook hook_enter(void);
void hook_leave(Hook *hook);

/* Begins every hook. */
#define HOOK(name)                                                                                 \
    Hook name __attribute__((cleanup(hook_leave))) = hook_enter();                                 \
    if (!(name).bound)                                                                             \
    return CUDA_ERROR_NOT_INITIALIZED

#endif
