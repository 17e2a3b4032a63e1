/* The metrics: what each is called, and how it follows from a launch's counts and shape. */
#ifndef WARPMETER_METRICS_METRIC_H
#define WARPMETER_METRICS_METRIC_H

#include "base/text.h"
#include "wire/tally.h"

/* A quantity is a Tally or one of these, which need no probe. All add up over launches. */
enum {
    QUANTITY_BLOCKS = TALLY_COUNT,
    QUANTITY_WARPS,
    QUANTITY_THREADS,
    QUANTITY_RESIDENT_WARPS, /* that fit on an SM at once */
    QUANTITY_WARP_SLOTS,     /* that an SM has */
    /* From a clean time, in nanoseconds; then that times the device's peak rates. */
    QUANTITY_DURATION,
    QUANTITY_PEAK_SP,
    QUANTITY_PEAK_DP,
    QUANTITY_PEAK_HP, /* in flop_count_hp's units */
    QUANTITY_PEAK_DRAM,
    /* From warps' stamps: two parts and their wholes. All are 0 for a launch that has none. */
    QUANTITY_WARP_TIME,
    QUANTITY_SLOT_TIME,
    QUANTITY_BUSY_TIME,
    QUANTITY_SM_TIME,
    QUANTITY_COUNT
};

/* All zero is the sum of no launches. */
typedef struct {
    WideCount values[QUANTITY_COUNT];
    bool missing[QUANTITY_COUNT];
} Quantities;

typedef struct {
    unsigned quantity;
    int weight; /* 0 ends a list */
} MetricTerm;

typedef enum {
    UNIT_COUNT,   /* the sum of the terms */
    UNIT_RATIO,   /* that, over the divisor */
    UNIT_PERCENT, /* 100 times that */
    UNIT_FLOPS,   /* that, each second */
    UNIT_BYTES_PER_SECOND,
} MetricUnit;

#define METRIC_MAX_TERMS 11

typedef struct {
    const char *name; /* nvprof's, where it has one */
    const char *group, *description;
    /* Nsight Compute's, separated by spaces. Globs, for a metric that is unavailable. */
    const char *other_names;
    const char *unavailable; /* why; NULL for one that is exact, timed or modelled */
    MetricUnit unit;
    MetricTerm terms[METRIC_MAX_TERMS + 1], divisor[METRIC_MAX_TERMS + 1];
    unsigned ratio_scale; /* what 100% reads under another name that ends in .ratio */
    bool full_when_idle;  /* 100% if the divisor is 0, where others have no value */
    bool headline;        /* in the table that is shown when no metric is named */
} Metric;

extern const Metric metric_table[];
extern const size_t metric_table_size;

typedef struct {
    bool known;
    WideCount count; /* for UNIT_COUNT */
    double fraction; /* for the others: never scaled to a percentage */
} MetricValue;

/* One that is both timed and modelled is modelled. */
const char *metric_kind(const Metric *metric);
bool metric_is_modelled(const Metric *metric);
/* Whether it needs a clean time. */
bool metric_is_timed(const Metric *metric);
/* Whether it comes from the stamps of warps alone. */
bool metric_is_of_residence(const Metric *metric);
/* Whether each memory instruction has a figure of its own. */
bool metric_is_of_memory(const Metric *metric);
/* That of --metrics memory. */
bool metric_is_in_memory_set(const Metric *metric);
const char *metric_unit_name(MetricUnit unit);
TallySet metric_tallies(const Metric *metric);
/* Whether its tallies are known, even if it has no value for lack of anything to divide by. */
bool metric_was_counted(const Metric *metric, const Quantities *quantities);
/* False if a quantity is missing, or the sum is negative. */
bool metric_add_up(const MetricTerm *terms, const Quantities *quantities, WideCount *sum);
MetricValue metric_evaluate(const Metric *metric, const Quantities *quantities);

/* Steps through a metric's other names; `*cursor` starts at `other_names`. */
#define METRIC_NAME_SIZE 128
bool metric_next_name(const char **cursor, char name[METRIC_NAME_SIZE]);

void quantities_set_shape(Quantities *quantities, const uint32_t grid[3], const uint32_t block[3]);
void quantities_add(Quantities *sum, const Quantities *more);
void quantities_add_range(Quantities *sum, const Quantities *more, unsigned first, unsigned end);

#endif
