/* The agent's start and end, and the hooks on contexts. */
#include "agent/hooks.h"

#include "agent/contexts.h"
#include "agent/outboxes.h"
#include "agent/session.h"

static _Thread_local bool inside;

Hook hook_enter(void) {
    Hook hook = {.saved_errno = errno};
    hook.bound = driver_bind_loaded();
    hook.active = hook.bound && !inside && session_settings();
    inside |= hook.active;
    return hook;
}

void hook_leave(Hook *hook) {
    if (hook->active)
        inside = false;
    errno = hook->saved_errno;
}

/* A preloaded library's destructor runs after the program's own, which may still launch. */
__attribute__((destructor)) static void finish(void) {
    if (!session_settings())
        return;
    outboxes_drain(NULL);
    outboxes_close(NULL);
    session_end();
}

CUresult cuInit(unsigned flags) {
    HOOK(hook);
    CUresult result = driver.cuInit(flags);
    session_start(result);
    return result;
}

static CUresult destroy_context(const Hook *hook, CUresult (*destroy)(CUcontext),
                                CUcontext context) {
    if (hook->active)
        context_drain(context);
    CUresult result = destroy(context);
    if (hook->active && result == CUDA_SUCCESS)
        context_forget(context);
    return result;
}

CUresult cuCtxDestroy(CUcontext context) {
    HOOK(hook);
    return destroy_context(&hook, driver.cuCtxDestroy, context);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    HOOK(hook);
    return destroy_context(&hook, driver.cuCtxDestroy_v2, context);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    HOOK(hook);
    CUresult result = driver.cuDevicePrimaryCtxRetain(context, device);
    if (hook.active && result == CUDA_SUCCESS)
        context_retained_primary(device, *context);
    return result;
}

static CUresult end_primary(const Hook *hook, CUresult (*end)(CUdevice), CUdevice device,
                            bool resets) {
    if (!hook->active)
        return end(device);
    CUcontext context = context_primary(device);
    if (resets || context_releasing_primary(device))
        context_drain(context);
    CUresult result = end(device);
    unsigned flags;
    int alive = 1;
    if (result == CUDA_SUCCESS && !resets)
        driver.cuDevicePrimaryCtxGetState(device, &flags, &alive);
    if (result == CUDA_SUCCESS && (resets || !alive))
        context_forget(context);
    return result;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    HOOK(hook);
    return end_primary(&hook, driver.cuDevicePrimaryCtxRelease, device, false);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    HOOK(hook);
    return end_primary(&hook, driver.cuDevicePrimaryCtxRelease_v2, device, false);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    HOOK(hook);
    return end_primary(&hook, driver.cuDevicePrimaryCtxReset, device, true);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    HOOK(hook);
    return end_primary(&hook, driver.cuDevicePrimaryCtxReset_v2, device, true);
}
