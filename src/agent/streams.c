#include "agent/streams.h"

#include "cuda/driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

uint64_t stream_id(CUstream stream) {
    static _Thread_local char this_thread;
    unsigned long long id;
    if (driver.cuStreamGetId(stream, &id) == CUDA_SUCCESS)
        return id;
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&this_thread : (uintptr_t)stream;
}

bool stream_runs_now(CUstream stream) {
    int capturing = 0;
    return driver.cuStreamIsCapturing(stream, &capturing) == CUDA_SUCCESS && !capturing;
}

bool stream_is_idle(CUstream stream) {
    RELAXED_CAPTURE;
    return driver.cuStreamQuery(stream) == CUDA_SUCCESS;
}

static bool launches_block;

static void read_environment(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    launches_block = value && !strcmp(value, "1");
}

bool stream_launches_block(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return launches_block;
}

bool stream_read_apart(void *to, CUdeviceptr from, size_t size) {
    RELAXED_CAPTURE;
    CUstream stream;
    if (driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return false;
    bool read = driver.cuMemcpyDtoHAsync_v2(to, from, size, stream) == CUDA_SUCCESS &&
                driver.cuStreamSynchronize(stream) == CUDA_SUCCESS;
    driver.cuStreamDestroy_v2(stream);
    return read;
}

int capture_relax(void) {
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_restore(int *mode) {
    driver.cuThreadExchangeStreamCaptureMode(mode);
}

/* A question about the legacy stream could end a blocking stream's capture. */
CUcontext stream_current_context(void) {
    CUcontext context = NULL;
    void *green;
    if (!stream_runs_now(CU_STREAM_LEGACY) ||
        driver.cuStreamGetCtx_v2(CU_STREAM_LEGACY, &context, &green) != CUDA_SUCCESS)
        driver.cuCtxGetCurrent(&context);
    return context;
}

bool stream_scope_open(StreamScope *scope, CUstream stream) {
    CUcontext current = NULL;
    void *green = NULL;
    if (driver.cuStreamGetCtx_v2(stream, &scope->context, &green) != CUDA_SUCCESS ||
        driver.cuCtxGetCurrent(&current) != CUDA_SUCCESS)
        return false;
    scope->is_green_default =
        green && (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD);
    scope->pushed = scope->context != current && !scope->is_green_default;
    if (scope->pushed && driver.cuCtxPushCurrent_v2(scope->context) != CUDA_SUCCESS)
        return false;
    scope->capture_mode = capture_relax();
    return true;
}

void stream_scope_close(StreamScope *scope) {
    CUcontext popped;
    capture_restore(&scope->capture_mode);
    if (scope->pushed)
        driver.cuCtxPopCurrent_v2(&popped);
}
