/* nvprof's tables, as text and CSV. */
#ifndef WARPMETER_REPORT_NVPROF_H
#define WARPMETER_REPORT_NVPROF_H

#include <stdio.h>

#include "metrics/selection.h"
#include "store/nvprof_profile.h"

/* In the order of the -u option. */
typedef enum {
    NVPROF_NS,
    NVPROF_US,
    NVPROF_MS,
    NVPROF_S,
    NVPROF_BY_COLUMN,
    NVPROF_BY_VALUE,
} NvprofTimeUnit;

typedef struct {
    bool csv, mangled;
    NvprofTimeUnit unit;
    bool gpu, api; /* the halves to show */
    bool trace, per_gpu;
} NvprofStyle;

/* Start with the public fields, and clear it in the end. */
typedef struct {
    const NvprofProfile *profile;
    NvprofStyle style;
    FILE *out;
    const char *prefix; /* of lines that are no table's */
    bool live;          /* so a trace counts from the run's start, and not from its first row */

    Buffer line, cell, names;
    unsigned cells;
    bool failed;
} NvprofPage;

/* Fails if memory ran out meanwhile. */
bool nvprof_page_clear(NvprofPage *page, Status *status);

void nvprof_print_summary(NvprofPage *page);
void nvprof_print_trace(NvprofPage *page);

/* A metric or event, and a bit for each scope that asks for it. */
typedef struct {
    MetricChoice choice;
    bool event;
    uint64_t scopes;
} NvprofCounter;

typedef struct {
    Recording *recording;
    const StoredProcess *process; /* the page's */
    const NvprofCounter *counters;
    size_t counter_count;
    const Spool *scopes; /* uint64_t: those that select each of the profile's activities */
} NvprofCounting;

void nvprof_print_counters(NvprofPage *page, const NvprofCounting *counting);

#define NVPROF_TITLE_SIZE 128
void nvprof_metric_title(const Metric *metric, char title[NVPROF_TITLE_SIZE]);

/* Demangled as nvprof does it. */
void nvprof_add_kernel_name(Buffer *text, const char *mangled);

#endif
