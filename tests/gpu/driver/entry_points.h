// DRIVER(cuName) is that entry point: linked, or found at run time in the way the build chose.
#ifndef WARPMETER_TESTS_GPU_ENTRY_POINTS_H
#define WARPMETER_TESTS_GPU_ENTRY_POINTS_H

#include <cstdio>
#include <cstdlib>

#include <cuda.h>
#include <dlfcn.h>

// cuda.h declares these only for programs that use them in place of the plain forms.
extern "C" {
decltype(cuLaunchKernel) cuLaunchKernel_ptsz;
decltype(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
decltype(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
}

// Expands first, so that cuMemAlloc becomes "cuMemAlloc_v2".
#define EXPORTED_NAME(name) #name

inline void *found(void *address, const char *name) {
    if (!address) {
        fprintf(stderr, "cannot find %s\n", name);
        exit(1);
    }
    return address;
}

inline void *by_dlsym(const char *name) {
    static void *driver = found(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), "libcuda.so.1");
    return found(dlsym(driver, name), name);
}

inline void *by_proc_address(const char *name, cuuint64_t flags) {
    auto get = reinterpret_cast<decltype(&cuGetProcAddress)>(by_dlsym("cuGetProcAddress_v2"));
    void *address = nullptr;
    get(name, &address, CUDA_VERSION, flags, nullptr);
    return found(address, name);
}

#if defined(BY_PROC_ADDRESS)
#define DRIVER(name)                                                                               \
    reinterpret_cast<decltype(&name)>(by_proc_address(#name, CU_GET_PROC_ADDRESS_LEGACY_STREAM))
#define DRIVER_PER_THREAD(name)                                                                    \
    reinterpret_cast<decltype(&name)>(                                                             \
        by_proc_address(#name, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
#elif defined(BY_DLSYM)
#define DRIVER(name) reinterpret_cast<decltype(&name)>(by_dlsym(EXPORTED_NAME(name)))
#define DRIVER_PER_THREAD(name) DRIVER(name##_ptsz)
#else
#define DRIVER(name) name
#define DRIVER_PER_THREAD(name) name##_ptsz
#endif

#endif
