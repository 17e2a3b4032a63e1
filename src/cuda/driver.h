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
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, LEGACY,                            \
      (CUcontext *context, CUdevice device))                                                       \
    X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, LEGACY, (CUdevice device))       \
    X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, LEGACY, (CUdevice device))   \
    X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, LEGACY, (CUdevice device))           \
    X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, LEGACY, (CUdevice device))       \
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
    X(cuFuncSetCacheConfig, cuFuncSetCacheConfig, 3000, LEGACY, (CUfunction function, int config)) \
    X(cuKernelSetCacheConfig, cuKernelSetCacheConfig, 12000, LEGACY,                               \
      (CUkernel kernel, int config, CUdevice device))                                              \
    X(cuLaunchKernel, cuLaunchKernel, 4000, LEGACY, (LAUNCH_PARAMETERS, void **extra))             \
    X(cuLaunchKernel_ptsz, cuLaunchKernel, 7000, PER_THREAD_DEFAULT,                               \
      (LAUNCH_PARAMETERS, void **extra))                                                           \
    X(cuLaunchKernelEx, cuLaunchKernelEx, 11060, LEGACY, (LAUNCH_EX_PARAMETERS))                   \
    X(cuLaunchKernelEx_ptsz, cuLaunchKernelEx, 11060, PER_THREAD_DEFAULT, (LAUNCH_EX_PARAMETERS))  \
    X(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, 9000, LEGACY, (LAUNCH_PARAMETERS))     \
    X(cuLaunchCooperativeKernel_ptsz, cuLaunchCooperativeKernel, 9000, PER_THREAD_DEFAULT,         \
      (LAUNCH_PARAMETERS))                                                                         \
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
    X(cuDeviceGetName, (char *name, int size, CUdevice device))                                    \
    X(cuDeviceGetAttribute, (int *value, int attribute, CUdevice device))                          \
    X(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active))                 \
    X(cuCtxGetCurrent, (CUcontext *context))                                                       \
    X(cuCtxGetId, (CUcontext context, unsigned long long *id))                                     \
    X(cuCtxGetDevice, (CUdevice *device))                                                          \
    X(cuCtxPushCurrent_v2, (CUcontext context))                                                    \
    X(cuCtxPopCurrent_v2, (CUcontext *context))                                                    \
    X(cuStreamGetCtx, (CUstream stream, CUcontext *context))                                       \
    X(cuStreamGetId, (CUstream stream, unsigned long long *id))                                    \
    X(cuStreamQuery, (CUstream stream))                                                            \
    X(cuStreamIsCapturing, (CUstream stream, int *capturing))                                      \
    X(cuThreadExchangeStreamCaptureMode, (int *mode))                                              \
    X(cuModuleGetGlobal_v2, (CUdeviceptr *address, size_t *size, CUmodule module, const char *name)) \
    X(cuFuncSetAttribute, (CUfunction function, int attribute, int value))                         \
    X(cuFuncGetModule, (CUmodule *module, CUfunction function))                                    \
    X(cuFuncGetName, (const char **name, CUfunction function))                                     \
    X(cuKernelGetLibrary, (CUlibrary *library, CUkernel kernel))                                   \
    X(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count))                         \
    X(cuGraphNodeGetType, (CUgraphNode node, int *type))                                           \
    X(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *child))                           \
    X(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, KernelNodeParameters *parameters))         \
    X(cuGraphKernelNodeSetParams_v2, (CUgraphNode node, const KernelNodeParameters *parameters))   \
    X(cuGraphKernelNodeGetAttribute, (CUgraphNode node, int attribute, void *value))               \
    X(cuStreamCreate, (CUstream *stream, unsigned flags))                                          \
    X(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size, CUstream stream))      \
    X(cuLinkCreate_v2, (JIT_PARAMETERS, CUlinkState *state))                                       \
    X(cuLinkAddData_v2,                                                                            \
      (CUlinkState state, int type, const void *data, size_t size, const char *name, JIT_PARAMETERS)) \
    X(cuLinkComplete, (CUlinkState state, void **cubin, size_t *size))                             \
    X(cuLinkDestroy, (CUlinkState state))                                                          \
    X(cuMemAlloc_v2, (CUdeviceptr *address, size_t size))                                          \
    X(cuMemFree_v2, (CUdeviceptr address))                                                         \
    X(cuMemHostRegister_v2, (void *memory, size_t size, unsigned flags))                           \
    X(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *memory, unsigned flags))          \
    X(cuMemsetD8Async, (CUdeviceptr address, unsigned char value, size_t size, CUstream stream))   \
    X(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream))      \
    X(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t size))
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

/* Once bound, no entry is NULL: one that the driver lacks gives CUDA_ERROR_NOT_SUPPORTED. */
extern Driver driver;

/* Binds to the libcuda that holds this address. False if it lies in no libcuda, or in another
 * than the one already bound. */
bool driver_bind_at(const void *address);

/* Binds to a libcuda that the program has loaded, unless already bound. Loads nothing. */
bool driver_bind_loaded(void);

/* The bound driver's own symbol, or NULL. */
void *driver_symbol(const char *symbol);

const char *driver_error_name(CUresult result);

#endif
