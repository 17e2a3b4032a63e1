/* Every form of launch: check it, journal it, and put it on its stream. */
#include "fake.h"

#include <stdio.h>
#include <stdlib.h>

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

void launch_journal(const char *event, const char *call, const Launch *launch, CUstream stream) {
    const CUlaunchConfig *config = &launch->config;
    char hex[2 * sizeof launch->parameters + 1] = "";
    for (size_t i = 0; i < launch->parameter_bytes; i++)
        snprintf(hex + 2 * i, 3, "%02x", launch->parameters[i]);
    CUfunction function = launch->function;
    journal(event,
            "\"call\": \"%s\", \"kernel\": \"%s\", \"twin\": %s, \"grid\": [%u, %u, %u], "
            "\"block\": [%u, %u, %u], \"shared_bytes\": %u, \"stream\": %u, \"captured\": %s, "
            "\"attributes\": %u, \"carveout\": %d, \"cache_config\": %d, \"parameters\": \"%s\"",
            call, function->name, function_is_twin(function) ? "true" : "false", config->grid[0],
            config->grid[1], config->grid[2], config->block[0], config->block[1], config->block[2],
            config->shared_bytes, stream_id(stream), stream_is_capturing(stream) ? "true" : "false",
            config->attributes ? config->attribute_count : 0,
            function->attributes[CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT], function->cache_config,
            hex);
}

CUresult launch_prepare(Launch *launch, const CUlaunchConfig *config, CUfunction function,
                        void **arguments, void **extra) {
    if (!function_is_live(function) && kernel_find_function(&function, (CUkernel)function))
        return misuse(ERROR_INVALID_HANDLE, "launched a dead function");
    if (function->module->context != current_context())
        return misuse(ERROR_INVALID_HANDLE, "launched a function of another context");
    *launch = (Launch){
        .function = function,
        .blocks = config->grid[0] * config->grid[1] * config->grid[2],
        .threads = config->block[0] * config->block[1] * config->block[2],
        .config = *config,
    };
    if (!pack_parameters(launch, arguments, extra, &launch->parameter_bytes))
        return misuse(ERROR_INVALID_VALUE, "a launch's parameters do not fit its kernel");
    if (!launch->blocks || !launch->threads || launch->threads > 1024 ||
        config->shared_bytes >
            (unsigned)function->attributes[CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES])
        return ERROR_INVALID_VALUE;
    if (function_is_twin(function) && told_to_fail("twin-launch"))
        return ERROR_LAUNCH_OUT_OF_RESOURCES;
    return CUDA_SUCCESS;
}

bool launches_block(void) {
    return getenv("FAKE_CUDA_BLOCKING") != NULL;
}

static CUresult launch(const char *call, CUlaunchConfig config, CUfunction function,
                       void **arguments, void **extra) {
    if (!config.stream && strstr(call, "_ptsz"))
        config.stream = CU_STREAM_PER_THREAD;
    Launch job = {.function = function};
    CUresult result = launch_prepare(&job, &config, function, arguments, extra);
    if (result)
        return result;
    launch_journal("launch", call, &job, config.stream);
    /* A thread could not answer within the microseconds that a GPU does. */
    if (strcmp(job.function->name, "warpmeter_read_clock") == 0 && stream_is_idle(config.stream)) {
        kernel_run(&job);
        return CUDA_SUCCESS;
    }
    if (launches_block() && !stream_is_capturing(config.stream)) {
        stream_wait(config.stream);
        if (!fault)
            kernel_run(&job);
        return fault;
    }
    if (!stream_is_capturing(config.stream))
        return stream_add(config.stream, kernel_run, &job, sizeof job);
    graph_add_kernel(stream_capture(config.stream), &job);
    return CUDA_SUCCESS;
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

/* No call here sets a function's parameters or block, so it must take none, and gets one thread. */
CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
    ENTER_CONTEXT();
    CUlaunchConfig config = {{width, height, 1}, {1, 1, 1}, 0, stream, NULL, 0};
    return launch(__func__, config, function, NULL, NULL);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
    return cuLaunchGridAsync(function, width, height, NULL);
}

CUresult cuLaunch(CUfunction function) {
    return cuLaunchGrid(function, 1, 1);
}

CUresult cuLaunchCooperativeKernelMultiDevice(DeviceLaunch *launches, unsigned count,
                                              unsigned flags) {
    ENTER_CONTEXT();
    if (count != 1 || flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUlaunchConfig config = {.shared_bytes = launches->shared_bytes, .stream = launches->stream};
    memcpy(config.grid, launches->grid, sizeof config.grid);
    memcpy(config.block, launches->block, sizeof config.block);
    return launch(__func__, config, launches->function, launches->arguments, NULL);
}
