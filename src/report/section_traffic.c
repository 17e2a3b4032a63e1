/* The tables of a report on traces: traffic by kernel, launch, allocation and line. */
#include <inttypes.h>

#include "report/sections.h"
#include "report/trace_summary.h"
#include "report/values.h"

#define MAX_FUNCTION_WIDTH 24

typedef struct {
    Table table;
    bool shows_latency;
} TrafficTable;

static Buffer *cell(TrafficTable *table) {
    return table_cell(&table->table);
}

static void add_columns(TrafficTable *table, ColumnKind kind, const char *const *titles) {
    for (; *titles; titles++)
        table_add_column(&table->table, *titles, kind);
}

#define COLUMNS(table, kind, ...) add_columns(table, kind, (const char *const[]){__VA_ARGS__, NULL})

static void add_traffic_columns(TrafficTable *table, const Report *report) {
    COLUMNS(table, COLUMN_NUMBER, "Requests", "Sectors", "Per request", "Read", "Written");
    COLUMNS(table, COLUMN_TEXT, "Pattern");
    table->shows_latency = report->summary->total.traffic.latencies.loads != 0;
    if (table->shows_latency)
        COLUMNS(table, COLUMN_NUMBER, "Mean cycles");
}

/* The commonest, with its share unless it is the only one. */
static void add_pattern(Buffer *text, const Traffic *traffic) {
    Pattern first = 0;
    for (Pattern pattern = 0; pattern < PATTERNS; pattern++)
        first = traffic->patterns[pattern] > traffic->patterns[first] ? pattern : first;
    text_add(text, traffic->requests ? pattern_names[first] : "-");
    if (traffic->patterns[first] == traffic->requests)
        return;
    text_add(text, " ");
    value_add_percent(text, (double)traffic->patterns[first] / (double)traffic->requests);
}

static void add_bytes(Buffer *text, const Traffic *traffic, uint64_t bytes) {
    if (traffic_has_bytes(traffic))
        value_add_bytes(text, bytes);
    else
        text_add(text, "-");
}

static void add_mean(Buffer *text, int decimals, uint64_t total, uint64_t count) {
    if (count)
        text_format(text, "%.*f", decimals, (double)total / (double)count);
    else
        text_add(text, "-");
}

static void add_traffic(TrafficTable *table, const Traffic *traffic) {
    text_add_grouped_count(cell(table), traffic->requests);
    if (traffic_has_sectors(traffic))
        text_add_grouped_count(cell(table), traffic->sectors);
    else
        text_add(cell(table), "-");
    add_mean(cell(table), 1, traffic->sectors, traffic->requests_with_sectors);
    add_bytes(cell(table), traffic, traffic->read_bytes);
    add_bytes(cell(table), traffic, traffic->written_bytes);
    add_pattern(cell(table), traffic);
    if (table->shows_latency)
        add_mean(cell(table), 0, traffic->latencies.cycles, traffic->latencies.loads);
}

static void add_time_columns(TrafficTable *table, const Report *report) {
    COLUMNS(table, COLUMN_NUMBER, "Traced time", "Estimated stretch");
    if (report->request.baseline_count)
        COLUMNS(table, COLUMN_NUMBER, "Measured stretch");
}

static void add_stretch(Buffer *text, const TraceSum *sum,
                        bool (*find)(const TraceSum *, double *)) {
    double stretch;
    if (find(sum, &stretch))
        text_format(text, "%.*fx", stretch < 100, stretch);
    else
        text_add(text, "-");
}

static void add_times(TrafficTable *table, const Report *report, const TraceSum *sum) {
    if (sum->timed == sum->launches)
        value_add_duration(cell(table), (uint64_t)sum->traced_ns);
    else
        text_add(cell(table), "-");
    add_stretch(cell(table), sum, trace_sum_estimated_stretch);
    if (report->request.baseline_count)
        add_stretch(cell(table), sum, trace_sum_measured_stretch);
}

static void note_hidden(const Report *report, const Page *page, size_t count) {
    size_t hidden = count - section_row_count(report, count);
    char note[96];
    snprintf(note, sizeof note, "%zu more %s not shown; --top 0 shows all.", hidden,
             plural(hidden, "row is", "rows are"));
    if (hidden)
        section_paragraph(page, TONE_PLAIN, note);
}

/* Both would not fit one panel, so each has its own table. */
static bool write_kernels(const Report *report, const Page *page, bool times) {
    TrafficTable table = {.table.key_columns = 1};
    COLUMNS(&table, COLUMN_KERNEL, "Kernel");
    if (times)
        COLUMNS(&table, COLUMN_NUMBER, "Launches");
    (times ? add_time_columns : add_traffic_columns)(&table, report);
    for (size_t i = 0; i < section_kernel_count(report); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        const TraceSum *sum = kernel_trace_sum(report, kernel);
        table_kernel_cell(&table.table, kernel->setup->kernel->name);
        if (!times) {
            add_traffic(&table, &sum->traffic);
            continue;
        }
        Buffer *launches = cell(&table);
        text_add_grouped_count(launches, sum->launches);
        if (sum->cut_short)
            text_format(launches, " (%" PRIu64 " cut short)", sum->cut_short);
        add_times(&table, report, sum);
    }
    return section_finish_table(&table.table, page);
}

bool section_traffic_by_launch(const Report *report, const Page *page) {
    TrafficTable table = {.table.key_columns = 2};
    COLUMNS(&table, COLUMN_NUMBER, "Launch");
    COLUMNS(&table, COLUMN_KERNEL, "Kernel");
    COLUMNS(&table, COLUMN_TEXT, "Status");
    size_t rows = 0, next = 0;
    add_traffic_columns(&table, report);
    add_time_columns(&table, report);
    bool written = true;
    for (LaunchCursor cursor = {.report = report}; written && report_next_launch(&cursor);) {
        const LaunchSum *sum = launch_trace_sum(&cursor, &next);
        Buffer *number = cell(&table);
        if (report->request.recording_count > 1)
            text_format(number, "%zu:", cursor.recording);
        text_add_count(number, cursor.launch.id);
        table_kernel_cell(&table.table, cursor.launch.setup->kernel->name);
        text_add_printable(cell(&table),
                           sum && *sum->cut_short ? "cut short" : cursor.launch.outcome->status);
        if (sum) {
            add_traffic(&table, &sum->sum.traffic);
            add_times(&table, report, &sum->sum);
        }
        table_fill_row(&table.table, "-");
        if (++rows % ROWS_AT_ONCE == 0)
            written = table_flush(&table.table, page);
    }
    return section_finish_table(&table.table, page) && written;
}

static void add_place(TrafficTable *table, const PlaceSum *place) {
    const Region *region = &place->region;
    if (!region->bytes) {
        text_add(cell(table),
                 place->space == ACCESS_GLOBAL ? "other" : access_space_names[place->space]);
        text_add(cell(table), "-");
        text_add(cell(table), "-");
        return;
    }
    text_add_count(cell(table), region->number);
    text_add(cell(table), timeline_memory_name(region->memory));
    value_add_bytes(cell(table), region->bytes);
}

bool section_traffic_by_allocation(const Report *report, const Page *page) {
    const Groups *places = &report->summary->places;
    size_t count = GROUPS_COUNT(places, PlaceSum);
    bool shows_process = report_process_count(report) > 1, has_other = false;
    TrafficTable table = {.table.key_columns = 1 + shows_process};
    if (shows_process)
        COLUMNS(&table, COLUMN_TEXT, "Process");
    COLUMNS(&table, COLUMN_TEXT, "Allocation", "Memory");
    COLUMNS(&table, COLUMN_NUMBER, "Size");
    add_traffic_columns(&table, report);
    for (size_t i = 0; i < section_row_count(report, count); i++) {
        const PlaceSum *place = GROUPS_AT(places, PlaceSum, i);
        if (shows_process)
            value_add_process(cell(&table), place->process);
        add_place(&table, place);
        add_traffic(&table, &place->traffic);
        has_other |= place->space == ACCESS_GLOBAL && !place->region.bytes;
    }
    if (count)
        section_paragraph(page, TONE_HEADING, "By allocation:");
    bool written = section_finish_table(&table.table, page);
    note_hidden(report, page, count);
    if (has_other)
        section_paragraph(page, TONE_FAINT,
                          "Other is global memory outside the allocations that were seen, such as "
                          "__device__ variables and the device's heap.");
    return written;
}

void section_add_line(Buffer *cell, const StoredSite *site) {
    label_line(cell, site->file, site->line);
}

static void add_location(Buffer *text, const LineSum *line) {
    const StoredSite *site = line->site;
    if (site->line != WIRE_NONE)
        section_add_line(text, site);
    if (line->whole_line)
        return;
    text_add(text, site->line == WIRE_NONE ? "" : " ");
    if (!text_equal(site->function, line->kernel->name)) {
        label_kernel(text, site->function, MAX_FUNCTION_WIDTH);
        text_add(text, "+");
    }
    text_format(text, "0x%04x ", site->offset);
    text_add_printable(text, site->opcode);
}

bool section_traffic_by_line(const Report *report, const Page *page) {
    const Groups *lines = &report->summary->lines;
    size_t count = GROUPS_COUNT(lines, LineSum), shown = section_row_count(report, count),
           located = 0;
    for (size_t i = 0; i < shown; i++)
        located += GROUPS_AT(lines, LineSum, i)->site->line != WIRE_NONE;
    bool by_line = located && report->request.rows != ROWS_INSTRUCTION;
    TrafficTable table = {.table.key_columns = 3};
    COLUMNS(&table, COLUMN_KERNEL, "Kernel");
    COLUMNS(&table, COLUMN_TEXT, by_line ? "Line" : "Instruction", "Access");
    add_traffic_columns(&table, report);
    for (size_t i = 0; i < shown; i++) {
        const LineSum *line = GROUPS_AT(lines, LineSum, i);
        table_kernel_cell(&table.table, line->kernel->name);
        add_location(cell(&table), line);
        text_format(cell(&table), "%s %s", access_space_names[line->space],
                    access_kind_names[line->site->kind]);
        add_traffic(&table, &line->traffic);
    }
    if (count)
        section_paragraph(page, TONE_HEADING, by_line ? "By line:" : "By instruction:");
    bool written = section_finish_table(&table.table, page);
    note_hidden(report, page, count);
    if (located < shown)
        section_paragraph(page, TONE_FAINT,
                          "Where a kernel has no line information, its instructions are shown; "
                          "compile it with -lineinfo for source lines.");
    return written;
}

bool section_trace_summary(const Report *report, const Page *page) {
    bool written = write_kernels(report, page, true) && write_kernels(report, page, false);
    note_hidden(report, page, BUFFER_COUNT(&report->kernels, KernelSum));
    return written && section_traffic_by_allocation(report, page) &&
           section_traffic_by_line(report, page) && section_trace_charts(report, page);
}
