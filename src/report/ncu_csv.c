/* The layout of Nsight Compute's --csv --page raw --print-units base: a row for each launch that
 * has figures, a column for each metric in name order, and a row of units. */
#include "report/report.h"
#include "report/values.h"

#define LEADING_NAMES                                                                              \
    "\"ID\",\"Process ID\",\"Process Name\",\"Host Name\",\"Kernel Name\",\"Context\",\"Stream\"," \
    "\"Block Size\",\"Grid Size\",\"Device\",\"CC\""
#define LEADING_UNITS "\"\",\"\",\"\",\"\",\"\",\"\",\"\",\"\",\"\",\"\",\"\""
#define UNKNOWN "n/a"

/* The columns that need no counts. */
typedef enum {
    FACT_DURATION,
    FACT_BLOCK_SIZE,
    FACT_GRID_SIZE,
    FACT_REGISTERS,
    FACT_DYNAMIC_SHARED,
    FACT_STATIC_SHARED,
    FACT_THREADS,
    FACT_COUNT
} Fact;

static const struct {
    const char *name, *unit;
} facts[FACT_COUNT] = {
    {"gpu__time_duration.sum", "nsecond"},
    {"launch__block_size", ""},
    {"launch__grid_size", ""},
    {"launch__registers_per_thread", "register/thread"},
    {"launch__shared_mem_per_block_dynamic", "byte/block"},
    {"launch__shared_mem_per_block_static", "byte/block"},
    {"launch__thread_count", "thread"},
};

typedef struct {
    MetricChoice choice; /* of a fact, only the name */
    Fact fact;
    const char *unit;
} Column;

static void add_column(Groups *columns, Column column) {
    Column *place = groups_item(columns, key_of_string(column.choice.name), sizeof column);
    if (place && !place->unit)
        *place = column;
}

static const char *unit_of(const MetricChoice *choice) {
    static const char *const by_word[][2] = {{"inst_executed", "inst"},
                                             {"warps_launched", "warp"},
                                             {"bytes", "byte"},
                                             {"sectors", "sector"},
                                             {"requests", "request"}};
    if (choice->unit == UNIT_FLOPS || choice->unit == UNIT_BYTES_PER_SECOND)
        return metric_unit_name(choice->unit);
    if (choice->unit != UNIT_COUNT)
        return choice->unit == UNIT_PERCENT ? "%" : "";
    for (size_t i = 0; i < COUNT_OF(by_word); i++)
        if (strstr(choice->name, by_word[i][0]))
            return by_word[i][1];
    return "";
}

/* Under each of Nsight Compute's names, unless the user picked one; else under nvprof's. */
static void add_metric(Groups *columns, MetricChoice choice) {
    const Metric *metric = choice.metric;
    if (!text_equal(choice.name, metric->name) || !*metric->other_names) {
        add_column(columns, (Column){.choice = choice, .unit = unit_of(&choice)});
        return;
    }
    char name[METRIC_NAME_SIZE];
    Status unused;
    for (const char *cursor = metric->other_names; metric_next_name(&cursor, name);)
        if (metric_choice_find(name, &choice, &unused))
            add_column(columns, (Column){.choice = choice, .unit = unit_of(&choice)});
}

static int compare_columns(const void *left, const void *right) {
    return strcmp(((const Column *)left)->choice.name, ((const Column *)right)->choice.name);
}

static void choose_columns(Groups *columns, const Report *report) {
    for (Fact fact = report_has_times(report) ? FACT_DURATION : FACT_BLOCK_SIZE; fact < FACT_COUNT;
         fact++) {
        Column column = {.fact = fact, .unit = facts[fact].unit};
        snprintf(column.choice.name, sizeof column.choice.name, "%s", facts[fact].name);
        add_column(columns, column);
    }
    for (size_t i = 0; i < selection_count(&report->metrics); i++)
        add_metric(columns, *selection_at(&report->metrics, i));
    sort_items(&columns->items, sizeof(Column), compare_columns);
}

/* The layout has no other place to say that a column is modelled. */
static void add_unit(Buffer *csv, const Column *column) {
    bool modelled = column->choice.metric && metric_is_modelled(column->choice.metric);
    text_format(csv, ",\"%s%s%s\"", column->unit, modelled && *column->unit ? " " : "",
                modelled ? "(modelled)" : "");
}

static void add_optional(Buffer *csv, uint32_t number) {
    if (number == WIRE_NONE)
        text_add(csv, UNKNOWN);
    else
        text_add_count(csv, number);
}

static void add_fact(Buffer *csv, Fact fact, const StoredLaunch *launch) {
    const StoredSetup *setup = launch->setup;
    WideCount block = (WideCount)setup->block[0] * setup->block[1] * setup->block[2];
    WideCount grid = (WideCount)setup->grid[0] * setup->grid[1] * setup->grid[2];
    switch (fact) {
    case FACT_DURATION:
        if (launch->duration_ns < 0)
            text_add(csv, UNKNOWN);
        else
            text_add_count(csv, (uint64_t)launch->duration_ns);
        break;
    case FACT_REGISTERS:
        add_optional(csv, setup->kernel->registers);
        break;
    case FACT_DYNAMIC_SHARED:
        add_optional(csv, setup->dynamic_shared_bytes);
        break;
    case FACT_STATIC_SHARED:
        add_optional(csv, setup->kernel->static_shared_bytes);
        break;
    default:
        text_add_count(csv, fact == FACT_BLOCK_SIZE  ? block
                            : fact == FACT_GRID_SIZE ? grid
                                                     : block * grid);
    }
}

static void add_leading(Buffer *csv, uint64_t id, const Recording *recording,
                        const StoredSetup *setup) {
    const char *program = setup->process->program, *slash = strrchr(program, '/');
    const char *texts[] = {slash ? slash + 1 : program, recording->run.host,
                           setup->kernel->demangled};
    text_add(csv, "\"");
    text_add_count(csv, id);
    text_format(csv, "\",\"%u\"", setup->process->pid);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_add(csv, ",");
        csv_add_string(csv, texts[i]);
    }
    /* The context is not recorded. */
    text_add(csv, ",\"\",\"");
    text_add_count(csv, setup->stream);
    text_format(csv, "\",\"(%u, %u, %u)\",\"(%u, %u, %u)\",", setup->block[0], setup->block[1],
                setup->block[2], setup->grid[0], setup->grid[1], setup->grid[2]);
    const StoredDevice *device = setup->kernel->device;
    if (device)
        text_format(csv, "\"%u\",\"%u.%u\"", device->ordinal, device->sm / 10, device->sm % 10);
    else
        text_add(csv, "\"\",\"\"");
}

static void add_values(Buffer *csv, const Groups *columns, const StoredLaunch *launch) {
    Quantities quantities;
    launch_quantities(launch, &quantities);
    for (size_t i = 0; i < GROUPS_COUNT(columns, Column); i++) {
        const Column *column = GROUPS_AT(columns, Column, i);
        const Metric *metric = column->choice.metric;
        MetricValue value = metric ? metric_evaluate(metric, &quantities) : (MetricValue){0};
        text_add(csv, ",\"");
        if (!metric)
            add_fact(csv, column->fact, launch);
        else if (value.known)
            value_add_plain(csv, &column->choice, value);
        else
            text_add(csv, UNKNOWN);
        text_add(csv, "\"");
    }
    text_add(csv, "\n");
}

bool report_write_ncu_csv(const Report *report, FILE *out, Status *status) {
    Groups columns = {0};
    Buffer csv = {0};
    choose_columns(&columns, report);
    text_add(&csv, LEADING_NAMES);
    for (size_t i = 0; i < GROUPS_COUNT(&columns, Column); i++)
        text_format(&csv, ",\"%s\"", GROUPS_AT(&columns, Column, i)->choice.name);
    text_add(&csv, "\n" LEADING_UNITS);
    for (size_t i = 0; i < GROUPS_COUNT(&columns, Column); i++)
        add_unit(&csv, GROUPS_AT(&columns, Column, i));
    text_add(&csv, "\n");
    text_flush(&csv, out);
    uint64_t id = 0;
    for (LaunchCursor cursor = {.report = report}; !ferror(out) && report_next_launch(&cursor);) {
        if (cursor.launch.duration_ns < 0 && !cursor.launch.counts)
            continue;
        add_leading(&csv, id++, &report->request.recordings[cursor.recording], cursor.launch.setup);
        add_values(&csv, &columns, &cursor.launch);
        text_flush(&csv, out);
    }
    bool enough_memory = !csv.failed && !columns.failed;
    buffer_clear(&csv);
    groups_clear(&columns);
    return report_check(report, enough_memory, status);
}
