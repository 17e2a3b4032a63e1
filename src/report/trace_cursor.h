/* Walks over the traced launches of a report, and over their accesses. */
#ifndef WARPMETER_REPORT_TRACE_CURSOR_H
#define WARPMETER_REPORT_TRACE_CURSOR_H

#include "report/block_sums.h"
#include "report/report.h"

/* Start with {.launches.report = report}, and clear it in any case. Afterwards ask report_check. */
typedef struct {
    LaunchCursor launches;
    TraceReader *reader; /* at the launch's first block */
    StoredTrace trace;
    const StoredSite *sites;
    const ProcessRegions *regions; /* as they were at the launch */
    RegionHistory history;         /* private */
} TraceCursor;

bool report_next_trace(TraceCursor *cursor);
void trace_cursor_clear(TraceCursor *cursor);

/* The accesses that the report's filter takes, launch by launch, in the order in which they came.
 * Start with {.traces.launches.report = report}, and clear it in any case. */
typedef struct {
    TraceCursor traces;
    const Access *access;
    const uint64_t *listed; /* for request_addresses */
    /* Private. */
    BlockWorker worker;
    size_t next, next_address;
} AccessCursor;

bool report_next_access(AccessCursor *cursor);
void access_cursor_clear(AccessCursor *cursor);

#endif
