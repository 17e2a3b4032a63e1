/* Libraries and their kernels, which become a module and functions in each context on first use. */
#include "fake.h"

#include <stdio.h>

struct CUlib_st {
    bool live;
    Buffer cubin;
    CUmodule modules[MAX_CONTEXTS];
};

struct CUkern_st {
    bool live;
    CUlibrary library;
    char name[128];
};

static struct CUlib_st libraries[8];
static struct CUkern_st kernels[64];

static CUresult library_load(CUlibrary *library, const void *image) {
    for (CUlibrary slot = libraries; slot < libraries + COUNT_OF(libraries); slot++) {
        if (slot->live)
            continue;
        CUresult result = compile_image(image, &slot->cubin);
        slot->live = !result;
        *library = slot;
        return result;
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult library_find_module(CUmodule *module, CUlibrary library) {
    if (!IS_LIVE(library, libraries))
        return misuse(ERROR_INVALID_HANDLE, "used a dead library");
    if (!current_context())
        return ERROR_INVALID_CONTEXT;
    CUmodule *instance = &library->modules[current_context()->index];
    CUresult result = *instance ? CUDA_SUCCESS : module_load(instance, library->cubin.data);
    *module = *instance;
    return result;
}

CUresult kernel_find_function(CUfunction *function, CUkernel kernel) {
    if (!IS_LIVE(kernel, kernels))
        return ERROR_INVALID_HANDLE;
    CUmodule module = NULL;
    CUresult result = library_find_module(&module, kernel->library);
    return result ? result : module_find_function(function, module, kernel->name);
}

void libraries_drop_context(CUcontext context) {
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        libraries[i].modules[context->index] = NULL;
}

#define IGNORE_LIBRARY_PARAMETERS()                                                                \
    (void)options, (void)values, (void)option_count, (void)library_options, (void)library_values,  \
        (void)library_option_count

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, LIBRARY_PARAMETERS) {
    ENTER();
    IGNORE_LIBRARY_PARAMETERS();
    return library_load(library, image);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, LIBRARY_PARAMETERS) {
    ENTER();
    IGNORE_LIBRARY_PARAMETERS();
    Buffer file = {0};
    bool found = read_file(path, &file) && buffer_extend(&file, 1);
    CUresult result = found ? library_load(library, file.data) : ERROR_FILE_NOT_FOUND;
    buffer_clear(&file);
    return result;
}

CUresult cuLibraryUnload(CUlibrary library) {
    ENTER();
    if (!IS_LIVE(library, libraries))
        return misuse(ERROR_INVALID_HANDLE, "unloaded a dead library");
    streams_wait();
    for (size_t i = 0; i < MAX_CONTEXTS; i++)
        if (library->modules[i])
            module_drop(library->modules[i]);
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (kernels[i].library == library)
            kernels[i] = (struct CUkern_st){0};
    buffer_clear(&library->cubin);
    *library = (struct CUlib_st){0};
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    ENTER();
    return library_find_module(module, library);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    ENTER();
    CUkernel slot = NULL;
    for (CUkernel other = kernels; other < kernels + COUNT_OF(kernels); other++)
        if (other->live ? other->library == library && strcmp(other->name, name) == 0 : !slot)
            slot = other;
    if (!slot || !IS_LIVE(library, libraries))
        return ERROR_INVALID_HANDLE;
    *slot = (struct CUkern_st){.live = true, .library = library};
    snprintf(slot->name, sizeof slot->name, "%s", name);
    *kernel = slot;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetAttribute(int *value, int attribute, CUkernel kernel, CUdevice device) {
    (void)device;
    CUfunction function;
    CUresult result = cuKernelGetFunction(&function, kernel);
    return result == CUDA_SUCCESS ? cuFuncGetAttribute(value, attribute, function) : result;
}

CUresult cuKernelSetAttribute(int attribute, int value, CUkernel kernel, CUdevice device) {
    (void)device;
    CUfunction function;
    CUresult result = cuKernelGetFunction(&function, kernel);
    return result == CUDA_SUCCESS ? cuFuncSetAttribute(function, attribute, value) : result;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    ENTER();
    return kernel_find_function(function, kernel);
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) {
    ENTER();
    if (!IS_LIVE(kernel, kernels))
        return ERROR_INVALID_HANDLE;
    *library = kernel->library;
    return CUDA_SUCCESS;
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, int config, CUdevice device) {
    ENTER();
    (void)device;
    CUfunction function;
    CUresult result = kernel_find_function(&function, kernel);
    if (!result)
        function->cache_config = config;
    return result;
}
