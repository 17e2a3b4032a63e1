/* nvprof's GPU trace, its API trace, and the two in one table. */
#include "report/nvprof_cells.h"

#include <math.h>
#include <stdlib.h>

#include "base/bisect.h"

enum {
    START_WIDTH = 8,
    WIDTH = 10,
    GRID_WIDTH = 21,
    BLOCK_WIDTH = 16,
    WIDE = 12,
    DEVICE_WIDTH = 17,
    NAME_WIDTH = 4,
};

/* In the order of rows with one time. */
typedef enum {
    ROW_ACTIVITY,
    ROW_CALL,
    ROW_RANGE_START,
    ROW_RANGE_END,
} RowKind;

typedef struct {
    int64_t time;
    RowKind kind;
    uint32_t index;
} Row;

typedef struct {
    uint32_t correlation, name;
} Launched;

typedef struct {
    NvprofPage *page;
    Spool rows, launched;
    Buffer name;
    int64_t origin;
    bool transfers, peers; /* whether their columns are there */
    Unit start, duration, static_shared, dynamic_shared, size, rate;
} Trace;

static int compare_rows(const void *left, const void *right) {
    const Row *one = left, *other = right;
    if (one->time != other->time)
        return NVPROF_ORDER(one->time, other->time);
    /* An earlier range ends before the next one starts. */
    bool ranges = one->kind >= ROW_RANGE_START && other->kind >= ROW_RANGE_START;
    if (one->index != other->index && (ranges || one->kind == other->kind))
        return NVPROF_ORDER(one->index, other->index);
    return NVPROF_ORDER(one->kind, other->kind);
}

static int compare_launched(const void *left, const void *right) {
    return NVPROF_ORDER(((const Launched *)left)->correlation,
                        ((const Launched *)right)->correlation);
}

static double rate_of(const NvprofActivity *transfer) {
    return transfer->duration ? floor(transfer->bytes * 1e9 / transfer->duration) : 0;
}

static double known_or_zero(uint32_t number) {
    return number == WIRE_NONE ? 0 : number;
}

/* Returns the longest duration. */
static double collect_activities(Trace *trace) {
    NvprofPage *page = trace->page;
    const Spool *activities = &page->profile->activities;
    double duration = 0, static_shared = 0, dynamic_shared = 0, size = 0, rate = 0;
    for (uint32_t i = 0; i < activities->count; i++) {
        const NvprofActivity *activity = SPOOL_AT(activities, NvprofActivity, i);
        if (page->style.api && activity->kind == ACTIVITY_KERNEL)
            SPOOL_PUSH(&trace->launched, Launched, activity->correlation, activity->name);
        if (!page->style.gpu)
            continue;
        SPOOL_PUSH(&trace->rows, Row, activity->start, ROW_ACTIVITY, i);
        trace->transfers |= activity->kind != ACTIVITY_KERNEL;
        trace->peers |= activity->copy_kind == NVPROF_PEER_COPY;
        duration = fmax(duration, activity->duration);
        static_shared = fmax(static_shared, known_or_zero(activity->static_shared));
        dynamic_shared = fmax(dynamic_shared, known_or_zero(activity->dynamic_shared));
        size = fmax(size, activity->bytes);
        rate = fmax(rate, rate_of(activity));
    }
    spool_sort(&trace->launched, compare_launched);
    trace->static_shared = unit_for_column(page, SCALE_SIZE, static_shared);
    trace->dynamic_shared = unit_for_column(page, SCALE_SIZE, dynamic_shared);
    trace->size = unit_for_column(page, SCALE_SIZE, size);
    trace->rate = unit_for_column(page, SCALE_RATE, rate);
    return duration;
}

static void collect(Trace *trace) {
    NvprofPage *page = trace->page;
    const NvprofProfile *profile = page->profile;
    double duration = collect_activities(trace);
    for (uint32_t i = 0; page->style.api && i < profile->calls.count; i++) {
        const NvprofCall *call = SPOOL_AT(&profile->calls, NvprofCall, i);
        SPOOL_PUSH(&trace->rows, Row, call->start, ROW_CALL, i);
        duration = fmax(duration, call->duration);
    }
    for (uint32_t i = 0; page->style.api && i < profile->ranges.count; i++) {
        const NvprofRange *range = SPOOL_AT(&profile->ranges, NvprofRange, i);
        SPOOL_PUSH(&trace->rows, Row, range->start, ROW_RANGE_START, i);
        if (!range->mark)
            SPOOL_PUSH(&trace->rows, Row, range->start + range->duration, ROW_RANGE_END, i);
    }
    if (!trace->rows.count)
        return;
    spool_sort(&trace->rows, compare_rows);
    const Row *first = spool_at(&trace->rows, 0);
    const Row *last = spool_at(&trace->rows, trace->rows.count - 1);
    trace->origin =
        page->live && profile->run_start < first->time ? profile->run_start : first->time;
    trace->start = unit_for_column(page, SCALE_TIME, last->time - trace->origin);
    trace->duration = unit_for_column(page, SCALE_TIME, duration);
}

typedef struct {
    int width;
    const char *title;
    const Unit *unit;
} Column;

#define MAX_COLUMNS 32

static void add_columns(Column *columns, size_t *count, bool wanted, const Column *more) {
    for (; wanted && more->title; more++)
        columns[(*count)++] = *more;
}

/* Those between Duration and Name. */
static size_t list_gpu_columns(const Trace *trace, Column columns[MAX_COLUMNS]) {
    bool gpu = trace->page->style.gpu, csv = trace->page->style.csv;
    int context = page_id_width(trace->page, false), stream = page_id_width(trace->page, true);
    size_t count = 0;
    // clang-format off
    add_columns(columns, &count, gpu && csv, (const Column[]){
        {0, "Grid X", NULL}, {0, "Grid Y", NULL}, {0, "Grid Z", NULL},
        {0, "Block X", NULL}, {0, "Block Y", NULL}, {0, "Block Z", NULL},
        {0, "Registers Per Thread", NULL}, {0, "Static SMem", &trace->static_shared},
        {0, "Dynamic SMem", &trace->dynamic_shared}, {0}});
    add_columns(columns, &count, gpu && !csv, (const Column[]){
        {GRID_WIDTH, "Grid Size", NULL}, {BLOCK_WIDTH, "Block Size", NULL}, {WIDTH, "Regs*", NULL},
        {WIDTH, "SSMem*", &trace->static_shared}, {WIDTH, "DSMem*", &trace->dynamic_shared}, {0}});
    add_columns(columns, &count, trace->transfers, (const Column[]){
        {WIDTH, "Size", &trace->size}, {WIDE, "Throughput", &trace->rate},
        {WIDE, "SrcMemType", NULL}, {WIDE, "DstMemType", NULL}, {0}});
    add_columns(columns, &count, gpu, (const Column[]){
        {DEVICE_WIDTH, "Device", NULL}, {context, "Context", NULL}, {stream, "Stream", NULL}, {0}});
    add_columns(columns, &count, trace->peers, (const Column[]){
        {DEVICE_WIDTH, "Src Dev", NULL}, {context, "Src Ctx", NULL},
        {DEVICE_WIDTH, "Dst Dev", NULL}, {context, "Dst Ctx", NULL}, {0}});
    // clang-format on
    return count;
}

static void print_header(const Trace *trace, const Column *columns, size_t count) {
    NvprofPage *page = trace->page;
    cell_text(page, START_WIDTH, "Start");
    cell_text(page, WIDTH, "Duration");
    for (size_t i = 0; i < count; i++)
        cell_text(page, columns[i].width, columns[i].title);
    cell_name(page, NAME_WIDTH, "Name");
    if (page->style.csv)
        cell_text(page, 0, "Correlation_ID");
    end_row(page);
    if (!page_has_units_row(page))
        return;
    cell_unit(page, START_WIDTH, trace->start);
    cell_unit(page, WIDTH, trace->duration);
    for (size_t i = 0; i < count; i++) {
        if (columns[i].unit)
            cell_unit(page, columns[i].width, *columns[i].unit);
        else
            cell_bare(page, columns[i].width, "");
    }
    cell_bare(page, 0, "");
    cell_bare(page, 0, "");
    end_row(page);
}

static void add_shape(NvprofPage *page, int width, const uint32_t *sizes) {
    char text[48];
    if (page->style.csv && sizes)
        snprintf(text, sizeof text, "%u,%u,%u", sizes[0], sizes[1], sizes[2]);
    else if (sizes)
        snprintf(text, sizeof text, "(%u %u %u)", sizes[0], sizes[1], sizes[2]);
    cell_bare(page, width, sizes ? text : page->style.csv ? ",," : "-");
}

static void add_quantity(NvprofPage *page, int width, bool known, Unit unit, double value) {
    if (known)
        cell_quantity(page, width, unit, value);
    else
        cell_absent(page, width);
}

static void add_memory(NvprofPage *page, bool known, uint32_t memory) {
    static const char *const names[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                        "Array",   "Managed",  "Device Static", "Managed Static"};
    if (known)
        cell_clipped(page, WIDE, names[memory < COUNT_OF(names) ? memory : 0]);
    else
        cell_absent(page, WIDE);
}

static void add_place(NvprofPage *page, bool known, NvprofPlace place) {
    if (known)
        cell_device(page, DEVICE_WIDTH, place.device);
    else
        cell_absent(page, DEVICE_WIDTH);
    cell_context(page, known ? place : (NvprofPlace){WIRE_NONE, WIRE_NONE});
}

static void add_gpu_cells(const Trace *trace, const NvprofActivity *it) {
    NvprofPage *page = trace->page;
    bool kernel = it->kind == ACTIVITY_KERNEL;
    add_shape(page, GRID_WIDTH, kernel ? it->grid : NULL);
    add_shape(page, BLOCK_WIDTH, kernel ? it->block : NULL);
    if (kernel && it->registers != WIRE_NONE)
        cell_count(page, WIDTH, it->registers);
    else
        cell_absent(page, WIDTH);
    add_quantity(page, WIDTH, kernel && it->static_shared != WIRE_NONE, trace->static_shared,
                 it->static_shared);
    add_quantity(page, WIDTH, kernel && it->dynamic_shared != WIRE_NONE, trace->dynamic_shared,
                 it->dynamic_shared);
    if (trace->transfers) {
        add_quantity(page, WIDTH, !kernel, trace->size, it->bytes);
        add_quantity(page, WIDE, !kernel && it->duration, trace->rate, rate_of(it));
        add_memory(page, !kernel, it->from);
        add_memory(page, it->kind == ACTIVITY_COPY, it->to);
    }
    add_place(page, true, it->place);
    cell_stream(page, it);
    if (trace->peers) {
        add_place(page, it->copy_kind == NVPROF_PEER_COPY, it->source);
        add_place(page, it->copy_kind == NVPROF_PEER_COPY, it->target);
    }
}

/* A call that launched several kernels, as a graph's does, is named after none of them. */
static const Launched *only_kernel_of(const Trace *trace, const NvprofCall *call) {
    const Spool *all = &trace->launched;
    size_t first = 0;
    BISECT(first, all->count, SPOOL_AT(all, Launched, first)->correlation < call->correlation);
    size_t end = first;
    while (end < all->count && SPOOL_AT(all, Launched, end)->correlation == call->correlation)
        end++;
    return end == first + 1 ? spool_at(all, first) : NULL;
}

static void print_row(Trace *trace, const Row *row, const Column *columns, size_t count) {
    NvprofPage *page = trace->page;
    const NvprofProfile *profile = page->profile;
    Buffer *name = &trace->name;
    uint32_t correlation = 0;
    name->size = 0;
    cell_quantity(page, START_WIDTH, trace->start, row->time - trace->origin);
    if (row->kind == ROW_ACTIVITY) {
        const NvprofActivity *it = SPOOL_AT(&profile->activities, NvprofActivity, row->index);
        correlation = it->correlation;
        cell_quantity(page, WIDTH, trace->duration, it->duration);
        add_gpu_cells(trace, it);
        text_add(name, page_activity_name(page, it->name));
        if (it->kind == ACTIVITY_KERNEL && !page->style.csv)
            text_format(name, " [%u]", correlation);
    } else if (row->kind == ROW_CALL) {
        const NvprofCall *call = SPOOL_AT(&profile->calls, NvprofCall, row->index);
        const Launched *kernel = page->style.csv ? NULL : only_kernel_of(trace, call);
        correlation = call->correlation;
        cell_quantity(page, WIDTH, trace->duration, call->duration);
        text_add(name, nvprof_string(profile, call->name));
        if (kernel)
            text_format(name, " (%s [%u])", page_activity_name(page, kernel->name), correlation);
    } else {
        const NvprofRange *range = SPOOL_AT(&profile->ranges, NvprofRange, row->index);
        cell_absent(page, WIDTH);
        text_format(name, "[%s] %s (Domain: %s)",
                    range->mark                    ? "Marker"
                    : row->kind == ROW_RANGE_START ? "Range start"
                                                   : "Range end",
                    nvprof_string(profile, range->name),
                    or_unnamed(nvprof_string(profile, range->domain)));
    }
    for (size_t i = 0; row->kind != ROW_ACTIVITY && i < count; i++)
        cell_absent(page, columns[i].width);
    cell_name(page, NAME_WIDTH, text_string(name));
    if (page->style.csv && row->kind <= ROW_CALL)
        cell_count(page, 0, correlation);
    else if (page->style.csv)
        cell_absent(page, 0);
    end_row(page);
}

static void print_legend(const Trace *trace) {
    NvprofPage *page = trace->page;
    end_row(page);
    page_line(page, "Regs: Registers of each thread.");
    page_line(page, "SSMem: Static shared memory of each block.");
    page_line(page, "DSMem: Dynamic shared memory of each block.");
    if (!trace->transfers)
        return;
    page_line(page, "SrcMemType: The kind of memory that a copy reads or a memset fills.");
    page_line(page, "DstMemType: The kind of memory that a copy writes.");
}

void nvprof_print_trace(NvprofPage *page) {
    Trace trace = {.page = page};
    collect(&trace);
    Column columns[MAX_COLUMNS];
    size_t count = list_gpu_columns(&trace, columns);
    if (trace.rows.count)
        print_header(&trace, columns, count);
    else
        page_line(page, "No kernels were profiled.");
    for (size_t i = 0; i < trace.rows.count; i++)
        print_row(&trace, SPOOL_AT(&trace.rows, Row, i), columns, count);
    if (trace.rows.count && page->style.gpu && !page->style.csv)
        print_legend(&trace);
    page->failed |= spool_failed(&trace.rows) || spool_failed(&trace.launched) || trace.name.failed;
    spool_clear(&trace.rows);
    spool_clear(&trace.launched);
    buffer_clear(&trace.name);
}
