/* Tables with a row for each activity, call, range or allocation of a timed report. */
#include <inttypes.h>

#include "report/sections.h"
#include "report/values.h"

typedef struct {
    const Report *report;
    const Page *page;
    Table table;
    size_t rows;
    bool shows_process, failed;
} Trace;

/* The start and a name lead; the titles of the other columns end with NULL. */
static Trace trace_open(const Report *report, const Page *page, const char *name, ColumnKind kind,
                        const char *const *titles) {
    Trace trace = {.report = report,
                   .page = page,
                   .table.key_columns = 2,
                   .shows_process = report_process_count(report) > 1};
    table_add_column(&trace.table, "Start (ms)", COLUMN_NUMBER);
    table_add_column(&trace.table, name, kind);
    for (; *titles; titles++)
        table_add_column(&trace.table, *titles, COLUMN_NUMBER);
    if (trace.shows_process)
        table_add_column(&trace.table, "Process", COLUMN_TEXT);
    return trace;
}

static Buffer *cell(Trace *trace) {
    return table_cell(&trace->table);
}

static void begin_row(Trace *trace, size_t recording, int64_t start_ns) {
    text_format(cell(trace), "%.6f",
                (double)(start_ns + report_offset_ns(trace->report, recording)) / 1e6);
}

static void add_number(Trace *trace, bool known, uint64_t number) {
    if (known)
        text_add_count(cell(trace), number);
    else
        text_add(cell(trace), "-");
}

static void add_duration(Trace *trace, bool known, int64_t duration_ns) {
    if (known)
        value_add_duration(cell(trace), (uint64_t)duration_ns);
    else
        text_add(cell(trace), "-");
}

static void add_device(Trace *trace, const StoredDevice *device) {
    add_number(trace, device != NULL, device ? device->ordinal : 0);
}

/* Whether to go on. */
static bool end_row(Trace *trace, const StoredProcess *process) {
    if (trace->shows_process)
        value_add_process(cell(trace), process);
    if (++trace->rows % ROWS_AT_ONCE == 0)
        trace->failed |= !table_flush(&trace->table, trace->page);
    return !trace->failed && !ferror(trace->page->out);
}

static bool trace_close(Trace *trace, const char *rows) {
    char note[64];
    snprintf(note, sizeof note, "No %s to report.", rows);
    if (!trace->rows)
        section_paragraph(trace->page, TONE_PLAIN, note);
    return section_finish_table(&trace->table, trace->page) && !trace->failed;
}

static void add_activity(Trace *trace, const StoredActivity *activity, Buffer *label) {
    bool kernel = activity->kind == ACTIVITY_KERNEL;
    label->size = 0;
    if (!kernel)
        section_add_transfer(label, activity->direction, activity->from, activity->to);
    table_kernel_cell(&trace->table,
                      kernel ? activity->launch.setup->kernel->name : text_string(label));
    add_duration(trace, true, activity->duration_ns);
    text_add_printable(cell(trace), activity->timed_by);
    add_device(trace, activity->device);
    text_add_count(cell(trace), activity->stream);
    add_number(trace, activity->launch.graph_launch != 0, activity->launch.graph_launch);
    if (kernel) {
        section_add_sizes(cell(trace), activity->launch.setup->grid, false);
        section_add_sizes(cell(trace), activity->launch.setup->block, false);
    }
    text_add(cell(trace), "-");
    text_add(cell(trace), "-");
    if (!kernel) {
        value_add_bytes(cell(trace), activity->bytes);
        value_add_throughput(cell(trace), activity->bytes, (uint64_t)activity->duration_ns);
    }
}

bool section_activity_trace(const Report *report, const Page *page) {
    Trace trace = trace_open(report, page, "Activity", COLUMN_KERNEL,
                             (const char *[]){"Duration", "By", "GPU", "Stream", "Graph", "Grid",
                                              "Block", "Size", "Throughput", NULL});
    Buffer label = {0};
    ActivityCursor cursor = {.report = report};
    for (bool more = true; more && report_next_activity(&cursor);) {
        begin_row(&trace, cursor.recording, cursor.activity.start_ns);
        add_activity(&trace, &cursor.activity, &label);
        more = end_row(&trace, cursor.activity.process);
    }
    activity_cursor_clear(&cursor);
    trace.failed |= label.failed;
    buffer_clear(&label);
    return trace_close(&trace, "timed work");
}

bool section_call_trace(const Report *report, const Page *page) {
    Trace trace = trace_open(report, page, "Call (timed, host)", COLUMN_TEXT,
                             (const char *[]){"Duration", "Thread", "Result", "For", NULL});
    StoredCall call;
    bool more = true;
    for (size_t i = 0; i < report->request.recording_count; i++)
        for (TimelineCursor cursor = {.recording = &report->request.recordings[i]};
             more && timeline_next_call(&cursor, &call);) {
            begin_row(&trace, i, call.start_ns);
            text_add_printable(cell(&trace), call.function->name);
            add_duration(&trace, true, call.duration_ns);
            text_add_count(cell(&trace), call.thread);
            value_add_signed(cell(&trace), call.result);
            text_add_printable(cell(&trace),
                               *call.function->runtime_name ? call.function->runtime_name : "-");
            more = end_row(&trace, call.function->process);
        }
    return trace_close(&trace, "call");
}

bool section_range_trace(const Report *report, const Page *page) {
    Trace trace =
        trace_open(report, page, "NVTX (timed, host)", COLUMN_TEXT,
                   (const char *[]){"Duration", "GPU time", "Kind", "Thread", "Depth", NULL});
    StoredRange range;
    bool more = true;
    for (size_t i = 0; i < report->request.recording_count; i++)
        for (TimelineCursor cursor = {.recording = &report->request.recordings[i]};
             more && timeline_next_range(&cursor, &range);) {
            begin_row(&trace, i, range.start_ns);
            Buffer *name = cell(&trace);
            section_add_range(name, range.domain, range.text,
                              page->width > 84 ? page->width - 60 : 24);
            text_add(name, range.unfinished ? " (unfinished)" : "");
            add_duration(&trace, range.kind != WIRE_MARK, range.duration_ns);
            add_duration(&trace, range.kind != WIRE_MARK,
                         (int64_t)timing_range_gpu_ns(&report->timing, i, &range));
            text_add(cell(&trace), timeline_range_kind_name(range.kind));
            text_add_count(cell(&trace), range.thread);
            add_number(&trace, range.kind == WIRE_PUSHED_RANGE, range.depth);
            more = end_row(&trace, range.process);
        }
    return trace_close(&trace, "NVTX range");
}

bool section_allocation_trace(const Report *report, const Page *page) {
    Trace trace = trace_open(report, page, "Memory", COLUMN_TEXT,
                             (const char *[]){"Change (exact)", "In use", "GPU", "Address", NULL});
    Groups sums = {0};
    StoredAllocation allocation;
    bool more = true;
    for (size_t i = 0; i < report->request.recording_count; i++)
        for (TimelineCursor cursor = {.recording = &report->request.recordings[i]};
             more && timeline_next_allocation(&cursor, &allocation);) {
            const MemorySum *sum = memory_sums_add(&sums, i, &allocation);
            bool freed = allocation.bytes < 0;
            begin_row(&trace, i, allocation.time_ns);
            text_add(cell(&trace), timeline_memory_name(allocation.memory));
            Buffer *change = cell(&trace);
            text_add(change, freed ? "-" : "+");
            value_add_bytes(change,
                            freed ? -(uint64_t)allocation.bytes : (uint64_t)allocation.bytes);
            value_add_bytes(cell(&trace), sum ? sum->bytes : 0);
            add_device(&trace, allocation.device);
            text_format(cell(&trace), "0x%" PRIx64, allocation.address);
            trace.failed |= !sum;
            more = end_row(&trace, allocation.process);
        }
    groups_clear(&sums);
    return trace_close(&trace, "allocation");
}
