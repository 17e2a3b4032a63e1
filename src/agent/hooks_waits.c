/* The hooks on waiting for the GPU, and on the end of a stream. */
#include "agent/batches.h"
#include "agent/calls.h"
#include "agent/history.h"
#include "agent/hooks.h"
#include "agent/streams.h"

static CUresult waited(const Hook *hook, CUresult result) {
    if (hook->timing && result == CUDA_SUCCESS) {
        calls_stop_clock();
        batches_after_wait();
    }
    return result;
}

/* NULL is the current context. */
static CUresult waited_for_context(const Hook *hook, CUresult result, CUcontext context,
                                   uint64_t launches) {
    if (hook->active && result == CUDA_SUCCESS &&
        (context || driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS))
        history_note_context_wait(context, launches);
    return waited(hook, result);
}

CUresult cuCtxSynchronize(void) {
    HOOK(hook);
    batches_before_wait(&hook);
    uint64_t launches = session_launch_count();
    return waited_for_context(&hook, driver.cuCtxSynchronize(), NULL, launches);
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    HOOK(hook);
    batches_before_wait(&hook);
    uint64_t launches = session_launch_count();
    return waited_for_context(&hook, driver.cuCtxSynchronize_v2(context), context, launches);
}

CUresult cuEventSynchronize(CUevent event) {
    HOOK(hook);
    batches_before_wait(&hook);
    return waited(&hook, driver.cuEventSynchronize(event));
}

static CUresult wait_for_stream(const Hook *hook, CUresult (*wait)(CUstream), CUstream stream,
                                bool per_thread) {
    batches_before_wait(hook);
    uint64_t launches = session_launch_count();
    CUresult result = waited(hook, wait(stream));
    if (hook->active && result == CUDA_SUCCESS)
        history_note_stream_wait(stream_id(stream_explicit(stream, per_thread)), launches);
    return result;
}

CUresult cuStreamSynchronize(CUstream stream) {
    HOOK(hook);
    return wait_for_stream(&hook, driver.cuStreamSynchronize, stream, false);
}

CUresult cuStreamSynchronize_ptsz(CUstream stream) {
    HOOK(hook);
    return wait_for_stream(&hook, driver.cuStreamSynchronize_ptsz, stream, true);
}

static CUresult destroy_stream(const Hook *hook, CUresult (*destroy)(CUstream), CUstream stream) {
    if (hook->active && stream) {
        if (!batches_stream_ending(stream))
            return CUDA_SUCCESS;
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
