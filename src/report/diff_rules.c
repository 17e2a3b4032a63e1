#include "report/diff_rules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FORMS "; write one such as 'inst_executed>+2%%', 'time>+10us' or 'gld_efficiency<80'"
/* Of the limit, which in binary is seldom the decimal that was written. */
#define ROUNDING 1e-13L

static const char *const kind_names[MEASURE_METRIC] = {"launches", "time", "average_time",
                                                       "registers"};

Measure measure_of_kind(MeasureKind kind) {
    Measure measure = {.kind = kind, .choice = {.unit = UNIT_COUNT, .scale = 1}};
    snprintf(measure.choice.name, sizeof measure.choice.name, "%s", kind_names[kind]);
    return measure;
}

void measures_add(Buffer *measures, Measure measure) {
    for (size_t i = 0; i < BUFFER_COUNT(measures, Measure); i++)
        if (text_equal(BUFFER_ITEMS(measures, Measure)[i].choice.name, measure.choice.name))
            return;
    buffer_append(measures, &measure, sizeof measure);
}

static MeasureKind kind_named(const char *name) {
    MeasureKind kind = 0;
    while (kind < MEASURE_METRIC && !text_equal(kind_names[kind], name))
        kind++;
    return kind;
}

static Measure measure_named(MeasureKind kind) {
    Measure measure = measure_of_kind(kind);
    measure.choice.named = true;
    return measure;
}

bool measures_add_list(Buffer *measures, const char *list, Status *status) {
    bool valid = true;
    do {
        char name[METRIC_NAME_SIZE];
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length + (list[length] == ',');
        MetricSelection selection = {0};
        if (kind_named(name) != MEASURE_METRIC)
            measures_add(measures, measure_named(kind_named(name)));
        else
            valid = selection_add_list(&selection, name, status);
        for (size_t i = 0; i < selection_count(&selection); i++)
            measures_add(measures, (Measure){MEASURE_METRIC, *selection_at(&selection, i)});
        selection_clear(&selection);
    } while (valid && *list);
    return valid && (!measures->failed || status_no_memory(status));
}

const char *measure_kind_name(const Measure *measure) {
    return measure->kind == MEASURE_METRIC ? metric_kind(measure->choice.metric)
           : measure_is_time(measure)      ? "timed"
                                           : "exact";
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " ");
}

static bool take_measure(Rule *rule, const char **cursor, Status *status) {
    char name[METRIC_NAME_SIZE];
    size_t length = strcspn(*cursor, " <>!=");
    snprintf(name, sizeof name, "%.*s", (int)length, *cursor);
    *cursor = skip_spaces(*cursor + length);
    if (!length)
        return status_fail(status, "it names no metric" FORMS);
    MeasureKind kind = kind_named(name);
    rule->measure = kind == MEASURE_METRIC ? (Measure){.kind = kind} : measure_named(kind);
    return kind != MEASURE_METRIC || metric_choice_find(name, &rule->measure.choice, status);
}

static bool take_comparison(Rule *rule, const char **cursor, Status *status) {
    const char *at = *cursor;
    bool unequal = at[0] == '!' && at[1] == '=';
    rule->if_below = unequal || at[0] == '<';
    rule->if_above = unequal || at[0] == '>';
    if (!rule->if_below && !rule->if_above)
        return status_fail(status,
                           "it needs one of >, >=, <, <= and !=, in quotes for the shell" FORMS);
    rule->if_equal = !unequal && at[1] == '=';
    *cursor = skip_spaces(at + 1 + (at[1] == '='));
    return true;
}

static bool take_percent(Rule *rule, Status *status) {
    if (rule->subject == RULE_ON_CHANGE)
        rule->subject = RULE_ON_PERCENT;
    return rule->subject == RULE_ON_PERCENT || rule->measure.choice.unit == UNIT_PERCENT ||
           status_fail(status, "a change needs a sign, as in +2%% or -2%%");
}

static bool take_unit(Rule *rule, const char *unit, Status *status) {
    static const struct {
        const char *name;
        bool of_time;
        long double factor;
    } units[] = {{"ns", true, 1},    {"us", true, 1e3L}, {"ms", true, 1e6L},
                 {"s", true, 1e9L},  {"", false, 1},     {"k", false, 1e3L},
                 {"M", false, 1e6L}, {"G", false, 1e9L}, {"T", false, 1e12L}};
    if (text_equal(unit, "%"))
        return take_percent(rule, status);
    bool of_time = measure_is_time(&rule->measure);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].of_time == of_time && text_equal(units[i].name, unit)) {
            rule->limit *= units[i].factor;
            return true;
        }
    return status_fail(status, of_time ? "a time ends in ns, us, ms, s or %%"
                                       : "a number can end only in k, M, G, T or %%");
}

static bool take_limit(Rule *rule, const char *at, Status *status) {
    bool has_sign = *at == '+' || *at == '-';
    char *end;
    rule->limit = strtold(at, &end);
    if (end == at || !isfinite(rule->limit))
        return status_fail(status, "it has no number to compare with" FORMS);
    rule->subject = has_sign ? RULE_ON_CHANGE : RULE_ON_VALUE;
    return take_unit(rule, skip_spaces(end), status);
}

bool rule_parse(Rule *rule, const char *text, Status *status) {
    *rule = (Rule){.text = text};
    const char *cursor = skip_spaces(text);
    return (take_measure(rule, &cursor, status) && take_comparison(rule, &cursor, status) &&
            take_limit(rule, cursor, status)) ||
           status_fail(status, "--fail-if '%.100s': %.380s", text, status->message);
}

bool rule_is_broken(const Rule *rule, long double old, long double new) {
    long double subject = rule->subject == RULE_ON_VALUE ? new : new - old;
    if (rule->subject == RULE_ON_PERCENT && subject != 0)
        subject = old != 0 ? 100 * subject / old : INFINITY;
    if (fabsl(subject - rule->limit) <= ROUNDING * fabsl(rule->limit) &&
        (rule->subject == RULE_ON_PERCENT || rule->measure.choice.unit != UNIT_COUNT))
        return rule->if_equal;
    return subject > rule->limit   ? rule->if_above
           : subject < rule->limit ? rule->if_below
                                   : rule->if_equal;
}
