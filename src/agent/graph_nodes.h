/* Listing the nodes of a graph that run kernels. */
#ifndef WARPMETER_AGENT_GRAPH_NODES_H
#define WARPMETER_AGENT_GRAPH_NODES_H

#include "agent/graph_execs.h"

/* Appends a GraphNode, with only its handles and rank set, for each kernel or conditional node, in
 * the order of their creation, depth first. Adds to `traits`. */
bool graph_nodes_list(CUgraph graph, Buffer *nodes, GraphTraits *traits);

/* Reorders `listed` so that each is at the index of the node that an update pairs it with. */
bool graph_nodes_pair(Buffer *listed, const GraphNode *nodes, size_t count);

#endif
