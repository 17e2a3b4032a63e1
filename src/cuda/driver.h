/* The table of driver entry points, bound to the libcuda that the program chose. */
#ifndef WARPMETER_CUDA_DRIVER_H
#define WARPMETER_CUDA_DRIVER_H

#include "cuda/types.h"

#include <stdbool.h>

/* clang-format off */
#define LAUNCH_PARAMETERS                                                                          \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,      \
    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments
#define LAUNCH_EX_PARAMETERS                                                                       \
    const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra
#define INSTANTIATE_PARAMETERS                                                                     \
    CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_size
#define JIT_PARAMETERS unsigned option_count, int *options, void **values
#define LIBRARY_PARAMETERS                                                                         \
    int *options, void **values, unsigned option_count, int *library_options,                      \
    void **library_values, unsigned library_option_count
#define BATCH_PARAMETERS                                                                           \
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, void *attributes,             \
    size_t *attribute_starts, size_t attribute_count

/* An entry point, and its form for per-thread default streams, which came with CUDA 7. */
#define AND_PER_THREAD(X, symbol, per_thread_symbol, name, version, parameters)                    \
    X(symbol, name, version, LEGACY, parameters)                                                   \
    X(per_thread_symbol, name, ((version) < 7000 ? 7000 : (version)), PER_THREAD_DEFAULT, parameters)
#define AND_PTDS(X, symbol, ...) AND_PER_THREAD(X, symbol, symbol##_ptds, __VA_ARGS__)
#define AND_PTSZ(X, symbol, ...) AND_PER_THREAD(X, symbol, symbol##_ptsz, __VA_ARGS__)

/* Entry points that the agent wraps: the symbol; the name, version and default stream by which
 * cuGetProcAddress gives this signature; the parameters. */
#define DRIVER_HOOKS(X)                                                                            \
    X(cuGetProcAddress, cuGetProcAddress, 11030, LEGACY,                                           \
      (const char *name, void **entry, int version, uint64_t flags))                               \
    X(cuGetProcAddress_v2, cuGetProcAddress, 12000, LEGACY,                                        \
      (const char *name, void **entry, int version, uint64_t flags, int *found))                   \
    X(cuInit, cuInit, 2000, LEGACY, (unsigned flags))                                              \
    X(cuCtxDestroy, cuCtxDestroy, 2000, LEGACY, (CUcontext context))                               \
    X(cuCtxDestroy_v2, cuCtxDestroy, 4000, LEGACY, (CUcontext context))                            \
    X(cuCtxDetach, cuCtxDetach, 2000, LEGACY, (CUcontext context))                                 \
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, LEGACY,                            \
      (CUcontext *context, CUdevice device))                                                       \
    X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, LEGACY, (CUdevice device))       \
    X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, LEGACY, (CUdevice device))   \
    X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, LEGACY, (CUdevice device))           \
    X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, LEGACY, (CUdevice device))       \
    X(cuGreenCtxCreate, cuGreenCtxCreate, 12040, LEGACY,                                           \
      (CUgreenCtx *green, void *resources, CUdevice device, unsigned flags))                       \
    X(cuGreenCtxDestroy, cuGreenCtxDestroy, 12040, LEGACY, (CUgreenCtx green))                     \
    X(cuModuleLoad, cuModuleLoad, 2000, LEGACY, (CUmodule *module, const char *path))              \
    X(cuModuleLoadData, cuModuleLoadData, 2000, LEGACY, (CUmodule *module, const void *image))     \
    X(cuModuleLoadDataEx, cuModuleLoadDataEx, 2010, LEGACY,                                        \
      (CUmodule *module, const void *image, JIT_PARAMETERS))                                       \
    X(cuModuleLoadFatBinary, cuModuleLoadFatBinary, 2000, LEGACY,                                  \
      (CUmodule *module, const void *image))                                                       \
    X(cuModuleUnload, cuModuleUnload, 2000, LEGACY, (CUmodule module))                             \
    X(cuModuleGetFunction, cuModuleGetFunction, 2000, LEGACY,                                      \
      (CUfunction *function, CUmodule module, const char *name))                                   \
    X(cuLibraryLoadData, cuLibraryLoadData, 12000, LEGACY,                                         \
      (CUlibrary *library, const void *image, LIBRARY_PARAMETERS))                                 \
    X(cuLibraryLoadFromFile, cuLibraryLoadFromFile, 12000, LEGACY,                                 \
      (CUlibrary *library, const char *path, LIBRARY_PARAMETERS))                                  \
    X(cuLibraryUnload, cuLibraryUnload, 12000, LEGACY, (CUlibrary library))                        \
    X(cuLibraryGetModule, cuLibraryGetModule, 12000, LEGACY,                                       \
      (CUmodule *module, CUlibrary library))                                                       \
    X(cuLibraryGetKernel, cuLibraryGetKernel, 12000, LEGACY,                                       \
      (CUkernel *kernel, CUlibrary library, const char *name))                                     \
    X(cuKernelGetFunction, cuKernelGetFunction, 12000, LEGACY,                                     \
      (CUfunction *function, CUkernel kernel))                                                     \
    X(cuFuncGetAttribute, cuFuncGetAttribute, 2020, LEGACY,                                        \
      (int *value, int attribute, CUfunction function))                                            \
    X(cuKernelGetAttribute, cuKernelGetAttribute, 12000, LEGACY,                                   \
      (int *value, int attribute, CUkernel kernel, CUdevice device))                               \
    X(cuFuncSetAttribute, cuFuncSetAttribute, 9000, LEGACY,                                        \
      (CUfunction function, int attribute, int value))                                             \
    X(cuKernelSetAttribute, cuKernelSetAttribute, 12000, LEGACY,                                   \
      (int attribute, int value, CUkernel kernel, CUdevice device))                                \
    X(cuFuncSetCacheConfig, cuFuncSetCacheConfig, 3000, LEGACY, (CUfunction function, int config)) \
    X(cuKernelSetCacheConfig, cuKernelSetCacheConfig, 12000, LEGACY,                               \
      (CUkernel kernel, int config, CUdevice device))                                              \
    X(cuProfilerStart, cuProfilerStart, 4000, LEGACY, (void))                                      \
    X(cuProfilerStop, cuProfilerStop, 4000, LEGACY, (void))                                        \
    X(cuCtxSynchronize, cuCtxSynchronize, 2000, LEGACY, (void))                                    \
    X(cuCtxSynchronize_v2, cuCtxSynchronize, 13000, LEGACY, (CUcontext context))                   \
    X(cuEventSynchronize, cuEventSynchronize, 2000, LEGACY, (CUevent event))                       \
    AND_PTSZ(X, cuStreamSynchronize, cuStreamSynchronize, 2000, (CUstream stream))                 \
    X(cuStreamDestroy, cuStreamDestroy, 2000, LEGACY, (CUstream stream))                           \
    X(cuStreamDestroy_v2, cuStreamDestroy, 4000, LEGACY, (CUstream stream))                        \
    X(cuMemAlloc_v2, cuMemAlloc, 3020, LEGACY, (CUdeviceptr *address, size_t size))                \
    X(cuMemAllocPitch_v2, cuMemAllocPitch, 3020, LEGACY,                                           \
      (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element_size))   \
    X(cuMemAllocManaged, cuMemAllocManaged, 6000, LEGACY,                                          \
      (CUdeviceptr *address, size_t size, unsigned flags))                                         \
    X(cuMemFree_v2, cuMemFree, 3020, LEGACY, (CUdeviceptr address))                                \
    X(cuMemAllocHost_v2, cuMemAllocHost, 3020, LEGACY, (void **memory, size_t size))               \
    X(cuMemHostAlloc, cuMemHostAlloc, 2020, LEGACY, (void **memory, size_t size, unsigned flags))  \
    X(cuMemFreeHost, cuMemFreeHost, 2000, LEGACY, (void *memory))                                  \
    AND_PTSZ(X, cuMemAllocAsync, cuMemAllocAsync, 11020,                                           \
      (CUdeviceptr *address, size_t size, CUstream stream))                                        \
    AND_PTSZ(X, cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, 11020,                           \
      (CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream))                     \
    AND_PTSZ(X, cuMemFreeAsync, cuMemFreeAsync, 11020, (CUdeviceptr address, CUstream stream))     \
    X(cuMemCreate, cuMemCreate, 10020, LEGACY,                                                     \
      (uint64_t *handle, size_t size, const AllocationProperties *properties, uint64_t flags))     \
    X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, LEGACY,                     \
      (uint64_t *handle, void *address))                                                           \
    X(cuMemRelease, cuMemRelease, 10020, LEGACY, (uint64_t handle))                                \
    X(cuMemMap, cuMemMap, 10020, LEGACY,                                                           \
      (CUdeviceptr address, size_t size, size_t offset, uint64_t handle, uint64_t flags))          \
    X(cuMemUnmap, cuMemUnmap, 10020, LEGACY, (CUdeviceptr address, size_t size))                   \
    X(cuArrayCreate_v2, cuArrayCreate, 3020, LEGACY, (CUarray *array, const ArrayShape2D *shape))  \
    X(cuArray3DCreate_v2, cuArray3DCreate, 3020, LEGACY,                                           \
      (CUarray *array, const ArrayShape *shape))                                                   \
    X(cuArrayDestroy, cuArrayDestroy, 2000, LEGACY, (CUarray array))                               \
    AND_PTDS(X, cuMemcpy, cuMemcpy, 4000, (CUdeviceptr to, CUdeviceptr from, size_t size))         \
    AND_PTSZ(X, cuMemcpyAsync, cuMemcpyAsync, 4000,                                                \
      (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream))                            \
    AND_PTDS(X, cuMemcpyPeer, cuMemcpyPeer, 4000,                                                  \
      (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,             \
       size_t size))                                                                               \
    AND_PTSZ(X, cuMemcpyPeerAsync, cuMemcpyPeerAsync, 4000,                                        \
      (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,             \
       size_t size, CUstream stream))                                                              \
    AND_PTDS(X, cuMemcpyHtoD_v2, cuMemcpyHtoD, 3020,                                               \
      (CUdeviceptr to, const void *from, size_t size))                                             \
    AND_PTSZ(X, cuMemcpyHtoDAsync_v2, cuMemcpyHtoDAsync, 3020,                                     \
      (CUdeviceptr to, const void *from, size_t size, CUstream stream))                            \
    AND_PTDS(X, cuMemcpyDtoH_v2, cuMemcpyDtoH, 3020, (void *to, CUdeviceptr from, size_t size))    \
    AND_PTSZ(X, cuMemcpyDtoHAsync_v2, cuMemcpyDtoHAsync, 3020,                                     \
      (void *to, CUdeviceptr from, size_t size, CUstream stream))                                  \
    AND_PTDS(X, cuMemcpyDtoD_v2, cuMemcpyDtoD, 3020,                                               \
      (CUdeviceptr to, CUdeviceptr from, size_t size))                                             \
    AND_PTSZ(X, cuMemcpyDtoDAsync_v2, cuMemcpyDtoDAsync, 3020,                                     \
      (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream))                            \
    AND_PTDS(X, cuMemcpyHtoA_v2, cuMemcpyHtoA, 3020,                                               \
      (CUarray to, size_t to_offset, const void *from, size_t size))                               \
    AND_PTSZ(X, cuMemcpyHtoAAsync_v2, cuMemcpyHtoAAsync, 3020,                                     \
      (CUarray to, size_t to_offset, const void *from, size_t size, CUstream stream))              \
    AND_PTDS(X, cuMemcpyAtoH_v2, cuMemcpyAtoH, 3020,                                               \
      (void *to, CUarray from, size_t from_offset, size_t size))                                   \
    AND_PTSZ(X, cuMemcpyAtoHAsync_v2, cuMemcpyAtoHAsync, 3020,                                     \
      (void *to, CUarray from, size_t from_offset, size_t size, CUstream stream))                  \
    AND_PTDS(X, cuMemcpyDtoA_v2, cuMemcpyDtoA, 3020,                                               \
      (CUarray to, size_t to_offset, CUdeviceptr from, size_t size))                               \
    AND_PTDS(X, cuMemcpyAtoD_v2, cuMemcpyAtoD, 3020,                                               \
      (CUdeviceptr to, CUarray from, size_t from_offset, size_t size))                             \
    AND_PTDS(X, cuMemcpyAtoA_v2, cuMemcpyAtoA, 3020,                                               \
      (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size))               \
    AND_PTDS(X, cuMemcpy2D_v2, cuMemcpy2D, 3020, (const Copy2D *copy))                             \
    AND_PTSZ(X, cuMemcpy2DAsync_v2, cuMemcpy2DAsync, 3020, (const Copy2D *copy, CUstream stream))  \
    AND_PTDS(X, cuMemcpy2DUnaligned_v2, cuMemcpy2DUnaligned, 3020, (const Copy2D *copy))           \
    AND_PTDS(X, cuMemcpy3D_v2, cuMemcpy3D, 3020, (const Copy3D *copy))                             \
    AND_PTSZ(X, cuMemcpy3DAsync_v2, cuMemcpy3DAsync, 3020, (const Copy3D *copy, CUstream stream))  \
    AND_PTDS(X, cuMemcpy3DPeer, cuMemcpy3DPeer, 4000, (const Copy3D *copy))                        \
    AND_PTSZ(X, cuMemcpy3DPeerAsync, cuMemcpy3DPeerAsync, 4000,                                    \
      (const Copy3D *copy, CUstream stream))                                                       \
    AND_PTDS(X, cuMemsetD8_v2, cuMemsetD8, 3020,                                                   \
      (CUdeviceptr to, unsigned char value, size_t count))                                         \
    AND_PTSZ(X, cuMemsetD8Async, cuMemsetD8Async, 3020,                                            \
      (CUdeviceptr to, unsigned char value, size_t count, CUstream stream))                        \
    AND_PTDS(X, cuMemsetD16_v2, cuMemsetD16, 3020,                                                 \
      (CUdeviceptr to, unsigned short value, size_t count))                                        \
    AND_PTSZ(X, cuMemsetD16Async, cuMemsetD16Async, 3020,                                          \
      (CUdeviceptr to, unsigned short value, size_t count, CUstream stream))                       \
    AND_PTDS(X, cuMemsetD32_v2, cuMemsetD32, 3020, (CUdeviceptr to, unsigned value, size_t count)) \
    AND_PTSZ(X, cuMemsetD32Async, cuMemsetD32Async, 3020,                                          \
      (CUdeviceptr to, unsigned value, size_t count, CUstream stream))                             \
    AND_PTDS(X, cuMemsetD2D8_v2, cuMemsetD2D8, 3020,                                               \
      (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height))            \
    AND_PTSZ(X, cuMemsetD2D8Async, cuMemsetD2D8Async, 3020,                                        \
      (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height,             \
       CUstream stream))                                                                           \
    AND_PTDS(X, cuMemsetD2D16_v2, cuMemsetD2D16, 3020,                                             \
      (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height))           \
    AND_PTSZ(X, cuMemsetD2D16Async, cuMemsetD2D16Async, 3020,                                      \
      (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height,            \
       CUstream stream))                                                                           \
    AND_PTDS(X, cuMemsetD2D32_v2, cuMemsetD2D32, 3020,                                             \
      (CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height))                 \
    AND_PTSZ(X, cuMemsetD2D32Async, cuMemsetD2D32Async, 3020,                                      \
      (CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height,                  \
       CUstream stream))                                                                           \
    AND_PTSZ(X, cuMemcpyBatchAsync, cuMemcpyBatchAsync, 12080,                                     \
      (BATCH_PARAMETERS, size_t *failed, CUstream stream))                                         \
    AND_PTSZ(X, cuMemcpyBatchAsync_v2, cuMemcpyBatchAsync, 13000,                                  \
      (BATCH_PARAMETERS, CUstream stream))                                                         \
    AND_PTSZ(X, cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync, 12080,                                 \
      (size_t count, BatchCopy3D *copies, size_t *failed, uint64_t flags, CUstream stream))        \
    AND_PTSZ(X, cuMemcpy3DBatchAsync_v2, cuMemcpy3DBatchAsync, 13000,                              \
      (size_t count, BatchCopy3D *copies, uint64_t flags, CUstream stream))                        \
    X(cuLaunchKernel, cuLaunchKernel, 4000, LEGACY, (LAUNCH_PARAMETERS, void **extra))             \
    X(cuLaunchKernel_ptsz, cuLaunchKernel, 7000, PER_THREAD_DEFAULT,                               \
      (LAUNCH_PARAMETERS, void **extra))                                                           \
    X(cuLaunchKernelEx, cuLaunchKernelEx, 11060, LEGACY, (LAUNCH_EX_PARAMETERS))                   \
    X(cuLaunchKernelEx_ptsz, cuLaunchKernelEx, 11060, PER_THREAD_DEFAULT, (LAUNCH_EX_PARAMETERS))  \
    X(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, 9000, LEGACY, (LAUNCH_PARAMETERS))     \
    X(cuLaunchCooperativeKernel_ptsz, cuLaunchCooperativeKernel, 9000, PER_THREAD_DEFAULT,         \
      (LAUNCH_PARAMETERS))                                                                         \
    X(cuLaunch, cuLaunch, 2000, LEGACY, (CUfunction function))                                     \
    X(cuLaunchGrid, cuLaunchGrid, 2000, LEGACY, (CUfunction function, int width, int height))      \
    X(cuLaunchGridAsync, cuLaunchGridAsync, 2000, LEGACY,                                          \
      (CUfunction function, int width, int height, CUstream stream))                               \
    X(cuLaunchCooperativeKernelMultiDevice, cuLaunchCooperativeKernelMultiDevice, 9000, LEGACY,    \
      (DeviceLaunch *launches, unsigned count, unsigned flags))                                    \
    X(cuGraphInstantiate, cuGraphInstantiate, 10000, LEGACY, (INSTANTIATE_PARAMETERS))             \
    X(cuGraphInstantiate_v2, cuGraphInstantiate, 11000, LEGACY, (INSTANTIATE_PARAMETERS))          \
    X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11040, LEGACY,                     \
      (CUgraphExec *exec, CUgraph graph, unsigned long long flags))                                \
    X(cuGraphInstantiateWithParams, cuGraphInstantiateWithParams, 12000, LEGACY,                   \
      (CUgraphExec *exec, CUgraph graph, void *parameters))                                        \
    X(cuGraphInstantiateWithParams_ptsz, cuGraphInstantiateWithParams, 12000, PER_THREAD_DEFAULT,  \
      (CUgraphExec *exec, CUgraph graph, void *parameters))                                        \
    X(cuGraphExecUpdate, cuGraphExecUpdate, 10020, LEGACY,                                         \
      (CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, int *verdict))                       \
    X(cuGraphExecUpdate_v2, cuGraphExecUpdate, 12000, LEGACY,                                      \
      (CUgraphExec exec, CUgraph graph, void *verdict))                                            \
    X(cuGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams, 10010, LEGACY,               \
      (CUgraphExec exec, CUgraphNode node, const KernelNodeParameters *parameters))                \
    X(cuGraphExecKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams, 12000, LEGACY,            \
      (CUgraphExec exec, CUgraphNode node, const KernelNodeParameters *parameters))                \
    X(cuGraphExecMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, 10020, LEGACY,               \
      (CUgraphExec exec, CUgraphNode node, const void *parameters, CUcontext context))             \
    X(cuGraphExecMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, 10020, LEGACY,               \
      (CUgraphExec exec, CUgraphNode node, const void *parameters, CUcontext context))             \
    X(cuGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams, 10020, LEGACY,                   \
      (CUgraphExec exec, CUgraphNode node, const void *parameters))                                \
    X(cuGraphExecNodeSetParams, cuGraphExecNodeSetParams, 12020, LEGACY,                           \
      (CUgraphExec exec, CUgraphNode node, void *parameters))                                      \
    X(cuGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams, 11010, LEGACY,       \
      (CUgraphExec exec, CUgraphNode node, CUgraph child))                                         \
    X(cuGraphNodeSetEnabled, cuGraphNodeSetEnabled, 11060, LEGACY,                                 \
      (CUgraphExec exec, CUgraphNode node, unsigned enabled))                                      \
    X(cuGraphExecDestroy, cuGraphExecDestroy, 10000, LEGACY, (CUgraphExec exec))                   \
    X(cuGraphLaunch, cuGraphLaunch, 10000, LEGACY, (CUgraphExec graph, CUstream stream))           \
    X(cuGraphLaunch_ptsz, cuGraphLaunch, 10000, PER_THREAD_DEFAULT,                                \
      (CUgraphExec graph, CUstream stream))

/* Entry points that the agent only calls. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDriverGetVersion, (int *version))                                                          \
    X(cuGetErrorName, (CUresult result, const char **name))                                        \
    X(cuDeviceGetCount, (int *count))                                                              \
    X(cuDeviceGetName, (char *name, int size, CUdevice device))                                    \
    X(cuDeviceGetAttribute, (int *value, int attribute, CUdevice device))                          \
    X(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active))                 \
    X(cuCtxGetCurrent, (CUcontext *context))                                                       \
    X(cuCtxGetId, (CUcontext context, unsigned long long *id))                                     \
    X(cuCtxGetDevice, (CUdevice *device))                                                          \
    X(cuCtxPushCurrent_v2, (CUcontext context))                                                    \
    X(cuCtxPopCurrent_v2, (CUcontext *context))                                                    \
    X(cuStreamGetCtx, (CUstream stream, CUcontext *context))                                       \
    X(cuStreamGetCtx_v2, (CUstream stream, CUcontext *context, void **green_context))              \
    X(cuStreamGetId, (CUstream stream, unsigned long long *id))                                    \
    X(cuStreamQuery, (CUstream stream))                                                            \
    X(cuStreamIsCapturing, (CUstream stream, int *capturing))                                      \
    X(cuThreadExchangeStreamCaptureMode, (int *mode))                                              \
    X(cuModuleGetGlobal_v2, (CUdeviceptr *address, size_t *size, CUmodule module, const char *name)) \
    X(cuFuncGetModule, (CUmodule *module, CUfunction function))                                    \
    X(cuFuncGetParamInfo, (CUfunction function, size_t index, size_t *offset, size_t *size))       \
    X(cuFuncGetName, (const char **name, CUfunction function))                                     \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor,                                                 \
      (int *blocks, CUfunction function, int block_size, size_t shared_bytes))                     \
    X(cuKernelGetLibrary, (CUlibrary *library, CUkernel kernel))                                   \
    X(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags))                         \
    X(cuGraphClone, (CUgraph *copy, CUgraph graph))                                                \
    X(cuGraphDestroy, (CUgraph graph))                                                             \
    X(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count))                         \
    X(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *nodes, size_t *count))           \
    X(cuGraphNodeGetDependencies_v2,                                                               \
      (CUgraphNode node, CUgraphNode *nodes, void *edge_data, size_t *count))                      \
    X(cuGraphNodeGetType, (CUgraphNode node, int *type))                                           \
    X(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *child))                           \
    X(cuGraphKernelNodeGetParams, (CUgraphNode node, KernelNodeParameters *parameters))            \
    X(cuGraphKernelNodeSetParams, (CUgraphNode node, const KernelNodeParameters *parameters))      \
    X(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, KernelNodeParameters *parameters))         \
    X(cuGraphKernelNodeSetParams_v2, (CUgraphNode node, const KernelNodeParameters *parameters))   \
    X(cuGraphMemcpyNodeSetParams, (CUgraphNode node, const void *parameters))                      \
    X(cuGraphMemsetNodeSetParams, (CUgraphNode node, const void *parameters))                      \
    X(cuGraphHostNodeSetParams, (CUgraphNode node, const void *parameters))                        \
    X(cuGraphKernelNodeGetAttribute, (CUgraphNode node, int attribute, void *value))               \
    X(cuStreamCreate, (CUstream *stream, unsigned flags))                                          \
    X(cuLinkCreate_v2, (JIT_PARAMETERS, CUlinkState *state))                                       \
    X(cuLinkAddData_v2,                                                                            \
      (CUlinkState state, int type, const void *data, size_t size, const char *name, JIT_PARAMETERS)) \
    X(cuLinkComplete, (CUlinkState state, void **cubin, size_t *size))                             \
    X(cuLinkDestroy, (CUlinkState state))                                                          \
    X(cuMemHostRegister_v2, (void *memory, size_t size, unsigned flags))                           \
    X(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *memory, unsigned flags))          \
    X(cuEventCreate, (CUevent *event, unsigned flags))                                             \
    X(cuEventRecord, (CUevent event, CUstream stream))                                             \
    X(cuEventQuery, (CUevent event))                                                               \
    X(cuEventElapsedTime, (float *milliseconds, CUevent from, CUevent to))                         \
    X(cuPointerGetAttributes, (unsigned count, int *which, void **values, CUdeviceptr address))    \
    X(cuArray3DGetDescriptor_v2, (ArrayShape *shape, CUarray array))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators */
typedef struct {
#define X(symbol, name, version, stream, parameters) CUresult(*symbol) parameters;
    DRIVER_HOOKS(X)
#undef X
#define X(symbol, parameters) CUresult(*symbol) parameters;
    DRIVER_CALLS(X)
#undef X
} Driver;
/* NOLINTEND(bugprone-macro-parentheses) */

/* Once bound, no entry is NULL. One that the driver lacks gives CUDA_ERROR_NOT_SUPPORTED, unless
 * an older form of it can stand in. Whatever CUDA 10.2 lacks, callers must manage without. */
extern Driver driver;

/* Whether the address lies in some libcuda. */
bool driver_is_at(const void *address);

/* Binds to the libcuda that holds this address. False if it lies in no libcuda, or in another
 * than the one already bound. */
bool driver_bind_at(const void *address);

/* Binds to a libcuda that the program has loaded, unless already bound. Loads nothing. */
bool driver_bind_loaded(void);

/* Until this call, the program can unload the bound libcuda and choose another. */
void driver_keep(void);

/* The bound libcuda's file. */
const char *driver_path(void);

/* The bound driver's own symbol, or NULL. */
void *driver_symbol(const char *symbol);

const char *driver_error_name(CUresult result);

#endif
