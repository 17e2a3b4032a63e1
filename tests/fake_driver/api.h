/* What the fake libcuda exports: all that the agent uses, and what the test program needs too. */
#ifndef WARPMETER_FAKE_DRIVER_API_H
#define WARPMETER_FAKE_DRIVER_API_H

#include "cuda/driver.h"

typedef struct CUgraph_st *CUgraph;

/* clang-format off */
#define PROGRAM_CALLS(X)                                                                           \
    X(cuCtxCreate_v2, (CUcontext *context, unsigned flags, CUdevice device))                       \
    X(cuCtxSetCurrent, (CUcontext context))                                                        \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuStreamCreate, (CUstream *stream, unsigned flags))                                          \
    X(cuStreamBeginCapture_v2, (CUstream stream, int mode))                                        \
    X(cuStreamEndCapture, (CUstream stream, CUgraph *graph))                                       \
    X(cuGraphInstantiateWithFlags, (CUgraphExec *exec, CUgraph graph, unsigned long long flags))   \
    X(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size, CUstream stream))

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
