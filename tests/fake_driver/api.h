/* What the fake libcuda exports: all that the agent uses, and what the test program needs too. */
#ifndef WARPMETER_FAKE_DRIVER_API_H
#define WARPMETER_FAKE_DRIVER_API_H

#include "cuda/driver.h"

typedef struct {
    char bytes[64];
} IpcHandle;

/* clang-format off */
#define PROGRAM_CALLS(X)                                                                           \
    X(cuCtxCreate_v2, (CUcontext *context, unsigned flags, CUdevice device))                       \
    X(cuCtxSetCurrent, (CUcontext context))                                                        \
    X(cuStreamBeginCapture_v2, (CUstream stream, int mode))                                        \
    X(cuStreamEndCapture, (CUstream stream, CUgraph *graph))                                       \
    X(cuGraphCreate, (CUgraph *graph, unsigned flags))                                             \
    X(cuGraphAddKernelNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,           \
                             size_t after_count, const KernelNodeParameters *parameters))          \
    X(cuGraphAddHostNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,             \
                           size_t after_count, const void *parameters))                            \
    X(cuGraphAddKernelNode_v2, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,        \
                                size_t after_count, const KernelNodeParameters *parameters))       \
    X(cuGraphAddChildGraphNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,       \
                                 size_t after_count, CUgraph child))                               \
    X(cuGetExportTable, (const void **table, const void *id))                                      \
    X(cuTexRefSetMipmapLevelClamp, (void *texture, float least, float most))                       \
    X(cuIpcOpenMemHandle_v2, (CUdeviceptr *address, IpcHandle handle, unsigned flags))             \
    X(cuTensorMapEncodeIm2colWide,                                                                 \
      (size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, int g, int h, size_t i,         \
       size_t j, size_t k, size_t l, size_t m, size_t n, size_t o, size_t p))

/* No real driver has these. They stand for its private tables, which no hook sees. */
#define PRIVATE_CALLS(X)                                                                           \
    X(fakeModuleLoad, (CUmodule *module, const void *image))                                       \
    X(fakeModuleGetFunction, (CUfunction *function, CUmodule module, const char *name))
/* clang-format on */

#pragma GCC visibility push(default)
#define X(symbol, name, version, stream, parameters) CUresult symbol parameters;
DRIVER_HOOKS(X)
#undef X
#define X(symbol, parameters) CUresult symbol parameters;
DRIVER_CALLS(X)
PROGRAM_CALLS(X)
PRIVATE_CALLS(X)
#undef X
#pragma GCC visibility pop

#endif
