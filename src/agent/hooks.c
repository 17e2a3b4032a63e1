/* The agent's start, and the hooks on contexts. */
#include "agent/hooks.h"

#include "agent/calls.h"
#include "agent/clearance.h"
#include "agent/contexts.h"
#include "agent/ending.h"
#include "agent/gate.h"
#include "agent/runtimes.h"
#include "agent/session.h"
#include "os/background.h"

static _Thread_local bool inside;

Hook hook_enter(void) {
    Hook hook = {.saved_errno = errno};
    hook.bound = driver_bind_loaded();
    hook.active = hook.bound && !inside && session_settings();
    hook.timing = hook.active && session_is_timing();
    inside |= hook.active;
    return hook;
}

void hook_leave(Hook *hook) {
    if (hook->active)
        inside = false;
    errno = hook->saved_errno;
}

CUresult cuInit(unsigned flags) {
    HOOK(hook);
    uint64_t start_ns = background_now_ns();
    CUresult result = driver.cuInit(flags);
    uint64_t end_ns = background_now_ns();
    if (result == CUDA_SUCCESS)
        driver_keep();
    runtimes_note_init();
    session_start(result);
    if (result == CUDA_SUCCESS)
        ending_prepare();
    if (!inside)
        calls_record_late(start_ns, end_ns);
    return result;
}

CUresult cuProfilerStart(void) {
    HOOK(hook);
    gate_set_profiling(true);
    return driver.cuProfilerStart();
}

CUresult cuProfilerStop(void) {
    HOOK(hook);
    gate_set_profiling(false);
    return driver.cuProfilerStop();
}

static CUresult destroy_context(const Hook *hook, CUresult (*destroy)(CUcontext),
                                CUcontext context) {
    if (!hook->active)
        return destroy(context);
    context_drain(context);
    calls_restart_clock();
    CUresult result = destroy(context);
    calls_stop_clock();
    if (result == CUDA_SUCCESS)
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

/* The context stays current unless that was its last user. */
CUresult cuCtxDetach(CUcontext context) {
    HOOK(hook);
    if (!hook.active)
        return driver.cuCtxDetach(context);
    context_drain(context);
    calls_restart_clock();
    CUresult result = driver.cuCtxDetach(context);
    calls_stop_clock();
    CUcontext current = NULL;
    driver.cuCtxGetCurrent(&current);
    if (result == CUDA_SUCCESS && current != context)
        context_forget(context);
    return result;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    HOOK(hook);
    /* The self-test goes best now, before the program takes the GPU's memory, or the whole GPU. */
    Status ignored;
    if (hook.active && clearance_is_pending(device)) {
        clearance_for_device(device, &ignored);
        calls_restart_clock();
    }
    CUresult result = driver.cuDevicePrimaryCtxRetain(context, device);
    if (hook.active && result == CUDA_SUCCESS)
        context_retained_primary(device, *context);
    return result;
}

static CUcontext before_primary_ends(CUdevice device, bool resets) {
    CUcontext context = context_primary(device);
    if (resets || context_releasing_primary(device))
        context_drain(context);
    calls_restart_clock();
    return context;
}

static CUresult after_primary_ended(CUresult result, CUcontext context, CUdevice device,
                                    bool resets) {
    calls_stop_clock();
    unsigned flags;
    int alive = 1;
    if (result == CUDA_SUCCESS && !resets)
        driver.cuDevicePrimaryCtxGetState(device, &flags, &alive);
    if (result == CUDA_SUCCESS && (resets || !alive))
        context_forget(context);
    return result;
}

static CUresult end_primary(const Hook *hook, CUresult (*end)(CUdevice), CUdevice device,
                            bool resets) {
    if (!hook->active)
        return end(device);
    CUcontext context = before_primary_ends(device, resets);
    return after_primary_ended(end(device), context, device, resets);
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

/* A green context holds a reference to the primary one, and it may be the only one. */
CUresult cuGreenCtxCreate(CUgreenCtx *green, void *resources, CUdevice device, unsigned flags) {
    HOOK(hook);
    CUresult result = driver.cuGreenCtxCreate(green, resources, device, flags);
    CUcontext primary;
    if (hook.active && result == CUDA_SUCCESS &&
        driver.cuDevicePrimaryCtxRetain(&primary, device) == CUDA_SUCCESS) {
        driver.cuDevicePrimaryCtxRelease_v2(device);
        context_retained_primary(device, primary);
        context_add_green(*green, device);
    }
    return result;
}

CUresult cuGreenCtxDestroy(CUgreenCtx green) {
    HOOK(hook);
    CUdevice device;
    if (!hook.active || !context_take_green(green, &device))
        return driver.cuGreenCtxDestroy(green);
    CUcontext context = before_primary_ends(device, false);
    return after_primary_ended(driver.cuGreenCtxDestroy(green), context, device, false);
}
