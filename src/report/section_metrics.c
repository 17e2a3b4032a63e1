/* Tables of metrics and launch facts, by kernel and by launch. */
#include "report/ranks.h"
#include "report/section_memory.h"
#include "report/sections.h"
#include "report/values.h"

#define VARIES "varies"

typedef struct {
    MetricSelection shown, zero; /* the second are left out for being 0 in every launch */
    bool has_gap, has_idle_ratio, hides_zeros;
} Columns;

static void choose_columns(const Report *report, Columns *columns) {
    *columns = (Columns){0};
    for (size_t i = 0; i < selection_count(&report->metrics); i++) {
        const MetricChoice *choice = selection_at(&report->metrics, i);
        if (!report->metrics_chosen && !choice->metric->headline)
            continue;
        MetricValue total = metric_evaluate(choice->metric, &report->totals);
        bool zero = choice->unit == UNIT_COUNT && total.known && !total.count;
        selection_add(zero && !report->metrics_chosen ? &columns->zero : &columns->shown, *choice);
    }
}

static void add_metric_columns(Table *table, const Columns *columns) {
    for (size_t i = 0; i < selection_count(&columns->shown); i++)
        table_add_column(table, selection_at(&columns->shown, i)->name, COLUMN_NUMBER);
}

static void add_metric_cell(Table *table, Columns *columns, size_t index, const Quantities *counts,
                            const Quantities *joined) {
    const MetricChoice *choice = selection_at(&columns->shown, index);
    const Quantities *quantities = metric_is_timed(choice->metric) ? joined : counts;
    MetricValue value = metric_evaluate(choice->metric, quantities);
    if (!value.known && metric_is_of_memory(choice->metric) &&
        metric_was_counted(choice->metric, quantities)) {
        columns->has_idle_ratio = true;
        text_add(table_cell(table), "n/a");
        return;
    }
    columns->has_gap |= !value.known;
    value_add_readable(table_cell(table), choice, value);
}

static void add_metric_cells(Table *table, Columns *columns, const Quantities *counts,
                             const Quantities *joined) {
    for (size_t i = 0; i < selection_count(&columns->shown); i++)
        add_metric_cell(table, columns, i, counts, joined);
}

/* Explains what the table leaves out, and clears the columns. */
static bool finish_columns(const Report *report, Columns *columns, const Page *page) {
    Buffer text = {0};
    size_t zeros = report->counted ? selection_count(&columns->zero) : 0;
    for (size_t i = 0; i < zeros; i++)
        text_format(&text, "%s%s%s",
                    i ? ", " : "0 in every counted launch: ", selection_at(&columns->zero, i)->name,
                    i + 1 == zeros ? ". " : "");
    size_t before = text.size;
    selection_add_names(&columns->shown, metric_is_timed, "Timed: ", &text);
    text_add(&text, text.size > before ? ". " : "");
    if (columns->has_gap)
        text_add(&text,
                 report->joined ? "A - is unknown. " : "A - marks a figure that was not counted. ");
    if (columns->hides_zeros)
        text_add(&text,
                 "A kernel's list leaves out the ways to reach memory that it did not use. ");
    if (columns->has_idle_ratio)
        text_add(&text, "n/a marks a ratio of nothing, such as sectors for each request where "
                        "there is no request. ");
    if (selection_tallies(&columns->shown) & TALLY_MODELLED)
        text_add(&text, MODELLED_LEGEND " ");
    const MetricSelection *asked = report->request.metrics;
    if (asked && selection_count(asked) > selection_count(&report->metrics))
        text_add(&text, "Memory metrics that were not recorded are left out; record them with "
                        "'warpmeter count --metrics memory'. ");
    text.size -= text.size != 0;
    if (text.size) {
        fputc('\n', page->out);
        page_paragraph(page, TONE_FAINT, 0, text_string(&text));
    }
    bool enough_memory = !text.failed && !columns->shown.choices.failed;
    buffer_clear(&text);
    selection_clear(&columns->shown);
    selection_clear(&columns->zero);
    return enough_memory;
}

bool section_finish_table(Table *table, const Page *page) {
    bool written = table_flush(table, page);
    table_clear(table);
    return written;
}

static void add_fact_columns(Table *table) {
    static const char *const titles[] = {"Grid", "Block", "Regs", "Shared", "Occupancy"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(table, titles[i], COLUMN_NUMBER);
    table_add_column(table, "Limiter", COLUMN_TEXT);
}

void section_add_sizes(Buffer *cell, const uint32_t sizes[3], bool varies) {
    if (varies || sizes[0] == WIRE_NONE) {
        text_add(cell, varies ? VARIES : "-");
        return;
    }
    int axes = sizes[2] != 1 ? 3 : sizes[1] != 1 ? 2 : 1;
    for (int axis = 0; axis < axes; axis++)
        text_format(cell, "%s%u", axis ? "x" : "", sizes[axis]);
}

/* Named after the columns that it points to. */
static void add_limiter(Buffer *cell, const char *limiter) {
    static const char *const short_names[][2] = {{"registers", "regs"},
                                                 {"shared_memory", "shared"}};
    text_add(cell, *limiter ? "" : "-");
    while (*limiter) {
        char word[32];
        size_t length = strcspn(limiter, "+");
        snprintf(word, sizeof word, "%.*s", (int)length, limiter);
        const char *shown = word;
        for (size_t i = 0; i < COUNT_OF(short_names); i++)
            shown = text_equal(word, short_names[i][0]) ? short_names[i][1] : shown;
        text_add_printable(cell, shown);
        text_add(cell, limiter[length] ? "+" : "");
        limiter += length + (limiter[length] != 0);
    }
}

static void add_fact_cells(Table *table, const KernelSum *sum, MetricValue occupancy) {
    const StoredSetup *setup = sum->setup;
    const StoredKernel *kernel = setup->kernel;
    section_add_sizes(table_cell(table), setup->grid, sum->grid_varies);
    section_add_sizes(table_cell(table), setup->block, sum->block_varies);
    if (kernel->registers == WIRE_NONE)
        text_add(table_cell(table), "-");
    else
        text_add_count(table_cell(table), kernel->registers);
    Buffer *cell = table_cell(table);
    if (kernel->static_shared_bytes == WIRE_NONE || setup->dynamic_shared_bytes == WIRE_NONE) {
        text_add(cell, "-");
    } else if (sum->shared_varies) {
        text_add(cell, VARIES);
    } else {
        text_add_grouped_count(cell,
                               (uint64_t)kernel->static_shared_bytes + setup->dynamic_shared_bytes);
        text_add(cell, " B");
    }
    if (occupancy.known)
        value_add_percent(table_cell(table), occupancy.fraction);
    else
        text_add(table_cell(table), "-");
    add_limiter(table_cell(table), sum->limiter_varies ? VARIES : setup->limiter);
}

static const KernelSum *kernel_at(const Report *report, size_t rank) {
    return &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
}

static Table kernel_table(void) {
    Table table = {.key_columns = 2};
    table_add_column(&table, "#", COLUMN_NUMBER);
    table_add_column(&table, "Kernel", COLUMN_KERNEL);
    return table;
}

static void add_kernel_keys(Table *table, const Report *report, size_t rank) {
    text_add_count(table_cell(table), rank + 1);
    table_kernel_cell(table, kernel_at(report, rank)->setup->kernel->name);
}

static bool write_rows(const Report *report, Columns *columns, const Page *page) {
    Table table = kernel_table();
    table.folds_titles = !report->metrics_chosen;
    table_add_column(&table, report->joined ? "Counted" : "Launches", COLUMN_NUMBER);
    add_metric_columns(&table, columns);
    for (size_t rank = 0; rank < section_kernel_count(report); rank++) {
        add_kernel_keys(&table, report, rank);
        text_add_grouped_count(table_cell(&table), kernel_at(report, rank)->launches);
        add_metric_cells(&table, columns, &kernel_at(report, rank)->totals,
                         &kernel_at(report, rank)->joined);
    }
    table.last_row_is_total = BUFFER_COUNT(&report->kernels, KernelSum) > 1;
    if (table.last_row_is_total) {
        table_cell(&table);
        table_kernel_cell(&table, "All counted");
        text_add_grouped_count(table_cell(&table), report->counted);
        add_metric_cells(&table, columns, &report->totals, &report->joined_totals);
    }
    return section_finish_table(&table, page);
}

static bool is_nothing(const Metric *metric, const Quantities *quantities) {
    MetricValue value = metric_evaluate(metric, quantities);
    return metric_was_counted(metric, quantities) &&
           (!value.known || (metric->unit == UNIT_COUNT && !value.count));
}

/* Most kernels use few of the ways to reach memory, and the rest would bury those. */
static bool is_unused_memory(const MetricChoice *choice, const MetricSelection *shown,
                             const Quantities *quantities) {
    if (choice->named || !metric_is_in_memory_set(choice->metric) ||
        !is_nothing(choice->metric, quantities))
        return false;
    for (size_t i = 0; choice->unit == UNIT_COUNT && i < selection_count(shown); i++) {
        const Metric *other = selection_at(shown, i)->metric;
        if (text_equal(other->group, choice->metric->group) && !is_nothing(other, quantities))
            return false;
    }
    return true;
}

static bool write_lists(const Report *report, Columns *columns, const Page *page) {
    bool written = true;
    for (size_t rank = 0; rank < section_kernel_count(report); rank++) {
        section_kernel_heading(report, page, rank, kernel_at(report, rank)->launches);
        Table table = {.key_columns = 2};
        table_add_column(&table, "Metric", COLUMN_TEXT);
        table_add_column(&table, "Value", COLUMN_NUMBER);
        for (size_t i = 0; i < selection_count(&columns->shown); i++) {
            const MetricChoice *choice = selection_at(&columns->shown, i);
            if (is_unused_memory(choice, &columns->shown, &kernel_at(report, rank)->totals)) {
                columns->hides_zeros = true;
                continue;
            }
            text_add(table_cell(&table), choice->name);
            add_metric_cell(&table, columns, i, &kernel_at(report, rank)->totals,
                            &kernel_at(report, rank)->joined);
        }
        written = section_finish_table(&table, page) && written;
    }
    return written;
}

/* Many metrics, or long names, read better down the page than in panel after panel. */
static bool suits_rows(const Report *report, const Columns *columns, const Page *page) {
    size_t room = page->width * 6 / 10, total = 0;
    for (size_t i = 0; report->metrics_chosen && i < selection_count(&columns->shown); i++) {
        size_t width = strlen(selection_at(&columns->shown, i)->name) + 2;
        total += width;
        if (width > room || total > 2 * room)
            return false;
    }
    return true;
}

static bool write_facts(const Report *report, const Page *page) {
    MetricChoice occupancy;
    Status unused;
    if (!metric_choice_find("theoretical_occupancy", &occupancy, &unused))
        return false;
    Table table = kernel_table();
    add_fact_columns(&table);
    for (size_t rank = 0; rank < section_kernel_count(report); rank++) {
        const KernelSum *sum = kernel_at(report, rank);
        add_kernel_keys(&table, report, rank);
        add_fact_cells(&table, sum, metric_evaluate(occupancy.metric, &sum->totals));
    }
    return section_finish_table(&table, page);
}

bool section_metrics_by_kernel(const Report *report, const Page *page) {
    Columns columns;
    choose_columns(report, &columns);
    bool written = suits_rows(report, &columns, page) ? write_rows(report, &columns, page)
                                                      : write_lists(report, &columns, page);
    written = written && write_facts(report, page);
    return finish_columns(report, &columns, page) && written && section_worst_memory(report, page);
}

bool section_metrics_by_launch(const Report *report, const Page *page) {
    Columns columns;
    choose_columns(report, &columns);
    Table table = {.key_columns = 2, .folds_titles = !report->metrics_chosen};
    table_add_column(&table, "Launch", COLUMN_NUMBER);
    table_add_column(&table, "Kernel", COLUMN_KERNEL);
    bool ranked = report_has_ranks(report);
    if (ranked)
        table_add_column(&table, "Process", COLUMN_TEXT);
    bool mixed = report->counted != report->launches || report->by_shape;
    if (mixed)
        table_add_column(&table, "Status", COLUMN_TEXT);
    if (report->joined)
        table_add_column(&table, "Duration", COLUMN_NUMBER);
    add_metric_columns(&table, &columns);
    add_fact_columns(&table);
    bool written = true;
    size_t rows = 0;
    for (LaunchCursor cursor = {.report = report}; written && report_next_launch(&cursor);) {
        const StoredLaunch *launch = &cursor.launch;
        Buffer *id = table_cell(&table);
        if (report->request.recording_count > 1)
            text_format(id, "%zu:", cursor.recording);
        text_add_count(id, launch->id);
        table_kernel_cell(&table, launch->setup->kernel->name);
        if (ranked)
            value_add_process(table_cell(&table), launch->setup->process);
        if (mixed)
            text_add_printable(table_cell(&table), launch->outcome->status);
        Quantities quantities;
        launch_quantities(launch, &quantities);
        if (report->joined && launch->duration_ns < 0)
            text_add(table_cell(&table), "-");
        else if (report->joined)
            value_add_duration(table_cell(&table), (uint64_t)launch->duration_ns);
        add_metric_cells(&table, &columns, &quantities, &quantities);
        MetricValue occupancy = {0};
        occupancy.known = setup_occupancy(launch->setup, &occupancy.fraction);
        add_fact_cells(&table, &(KernelSum){.setup = launch->setup}, occupancy);
        if (++rows % ROWS_AT_ONCE == 0)
            written = table_flush(&table, page);
    }
    written = section_finish_table(&table, page) && written;
    return finish_columns(report, &columns, page) && written;
}
