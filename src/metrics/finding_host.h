/* Finds what leaves a GPU idle, or partly so, in one process's use of it. */
#ifndef WARPMETER_METRICS_FINDING_HOST_H
#define WARPMETER_METRICS_FINDING_HOST_H

#include "base/buffer.h"
#include "wire/events.h"

/* A call that waits for the GPU. */
typedef struct {
    int64_t start_ns, duration_ns;
    const char *name;
} HostWait;

/* A kernel, a copy or a memset. */
typedef struct {
    int64_t start_ns, duration_ns;
    int64_t called_ns; /* of a kernel; else its start */
    uint64_t stream;
    uint32_t kernel; /* the caller's number for it, or WIRE_NONE */
    bool in_graph;
    uint64_t bytes;
    WireMemory from, to;
} GpuWork;

#define FAULT_KERNELS 3

/* All zero is none. */
typedef struct {
    uint64_t count;   /* of launches, copies or waits */
    uint64_t idle_ns; /* of the GPU, between them */
    uint64_t busy_ns, saving_ns, bytes;
    int64_t first_ns, last_ns;                     /* on the host */
    uint32_t kernels[FAULT_KERNELS], kernel_count; /* the first few */
    bool more_kernels;
    const char *call;
} HostFault;

/* Start with the first three: the process's waits, by start. Add the work by start, then finish. */
typedef struct {
    const HostWait *(*wait_at)(const void *waits, size_t index);
    const void *waits;
    size_t wait_count;
    HostFault launch_bound, pageable, synchronising;
    uint64_t pinned_bytes, pinned_ns;
    /* Private. */
    HostFault stretch;
    GpuWork last;
    int64_t idle_from_ns;
    bool started;
} HostJudge;

void host_judge_add(HostJudge *judge, const GpuWork *work);
/* Empties the faults that would save too little of `busy_ns`, the GPU's time at work. */
void host_judge_finish(HostJudge *judge, uint64_t busy_ns);

/* What a launch that ran alone for this long would save with a block on every SM. */
uint64_t small_grid_saving_ns(uint64_t blocks, uint32_t sm_count, uint64_t alone_ns);

#endif
