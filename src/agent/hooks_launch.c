/* The hooks on every form of launch. */
#include "agent/hooks.h"
#include "agent/launches.h"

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
