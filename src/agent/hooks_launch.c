/* The hooks on every form of launch. */
#include "agent/hooks.h"
#include "agent/launches.h"

#include <string.h>

#define CONFIG                                                                                     \
    { {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0 }

static CUresult run(const Hook *hook, Launch launch) {
    return hook->active ? launch_measuring(&launch) : launch_unchanged(&launch);
}

CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) {
    HOOK(hook);
    return run(&hook, (Launch){LAUNCH_PLAIN, false, CONFIG, function, arguments, extra});
}

CUresult cuLaunchKernel_ptsz(LAUNCH_PARAMETERS, void **extra) {
    HOOK(hook);
    return run(&hook, (Launch){LAUNCH_PLAIN, true, CONFIG, function, arguments, extra});
}

CUresult cuLaunchCooperativeKernel(LAUNCH_PARAMETERS) {
    HOOK(hook);
    return run(&hook, (Launch){LAUNCH_COOPERATIVE, false, CONFIG, function, arguments, NULL});
}

CUresult cuLaunchCooperativeKernel_ptsz(LAUNCH_PARAMETERS) {
    HOOK(hook);
    return run(&hook, (Launch){LAUNCH_COOPERATIVE, true, CONFIG, function, arguments, NULL});
}

CUresult cuLaunchKernelEx(LAUNCH_EX_PARAMETERS) {
    HOOK(hook);
    if (!config)
        return driver.cuLaunchKernelEx(config, function, arguments, extra);
    return run(&hook, (Launch){LAUNCH_EXTENDED, false, *config, function, arguments, extra});
}

CUresult cuLaunchKernelEx_ptsz(LAUNCH_EX_PARAMETERS) {
    HOOK(hook);
    if (!config)
        return driver.cuLaunchKernelEx_ptsz(config, function, arguments, extra);
    return run(&hook, (Launch){LAUNCH_EXTENDED, true, *config, function, arguments, extra});
}

static CUresult launched_by_grid(const Hook *hook, CUresult result, CUfunction function,
                                 CUstream stream) {
    if (hook->active && result == CUDA_SUCCESS)
        launch_note_deprecated(function, (CUlaunchConfig){.stream = stream});
    return result;
}

CUresult cuLaunch(CUfunction function) {
    HOOK(hook);
    return launched_by_grid(&hook, driver.cuLaunch(function), function, NULL);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
    HOOK(hook);
    return launched_by_grid(&hook, driver.cuLaunchGrid(function, width, height), function, NULL);
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
    HOOK(hook);
    return launched_by_grid(&hook, driver.cuLaunchGridAsync(function, width, height, stream),
                            function, stream);
}

CUresult cuLaunchCooperativeKernelMultiDevice(DeviceLaunch *launches, unsigned count,
                                              unsigned flags) {
    HOOK(hook);
    CUresult result = driver.cuLaunchCooperativeKernelMultiDevice(launches, count, flags);
    for (unsigned i = 0; hook.active && result == CUDA_SUCCESS && i < count; i++) {
        CUlaunchConfig config = {.shared_bytes = launches[i].shared_bytes,
                                 .stream = launches[i].stream};
        memcpy(config.grid, launches[i].grid, sizeof config.grid);
        memcpy(config.block, launches[i].block, sizeof config.block);
        launch_note_deprecated(launches[i].function, config);
    }
    return result;
}
