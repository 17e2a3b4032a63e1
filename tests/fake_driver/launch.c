/* Every form of launch: check it, journal it, and put it on its stream. */
#include "fake.h"

#include <stdio.h>

static bool pack_parameters(Launch *launch, void **arguments, void **extra, size_t *size) {
    CUfunction function = launch->function;
    unsigned count = function->parameter_count;
    *size =
        count ? function->parameters[count - 1].offset + function->parameters[count - 1].size : 0;
    if (*size > sizeof launch->parameters || (arguments && extra))
        return false;
    for (unsigned i = 0; arguments && i < count; i++)
        memcpy(launch->parameters + function->parameters[i].offset, arguments[i],
               function->parameters[i].size);
    if (!extra)
        return arguments || !count;

    const void *buffer = NULL;
    const size_t *buffer_size = NULL;
    for (; (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            buffer_size = extra[1];
    }
    if (!buffer || !buffer_size || *buffer_size < *size)
        return false;
    memcpy(launch->parameters, buffer, *size);
    return true;
}

static void journal_launch(const char *call, const CUlaunchConfig *config, const Launch *launch,
                           size_t size) {
    char hex[2 * sizeof launch->parameters + 1] = "";
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", launch->parameters[i]);
    CUfunction function = launch->function;
    journal("launch",
            "\"call\": \"%s\", \"kernel\": \"%s\", \"twin\": %s, \"grid\": [%u, %u, %u], "
            "\"block\": [%u, %u, %u], \"shared_bytes\": %u, \"stream\": %u, \"captured\": %s, "
            "\"attributes\": %u, \"carveout\": %d, \"cache_config\": %d, \"parameters\": \"%s\"",
            call, function->name, function_is_twin(function) ? "true" : "false", config->grid[0],
            config->grid[1], config->grid[2], config->block[0], config->block[1], config->block[2],
            config->shared_bytes, stream_id(config->stream),
            stream_is_capturing(config->stream) ? "true" : "false",
            config->attributes ? config->attribute_count : 0,
            function->attributes[CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT], function->cache_config,
            hex);
}

static CUresult launch(const char *call, CUlaunchConfig config, CUfunction function,
                       void **arguments, void **extra) {
    if (!config.stream && strstr(call, "_ptsz"))
        config.stream = CU_STREAM_PER_THREAD;
    if (!function_is_live(function) && kernel_find_function(&function, (CUkernel)function))
        return misuse(ERROR_INVALID_HANDLE, "launched a dead function");
    if (function->module->context != current_context())
        return misuse(ERROR_INVALID_HANDLE, "launched a function of another context");

    Launch job = {
        .function = function,
        .blocks = config.grid[0] * config.grid[1] * config.grid[2],
        .threads = config.block[0] * config.block[1] * config.block[2],
    };
    size_t size;
    if (!pack_parameters(&job, arguments, extra, &size))
        return misuse(ERROR_INVALID_VALUE, "a launch's parameters do not fit its kernel");
    if (!job.blocks || !job.threads || job.threads > 1024 ||
        config.shared_bytes > (unsigned)function->attributes[CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES])
        return ERROR_INVALID_VALUE;
    if (function_is_twin(function) && told_to_fail("twin-launch"))
        return ERROR_LAUNCH_OUT_OF_RESOURCES;
    journal_launch(call, &config, &job, size);
    return stream_add(config.stream, kernel_run, &job, sizeof job);
}

#define CONFIG                                                                                     \
    (CUlaunchConfig) {                                                                             \
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0       \
    }

CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) {
    ENTER_CONTEXT();
    return launch(__func__, CONFIG, function, arguments, extra);
}

CUresult cuLaunchKernel_ptsz(LAUNCH_PARAMETERS, void **extra) {
    ENTER_CONTEXT();
    return launch(__func__, CONFIG, function, arguments, extra);
}

CUresult cuLaunchKernelEx(LAUNCH_EX_PARAMETERS) {
    ENTER_CONTEXT();
    return launch(__func__, *config, function, arguments, extra);
}

CUresult cuLaunchKernelEx_ptsz(LAUNCH_EX_PARAMETERS) {
    ENTER_CONTEXT();
    return launch(__func__, *config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(LAUNCH_PARAMETERS) {
    ENTER_CONTEXT();
    return launch(__func__, CONFIG, function, arguments, NULL);
}

CUresult cuLaunchCooperativeKernel_ptsz(LAUNCH_PARAMETERS) {
    ENTER_CONTEXT();
    return launch(__func__, CONFIG, function, arguments, NULL);
}
