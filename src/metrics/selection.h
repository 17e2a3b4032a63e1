/* The metrics that a user asked for, under the names that they used. */
#ifndef WARPMETER_METRICS_SELECTION_H
#define WARPMETER_METRICS_SELECTION_H

#include "base/status.h"
#include "metrics/metric.h"

typedef struct {
    const Metric *metric;
    char name[METRIC_NAME_SIZE];
    MetricUnit unit; /* under this name */
    unsigned scale;  /* turns a MetricValue's fraction into that unit */
    bool named;      /* and not only brought in by "all" or "memory" */
} MetricChoice;

/* All zero is empty. */
typedef struct {
    Buffer choices;
} MetricSelection;

MetricChoice metric_choice(const Metric *metric);
/* Fails, with the reason or a suggestion, on a name that is unavailable or unknown. */
bool metric_choice_find(const char *name, MetricChoice *choice, Status *status);

/* Whether it is a memory metric that was neither named nor recorded, and would only be blanks. */
bool metric_choice_is_idle(const MetricChoice *choice, TallySet recorded);

/* Adds a list of names separated by commas, in which "all" stands for every metric that is
 * available, and "memory" for those of memory traffic. */
bool selection_add_list(MetricSelection *selection, const char *list, Status *status);
/* Does nothing if the name is there already. */
void selection_add(MetricSelection *selection, MetricChoice choice);
TallySet selection_tallies(const MetricSelection *selection);
/* And, unless there are times, the metrics that need them. */
void selection_drop_idle(MetricSelection *selection, TallySet recorded, bool timed);
/* Refuses a timed metric that the user named. */
bool selection_check_untimed(const MetricSelection *selection, Status *status);
/* Of the metrics that pass the test, with `lead` before the first and spaces between. */
void selection_add_names(const MetricSelection *selection, bool (*test)(const Metric *metric),
                         const char *lead, Buffer *text);
void selection_clear(MetricSelection *selection);

static inline size_t selection_count(const MetricSelection *selection) {
    return BUFFER_COUNT(&selection->choices, MetricChoice);
}

static inline const MetricChoice *selection_at(const MetricSelection *selection, size_t index) {
    return &BUFFER_ITEMS(&selection->choices, MetricChoice)[index];
}

#endif
