/* The tables of imbalance between ranks. */
#include "report/ranks.h"
#include "report/sections.h"
#include "report/values.h"

static void add_amount(Buffer *cell, const Report *report, WideCount amount) {
    if (report_has_times(report))
        value_add_duration(cell, (uint64_t)amount);
    else
        text_add_grouped_count(cell, amount);
}

static void add_spread(Table *table, const Report *report, const Spread *spread) {
    add_amount(table_cell(table), report, spread->min);
    text_add_count(table_cell(table), spread->min_rank);
    add_amount(table_cell(table), report, spread->max);
    text_add_count(table_cell(table), spread->max_rank);
    if (spread->max)
        text_format(table_cell(table), "%.2f", spread->max_over_mean);
    else
        text_add(table_cell(table), "-");
}

static bool write_heading(const Report *report, const Ranks *ranks, const Page *page) {
    size_t count = GROUPS_COUNT(&ranks->ranks, RankSum);
    uint32_t expected = GROUPS_AT(&ranks->ranks, RankSum, 0)->process->rank_count;
    Buffer text = {0};
    text_format(&text, "Imbalance between %zu", count);
    if (expected != WIRE_NONE && expected > count)
        text_format(&text, " of %u", expected);
    text_format(&text,
                " ranks, in %s (%s):", report_has_times(report) ? "GPU time" : ranks->measure,
                report_has_times(report) ? "timed" : "exact");
    section_paragraph(page, TONE_HEADING, text_string(&text));
    bool written = !text.failed;
    buffer_clear(&text);
    return written;
}

static bool write_ranks(const Report *report, const Ranks *ranks, const Page *page) {
    size_t count = GROUPS_COUNT(&ranks->ranks, RankSum);
    bool missing = false;
    for (size_t i = 0; i < count; i++)
        missing |= GROUPS_AT(&ranks->ranks, RankSum, i)->missing != 0;
    Table table = {.key_columns = 1};
    table_add_column(&table, "Rank", COLUMN_NUMBER);
    table_add_column(&table, "Host", COLUMN_TEXT);
    table_add_column(&table, "PID", COLUMN_NUMBER);
    table_add_column(&table, "Launches", COLUMN_NUMBER);
    table_add_column(&table, report_has_times(report) ? "GPU time" : ranks->measure, COLUMN_NUMBER);
    if (missing)
        table_add_column(&table, report_has_times(report) ? "Not timed" : "Not counted",
                         COLUMN_NUMBER);
    for (size_t i = 0; i < count; i++) {
        const RankSum *rank = GROUPS_AT(&ranks->ranks, RankSum, i);
        text_add_count(table_cell(&table), rank->process->rank);
        text_add_printable(table_cell(&table), rank->host);
        text_add_count(table_cell(&table), rank->process->pid);
        text_add_grouped_count(table_cell(&table), rank->launches);
        add_amount(table_cell(&table), report, rank->amount);
        if (missing)
            text_add_grouped_count(table_cell(&table), rank->missing);
    }
    return section_finish_table(&table, page);
}

static bool write_kernels(const Report *report, const Ranks *ranks, const Page *page) {
    static const char *const titles[] = {"Min", "at rank", "Max", "at rank", "Max/mean"};
    Table table = {.key_columns = 1, .last_row_is_total = true};
    table_add_column(&table, "Kernel", COLUMN_KERNEL);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(&table, titles[i], COLUMN_NUMBER);
    for (size_t i = 0; i < section_kernel_count(report); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        table_kernel_cell(&table, kernel->setup->kernel->name);
        add_spread(&table, report, ranks_kernel(ranks, kernel));
    }
    table_kernel_cell(&table, report_has_times(report) ? "All, with copies" : "All counted");
    add_spread(&table, report, &ranks->total);
    return section_finish_table(&table, page);
}

bool section_ranks(const Report *report, const Page *page) {
    if (report_process_count(report) < 2)
        return true;
    Ranks ranks;
    bool written = ranks_init(&ranks, report);
    if (written && GROUPS_COUNT(&ranks.ranks, RankSum) > 1)
        written = write_heading(report, &ranks, page) && write_ranks(report, &ranks, page) &&
                  write_kernels(report, &ranks, page);
    ranks_clear(&ranks);
    return written;
}
