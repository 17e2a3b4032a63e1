/* The driver's own PTX compiler, through the nvPTXCompiler interface that its library exports. */
#ifndef WARPMETER_CUDA_PTX_COMPILER_H
#define WARPMETER_CUDA_PTX_COMPILER_H

#include "base/buffer.h"

/* Appends the cubin. `options` are those of ptxas. False if the driver has no such interface, or
 * the compilation fails. */
bool ptx_compile(const char *ptx, const char *const *options, int option_count, Buffer *cubin);

#endif
