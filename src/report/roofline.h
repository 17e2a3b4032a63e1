/* The limits of a GPU, and a kernel's place under them. */
#ifndef WARPMETER_REPORT_ROOFLINE_H
#define WARPMETER_REPORT_ROOFLINE_H

#include "arch/arch.h"
#include "metrics/metric.h"
#include "store/reader.h"

/* Each second, at the device's highest clocks. 0 where it is unknown. */
typedef struct {
    double flops[PIPE_COUNT];
    double dram_bytes;
} Ceilings;

/* All are unknown for NULL. */
Ceilings device_ceilings(const StoredDevice *device);
/* As fp32, or tensor_fp16. */
const char *pipe_name(Pipe pipe);

typedef enum {
    BOUND_UNKNOWN, /* a ceiling or the DRAM traffic is */
    BOUND_COMPUTE,
    BOUND_MEMORY,
} Bound;

/* A figure that is unknown is negative. */
typedef struct {
    Pipe pipe;         /* the one that is busiest */
    double flops;      /* of that pipe, each second: timed */
    double dram_bytes; /* read and written, each second: timed and modelled */
    double intensity;  /* the first over the second: modelled; unknown if there is no traffic */
    double compute_share, memory_share; /* of the two ceilings, as fractions */
    Bound bound;                        /* the ceiling that it is nearer to */
} RooflinePoint;

/* Takes a KernelSum's `joined`, or a launch's quantities. False unless they have both a time and
 * counts of operations. */
bool roofline_place(const Quantities *quantities, const StoredDevice *device, RooflinePoint *point);
/* "compute", "memory", or "". */
const char *bound_name(Bound bound);

#endif
