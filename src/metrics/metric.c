#include "metrics/metric.h"

#include <stdio.h>

#include "arch/arch.h"

const char *metric_kind(const Metric *metric) {
    return metric->unavailable ? "unavailable" : "exact";
}

const char *metric_unit_name(MetricUnit unit) {
    return unit == UNIT_COUNT ? "count" : unit == UNIT_RATIO ? "ratio" : "percent";
}

static TallySet tallies_of(MetricTerm term) {
    return term.weight && term.quantity < TALLY_COUNT ? TALLY_BIT(term.quantity) : 0;
}

TallySet metric_tallies(const Metric *metric) {
    TallySet tallies = tallies_of(metric->divisor);
    for (const MetricTerm *term = metric->terms; term->weight; term++)
        tallies |= tallies_of(*term);
    return tallies;
}

MetricValue metric_evaluate(const Metric *metric, const Quantities *quantities) {
    const MetricValue unknown = {0};
    WideCount added = 0, taken = 0;
    for (const MetricTerm *term = metric->terms; term->weight; term++) {
        if (quantities->missing[term->quantity])
            return unknown;
        if (term->weight > 0)
            added += quantities->values[term->quantity] * (unsigned)term->weight;
        else
            taken += quantities->values[term->quantity] * (unsigned)-term->weight;
    }
    if (metric->unavailable || taken > added)
        return unknown;
    if (metric->unit == UNIT_COUNT)
        return (MetricValue){.known = true, .count = added - taken};
    if (quantities->missing[metric->divisor.quantity])
        return unknown;
    WideCount divisor =
        quantities->values[metric->divisor.quantity] * (unsigned)metric->divisor.weight;
    if (!divisor)
        return (MetricValue){.known = metric->full_when_idle, .fraction = 1};
    return (MetricValue){.known = true, .fraction = (double)(added - taken) / (double)divisor};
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
    for (unsigned i = 0; i < QUANTITY_COUNT; i++) {
        sum->values[i] += more->values[i];
        sum->missing[i] |= more->missing[i];
    }
}
