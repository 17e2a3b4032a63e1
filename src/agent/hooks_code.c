/* The hooks that follow GPU code from its loading to its kernels' handles. */
#include "agent/calls.h"
#include "agent/hooks.h"
#include "agent/kernels.h"
#include "agent/preloading.h"
#include "agent/streams.h"

#define CALLER calls_caller()
#define NO_JIT ((JitOptions){0})

static bool is_anchored(const Image *image) {
    return image && image->anchored;
}

static CUresult loaded_module(const Hook *hook, CUresult result, const CUmodule *module,
                              Image *image) {
    if (hook->active && result == CUDA_SUCCESS)
        handles_add_loaded(*module, HANDLE_MODULE, stream_current_context(), image);
    else
        image_free(image);
    return result;
}

static CUresult loaded_library(const Hook *hook, CUresult result, const CUlibrary *library,
                               Image *image) {
    if (hook->active && result == CUDA_SUCCESS)
        handles_add_loaded(*library, HANDLE_LIBRARY, NULL, image);
    else
        image_free(image);
    return result;
}

/* Each load tries the anchored image first, if there is one. Should the driver refuse that, the
 * program's own is loaded, and only kernels that use function pointers go uncounted. */

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    HOOK(hook);
    Image *image = hook.active ? image_from_file(path, NO_JIT) : NULL;
    bool done =
        is_anchored(image) && driver.cuModuleLoadData(module, image->anchored) == CUDA_SUCCESS;
    return loaded_module(&hook, done ? CUDA_SUCCESS : driver.cuModuleLoad(module, path), module,
                         image);
}

static CUresult load_module(const Hook *hook, CUresult (*load)(CUmodule *, const void *),
                            CUmodule *module, const void *bytes, const void *caller) {
    Image *image = hook->active ? image_from_memory(bytes, caller, NO_JIT) : NULL;
    bool done = is_anchored(image) && load(module, image->anchored) == CUDA_SUCCESS;
    return loaded_module(hook, done ? CUDA_SUCCESS : load(module, bytes), module, image);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    HOOK(hook);
    return load_module(&hook, driver.cuModuleLoadData, module, image, CALLER);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    HOOK(hook);
    return load_module(&hook, driver.cuModuleLoadFatBinary, module, image, CALLER);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, JIT_PARAMETERS) {
    HOOK(hook);
    JitOptions jit = {option_count, options, values};
    Image *kept = hook.active ? image_from_memory(image, CALLER, jit) : NULL;
    bool done = is_anchored(kept) && driver.cuModuleLoadDataEx(module, kept->anchored, option_count,
                                                               options, values) == CUDA_SUCCESS;
    CUresult result = done
                          ? CUDA_SUCCESS
                          : driver.cuModuleLoadDataEx(module, image, option_count, options, values);
    return loaded_module(&hook, result, module, kept);
}

#define LIBRARY_ARGUMENTS                                                                          \
    options, values, option_count, library_options, library_values, library_option_count

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, LIBRARY_PARAMETERS) {
    HOOK(hook);
    JitOptions jit = {option_count, options, values};
    Image *kept = hook.active ? image_from_memory(image, CALLER, jit) : NULL;
    bool done = is_anchored(kept) && driver.cuLibraryLoadData(library, kept->anchored,
                                                              LIBRARY_ARGUMENTS) == CUDA_SUCCESS;
    CUresult result =
        done ? CUDA_SUCCESS : driver.cuLibraryLoadData(library, image, LIBRARY_ARGUMENTS);
    return loaded_library(&hook, result, library, kept);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, LIBRARY_PARAMETERS) {
    HOOK(hook);
    Image *image =
        hook.active ? image_from_file(path, (JitOptions){option_count, options, values}) : NULL;
    bool done = is_anchored(image) && driver.cuLibraryLoadData(library, image->anchored,
                                                               LIBRARY_ARGUMENTS) == CUDA_SUCCESS;
    CUresult result =
        done ? CUDA_SUCCESS : driver.cuLibraryLoadFromFile(library, path, LIBRARY_ARGUMENTS);
    return loaded_library(&hook, result, library, image);
}

static Buffer before_unload(const Hook *hook, const void *owner) {
    Buffer removed = {0};
    if (hook->active && owner)
        handles_remove(owner, NULL, &removed);
    return removed;
}

static CUresult after_unload(CUresult result, Buffer *removed) {
    if (result == CUDA_SUCCESS)
        kernels_discard(removed, true);
    else if (removed->size)
        handles_restore(removed);
    return result;
}

CUresult cuModuleUnload(CUmodule module) {
    HOOK(hook);
    Buffer removed = before_unload(&hook, module);
    return after_unload(driver.cuModuleUnload(module), &removed);
}

CUresult cuLibraryUnload(CUlibrary library) {
    HOOK(hook);
    Buffer removed = before_unload(&hook, library);
    return after_unload(driver.cuLibraryUnload(library), &removed);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    HOOK(hook);
    CUresult result = driver.cuModuleGetFunction(function, module, name);
    if (hook.active && result == CUDA_SUCCESS) {
        handles_add_function(*function, stream_current_context(), module, name);
        preloading_note(*function);
    }
    return result;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    HOOK(hook);
    CUresult result = driver.cuLibraryGetModule(module, library);
    if (hook.active && result == CUDA_SUCCESS)
        handles_add_part(*module, HANDLE_MODULE, stream_current_context(), library, NULL);
    return result;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    HOOK(hook);
    CUresult result = driver.cuLibraryGetKernel(kernel, library, name);
    if (hook.active && result == CUDA_SUCCESS)
        handles_add_part(*kernel, HANDLE_KERNEL, NULL, library, name);
    return result;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    HOOK(hook);
    CUresult result = driver.cuKernelGetFunction(function, kernel);
    if (hook.active && result == CUDA_SUCCESS) {
        kernel_note_function(*function, kernel, stream_current_context());
        preloading_note(*function);
    }
    return result;
}

CUresult cuFuncGetAttribute(int *value, int attribute, CUfunction function) {
    HOOK(hook);
    if (hook.active)
        preloading_note(function);
    return driver.cuFuncGetAttribute(value, attribute, function);
}

CUresult cuKernelGetAttribute(int *value, int attribute, CUkernel kernel, CUdevice device) {
    HOOK(hook);
    if (hook.active)
        preloading_note(kernel);
    return driver.cuKernelGetAttribute(value, attribute, kernel, device);
}

CUresult cuFuncSetAttribute(CUfunction function, int attribute, int value) {
    HOOK(hook);
    CUresult result = driver.cuFuncSetAttribute(function, attribute, value);
    if (hook.active)
        handles_note_change(function);
    return result;
}

CUresult cuKernelSetAttribute(int attribute, int value, CUkernel kernel, CUdevice device) {
    HOOK(hook);
    CUresult result = driver.cuKernelSetAttribute(attribute, value, kernel, device);
    if (hook.active)
        handles_note_change(kernel);
    return result;
}

CUresult cuFuncSetCacheConfig(CUfunction function, int config) {
    HOOK(hook);
    CUresult result = driver.cuFuncSetCacheConfig(function, config);
    if (hook.active && result == CUDA_SUCCESS)
        handles_set_cache_config(function, config);
    return result;
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, int config, CUdevice device) {
    HOOK(hook);
    CUresult result = driver.cuKernelSetCacheConfig(kernel, config, device);
    if (hook.active && result == CUDA_SUCCESS)
        handles_set_cache_config(kernel, config);
    return result;
}
