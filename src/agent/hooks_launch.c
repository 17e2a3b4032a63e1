/* The hooks on every form of launch. */
#include "agent/hooks.h"
#include "agent/launches.h"

#define CONFIG                                                                                     \
    { {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0 }

static CUresult run(Launch launch) {
    HOOK(hook);
    return hook.active ? launch_counting(&launch) : launch_unchanged(&launch);
}

static CUresult run_extended(bool per_thread, LAUNCH_EX_PARAMETERS) {
    if (config)
        return run((Launch){LAUNCH_EXTENDED, per_thread, *config, function, arguments, extra});
    HOOK(hook);
    return driver.cuLaunchKernelEx(config, function, arguments, extra);
}

static CUresult run_graph(bool per_thread, CUgraphExec graph, CUstream stream) {
    HOOK(hook);
    CUresult result =
        (per_thread ? driver.cuGraphLaunch_ptsz : driver.cuGraphLaunch)(graph, stream);
    if (hook.active && result == CUDA_SUCCESS)
        launch_note_graph(stream, per_thread);
    return result;
}

CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) {
    return run((Launch){LAUNCH_PLAIN, false, CONFIG, function, arguments, extra});
}

CUresult cuLaunchKernel_ptsz(LAUNCH_PARAMETERS, void **extra) {
    return run((Launch){LAUNCH_PLAIN, true, CONFIG, function, arguments, extra});
}

CUresult cuLaunchCooperativeKernel(LAUNCH_PARAMETERS) {
    return run((Launch){LAUNCH_COOPERATIVE, false, CONFIG, function, arguments, NULL});
}

CUresult cuLaunchCooperativeKernel_ptsz(LAUNCH_PARAMETERS) {
    return run((Launch){LAUNCH_COOPERATIVE, true, CONFIG, function, arguments, NULL});
}

CUresult cuLaunchKernelEx(LAUNCH_EX_PARAMETERS) {
    return run_extended(false, config, function, arguments, extra);
}

CUresult cuLaunchKernelEx_ptsz(LAUNCH_EX_PARAMETERS) {
    return run_extended(true, config, function, arguments, extra);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    return run_graph(false, graph, stream);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream) {
    return run_graph(true, graph, stream);
}
