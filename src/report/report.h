/* A report over one or more recordings: what to show, and the sums by kernel behind it. */
#ifndef WARPMETER_REPORT_REPORT_H
#define WARPMETER_REPORT_REPORT_H

#include "metrics/selection.h"
#include "report/access_filter.h"
#include "report/layout.h"
#include "report/timing.h"
#include "store/spool.h"

typedef enum {
    ROWS_KERNEL,
    ROWS_LAUNCH,
    ROWS_OPCODE,
    ROWS_INSTRUCTION,
    ROWS_CALL,
    ROWS_RANGE,
    ROWS_ALLOCATION,
    ROWS_LINE,
} ReportRows;

/* What a table shows in place of its rows. */
typedef enum {
    VIEW_ROWS,
    VIEW_SOURCE,
    VIEW_FINDINGS,
} ReportView;

/* All is borrowed. */
typedef struct {
    Recording *recordings;
    size_t recording_count;
    const MetricSelection *metrics; /* if NULL or empty, those that the runs asked for */
    bool (*selects)(const void *filter, const char *mangled); /* NULL selects every kernel */
    const void *filter;
    ReportRows rows;
    ReportView view;
    size_t top; /* the number of kernels in a table; 0 for all */
    /* For traces only. */
    AccessFilter accesses;
    Recording *baselines; /* timed runs of the same program */
    size_t baseline_count;
    bool lists_accesses; /* so that they need not be summed */
    bool keeps_launches; /* each one's sums, for the formats and rows that show them */
} ReportRequest;

/* The counted, timed or traced launches of kernels with one name, library, register count and model
 * of GPU. */
typedef struct {
    const StoredSetup *setup; /* of the first launch */
    uint32_t id;              /* in order of first launch */
    uint64_t launches;        /* in a joined report, those counted; `time` has those timed */
    Quantities totals;
    /* Over the launches that have both a time and counts, or, `by_shape`, the mean counts of
     * others. */
    Quantities joined;
    uint64_t joined_launches, by_shape;
    TimeSum time;
    uint64_t by_events; /* launches */
    WideCount weight;
    bool grid_varies, block_varies, shared_varies, limiter_varies;
} KernelSum;

/* The launches that were not counted or timed for one reason, or that fell back to events. */
typedef struct {
    const char *reason;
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

/* The launches that were cut short for one reason. */
typedef struct {
    const char *reason;
    uint64_t launches;
} CutSum;

typedef struct TraceSummary TraceSummary;

typedef struct {
    ReportRequest request;
    MetricSelection metrics;
    bool metrics_chosen; /* by the user, now or for the run; if not, they are all that exist */
    bool timed;          /* all the recordings are, and then no metric is shown */
    uint64_t launches, counted, filtered; /* `counted` stands for timed and traced too */
    uint64_t by_events;
    bool joined, once; /* all the recordings have times and counts; some from a single run */
    uint64_t timed_launches, joined_launches, by_shape; /* if joined */
    Quantities joined_totals;
    Buffer unjoined; /* ReasonSum of the launches that give no rates */
    Buffer merged;   /* Recording: timed and counted ones, joined, which `request` then has */
    Timing timing;
    Quantities totals;
    Buffer kernels;   /* KernelSum, the most instructions or time first */
    Buffer reasons;   /* ReasonSum, the most launches first; filtered launches are not among them */
    Buffer fallbacks; /* ReasonSum, likewise */
    Buffer kernel_ids; /* parallel to `selected`: a KernelSum's id plus one, or 0 */
    Spool uses; /* CountsUse, by kernel, recording and code; some may be of the same counts */
    TallySet recorded;     /* in at least one launch */
    Buffer selected;       /* a bool for each kernel of each recording in turn */
    bool traced;           /* all the recordings are; only then are the next three set */
    Buffer traces;         /* a TraceReader for each recording */
    Groups cuts;           /* CutSum */
    TraceSummary *summary; /* NULL where accesses are listed */
} Report;

/* Close it in either case. */
bool report_open(Report *report, const ReportRequest *request, Status *status);
void report_close(Report *report);

static inline bool report_has_times(const Report *report) {
    return report->timed || report->joined;
}

/* From the sum that suits the metric. */
static inline MetricValue kernel_metric(const KernelSum *kernel, const Metric *metric) {
    return metric_evaluate(metric, metric_is_timed(metric) ? &kernel->joined : &kernel->totals);
}

bool report_write_table(const Report *report, const Page *page, Status *status);
bool report_write_csv(const Report *report, FILE *out, Status *status);
bool report_write_json(const Report *report, FILE *out, Status *status);
/* In the layout of Nsight Compute's --csv --page raw. */
bool report_write_ncu_csv(const Report *report, FILE *out, Status *status);
/* Of a timed or traced report, as a Chrome JSON trace. */
bool report_write_perfetto(const Report *report, FILE *out, Status *status);

/* Walks the launches that the filter selects. Start with {.report = report}. */
typedef struct {
    const Report *report;
    size_t recording, first_kernel;
    bool started;
    StoredLaunch launch;
} LaunchCursor;

bool report_next_launch(LaunchCursor *cursor);
/* Walks a timed report's activities by start, over all recordings; kernels as the filter selects.
 * Start with {.report = report}, and walk to the end or clear it. */
typedef struct {
    const Report *report;
    size_t recording;
    StoredActivity activity;
    Buffer heads; /* private */
} ActivityCursor;

bool report_next_activity(ActivityCursor *cursor);
void activity_cursor_clear(ActivityCursor *cursor);

/* What to add to a recording's times to count them from the earliest run's start. */
int64_t report_offset_ns(const Report *report, size_t recording);
size_t report_process_count(const Report *report);

/* Fails if a recording turned out to be damaged, or else if `enough_memory` is false. */
bool report_check(const Report *report, bool enough_memory, Status *status);

/* For a launch that was not counted, all but those of its time are missing. */
void launch_quantities(const StoredLaunch *launch, Quantities *quantities);
/* As a fraction. */
bool setup_occupancy(const StoredSetup *setup, double *occupancy);

#endif
