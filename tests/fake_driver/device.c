/* The devices and their contexts. */
#include "fake.h"

#include <stdio.h>
#include <stdlib.h>

static struct CUctx_st contexts[MAX_CONTEXTS]; /* first, each device's primary one */
static unsigned primary_retains[DEVICE_COUNT];
static unsigned long long last_id;
static _Thread_local CUcontext stack[8];
static _Thread_local unsigned top;

CUcontext current_context(void) {
    return IS_LIVE(stack[top], contexts) ? stack[top] : NULL;
}

static unsigned sm_of(CUdevice device) {
    const char *sm = getenv("FAKE_CUDA_SM"), *comma = sm ? strchr(sm, ',') : NULL;
    return sm ? (unsigned)strtoul(device && comma ? comma + 1 : sm, NULL, 10) : 90;
}

unsigned device_sm(void) {
    return sm_of(current_context() ? current_context()->device : 0);
}

CUresult cuInit(unsigned flags) {
    ENTER();
    return flags ? ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER();
    *version = driver_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **name) {
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "FAKE_ERROR_%d", result);
    *name = text;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    ENTER();
    snprintf(name, size, "Fake GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
    ENTER();
    const int values[] = {
        [CU_DEVICE_MULTIPROCESSOR_COUNT] = SM_COUNT,
        [CU_DEVICE_CLOCK_RATE] = 1500000,
        [CU_DEVICE_MEMORY_CLOCK_RATE] = 2000000,
        [CU_DEVICE_GLOBAL_MEMORY_BUS_WIDTH] = 256,
        [CU_DEVICE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,
        [CU_DEVICE_L2_CACHE_SIZE] = 4 << 20,
        [CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_COMPUTE_CAPABILITY_MAJOR] = (int)sm_of(device) / 10,
        [CU_DEVICE_COMPUTE_CAPABILITY_MINOR] = (int)sm_of(device) % 10,
        [CU_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 * 1024,
        [CU_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
    };
    if (device < 0 || device >= DEVICE_COUNT || (size_t)attribute >= COUNT_OF(values) ||
        (driver_version < 11000 && attribute >= CU_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR))
        return ERROR_INVALID_VALUE;
    *value = values[attribute];
    return CUDA_SUCCESS;
}

static CUresult destroy(CUcontext context) {
    if (!IS_LIVE(context, contexts))
        return ERROR_INVALID_CONTEXT;
    streams_wait();
    libraries_drop_context(context);
    modules_drop_context(context);
    memory_drop_context(context);
    events_drop_context(context);
    context->live = false;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    ENTER();
    for (unsigned i = DEVICE_COUNT; i < MAX_CONTEXTS && !flags; i++) {
        if (!contexts[i].live) {
            contexts[i] = (struct CUctx_st){true, i, ++last_id, device};
            *context = stack[++top] = &contexts[i];
            return CUDA_SUCCESS;
        }
    }
    return ERROR_INVALID_VALUE;
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    ENTER();
    if (top && stack[top] == context)
        top--;
    return destroy(context);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER();
    CUcontext primary = &contexts[device];
    primary_retains[device]++;
    if (!primary->live)
        *primary = (struct CUctx_st){true, (unsigned)device, ++last_id, device};
    *context = primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER();
    CUcontext primary = &contexts[device];
    if (!primary_retains[device])
        return ERROR_INVALID_CONTEXT;
    return --primary_retains[device] || !primary->live ? CUDA_SUCCESS : destroy(primary);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    ENTER();
    return contexts[device].live ? destroy(&contexts[device]) : CUDA_SUCCESS;
}

/* The fake's green contexts are the primary one under another name. */
CUresult cuGreenCtxCreate(CUgreenCtx *green, void *resources, CUdevice device, unsigned flags) {
    (void)resources;
    return flags ? cuDevicePrimaryCtxRetain((CUcontext *)green, device) : ERROR_INVALID_VALUE;
}

CUresult cuGreenCtxDestroy(CUgreenCtx green) {
    return cuDevicePrimaryCtxRelease_v2(((CUcontext)green)->device);
}

CUresult cuCtxDestroy(CUcontext context) {
    return cuCtxDestroy_v2(context);
}

CUresult cuCtxDetach(CUcontext context) {
    return cuCtxDestroy_v2(context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return cuDevicePrimaryCtxRelease_v2(device);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return cuDevicePrimaryCtxReset_v2(device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER();
    *flags = 0;
    *active = contexts[device].live;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER();
    *context = stack[top];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    ENTER();
    if (!context)
        context = current_context();
    if (!IS_LIVE(context, contexts))
        return ERROR_INVALID_CONTEXT;
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER();
    stack[top] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER_CONTEXT();
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    ENTER();
    if (!IS_LIVE(context, contexts) || top + 1 == COUNT_OF(stack))
        return misuse(ERROR_INVALID_CONTEXT, "pushed a dead context, or too many");
    stack[++top] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    ENTER();
    if (!top)
        return misuse(ERROR_INVALID_CONTEXT, "popped more contexts than were pushed");
    if (context)
        *context = stack[top];
    top--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER_CONTEXT();
    streams_wait();
    return fault ? fault : forbid_in_capture(__func__);
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    (void)context;
    return cuCtxSynchronize();
}

CUresult cuProfilerStart(void) {
    ENTER_CONTEXT();
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop(void) {
    ENTER_CONTEXT();
    return CUDA_SUCCESS;
}
