#include "agent/call_names.h"

#include "base/span.h"
#include "os/interpose.h"

#include <fnmatch.h>

static const char *const bookkeeping[] = {
    "cu*GetAttribute",
    "cu*GetAttributes",
    "cuCtxGet*",
    "cuCtxPopCurrent",
    "cuCtxPushCurrent",
    "cuCtxSetCurrent",
    "cuDeviceGet",
    "cuDeviceGetCount",
    "cuDevicePrimaryCtxGetState",
    "cuDriverGetVersion",
    "cuFuncGet*",
    "cuFuncIsLoaded",
    "cuGetError*",
    "cuGetExportTable",
    "cuGetProcAddress",
    "cuKernelGet*",
    "cuModuleGetLoadingMode",
    "cuStreamGet*",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
};

/* Variants that reach the driver as one call go by the plainest name: cudaMemcpyToSymbol by
 * cudaMemcpy, and cudaEventCreateWithFlags by cudaEventCreate. */
static const struct {
    const char *driver, *runtime;
} runtime_names[] = {
    {"cuArrayDestroy", "cudaFreeArray"},
    {"cuCtxDisablePeerAccess", "cudaDeviceDisablePeerAccess"},
    {"cuCtxEnablePeerAccess", "cudaDeviceEnablePeerAccess"},
    {"cuCtxSetLimit", "cudaDeviceSetLimit"},
    {"cuCtxSynchronize", "cudaDeviceSynchronize"},
    {"cuDeviceCanAccessPeer", "cudaDeviceCanAccessPeer"},
    {"cuDevicePrimaryCtxReset", "cudaDeviceReset"},
    {"cuEventCreate", "cudaEventCreate"},
    {"cuEventDestroy", "cudaEventDestroy"},
    {"cuEventElapsedTime", "cudaEventElapsedTime"},
    {"cuEventQuery", "cudaEventQuery"},
    {"cuEventRecord", "cudaEventRecord"},
    {"cuEventRecordWithFlags", "cudaEventRecordWithFlags"},
    {"cuEventSynchronize", "cudaEventSynchronize"},
    {"cuFuncSetCacheConfig", "cudaFuncSetCacheConfig"},
    {"cuGraphAddChildGraphNode", "cudaGraphAddChildGraphNode"},
    {"cuGraphAddDependencies", "cudaGraphAddDependencies"},
    {"cuGraphAddEmptyNode", "cudaGraphAddEmptyNode"},
    {"cuGraphAddHostNode", "cudaGraphAddHostNode"},
    {"cuGraphAddKernelNode", "cudaGraphAddKernelNode"},
    {"cuGraphAddMemsetNode", "cudaGraphAddMemsetNode"},
    {"cuGraphClone", "cudaGraphClone"},
    {"cuGraphCreate", "cudaGraphCreate"},
    {"cuGraphDestroy", "cudaGraphDestroy"},
    {"cuGraphExecDestroy", "cudaGraphExecDestroy"},
    {"cuGraphExecKernelNodeSetParams", "cudaGraphExecKernelNodeSetParams"},
    {"cuGraphExecUpdate", "cudaGraphExecUpdate"},
    {"cuGraphInstantiate", "cudaGraphInstantiate"},
    {"cuGraphInstantiateWithFlags", "cudaGraphInstantiate"},
    {"cuGraphInstantiateWithParams", "cudaGraphInstantiateWithParams"},
    {"cuGraphLaunch", "cudaGraphLaunch"},
    {"cuGraphUpload", "cudaGraphUpload"},
    {"cuIpcCloseMemHandle", "cudaIpcCloseMemHandle"},
    {"cuIpcGetEventHandle", "cudaIpcGetEventHandle"},
    {"cuIpcGetMemHandle", "cudaIpcGetMemHandle"},
    {"cuIpcOpenEventHandle", "cudaIpcOpenEventHandle"},
    {"cuIpcOpenMemHandle", "cudaIpcOpenMemHandle"},
    {"cuLaunchCooperativeKernel", "cudaLaunchCooperativeKernel"},
    {"cuLaunchHostFunc", "cudaLaunchHostFunc"},
    {"cuLaunchKernel", "cudaLaunchKernel"},
    {"cuLaunchKernelEx", "cudaLaunchKernelExC"},
    {"cuMemAdvise", "cudaMemAdvise"},
    {"cuMemAlloc", "cudaMalloc"},
    {"cuMemAllocAsync", "cudaMallocAsync"},
    {"cuMemAllocFromPoolAsync", "cudaMallocFromPoolAsync"},
    {"cuMemAllocManaged", "cudaMallocManaged"},
    {"cuMemAllocPitch", "cudaMallocPitch"},
    {"cuMemFree", "cudaFree"},
    {"cuMemFreeAsync", "cudaFreeAsync"},
    {"cuMemFreeHost", "cudaFreeHost"},
    {"cuMemGetInfo", "cudaMemGetInfo"},
    {"cuMemHostAlloc", "cudaHostAlloc"},
    {"cuMemHostRegister", "cudaHostRegister"},
    {"cuMemHostUnregister", "cudaHostUnregister"},
    {"cuMemPoolCreate", "cudaMemPoolCreate"},
    {"cuMemPoolDestroy", "cudaMemPoolDestroy"},
    {"cuMemPoolTrimTo", "cudaMemPoolTrimTo"},
    {"cuMemPrefetchAsync", "cudaMemPrefetchAsync"},
    {"cuMemcpy", "cudaMemcpy"},
    {"cuMemcpy3DBatchAsync", "cudaMemcpy3DBatchAsync"},
    {"cuMemcpyAsync", "cudaMemcpyAsync"},
    {"cuMemcpyBatchAsync", "cudaMemcpyBatchAsync"},
    {"cuMemcpyDtoD", "cudaMemcpy"},
    {"cuMemcpyDtoDAsync", "cudaMemcpyAsync"},
    {"cuMemcpyDtoH", "cudaMemcpy"},
    {"cuMemcpyDtoHAsync", "cudaMemcpyAsync"},
    {"cuMemcpyHtoD", "cudaMemcpy"},
    {"cuMemcpyHtoDAsync", "cudaMemcpyAsync"},
    {"cuMemcpyPeer", "cudaMemcpyPeer"},
    {"cuMemcpyPeerAsync", "cudaMemcpyPeerAsync"},
    {"cuMemsetD2D8", "cudaMemset2D"},
    {"cuMemsetD2D8Async", "cudaMemset2DAsync"},
    {"cuMemsetD8", "cudaMemset"},
    {"cuMemsetD8Async", "cudaMemsetAsync"},
    {"cuProfilerStart", "cudaProfilerStart"},
    {"cuProfilerStop", "cudaProfilerStop"},
    {"cuStreamAddCallback", "cudaStreamAddCallback"},
    {"cuStreamAttachMemAsync", "cudaStreamAttachMemAsync"},
    {"cuStreamBeginCapture", "cudaStreamBeginCapture"},
    {"cuStreamCreate", "cudaStreamCreate"},
    {"cuStreamCreateWithPriority", "cudaStreamCreateWithPriority"},
    {"cuStreamDestroy", "cudaStreamDestroy"},
    {"cuStreamEndCapture", "cudaStreamEndCapture"},
    {"cuStreamQuery", "cudaStreamQuery"},
    {"cuStreamSynchronize", "cudaStreamSynchronize"},
    {"cuStreamWaitEvent", "cudaStreamWaitEvent"},
    {"cuTexObjectCreate", "cudaCreateTextureObject"},
    {"cuTexObjectDestroy", "cudaDestroyTextureObject"},
};

BEFORE_SANITIZER bool call_name_of_symbol(const char *symbol, char name[CALL_NAME_SIZE]) {
    if (!symbol || symbol[0] != 'c' || symbol[1] != 'u' || symbol[2] < 'A' || symbol[2] > 'Z')
        return false;
    size_t length = strcspn(symbol, "_");
    if (length >= CALL_NAME_SIZE)
        return false;
    memcpy(name, symbol, length);
    name[length] = 0;
    return true;
}

bool call_is_bookkeeping(const char *name) {
    for (size_t i = 0; i < COUNT_OF(bookkeeping); i++)
        if (fnmatch(bookkeeping[i], name, 0) == 0)
            return true;
    return false;
}

const char *call_runtime_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(runtime_names); i++)
        if (strcmp(runtime_names[i].driver, name) == 0)
            return runtime_names[i].runtime;
    return "";
}
