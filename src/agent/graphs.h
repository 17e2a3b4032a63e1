/* Measuring the kernels of CUDA graphs.
 *
 * The program's own graphs are never changed. Once the driver has instantiated or updated an
 * executable graph as the program asked, its kernel nodes are changed to their twins, each with a
 * table of its own. After each replay, collectors follow in the stream. */
#ifndef WARPMETER_AGENT_GRAPHS_H
#define WARPMETER_AGENT_GRAPHS_H

#include "cuda/types.h"

#include <stdbool.h>

/* Each follows the driver call of that name, once it has succeeded. */
void graph_instantiated(CUgraphExec handle, CUgraph graph, bool for_device_launch);
void graph_updated(CUgraphExec handle, CUgraph graph);
void graph_kernel_set(CUgraphExec handle, CUgraphNode node, const KernelNodeParameters *parameters);
void graph_child_set(CUgraphExec handle, CUgraphNode node, CUgraph child);
void graph_node_enabled(CUgraphExec handle, CUgraphNode node, bool enabled);

/* Before the driver can reuse the handle. */
void graph_destroying(CUgraphExec handle);

CUresult graph_replay(CUresult (*launch)(CUgraphExec, CUstream), CUgraphExec handle,
                      CUstream stream, bool per_thread_stream);

/* The context is gone. */
void graphs_close(CUcontext context);

#endif
