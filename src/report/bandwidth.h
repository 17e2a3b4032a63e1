/* Bytes over time, in steps that widen until all the times seen fit. */
#ifndef WARPMETER_REPORT_BANDWIDTH_H
#define WARPMETER_REPORT_BANDWIDTH_H

#include "base/span.h"

#define BANDWIDTH_STEPS 256

typedef struct {
    uint64_t read, written;
} Flow;

/* All zero is empty. Step i starts at (first + i) * 2^shift nanoseconds. */
typedef struct {
    int64_t first;
    unsigned shift, count;
    Flow steps[BANDWIDTH_STEPS];
} Bandwidth;

/* Makes room for the time, and gives its step. */
Flow *bandwidth_reach(Bandwidth *bandwidth, int64_t time_ns);

static inline Flow *bandwidth_step(Bandwidth *bandwidth, int64_t time_ns) {
    uint64_t index = (uint64_t)(time_ns >> bandwidth->shift) - (uint64_t)bandwidth->first;
    return index < bandwidth->count ? &bandwidth->steps[index]
                                    : bandwidth_reach(bandwidth, time_ns);
}

/* Doubles the step. */
void bandwidth_widen(Bandwidth *bandwidth);
void bandwidth_add(Bandwidth *sum, const Bandwidth *more);

static inline uint64_t bandwidth_step_ns(const Bandwidth *bandwidth) {
    return UINT64_C(1) << bandwidth->shift;
}

static inline int64_t bandwidth_time_ns(const Bandwidth *bandwidth, unsigned step) {
    return (int64_t)(((uint64_t)bandwidth->first + step) << bandwidth->shift);
}

#endif
