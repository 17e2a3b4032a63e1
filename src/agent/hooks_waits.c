/* The hooks on waiting for the GPU, and on the end of a stream. */
#include "agent/calls.h"
#include "agent/hooks.h"
#include "agent/stamps.h"

static CUresult waited(const Hook *hook, CUresult result) {
    if (hook->timing && result == CUDA_SUCCESS) {
        calls_stop_clock();
        stamps_after_wait();
    }
    return result;
}

CUresult cuCtxSynchronize(void) {
    HOOK(hook);
    return waited(&hook, driver.cuCtxSynchronize());
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    HOOK(hook);
    return waited(&hook, driver.cuCtxSynchronize_v2(context));
}

CUresult cuEventSynchronize(CUevent event) {
    HOOK(hook);
    return waited(&hook, driver.cuEventSynchronize(event));
}

CUresult cuStreamSynchronize(CUstream stream) {
    HOOK(hook);
    return waited(&hook, driver.cuStreamSynchronize(stream));
}

CUresult cuStreamSynchronize_ptsz(CUstream stream) {
    HOOK(hook);
    return waited(&hook, driver.cuStreamSynchronize_ptsz(stream));
}

static CUresult destroy_stream(const Hook *hook, CUresult (*destroy)(CUstream), CUstream stream) {
    if (hook->timing && stream) {
        stamps_stream_ending(stream);
        calls_restart_clock();
    }
    return destroy(stream);
}

CUresult cuStreamDestroy(CUstream stream) {
    HOOK(hook);
    return destroy_stream(&hook, driver.cuStreamDestroy, stream);
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    HOOK(hook);
    return destroy_stream(&hook, driver.cuStreamDestroy_v2, stream);
}
