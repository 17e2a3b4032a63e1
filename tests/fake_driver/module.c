/* Modules and their functions. */
#include "fake.h"

static struct CUmod_st modules[64];

void module_drop(CUmodule module) {
    for (unsigned i = 0; i < module->variable_count; i++)
        if (!module->variables[i].is_constant)
            memory_remove(module->variables[i].address);
    if (module->constants)
        memory_remove(module->constants);
    buffer_clear(&module->cubin);
    *module = (struct CUmod_st){0};
}

void modules_drop_context(CUcontext context) {
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (modules[i].live && modules[i].context == context)
            module_drop(&modules[i]);
}

CUresult module_load(CUmodule *module, const void *image) {
    CUmodule slot = modules;
    while (slot->live)
        if (++slot == modules + COUNT_OF(modules))
            return misuse(CUDA_ERROR_OUT_OF_MEMORY, "modules are leaking");
    *slot = (struct CUmod_st){.live = true, .context = current_context()};
    CUresult result = compile_image(image, &slot->cubin);
    if (!result && !cubin_load(slot))
        result = misuse(ERROR_INVALID_IMAGE, "a cubin is malformed");
    for (unsigned i = 0; !result && i < slot->function_count; i++) {
        if (function_is_twin(&slot->functions[i])) {
            journal("twin", "\"kernel\": \"%s\"", slot->functions[i].name);
            result = told_to_fail("twin-load") ? ERROR_INVALID_IMAGE : CUDA_SUCCESS;
        }
    }
    if (result)
        module_drop(slot);
    else
        *module = slot;
    return result;
}

CUresult module_find_function(CUfunction *function, CUmodule module, const char *name) {
    if (!IS_LIVE(module, modules))
        return misuse(ERROR_INVALID_HANDLE, "searched a dead module");
    for (unsigned i = 0; i < module->function_count; i++) {
        if (strcmp(module->functions[i].name, name) == 0) {
            *function = &module->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return ERROR_NOT_FOUND;
}

bool function_is_live(CUfunction function) {
    return IS_LIVE(function, modules);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    ENTER_CONTEXT();
    Buffer file = {0};
    bool found = read_file(path, &file) && buffer_extend(&file, 1);
    CUresult result = found ? module_load(module, file.data) : ERROR_FILE_NOT_FOUND;
    buffer_clear(&file);
    return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    return module_load(module, image);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, JIT_PARAMETERS) {
    ENTER_CONTEXT();
    for (unsigned i = 0; i < option_count; i++)
        journal("load_option", "\"option\": %d, \"value\": %zu", options[i], (size_t)values[i]);
    return module_load(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    return module_load(module, image);
}

CUresult fakeModuleLoad(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    return module_load(module, image);
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER();
    if (!IS_LIVE(module, modules))
        return misuse(ERROR_INVALID_HANDLE, "unloaded a dead module");
    streams_wait();
    module_drop(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER();
    return module_find_function(function, module, name);
}

CUresult fakeModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER();
    return module_find_function(function, module, name);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                              const char *name) {
    ENTER();
    if (!IS_LIVE(module, modules))
        return misuse(ERROR_INVALID_HANDLE, "searched a dead module");
    for (unsigned i = 0; i < module->variable_count; i++) {
        if (strcmp(module->variables[i].name, name) != 0)
            continue;
        if (address)
            *address = (CUdeviceptr)module->variables[i].address;
        if (size)
            *size = module->variables[i].size;
        return CUDA_SUCCESS;
    }
    return ERROR_NOT_FOUND;
}

#define ENTER_FUNCTION()                                                                           \
    ENTER();                                                                                       \
    if (!function_is_live(function))                                                               \
    return ERROR_INVALID_HANDLE

CUresult cuFuncGetAttribute(int *value, int attribute, CUfunction function) {
    ENTER_FUNCTION();
    if ((size_t)attribute >= COUNT_OF(function->attributes) ||
        (driver_version < 11080 && attribute > CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT))
        return ERROR_INVALID_VALUE;
    *value = function->attributes[attribute];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, int attribute, int value) {
    ENTER_FUNCTION();
    if (attribute < CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        (size_t)attribute >= COUNT_OF(function->attributes))
        return ERROR_INVALID_VALUE;
    function->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction function, int config) {
    ENTER_FUNCTION();
    function->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                     int block_size, size_t shared_bytes) {
    ENTER_FUNCTION();
    (void)shared_bytes;
    *blocks = block_size > 0 ? 2048 / block_size : 0;
    return *blocks ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
    ENTER_FUNCTION();
    *module = function->module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    ENTER();
    if (!function_is_live(function) || index >= function->parameter_count)
        return ERROR_INVALID_VALUE;
    *offset = function->parameters[index].offset;
    *size = function->parameters[index].size;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    ENTER_FUNCTION();
    *name = function->name;
    return CUDA_SUCCESS;
}
