#include "metrics/selection.h"

#include <fnmatch.h>
#include <stdio.h>

MetricChoice metric_choice(const Metric *metric) {
    MetricChoice choice = {
        .metric = metric, .unit = metric->unit, .scale = metric->unit == UNIT_PERCENT ? 100 : 1};
    snprintf(choice.name, sizeof choice.name, "%s", metric->name);
    return choice;
}

/* A sum over SMs equals the sum over their quarters, and Nsight Compute has both spellings. */
static bool is_sum_over_sms(const char *name, const char *other) {
    return strncmp(name, "sm__", 4) == 0 && strncmp(other, "smsp__", 6) == 0 &&
           text_equal(name + 4, other + 6) && strstr(name, ".sum");
}

static bool answers_to(const Metric *metric, const char *name) {
    char other[METRIC_NAME_SIZE];
    for (const char *cursor = metric->other_names; metric_next_name(&cursor, other);)
        if (fnmatch(other, name, 0) == 0 || is_sum_over_sms(name, other))
            return true;
    return text_equal(metric->name, name);
}

static bool refuse_unknown(const char *name, Status *status) {
    Suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "memory");
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        char other[METRIC_NAME_SIZE];
        suggestion_offer(&suggestion, metric->name);
        for (const char *cursor = metric->other_names; metric_next_name(&cursor, other);)
            if (!strchr(other, '*'))
                suggestion_offer(&suggestion, other);
    }
    if (suggestion.best[0])
        return status_fail(status,
                           "unknown metric '%s'; did you mean '%s'? 'warpmeter metrics' lists them",
                           name, suggestion.best);
    return status_fail(status, "unknown metric '%s'; 'warpmeter metrics' lists them", name);
}

bool metric_choice_find(const char *name, MetricChoice *choice, Status *status) {
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        if (!answers_to(metric, name))
            continue;
        if (metric->unavailable)
            return status_fail(status,
                               "the metric '%s' is unavailable: %s. 'warpmeter metrics' lists "
                               "those that can be counted",
                               name, metric->unavailable);
        *choice = metric_choice(metric);
        choice->named = true;
        snprintf(choice->name, sizeof choice->name, "%s", name);
        if (metric->ratio_scale && strstr(name, ".ratio")) {
            choice->unit = UNIT_RATIO;
            choice->scale = metric->ratio_scale;
        } else if (metric->unit == UNIT_RATIO && strstr(name, ".pct")) {
            choice->unit = UNIT_PERCENT;
            choice->scale = 100;
        }
        return true;
    }
    return refuse_unknown(name, status);
}

void selection_add(MetricSelection *selection, MetricChoice choice) {
    for (size_t i = 0; i < selection_count(selection); i++)
        if (text_equal(selection_at(selection, i)->name, choice.name))
            return;
    buffer_append(&selection->choices, &choice, sizeof choice);
}

static void add_set(MetricSelection *selection, bool only_memory) {
    for (const Metric *metric = metric_table; metric < metric_table + metric_table_size; metric++)
        if (only_memory ? metric_is_in_memory_set(metric) : !metric->unavailable)
            selection_add(selection, metric_choice(metric));
}

bool selection_add_list(MetricSelection *selection, const char *list, Status *status) {
    static const char separators[] = ", \t\n";
    list += strspn(list, separators);
    if (!*list)
        return status_fail(status, "the list of metrics is empty; give names such as "
                                   "inst_executed,flop_count_sp, or memory, or all");
    while (*list) {
        char name[METRIC_NAME_SIZE];
        size_t length = strcspn(list, separators);
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length + strspn(list + length, separators);
        MetricChoice choice;
        if (text_equal(name, "all") || text_equal(name, "memory"))
            add_set(selection, text_equal(name, "memory"));
        else if (metric_choice_find(name, &choice, status))
            selection_add(selection, choice);
        else
            return false;
    }
    return !selection->choices.failed || status_no_memory(status);
}

TallySet selection_tallies(const MetricSelection *selection) {
    TallySet tallies = 0;
    for (size_t i = 0; i < selection_count(selection); i++)
        tallies |= metric_tallies(selection_at(selection, i)->metric);
    return tallies;
}

bool metric_choice_is_idle(const MetricChoice *choice, TallySet recorded) {
    TallySet always_listed = TALLY_BIT(TALLY_ASYNC_COPIES) - 1;
    return !choice->named && metric_tallies(choice->metric) & ~(recorded | always_listed);
}

void selection_drop_idle(MetricSelection *selection, TallySet recorded, bool timed) {
    MetricChoice *choices = BUFFER_ITEMS(&selection->choices, MetricChoice);
    size_t kept = 0;
    for (size_t i = 0; i < selection_count(selection); i++)
        if (!metric_choice_is_idle(&choices[i], recorded) &&
            (timed || !metric_is_timed(choices[i].metric)))
            choices[kept++] = choices[i];
    selection->choices.size = kept * sizeof *choices;
}

bool selection_check_untimed(const MetricSelection *selection, Status *status) {
    for (size_t i = 0; i < selection_count(selection); i++) {
        const MetricChoice *choice = selection_at(selection, i);
        if (choice->named && metric_is_timed(choice->metric))
            return status_fail(status,
                               "the metric '%s' needs a clean time, which counting does not give; "
                               "record it with 'warpmeter analyze'",
                               choice->name);
    }
    return true;
}

void selection_add_names(const MetricSelection *selection, bool (*test)(const Metric *metric),
                         const char *lead, Buffer *text) {
    for (size_t i = 0; i < selection_count(selection); i++) {
        if (test(selection_at(selection, i)->metric)) {
            text_format(text, "%s%s", lead, selection_at(selection, i)->name);
            lead = " ";
        }
    }
}

void selection_clear(MetricSelection *selection) {
    buffer_clear(&selection->choices);
}
