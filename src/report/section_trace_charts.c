/* The charts of a report on traces: bandwidth, reuse distances and latencies. */
#include <math.h>

#include "report/sections.h"
#include "report/trace_summary.h"
#include "report/values.h"

#define MAX_BANDWIDTH_ROWS 16
#define BAR_WIDTH 30

static void add_bar(Buffer *cell, double fraction) {
    for (long i = lround(ceil(fraction * BAR_WIDTH)); i > 0; i--)
        text_add(cell, "#");
}

/* Clears both. */
static bool finish_chart(const Page *page, Buffer *heading, Table *table) {
    section_paragraph(page, TONE_HEADING, text_string(heading));
    bool written = !heading->failed;
    buffer_clear(heading);
    return section_finish_table(table, page) && written;
}

static bool write_bandwidth(const Report *report, const Page *page) {
    Bandwidth bandwidth = report->summary->bandwidth;
    uint32_t sample = report_tracing(report, 0)->sample;
    if (!bandwidth.count)
        return true;
    while (bandwidth.count > MAX_BANDWIDTH_ROWS)
        bandwidth_widen(&bandwidth);
    uint64_t step_ns = bandwidth_step_ns(&bandwidth), peak = 1;
    for (unsigned i = 0; i < bandwidth.count; i++) {
        uint64_t bytes = bandwidth.steps[i].read + bandwidth.steps[i].written;
        peak = bytes > peak ? bytes : peak;
    }
    Table table = {.key_columns = 1};
    table_add_column(&table, "From (ms)", COLUMN_NUMBER);
    table_add_column(&table, "Read", COLUMN_NUMBER);
    table_add_column(&table, "Written", COLUMN_NUMBER);
    table_add_column(&table, "", COLUMN_TEXT);
    for (unsigned i = 0; i < bandwidth.count; i++) {
        Flow flow = bandwidth.steps[i];
        text_format(table_cell(&table), "%.3f", (double)bandwidth_time_ns(&bandwidth, i) / 1e6);
        value_add_throughput(table_cell(&table), (WideCount)flow.read * sample, step_ns);
        value_add_throughput(table_cell(&table), (WideCount)flow.written * sample, step_ns);
        add_bar(table_cell(&table), (double)(flow.read + flow.written) / (double)peak);
    }
    Buffer text = {0};
    text_add(
        &text,
        "Bandwidth that threads asked of global and local memory in the traced run, in steps of ");
    value_add_duration(&text, step_ns);
    text_add(&text, sample > 1 ? " (estimated from the sample):" : ":");
    return finish_chart(page, &text, &table);
}

typedef struct {
    Table table;
    double total, so_far, peak;
} Distribution;

static Distribution open_distribution(const char *bucket, const char *unit, const uint64_t *counts,
                                      unsigned count, uint64_t beyond) {
    Distribution shares = {.table.key_columns = 1, .total = (double)beyond, .peak = (double)beyond};
    for (unsigned i = 0; i < count; i++) {
        shares.total += (double)counts[i];
        shares.peak = fmax(shares.peak, (double)counts[i]);
    }
    table_add_column(&shares.table, bucket, COLUMN_NUMBER);
    table_add_column(&shares.table, unit, COLUMN_NUMBER);
    table_add_column(&shares.table, "Share", COLUMN_NUMBER);
    table_add_column(&shares.table, "So far", COLUMN_NUMBER);
    table_add_column(&shares.table, "", COLUMN_TEXT);
    return shares;
}

/* After the row's first cell. */
static void add_share(Distribution *shares, uint64_t count) {
    shares->so_far += (double)count;
    text_add_grouped_count(table_cell(&shares->table), count);
    value_add_percent(table_cell(&shares->table), (double)count / shares->total);
    value_add_percent(table_cell(&shares->table), shares->so_far / shares->total);
    add_bar(table_cell(&shares->table), (double)count / shares->peak);
}

/* Caches are sized in these units. */
static void add_power_of_two(Buffer *cell, unsigned exponent) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB"};
    text_format(cell, "%u %s", 1U << exponent % 10, units[exponent / 10]);
}

static bool write_reuse(const TraceSummary *summary, const Page *page) {
    const ReuseSum *reuse = &summary->reuse;
    if (!summary->has_reuse)
        section_paragraph(page, TONE_FAINT, "Reuse distances need a trace without --sample.");
    if (!reuse->first_touches)
        return true;
    Distribution shares = open_distribution("Distance", "Touches", reuse->touches, REUSE_BUCKETS,
                                            reuse->first_touches);
    for (unsigned i = 0; i < REUSE_BUCKETS; i++) {
        if (!reuse->touches[i])
            continue;
        Buffer *cell = table_cell(&shares.table);
        text_add(cell, "under ");
        add_power_of_two(cell, i + (unsigned)__builtin_ctz(REUSE_LINE_BYTES));
        add_share(&shares, reuse->touches[i]);
    }
    text_add(table_cell(&shares.table), "first touch");
    add_share(&shares, reuse->first_touches);
    Buffer text = {0};
    text_format(
        &text,
        "Reuse distances: the other global memory touched between two touches of a %d-byte line",
        REUSE_LINE_BYTES);
    if (reuse->level) {
        text_add(&text, " (estimated from one line in ");
        text_add_grouped_count(&text, UINT64_C(1) << reuse->level);
        text_add(&text, ")");
    }
    text_add(&text, ":");
    return finish_chart(page, &text, &shares.table);
}

static bool write_latencies(const TraceSummary *summary, const Page *page) {
    if (!summary->total.traffic.latencies.loads)
        return true;
    Distribution shares =
        open_distribution("Cycles", "Loads", summary->latencies, LATENCY_BUCKETS, 0);
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
        if (!summary->latencies[i])
            continue;
        Buffer *cell = table_cell(&shares.table);
        text_add(cell, "under ");
        text_add_grouped_count(cell, UINT64_C(1) << i);
        add_share(&shares, summary->latencies[i]);
    }
    section_paragraph(page, TONE_HEADING,
                      "Latencies in the traced run: the SM cycles of an identical load, issued "
                      "just before the program's own:");
    return section_finish_table(&shares.table, page);
}

bool section_trace_charts(const Report *report, const Page *page) {
    return write_bandwidth(report, page) && write_reuse(report->summary, page) &&
           write_latencies(report->summary, page);
}
