/* Another library's cuInit and cuLaunchKernel, which say that they ran. They find the driver's by
 * RTLD_NEXT, as a preloaded tool does, or by loading it, as a library of stubs does. */
#include "cuda/types.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static void *pass_on(const char *symbol) {
    printf("%s by %s\n", symbol, WAY);
    return dlsym(strcmp(WAY, "next") == 0 ? RTLD_NEXT : dlopen("libcuda.so.1", RTLD_NOW), symbol);
}

EXPORT CUresult cuInit(unsigned flags) {
    return ((__typeof__(cuInit) *)pass_on("cuInit"))(flags);
}

EXPORT CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void **arguments, void **extra) {
    return ((__typeof__(cuLaunchKernel) *)pass_on("cuLaunchKernel"))(
        function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
        arguments, extra);
}

/* Spelt like an entry point, and none. */
EXPORT int cuFileRead(void) {
    return 42;
}

/* The library's own use of its stub. */
EXPORT CUresult start_cuda(void) {
    return cuInit(0);
}
