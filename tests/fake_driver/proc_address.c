/* cuGetProcAddress, by the versions in the toolkit's cudaTypedefs.h. */
#include "fake.h"

typedef struct {
    const char *name;
    int version;
    bool per_thread;
    void *entry;
} Export;

#define SINCE(version, name, symbol)                                                               \
    { #name, version, false, (void *)(symbol) }
#define PLAIN(version, name) SINCE(version, name, name)
#define PER_THREAD(version, name)                                                                  \
    { #name, version, true, (void *)name##_ptsz }

/* The last row that fits is the answer. */
static const Export exports[] = {
    PLAIN(11030, cuGetProcAddress),
    SINCE(12000, cuGetProcAddress, cuGetProcAddress_v2),
    PLAIN(2000, cuInit),
    SINCE(3020, cuCtxCreate, cuCtxCreate_v2),
    PLAIN(2000, cuCtxDestroy),
    SINCE(4000, cuCtxDestroy, cuCtxDestroy_v2),
    PLAIN(4000, cuCtxSetCurrent),
    PLAIN(2000, cuCtxSynchronize),
    PLAIN(7000, cuDevicePrimaryCtxRetain),
    PLAIN(7000, cuDevicePrimaryCtxRelease),
    SINCE(11000, cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2),
    PLAIN(7000, cuDevicePrimaryCtxReset),
    SINCE(11000, cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2),
    PLAIN(2000, cuModuleLoad),
    PLAIN(2000, cuModuleLoadData),
    PLAIN(2010, cuModuleLoadDataEx),
    PLAIN(2000, cuModuleLoadFatBinary),
    PLAIN(2000, cuModuleUnload),
    PLAIN(2000, cuModuleGetFunction),
    SINCE(3020, cuModuleGetGlobal, cuModuleGetGlobal_v2),
    PLAIN(12000, cuLibraryLoadData),
    PLAIN(12000, cuLibraryLoadFromFile),
    PLAIN(12000, cuLibraryUnload),
    PLAIN(12000, cuLibraryGetModule),
    PLAIN(12000, cuLibraryGetKernel),
    PLAIN(12000, cuKernelGetFunction),
    PLAIN(12000, cuKernelGetAttribute),
    PLAIN(12000, cuKernelSetCacheConfig),
    PLAIN(9000, cuFuncSetAttribute),
    PLAIN(3000, cuFuncSetCacheConfig),
    SINCE(3020, cuMemAlloc, cuMemAlloc_v2),
    SINCE(3020, cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2),
    SINCE(3020, cuMemcpyDtoH, cuMemcpyDtoH_v2),
    PLAIN(2000, cuStreamCreate),
    SINCE(10010, cuStreamBeginCapture, cuStreamBeginCapture_v2),
    PLAIN(10000, cuStreamEndCapture),
    PLAIN(11040, cuGraphInstantiateWithFlags),
    PLAIN(10000, cuGraphLaunch),
    PER_THREAD(10000, cuGraphLaunch),
    PLAIN(4000, cuLaunchKernel),
    PER_THREAD(7000, cuLaunchKernel),
    PLAIN(11060, cuLaunchKernelEx),
    PER_THREAD(11060, cuLaunchKernelEx),
    PLAIN(9000, cuLaunchCooperativeKernel),
    PER_THREAD(9000, cuLaunchCooperativeKernel),
};

static void *find(const char *name, int version, uint64_t flags) {
    void *entry = NULL;
    for (const Export *row = exports; row < exports + COUNT_OF(exports); row++)
        if (strcmp(row->name, name) == 0 && row->version <= version &&
            (!row->per_thread || flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            entry = row->entry;
    return entry;
}

CUresult cuGetProcAddress(const char *name, void **entry, int version, uint64_t flags) {
    *entry = find(name, version, flags);
    return *entry ? CUDA_SUCCESS : ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **entry, int version, uint64_t flags,
                             int *found) {
    enum {
        FOUND,
        SYMBOL_NOT_FOUND
    };
    *entry = find(name, version, flags);
    if (found)
        *found = *entry ? FOUND : SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
