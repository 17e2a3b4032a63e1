/* What the agent exports: its stand-ins for the driver's entry points. */
#ifndef WARPMETER_AGENT_HOOKS_H
#define WARPMETER_AGENT_HOOKS_H

#include "cuda/driver.h"

#include <errno.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are declarators */
#define X(symbol, name, version, stream, parameters)                                               \
    __attribute__((visibility("default"))) CUresult symbol parameters;
DRIVER_HOOKS(X)
#undef X

typedef struct {
    bool bound;  /* `driver` can be called */
    bool active; /* the agent is to act: it has a session, and the call is not the driver's own */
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
