/* CUDA 10 cannot change which function a node of an executable graph runs. There, the changes go
 * into a second executable graph, which is launched in the first one's place. */
#ifndef WARPMETER_CUDA_OLD_GRAPHS_H
#define WARPMETER_CUDA_OLD_GRAPHS_H

#include "cuda/driver.h"

/* Gives a CUDA 10 driver's table the later entry points that allow that, and wraps those that must
 * then keep both graphs alike. */
void old_graphs_install(Driver *table);

#endif
