/* The sums behind a report on traces, made in one pass over their accesses. */
#ifndef WARPMETER_REPORT_TRACE_SUMMARY_H
#define WARPMETER_REPORT_TRACE_SUMMARY_H

#include "report/block_sums.h"
#include "report/report.h"
#include "report/reuse.h"

/* Of traced launches. Only the traffic follows the filter's spaces and allocations. */
typedef struct {
    uint64_t launches, accesses, packed_bytes, cut_short;
    uint64_t ended, requests; /* the launches whose end came, and what their probes sampled */
    WideCount thread_cycles, probe_cycles;
    uint64_t timed; /* launches */
    WideCount traced_ns;
    uint64_t compared; /* the launches with both a traced time and one in the baseline */
    WideCount compared_ns, baseline_ns;
    Traffic traffic;
} TraceSum;

/* How many times longer tracing made them. False if that is unknown. */
bool trace_sum_estimated_stretch(const TraceSum *sum, double *stretch);
bool trace_sum_measured_stretch(const TraceSum *sum, double *stretch);

typedef struct {
    size_t recording;
    uint64_t id;
    const StoredSetup *setup;
    int64_t start_ns; /* of the traced run, if it is timed */
    const char *cut_short;
    TraceSum sum;
} LaunchSum;

/* An allocation, or the rest of one process's space. */
typedef struct {
    size_t recording;
    const StoredProcess *process;
    AccessSpace space;
    Region region; /* of no bytes for the rest */
    Traffic traffic;
} PlaceSum;

/* A kernel's accesses of one space and kind, at one line or else at one instruction. */
typedef struct {
    uint32_t kernel_id;
    const StoredKernel *kernel;
    const StoredSite *site; /* the first */
    bool whole_line;
    AccessSpace space;
    Traffic traffic;
} LineSum;

struct TraceSummary {
    TraceSum total;
    Traffic by_space[ACCESS_SPACES][ACCESS_KINDS];
    Buffer kernels;      /* TraceSum, by the id of the report's KernelSum */
    Spool launches;      /* LaunchSum, in order; only if the request keeps them */
    Groups places;       /* PlaceSum, the most requests first */
    Groups lines;        /* LineSum, likewise */
    Bandwidth bandwidth; /* of global and local memory, from the earliest run's start */
    bool has_reuse;
    ReuseSum reuse;
    uint64_t latencies[LATENCY_BUCKETS];
};

/* NULL for lack of memory; ask report_check too. */
TraceSummary *trace_summary_new(const Report *report);
void trace_summary_free(TraceSummary *summary);

/* The recordings of a report share its sample, spaces and allocations. */
static inline const StoredTracing *report_tracing(const Report *report, size_t recording) {
    return &BUFFER_ITEMS(&report->traces, TraceReader)[recording].tracing;
}

static inline const TraceSum *kernel_trace_sum(const Report *report, const KernelSum *kernel) {
    return &BUFFER_ITEMS(&report->summary->kernels, TraceSum)[kernel->id];
}

/* NULL if the cursor's launch was not traced. `next` starts at 0, and the cursor must not skip. */
const LaunchSum *launch_trace_sum(const LaunchCursor *cursor, size_t *next);

#endif
