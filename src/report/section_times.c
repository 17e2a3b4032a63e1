/* The summary of a timed report. */
#include "report/sections.h"
#include "report/values.h"

void section_add_transfer(Buffer *cell, const char *kind, WireMemory from, WireMemory to) {
    const WireMemory telling[] = {WIRE_MEMORY_PAGEABLE, WIRE_MEMORY_PINNED, WIRE_MEMORY_MANAGED};
    const WireMemory ends[] = {from, to};
    bool any = false;
    text_add_printable(cell, kind);
    for (size_t end = 0; end < COUNT_OF(ends); end++)
        for (size_t i = 0; i < COUNT_OF(telling); i++) {
            if (ends[end] != telling[i])
                continue;
            text_format(cell, "%s%s", any ? " to " : " (", timeline_memory_name(ends[end]));
            any = true;
        }
    text_add(cell, any ? ")" : "");
}

void section_add_range(Buffer *cell, const char *domain, const char *text, size_t width) {
    Buffer whole = {0};
    text_add_printable(&whole, domain);
    text_add(&whole, *domain ? "@" : "");
    text_add_printable(&whole, text);
    const char *label = text_string(&whole);
    bool fits = text_width(label) <= width;
    buffer_append(cell, label, fits ? whole.size : text_prefix_size(label, width - 3));
    text_add(cell, fits ? "" : "...");
    cell->failed |= whole.failed;
    buffer_clear(&whole);
}

static Table time_table(const char *title, ColumnKind kind, bool shares) {
    static const char *const titles[] = {"Share", "Total", "Calls", "Average", "Min", "Max"};
    Table table = {.key_columns = 1};
    table_add_column(&table, title, kind);
    for (size_t i = !shares; i < COUNT_OF(titles); i++)
        table_add_column(&table, titles[i], COLUMN_NUMBER);
    return table;
}

static void add_share(Buffer *cell, uint64_t part, uint64_t whole) {
    if (whole)
        value_add_percent(cell, (double)part / (double)whole);
    else
        text_add(cell, "-");
}

static void add_time_cells(Table *table, const TimeSum *sum, bool instant) {
    const uint64_t times[] = {sum->total_ns, time_sum_average(sum), sum->min_ns, sum->max_ns};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (instant)
            text_add(table_cell(table), "-");
        else
            value_add_duration(table_cell(table), times[i]);
        if (!i)
            text_add_grouped_count(table_cell(table), sum->count);
    }
}

static bool finish_table(Table *table, const Report *report, size_t count, const Page *page) {
    bool written = section_finish_table(table, page);
    size_t hidden = count - section_row_count(report, count);
    char note[64];
    snprintf(note, sizeof note, "and %zu more; --top 0 shows all", hidden);
    if (hidden)
        page_paragraph(page, TONE_FAINT, 0, note);
    return written;
}

static bool write_kernels(const Report *report, const Page *page) {
    bool mixed = report->by_events && report->by_events != report->counted;
    Table table = time_table("Kernel", COLUMN_KERNEL, true);
    if (mixed)
        table_add_column(&table, "By", COLUMN_TEXT);
    for (size_t i = 0; i < section_kernel_count(report); i++) {
        const KernelSum *sum = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        table_kernel_cell(&table, sum->setup->kernel->name);
        add_share(table_cell(&table), sum->time.total_ns, report->timing.gpu_ns);
        add_time_cells(&table, &sum->time, false);
        if (mixed)
            text_add(table_cell(&table), !sum->by_events                   ? "stamps"
                                         : sum->by_events == sum->launches ? "events"
                                                                           : "both");
    }
    return finish_table(&table, report, BUFFER_COUNT(&report->kernels, KernelSum), page);
}

static bool write_transfers(const Report *report, const Page *page) {
    size_t count = GROUPS_COUNT(&report->timing.transfers, TransferSum);
    Table table = time_table("Copy or memset", COLUMN_TEXT, true);
    table_add_column(&table, "Size", COLUMN_NUMBER);
    table_add_column(&table, "Throughput", COLUMN_NUMBER);
    for (size_t i = 0; i < section_row_count(report, count); i++) {
        const TransferSum *sum = GROUPS_AT(&report->timing.transfers, TransferSum, i);
        section_add_transfer(table_cell(&table), sum->kind, sum->from, sum->to);
        add_share(table_cell(&table), sum->time.total_ns, report->timing.gpu_ns);
        add_time_cells(&table, &sum->time, false);
        value_add_bytes(table_cell(&table), sum->bytes);
        value_add_throughput(table_cell(&table), sum->bytes, sum->time.total_ns);
    }
    return finish_table(&table, report, count, page);
}

static bool write_calls(const Report *report, const Page *page) {
    size_t count = GROUPS_COUNT(&report->timing.calls, CallSum);
    Table table = time_table("Call (timed, host)", COLUMN_TEXT, true);
    for (size_t i = 0; i < section_row_count(report, count); i++) {
        const CallSum *sum = GROUPS_AT(&report->timing.calls, CallSum, i);
        Buffer *cell = table_cell(&table);
        text_add_printable(cell, sum->name);
        text_add(cell, *sum->runtime_name ? " (" : "");
        text_add_printable(cell, sum->runtime_name);
        text_add(cell, *sum->runtime_name ? ")" : "");
        add_share(table_cell(&table), sum->time.total_ns, report->timing.call_ns);
        add_time_cells(&table, &sum->time, false);
    }
    return finish_table(&table, report, count, page);
}

static bool write_ranges(const Report *report, const Page *page) {
    size_t count = GROUPS_COUNT(&report->timing.ranges, RangeSum);
    bool unfinished = false;
    Table table = time_table("NVTX (timed, host)", COLUMN_TEXT, false);
    table_add_column(&table, "GPU time", COLUMN_NUMBER);
    for (size_t i = 0; i < section_row_count(report, count); i++) {
        const RangeSum *sum = GROUPS_AT(&report->timing.ranges, RangeSum, i);
        bool mark = sum->kind == WIRE_MARK;
        Buffer *cell = table_cell(&table);
        section_add_range(cell, sum->domain, sum->text, page->width > 84 ? page->width - 64 : 20);
        text_add(cell, mark ? " (mark)" : sum->unfinished ? " *" : "");
        unfinished |= sum->unfinished != 0;
        add_time_cells(&table, &sum->time, mark);
        if (mark)
            text_add(table_cell(&table), "-");
        else
            value_add_duration(table_cell(&table), sum->gpu_ns);
    }
    bool written = finish_table(&table, report, count, page);
    if (unfinished)
        page_paragraph(page, TONE_FAINT, 0, "* Still open when its process ended.");
    return written;
}

static void add_place(Buffer *text, const Report *report, const StoredProcess *process,
                      const StoredDevice *device) {
    if (device)
        text_format(text, " %u", device->ordinal);
    if (report_process_count(report) > 1) {
        text_add(text, " of ");
        value_add_process(text, process);
    }
}

static void write_gpu(const Report *report, const GpuSum *gpu, const Page *page, Buffer *text) {
    uint64_t span_ns = gpu_span_ns(gpu);
    text_add(text, "GPU");
    add_place(text, report, gpu->process, gpu->device);
    text_add(text, gpu->incomplete ? " was busy at least " : " was busy ");
    add_share(text, gpu->busy_ns, span_ns);
    text_add(text, gpu->incomplete ? " and idle at most " : " and idle ");
    add_share(text, span_ns - gpu->busy_ns, span_ns);
    text_add(text, " of the ");
    value_add_duration(text, span_ns);
    text_add(text, gpu->incomplete ? " from first to last timed work."
                                   : " from first to last work (timed).");
    page_paragraph(page, TONE_PLAIN, 0, text_string(text));
    text->size = 0;
}

/* A line for each process. */
static void write_peaks(const Report *report, const Page *page, Buffer *text) {
    size_t count = GROUPS_COUNT(&report->timing.memories, MemorySum);
    for (size_t i = 0; i < count; i++) {
        const MemorySum *sum = GROUPS_AT(&report->timing.memories, MemorySum, i);
        if (text->size) {
            text_add(text, ", ");
        } else {
            text_add(text, "Peak allocations");
            add_place(text, report, sum->process, NULL);
            text_add(text, " (exact): ");
        }
        value_add_bytes(text, sum->peak_bytes);
        if (sum->memory != WIRE_MEMORY_DEVICE || !sum->device)
            text_format(text, " %s", timeline_memory_name(sum->memory));
        if (sum->device)
            text_format(text, " on GPU %u", sum->device->ordinal);
        if (i + 1 < count && sum[1].process == sum->process)
            continue;
        text_add(text, ".");
        page_paragraph(page, TONE_PLAIN, 0, text_string(text));
        text->size = 0;
    }
}

static bool write_gpus_and_peaks(const Report *report, const Page *page) {
    const Timing *timing = &report->timing;
    if (timing->gpus.items.size || timing->memories.items.size)
        fputc('\n', page->out);
    Buffer text = {0};
    for (size_t i = 0; i < GROUPS_COUNT(&timing->gpus, GpuSum); i++)
        write_gpu(report, GROUPS_AT(&timing->gpus, GpuSum, i), page, &text);
    if (report->timed_launches > report->by_events)
        page_paragraph(
            page, TONE_FAINT, 0,
            "Launch calls and idle time include adding the stamps, once for each kernel.");
    write_peaks(report, page, &text);
    bool enough_memory = !text.failed;
    buffer_clear(&text);
    return enough_memory;
}

bool section_times(const Report *report, const Page *page) {
    return write_kernels(report, page) && write_transfers(report, page) &&
           write_calls(report, page) && write_ranges(report, page) &&
           write_gpus_and_peaks(report, page);
}

bool section_other_times(const Report *report, const Page *page) {
    return write_transfers(report, page) && write_ranges(report, page) &&
           write_gpus_and_peaks(report, page);
}
