/* The hooks on waiting for the GPU, and on the end of a stream. */
#include "agent/batches.h"
#include "agent/calls.h"
#include "agent/hooks.h"

static CUresult waited(const Hook *hook, CUresult result) {
    if (hook->timing && result == CUDA_SUCCESS) {
        calls_stop_clock();
        batches_after_wait();
    }
    return result;
}

CUresult cuCtxSynchronize(void) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuCtxSynchronize());
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuCtxSynchronize_v2(context));
}

CUresult cuEventSynchronize(CUevent event) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuEventSynchronize(event));
}

CUresult cuStreamSynchronize(CUstream stream) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuStreamSynchronize(stream));
}

CUresult cuStreamSynchronize_ptsz(CUstream stream) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuStreamSynchronize_ptsz(stream));
}

static CUresult destroy_stream(const Hook *hook, CUresult (*destroy)(CUstream), CUstream stream) {
    if (hook->active && stream) {
        batches_stream_ending(stream);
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
