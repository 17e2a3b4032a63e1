#include "metrics/metric.h"

#include <stdio.h>

#include "arch/arch.h"

const char *metric_kind(const Metric *metric) {
    return metric->unavailable          ? "unavailable"
           : metric_is_modelled(metric) ? "modelled"
           : metric_is_timed(metric)    ? "timed"
                                        : "exact";
}

const char *metric_unit_name(MetricUnit unit) {
    static const char *const names[] = {"count", "ratio", "percent", "flop/s", "byte/s"};
    return names[unit];
}

static TallySet tallies_of(const MetricTerm *terms) {
    TallySet tallies = 0;
    for (const MetricTerm *term = terms; term->weight; term++)
        tallies |= term->quantity < TALLY_COUNT ? TALLY_BIT(term->quantity) : 0;
    return tallies;
}

TallySet metric_tallies(const Metric *metric) {
    return tallies_of(metric->terms) | tallies_of(metric->divisor);
}

bool metric_is_modelled(const Metric *metric) {
    return (metric_tallies(metric) & TALLY_MODELLED) != 0;
}

bool metric_is_of_memory(const Metric *metric) {
    TallySet tallies = metric_tallies(metric);
    return tallies && !(tallies & ~TALLY_MEMORY) && !metric_is_timed(metric);
}

bool metric_is_timed(const Metric *metric) {
    return metric->divisor->quantity >= QUANTITY_DURATION;
}

/* Nsight Compute's counts of instructions by space would only repeat the requests. */
bool metric_is_of_residence(const Metric *metric) {
    return metric->divisor->quantity >= QUANTITY_WARP_TIME;
}

bool metric_is_in_memory_set(const Metric *metric) {
    return metric_is_of_memory(metric) && !strstr(metric->name, "inst_executed");
}

bool metric_add_up(const MetricTerm *terms, const Quantities *quantities, WideCount *sum) {
    WideCount added = 0, taken = 0;
    for (const MetricTerm *term = terms; term->weight; term++) {
        if (quantities->missing[term->quantity])
            return false;
        if (term->weight > 0)
            added += quantities->values[term->quantity] * (unsigned)term->weight;
        else
            taken += quantities->values[term->quantity] * (unsigned)-term->weight;
    }
    *sum = added - taken;
    return taken <= added;
}

bool metric_was_counted(const Metric *metric, const Quantities *quantities) {
    WideCount sum;
    return metric_add_up(metric->terms, quantities, &sum) &&
           metric_add_up(metric->divisor, quantities, &sum);
}

MetricValue metric_evaluate(const Metric *metric, const Quantities *quantities) {
    WideCount sum, divisor;
    if (metric->unavailable || !metric_add_up(metric->terms, quantities, &sum) ||
        !metric_add_up(metric->divisor, quantities, &divisor))
        return (MetricValue){0};
    if (metric->unit == UNIT_COUNT)
        return (MetricValue){.known = true, .count = sum};
    if (!divisor)
        return (MetricValue){.known = metric->full_when_idle, .fraction = 1};
    bool by_nanoseconds = metric_is_timed(metric) && !metric_is_of_residence(metric);
    return (MetricValue){.known = true,
                         .fraction = (by_nanoseconds ? 1e9 : 1) * (double)sum / (double)divisor};
}

bool metric_next_name(const char **cursor, char name[METRIC_NAME_SIZE]) {
    size_t length = strcspn(*cursor, " ");
    snprintf(name, METRIC_NAME_SIZE, "%.*s", (int)length, *cursor);
    *cursor += length + ((*cursor)[length] == ' ');
    return length > 0;
}

void quantities_set_shape(Quantities *quantities, const uint32_t grid[3], const uint32_t block[3]) {
    WideCount blocks = (WideCount)grid[0] * grid[1] * grid[2];
    WideCount threads = (WideCount)block[0] * block[1] * block[2];
    bool impossible = blocks > UINT64_MAX || threads > UINT16_MAX;
    quantities->values[QUANTITY_BLOCKS] = blocks;
    quantities->values[QUANTITY_WARPS] = blocks * ((threads + WARP_SIZE - 1) / WARP_SIZE);
    quantities->values[QUANTITY_THREADS] = blocks * threads;
    quantities->missing[QUANTITY_BLOCKS] = impossible;
    quantities->missing[QUANTITY_WARPS] = impossible;
    quantities->missing[QUANTITY_THREADS] = impossible;
}

void quantities_add(Quantities *sum, const Quantities *more) {
    quantities_add_range(sum, more, 0, QUANTITY_COUNT);
}

void quantities_add_range(Quantities *sum, const Quantities *more, unsigned first, unsigned end) {
    for (unsigned i = first; i < end; i++) {
        sum->values[i] += more->values[i];
        sum->missing[i] |= more->missing[i];
    }
}
