/* A report over one or more recordings: what to show, and the sums by kernel behind it. */
#ifndef WARPMETER_REPORT_REPORT_H
#define WARPMETER_REPORT_REPORT_H

#include "metrics/selection.h"
#include "report/layout.h"
#include "store/reader.h"

typedef enum {
    ROWS_KERNEL,
    ROWS_LAUNCH,
    ROWS_OPCODE,
    ROWS_INSTRUCTION,
    ROWS_CALL,
    ROWS_RANGE,
} ReportRows;

/* All is borrowed. */
typedef struct {
    Recording *recordings;
    size_t recording_count;
    const MetricSelection *metrics; /* if NULL or empty, those that the runs asked for */
    bool (*selects)(const void *filter, const char *mangled); /* NULL selects every kernel */
    const void *filter;
    ReportRows rows;
    size_t top; /* the number of kernels in a table; 0 for all */
} ReportRequest;

/* The counted launches of kernels with one name, library, register count and model of GPU. */
typedef struct {
    const StoredSetup *setup; /* of the first launch */
    uint32_t id;              /* in order of first launch */
    uint64_t launches;
    Quantities totals;
    WideCount weight;
    bool grid_varies, block_varies, shared_varies, limiter_varies;
} KernelSum;

/* The launches that were not counted for one reason. */
typedef struct {
    const StoredOutcome *outcome;
    uint64_t launches;
    uint32_t kernel_count;
    const char *kernels[3]; /* the first few */
} ReasonSum;

/* How often one kernel's launches had the same counts. */
typedef struct {
    uint32_t kernel, recording, code, counts;
    TallySet known;
    uint64_t times;
} CountsUse;

typedef struct {
    ReportRequest request;
    MetricSelection metrics;
    bool metrics_chosen; /* by the user, now or for the run; if not, they are all that exist */
    uint64_t launches, counted, filtered;
    Quantities totals;
    Buffer kernels; /* KernelSum, the most instructions first */
    Buffer reasons; /* ReasonSum, the most launches first; filtered launches are not among them */
    Buffer uses; /* CountsUse, by kernel, recording and code; only for opcodes and instructions */
    Buffer selected; /* a bool for each kernel of each recording in turn */
} Report;

/* Close it in either case. */
bool report_open(Report *report, const ReportRequest *request, Status *status);
void report_close(Report *report);

bool report_write_table(const Report *report, const Page *page, Status *status);
bool report_write_csv(const Report *report, FILE *out, Status *status);
bool report_write_json(const Report *report, FILE *out, Status *status);

/* Walks the launches that the filter selects. Start with {.report = report}. */
typedef struct {
    const Report *report;
    size_t recording, first_kernel;
    bool started;
    StoredLaunch launch;
} LaunchCursor;

bool report_next_launch(LaunchCursor *cursor);
/* Fails if a recording turned out to be damaged, or else if `enough_memory` is false. */
bool report_check(const Report *report, bool enough_memory, Status *status);

/* For a launch that was not counted, all are missing. */
void launch_quantities(const StoredLaunch *launch, Quantities *quantities);
/* As a fraction. */
bool setup_occupancy(const StoredSetup *setup, double *occupancy);

#endif
