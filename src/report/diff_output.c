/* A diff as a table, CSV and JSON. */
#include "report/diff.h"

#include <math.h>

#include "report/records.h"
#include "report/sections.h"
#include "report/values.h"

#define JSON_VERSION 1
#define PARTIAL_MARK "*"

static const char *const side_names[SIDES] = {"old", "new"};

/* One measure of one kernel. */
typedef struct {
    const DiffKernel *kernel;
    const Measure *measure;
    Figure figures[SIDES];
    bool comparable;
    long double change;
} Row;

static Row row_of(const DiffKernel *kernel, const Measure *measure) {
    Figure old = diff_figure(&kernel->sides[SIDE_OLD], measure);
    Figure new = diff_figure(&kernel->sides[SIDE_NEW], measure);
    return (Row){kernel,
                 measure,
                 {old, new},
                 figure_has_value(old) && figure_has_value(new),
                 new.value - old.value};
}

static size_t kernel_count(const Diff *diff) {
    return GROUPS_COUNT(&diff->kernels, DiffKernel);
}

static size_t measure_count(const Diff *diff) {
    return BUFFER_COUNT(&diff->measures, Measure);
}

static Row row_at(const Diff *diff, size_t kernel, size_t measure) {
    return row_of(GROUPS_AT(&diff->kernels, DiffKernel, kernel),
                  &BUFFER_ITEMS(&diff->measures, Measure)[measure]);
}

/* old, new or both. */
static const char *presence_of(const DiffKernel *kernel) {
    return !diff_side_is_present(&kernel->sides[SIDE_NEW])   ? "old"
           : !diff_side_is_present(&kernel->sides[SIDE_OLD]) ? "new"
                                                             : "both";
}

static bool is_in_both(const DiffKernel *kernel) {
    return text_equal(presence_of(kernel), "both");
}

static void add_value(Buffer *text, const Measure *measure, long double value) {
    const MetricChoice *choice = &measure->choice;
    if (measure_is_time(measure))
        value_add_duration(text, (uint64_t)value);
    else if (measure->kind != MEASURE_METRIC)
        text_add_grouped_count(text, (WideCount)value);
    else
        value_add_readable(text, choice,
                           (MetricValue){true, choice->unit == UNIT_COUNT ? (WideCount)value : 0,
                                         (double)value / choice->scale});
}

static void add_figure(Buffer *text, const Measure *measure, Figure figure) {
    if (figure_has_value(figure))
        add_value(text, measure, figure.value);
    else
        text_add(text, figure.state == FIGURE_IDLE ? "n/a" : "-");
    text_add(text, figure.state == FIGURE_PARTIAL ? PARTIAL_MARK : "");
}

/* Never rounds a change to none. */
static void add_percent_change(Buffer *text, const Row *row) {
    long double old = row->figures[SIDE_OLD].value;
    if (!row->comparable || row->change == 0 || old == 0)
        text_add(text, !row->comparable ? "-" : row->change == 0 ? "0" : "from 0");
    else
        text_format(text, fabsl(row->change / old) < 1e-4L ? "%+.1Lg%%" : "%+.2Lf%%",
                    100 * row->change / old);
}

void diff_add_failure(Buffer *text, const Failure *failure) {
    text_format(text, "%s %s", failure->doubt ? "Cannot check" : "Tripped", failure->rule->text);
    if (failure->kernel) {
        text_add(text, " for ");
        label_kernel(text, failure->kernel->kernel->name, 100);
    }
    text_add(text, ": ");
    if (failure->doubt || !failure->kernel) {
        text_add(text, failure->doubt);
        return;
    }
    Row row = row_of(failure->kernel, &failure->rule->measure);
    add_figure(text, row.measure, row.figures[SIDE_OLD]);
    text_add(text, " to ");
    add_figure(text, row.measure, row.figures[SIDE_NEW]);
    text_add(text, " (");
    add_percent_change(text, &row);
    text_add(text, ")");
}

static bool is_same(const Row *row) {
    FigureState state = row->figures[SIDE_OLD].state;
    return state == row->figures[SIDE_NEW].state &&
           (state == FIGURE_IDLE || (state == FIGURE_WHOLE && row->change == 0));
}

typedef struct {
    size_t same_kernels;
    bool partial, unknown;
} Legend;

static void add_table_row(Table *table, Legend *legend, const Row *row) {
    table_kernel_cell(table, row->kernel->kernel->name);
    text_add(table_cell(table), row->measure->choice.name);
    for (int side = 0; side < SIDES; side++) {
        add_figure(table_cell(table), row->measure, row->figures[side]);
        legend->partial |= row->figures[side].state == FIGURE_PARTIAL;
        legend->unknown |= row->figures[side].state == FIGURE_UNKNOWN;
    }
    add_percent_change(table_cell(table), row);
    text_add(table_cell(table), measure_kind_name(row->measure));
}

static bool write_rows(const Diff *diff, bool all, Legend *legend, const Page *page) {
    Table table = {.key_columns = 2};
    table_add_column(&table, "Kernel", COLUMN_KERNEL);
    table_add_column(&table, "Metric", COLUMN_TEXT);
    table_add_column(&table, "Old", COLUMN_NUMBER);
    table_add_column(&table, "New", COLUMN_NUMBER);
    table_add_column(&table, "Change", COLUMN_NUMBER);
    table_add_column(&table, "Kind", COLUMN_TEXT);
    for (size_t k = 0; k < kernel_count(diff); k++) {
        bool same = is_in_both(GROUPS_AT(&diff->kernels, DiffKernel, k)), in_both = same;
        for (size_t m = 0; in_both && m < measure_count(diff); m++) {
            Row row = row_at(diff, k, m);
            same = same && is_same(&row);
            if (all || !is_same(&row))
                add_table_row(&table, legend, &row);
        }
        legend->same_kernels += same;
    }
    return section_finish_table(&table, page);
}

static void write_unmatched(const Diff *diff, int side, const Page *page, Buffer *text) {
    bool any = false;
    for (size_t k = 0; k < kernel_count(diff); k++) {
        const DiffKernel *kernel = GROUPS_AT(&diff->kernels, DiffKernel, k);
        if (!text_equal(presence_of(kernel), side_names[side]))
            continue;
        if (!any)
            section_paragraph(page, TONE_WARNING,
                              side == SIDE_OLD ? "Only in the old recording:"
                                               : "Only in the new recording:");
        any = true;
        label_kernel(text, kernel->kernel->name, page->width - 2);
        section_say(page, TONE_PLAIN, 2, text);
    }
}

static void write_legend(const Diff *diff, const Legend *legend, const Page *page, Buffer *text) {
    text_format(text, "%zu of %zu %s the same in", legend->same_kernels, kernel_count(diff),
                plural(kernel_count(diff), "kernel is", "kernels are"));
    if (measure_count(diff) > 12)
        text_format(text, " all %zu figures", measure_count(diff));
    for (size_t m = 0; measure_count(diff) <= 12 && m < measure_count(diff); m++)
        text_format(text, "%s %s", m ? "," : "",
                    BUFFER_ITEMS(&diff->measures, Measure)[m].choice.name);
    text_add(text, ". Counts and time are sums over launches.");
    if (legend->partial)
        text_add(text, " A " PARTIAL_MARK " marks a figure that leaves some launches out.");
    if (legend->unknown)
        text_add(text, " A - is unknown.");
    fputc('\n', page->out);
    section_say(page, TONE_FAINT, 0, text);
}

static void write_verdict(const Diff *diff, const Page *page, Buffer *text) {
    if (!diff->rules->size)
        return;
    fputc('\n', page->out);
    if (!diff->failures.size)
        page_paragraph(page, TONE_PLAIN, 0, "No rule was tripped.");
    for (size_t i = 0; i < BUFFER_COUNT(&diff->failures, Failure); i++) {
        diff_add_failure(text, &BUFFER_ITEMS(&diff->failures, Failure)[i]);
        section_say(page, TONE_WARNING, 0, text);
    }
}

bool diff_write_table(const Diff *diff, bool all, const Page *page) {
    Buffer text = {0};
    for (int side = 0; side < SIDES; side++) {
        const Recording *recording = diff->reports[side]->request.recordings;
        text_format(&text, "%s: %s, %.200s", side == SIDE_OLD ? "Old" : "New", recording->path,
                    recording->run.command);
        if (recording->devices.size)
            text_format(&text, " on %s", BUFFER_ITEMS(&recording->devices, StoredDevice)->name);
        section_say(page, TONE_HEADING, 0, &text);
        if (!*recording->run.partial)
            continue;
        text_format(&text, "It is partial, so launches may be missing: %s.",
                    recording->run.partial);
        section_say(page, TONE_WARNING, 0, &text);
    }
    Legend legend = {0};
    bool written = write_rows(diff, all, &legend, page);
    for (int side = 0; side < SIDES; side++)
        write_unmatched(diff, side, page, &text);
    write_legend(diff, &legend, page, &text);
    write_verdict(diff, page, &text);
    written = written && !text.failed;
    buffer_clear(&text);
    return written;
}

/* Counts keep all their digits. */
static void field_figure(const Fields *fields, const char *key, const Row *row, bool known,
                         long double value) {
    if (!known || row->measure->choice.unit != UNIT_COUNT || value < INT64_MIN)
        field_real(fields, key, known, (double)value);
    else if (value < 0)
        field_signed(fields, key, true, (int64_t)value);
    else
        field_count(fields, key, (WideCount)value);
}

static void record_kernel(const Fields *fields, const DiffKernel *kernel) {
    field_string(fields, "kernel", kernel->kernel->name);
    field_string(fields, "demangled", kernel->kernel->demangled);
    field_string(fields, "in", presence_of(kernel));
}

static void record_row(const Fields *fields, const Row *row) {
    const Figure *figures = row->figures;
    for (int side = 0; side < SIDES; side++)
        field_figure(fields, side_names[side], row, figure_has_value(figures[side]),
                     figures[side].value);
    field_figure(fields, "change", row, row->comparable, row->change);
    long double old = figures[SIDE_OLD].value;
    field_real(fields, "percent", row->comparable && (old != 0 || row->change == 0),
               old != 0 ? (double)(100 * row->change / old) : 0);
    field_flag(fields, "partial",
               figures[SIDE_OLD].state == FIGURE_PARTIAL ||
                   figures[SIDE_NEW].state == FIGURE_PARTIAL);
}

bool diff_write_csv(const Diff *diff, FILE *out) {
    Buffer csv = {0};
    const Fields fields = {&csv, FIELDS_CSV};
    fputs("kernel,demangled,in,metric,old,new,change,percent,partial,kind\n", out);
    for (size_t k = 0; k < kernel_count(diff); k++)
        for (size_t m = 0; m < measure_count(diff); m++) {
            Row row = row_at(diff, k, m);
            record_kernel(&fields, row.kernel);
            field_string(&fields, "metric", row.measure->choice.name);
            record_row(&fields, &row);
            text_format(&csv, "%s\n", measure_kind_name(row.measure));
            text_flush(&csv, out);
        }
    bool enough_memory = !csv.failed;
    buffer_clear(&csv);
    return enough_memory;
}

static void add_json_heading(Buffer *json, const Diff *diff) {
    const Fields fields = {json, FIELDS_JSON};
    text_format(json, "{\"version\": %d", JSON_VERSION);
    field_flag(&fields, "failed", diff->failures.size);
    for (int side = 0; side < SIDES; side++) {
        const Recording *recording = diff->reports[side]->request.recordings;
        text_format(json, ",\n\"%s\": {", side_names[side]);
        field_string(&fields, "file", recording->path);
        field_text(&fields, "mode", recording->run.mode);
        field_text(&fields, "command", recording->run.command);
        field_text(&fields, "partial", recording->run.partial);
        text_add(json, "}");
    }
    text_add(json, ",\n\"metrics\": {");
    for (size_t m = 0; m < measure_count(diff); m++) {
        const Measure *measure = &BUFFER_ITEMS(&diff->measures, Measure)[m];
        text_add(json, m ? ", " : "");
        json_add_string(json, measure->choice.name);
        text_format(json, ": {\"kind\": \"%s\", \"unit\": \"%s\"}", measure_kind_name(measure),
                    measure_is_time(measure) ? "ns" : metric_unit_name(measure->choice.unit));
    }
    text_add(json, "},\n\"failures\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&diff->failures, Failure); i++) {
        const Failure *failure = &BUFFER_ITEMS(&diff->failures, Failure)[i];
        text_add(json, i ? ",\n{" : "\n{");
        field_string(&fields, "rule", failure->rule->text);
        field_text(&fields, "kernel", failure->kernel ? failure->kernel->kernel->name : NULL);
        field_text(&fields, "unchecked", failure->doubt);
        text_add(json, "}");
    }
    text_add(json, "],\n");
}

bool diff_write_json(const Diff *diff, FILE *out) {
    Buffer json = {0};
    const Fields fields = {&json, FIELDS_JSON};
    add_json_heading(&json, diff);
    text_add(&json, "\"kernels\": [");
    for (size_t k = 0; k < kernel_count(diff); k++) {
        text_add(&json, k ? ",\n{" : "\n{");
        record_kernel(&fields, GROUPS_AT(&diff->kernels, DiffKernel, k));
        text_add(&json, ", \"metrics\": {");
        for (size_t m = 0; m < measure_count(diff); m++) {
            Row row = row_at(diff, k, m);
            text_add(&json, m ? ", " : "");
            json_add_string(&json, row.measure->choice.name);
            text_add(&json, ": {");
            record_row(&fields, &row);
            text_add(&json, "}");
        }
        text_add(&json, "}}");
        text_flush(&json, out);
    }
    text_add(&json, "\n]}\n");
    text_flush(&json, out);
    bool enough_memory = !json.failed;
    buffer_clear(&json);
    return enough_memory;
}
