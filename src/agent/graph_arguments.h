/* A kernel can write to __constant__ variables through a pointer. Within a graph, the twins that
 * follow it would not see that, since their copies are made before the replay. */
#ifndef WARPMETER_AGENT_GRAPH_ARGUMENTS_H
#define WARPMETER_AGENT_GRAPH_ARGUMENTS_H

#include "agent/kernels.h"

typedef struct {
    CUgraph graph; /* NULL once read, or if there is none */
    Buffer words;  /* uint64_t: all that could be a pointer */
} GraphArguments;

/* Whether some kernel of the graph is given the address of a constant that this one reads. Drivers
 * before CUDA 12.4 do not tell where arguments lie. */
bool graph_arguments_reach_constants(GraphArguments *arguments, const Kernel *kernel);

#endif
