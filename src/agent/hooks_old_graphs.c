/* Changes to executable graphs that only cuda/old_graphs.h needs to see. */
#include "agent/hooks.h"

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters,
                                        CUcontext context) {
    HOOK(hook);
    return driver.cuGraphExecMemcpyNodeSetParams(exec, node, parameters, context);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters,
                                        CUcontext context) {
    HOOK(hook);
    return driver.cuGraphExecMemsetNodeSetParams(exec, node, parameters, context);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node, const void *parameters) {
    HOOK(hook);
    return driver.cuGraphExecHostNodeSetParams(exec, node, parameters);
}
