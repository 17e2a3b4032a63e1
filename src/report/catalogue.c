#include "report/catalogue.h"

#include <stdlib.h>

#include "report/values.h"

#define DESCRIPTION_INDENT 36

static bool starts_group(size_t index) {
    return !index || !text_equal(metric_table[index].group, metric_table[index - 1].group);
}

/* Lists the names of the group that starts at `first`. */
static void add_group_names(Buffer *text, size_t first, const char *quote) {
    for (size_t i = first; i < metric_table_size && (i == first || !starts_group(i)); i++)
        text_format(text, "%s%s%s%s", i == first ? "" : ", ", quote, metric_table[i].name, quote);
}

void catalogue_write_table(const Page *page) {
    Buffer text = {0};
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        if (starts_group(i)) {
            text.size = 0;
            text_format(&text, "%s (%s)", metric->group, metric_kind(metric));
            fputs(i ? "\n" : "", page->out);
            page_paragraph(page, TONE_HEADING, 0, text_string(&text));
        }
        text.size = 0;
        if (!metric->unavailable) {
            text_format(&text, "  %s", metric->name);
            page_item(page, TONE_PLAIN, text_string(&text), DESCRIPTION_INDENT,
                      metric->description);
        } else if (starts_group(i)) {
            page_item(page, TONE_PLAIN, "  Why:", 7, metric->unavailable);
            add_group_names(&text, i, "");
            page_paragraph(page, TONE_FAINT, 2, text_string(&text));
        }
    }
    fputc('\n', page->out);
    page_paragraph(page, TONE_PLAIN, 0,
                   "--metrics also takes the sets memory and all, and Nsight Compute's names; "
                   "--format markdown lists those.");
    buffer_clear(&text);
}

static void add_other_names(Buffer *text, const Metric *metric, const char *quote) {
    char name[METRIC_NAME_SIZE];
    const char *separator = "";
    for (const char *cursor = metric->other_names; metric_next_name(&cursor, name);
         separator = ", ")
        text_format(text, "%s%s%s%s", separator, quote, name, quote);
}

void catalogue_add_json(Buffer *json) {
    text_add(json, "{\"metrics\": [");
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        text_format(json, "%s\n{\"name\": \"%s\", \"kind\": \"%s\", \"group\": \"%s\", \"unit\": ",
                    i ? "," : "", metric->name, metric_kind(metric), metric->group);
        json_add_optional_string(json, metric->unavailable ? NULL : metric_unit_name(metric->unit));
        text_add(json, ", \"description\": ");
        json_add_optional_string(json, metric->description);
        text_add(json, ", \"reason\": ");
        json_add_optional_string(json, metric->unavailable);
        text_add(json, ", \"other_names\": [");
        add_other_names(json, metric, "\"");
        text_add(json, "]}");
    }
    text_add(json, "\n]}\n");
}

static const char markdown_introduction[] =
    "# Metrics\n"
    "\n"
    "<!-- Generated from src/metrics/table.c by: warpmeter metrics --format markdown -->\n"
    "\n"
    "A metric is **exact** (counted by probes in the kernel, or computed from the launch's "
    "sizes),\n"
    "**timed** (it needs a clean time too, and so [`analyze`](analyze.md)) or **modelled** (from "
    "a\n"
    "[simulation of the caches](memory.md), timed or not). `--metrics` takes the names below, "
    "nvprof's\n"
    "or Nsight Compute's, and two sets: `memory`, for the groups from Global memory to Caches and "
    "DRAM,\n"
    "and `all`. Without `--metrics`, `count` records every metric that needs no address, model or "
    "time.\n"
    "\n"
    "- A **warp** count goes up by one when a warp executes the instruction. A **thread** count\n"
    "  goes up by the number of active lanes whose guard predicate is true. Floating-point\n"
    "  operations and the classes are thread counts.\n"
    "- Over several launches, counts are summed, and ratios are computed from the sums.\n"
    "- Percentages run from 0 to 100. Under a name that ends in `.ratio` the unit is Nsight\n"
    "  Compute's: 0 to 32 threads for each instruction or bytes for each sector, or 0 to 1 for "
    "branches.\n"
    "- A **request** is a warp's execution of a memory instruction. Its **sectors** are the "
    "aligned 32\n"
    "  bytes that it touches, and its **bytes** the distinct ones, so 32 lanes that read one word "
    "are 4\n"
    "  bytes. A **wavefront** is one pass over the banks of shared memory, and a **bank conflict** "
    "is a\n"
    "  wavefront beyond the ideal. Generic accesses count in the space that their address falls "
    "in.\n"
    "- Memory metrics also exist for each instruction: `--by instruction`, or the\n"
    "  [SQL views](recording.md#views).\n"
    "- A modelled figure has a `~` in tables. JSON gives each metric's `kind`, CSV names the "
    "modelled\n"
    "  columns in its last one, and Nsight Compute's layout marks them in the row of units.\n"
    "- A figure that a kernel does not allow, such as the model of one that uses TMA or textures, "
    "is\n"
    "  unknown, and a note in the report says why.\n"
    "- `smsp__X.sum` can also be spelled `sm__X.sum`.\n"
    "- `theoretical_occupancy` follows CUDA's occupancy calculator for warps, blocks, registers\n"
    "  and shared memory with its carve-out. It leaves out the limits on named barriers and on\n"
    "  clusters. The *limiter* in reports is `warps`, `blocks`, `registers` or `shared_memory`;\n"
    "  several that tie are joined by `+`, and a full SM reads `warps`.\n";

void catalogue_add_markdown(Buffer *markdown) {
    text_add(markdown, markdown_introduction);
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        if (metric->unavailable && !starts_group(i))
            continue;
        if (metric->unavailable) {
            if (i && !metric_table[i - 1].unavailable)
                text_add(markdown, "\n## Unavailable\n\nThese are refused by name, with the "
                                   "reason.\n\n| Group | Why | Metrics |\n|---|---|---|\n");
            text_format(markdown, "| %s | %s | ", metric->group, metric->unavailable);
            add_group_names(markdown, i, "`");
        } else {
            if (starts_group(i))
                text_format(markdown,
                            "\n## %s%s\n\n| Name | Unit | Meaning | Nsight Compute |\n"
                            "|---|---|---|---|\n",
                            metric->group,
                            metric_is_modelled(metric) ? " (modelled)"
                            : metric_is_timed(metric)  ? " (timed)"
                                                       : "");
            text_format(markdown, "| `%s` | %s | %s | ", metric->name,
                        metric_unit_name(metric->unit), metric->description);
            add_other_names(markdown, metric, "`");
        }
        text_add(markdown, " |\n");
    }
}

/* Its column in the launch_tallies view. */
static const char *quantity_column(unsigned quantity) {
    static const char *const columns[QUANTITY_COUNT] = {[QUANTITY_BLOCKS] = "blocks",
                                                        [QUANTITY_WARPS] = "warps",
                                                        [QUANTITY_THREADS] = "threads",
                                                        [QUANTITY_RESIDENT_WARPS] =
                                                            "resident_warps",
                                                        [QUANTITY_WARP_SLOTS] = "warp_slots"};
    return quantity < TALLY_COUNT ? tally_name(quantity) : columns[quantity];
}

static void add_sql_terms(Buffer *sql, const MetricTerm *terms) {
    for (size_t i = 0; terms[i].weight; i++) {
        text_add(sql, terms[i].weight < 0 ? " - " : i ? " + " : "");
        if (abs(terms[i].weight) != 1)
            text_format(sql, "%d * ", abs(terms[i].weight));
        text_add(sql, quantity_column(terms[i].quantity));
    }
}

static void add_sql_metrics(Buffer *sql, bool only_memory) {
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        if (metric->unavailable || metric_is_timed(metric) ||
            (only_memory && !metric_is_of_memory(metric)))
            continue;
        text_add(sql, ",\n  ");
        if (metric->full_when_idle)
            text_format(sql, "CASE WHEN %s = 0 THEN 100.0 ELSE ",
                        quantity_column(metric->divisor->quantity));
        if (metric->unit != UNIT_COUNT)
            text_format(sql, "%u.0 * (", metric_choice(metric).scale);
        add_sql_terms(sql, metric->terms);
        if (metric->unit != UNIT_COUNT) {
            text_add(sql, ") / (");
            add_sql_terms(sql, metric->divisor);
            text_add(sql, ")");
        }
        text_format(sql, "%s AS %s", metric->full_when_idle ? " END" : "", metric->name);
    }
}

static void add_sql_memory_view(Buffer *sql, const char *of, const char *keys) {
    text_format(sql, "CREATE VIEW %s_memory AS SELECT %s, function, address, opcode", of, keys);
    add_sql_metrics(sql, true);
    text_format(sql, "\n  FROM wm_%s_memory;\n", of);
}

static void add_sql_kinds(Buffer *sql) {
    const char *separator = "";
    text_add(sql, "CREATE TABLE wm_metric(name TEXT, kind TEXT, unit TEXT);\n"
                  "CREATE VIEW metrics AS SELECT name, kind, unit FROM wm_metric;\n"
                  "INSERT INTO wm_metric VALUES");
    for (const Metric *metric = metric_table; !metric_is_timed(metric); metric++, separator = ",")
        text_format(sql, "%s('%s', '%s', '%s')", separator, metric->name, metric_kind(metric),
                    metric_unit_name(metric->unit));
    text_add(sql, ";\n");
}

void catalogue_add_sql_views(Buffer *sql) {
    add_sql_kinds(sql);
    add_sql_memory_view(sql, "launch", "launch");
    add_sql_memory_view(sql, "kernel", "kernel, code");
    text_add(sql, "CREATE VIEW launch_metrics AS SELECT launch, kernel, name");
    add_sql_metrics(sql, false);
    text_add(sql, "\n  FROM launch_tallies;\n"
                  "CREATE VIEW kernel_metrics AS SELECT kernel, name, launches");
    add_sql_metrics(sql, false);
    text_add(sql, "\n  FROM (SELECT kernel, name, count(*) AS launches");
    for (unsigned i = 0; i < QUANTITY_DURATION; i++) {
        const char *column = quantity_column(i);
        text_format(sql, ",\n    CASE count(%s) WHEN count(*) THEN sum(%s) END AS %s", column,
                    column, column);
    }
    text_add(sql, "\n    FROM launch_tallies GROUP BY kernel);\n");
}
