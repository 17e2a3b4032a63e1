/* How many of a launch's blocks fit on an SM at once, by the rules of CUDA's occupancy calculator.
 */
#ifndef WARPMETER_METRICS_OCCUPANCY_H
#define WARPMETER_METRICS_OCCUPANCY_H

#include <stdbool.h>

#include "wire/events.h"

typedef struct {
    uint32_t blocks_per_sm, warps_per_sm;
    /* warps, blocks, registers or shared_memory; several that tie are joined by "+". */
    char limiter[48];
} Occupancy;

/* False if the architecture, or one of the figures that it rests on, is unknown. */
bool occupancy_compute(const WireDevice *device, const WireKernel *kernel, const WireLaunch *launch,
                       Occupancy *occupancy);

#endif
