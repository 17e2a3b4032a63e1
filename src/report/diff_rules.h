/* What diff compares, and the rules of --fail-if. */
#ifndef WARPMETER_REPORT_DIFF_RULES_H
#define WARPMETER_REPORT_DIFF_RULES_H

#include "metrics/selection.h"

typedef enum {
    MEASURE_LAUNCHES,
    MEASURE_TIME,
    MEASURE_AVERAGE_TIME,
    MEASURE_REGISTERS,
    MEASURE_METRIC,
} MeasureKind;

typedef struct {
    MeasureKind kind;
    MetricChoice choice; /* for the other kinds, only its name and unit */
} Measure;

Measure measure_of_kind(MeasureKind kind);
/* Appends it, unless its name is there already. */
void measures_add(Buffer *measures, Measure measure);
/* As selection_add_list, with the other kinds' names too. */
bool measures_add_list(Buffer *measures, const char *list, Status *status);
/* exact, timed or modelled. */
const char *measure_kind_name(const Measure *measure);

static inline bool measure_is_time(const Measure *measure) {
    return measure->kind == MEASURE_TIME || measure->kind == MEASURE_AVERAGE_TIME;
}

typedef enum {
    RULE_ON_VALUE,   /* <80 */
    RULE_ON_CHANGE,  /* >+1000 */
    RULE_ON_PERCENT, /* >+2% */
} RuleSubject;

typedef struct {
    const char *text; /* borrowed */
    Measure measure;
    RuleSubject subject;
    bool if_below, if_equal, if_above;
    long double limit;
} Rule;

bool rule_parse(Rule *rule, const char *text, Status *status);
bool rule_is_broken(const Rule *rule, long double old, long double new);

#endif
