/* nvprof's tables of events and metrics: by kernel, or with a row for each launch. */
#include "report/nvprof_cells.h"

#include <math.h>

#include "report/report.h"

#define MAX_PLAIN_COUNT UINT64_C(9999999999)

enum {
    INVOCATIONS_WIDTH = 11,
    TEXT_WIDTH = 42,
    VALUE_WIDTH = 12,
    DEVICE_WIDTH = 15,

    KERNEL_WIDTH = 22,
    GAP = 2,
    GIGABYTES = 3, /* a Unit's step */
};

/* Walks the counted launches that a scope selects. Start with the first two fields. */
typedef struct {
    NvprofPage *page;
    const NvprofCounting *counting;
    size_t next;
    const NvprofActivity *kernel;
    uint64_t scopes;
    Quantities quantities;
} Walk;

static bool next_launch(Walk *walk) {
    const NvprofCounting *counting = walk->counting;
    const Spool *activities = &walk->page->profile->activities;
    if (!walk->next)
        recording_rewind(counting->recording);
    StoredLaunch launch;
    while (walk->next < activities->count && recording_next_launch(counting->recording, &launch)) {
        if (launch.setup->process != counting->process || nvprof_is_filtered(launch.outcome))
            continue;
        walk->kernel = SPOOL_AT(activities, NvprofActivity, walk->next);
        walk->scopes = *SPOOL_AT(counting->scopes, uint64_t, walk->next++);
        bool timed = launch.duration_ns >= 0 && recording_is_joined(counting->recording);
        if ((launch.counts || timed) && walk->scopes) {
            launch_quantities(&launch, &walk->quantities);
            return true;
        }
    }
    return false;
}

static MetricValue value_of(const Walk *walk, const NvprofCounter *counter) {
    if (!(counter->scopes & walk->scopes))
        return (MetricValue){0};
    const Metric *metric = counter->choice.metric;
    MetricValue value = metric_evaluate(metric, &walk->quantities);
    /* nvprof gives 0 for a ratio of no accesses, and scripts expect the row. */
    if (!value.known && metric_is_of_memory(metric) &&
        metric_was_counted(metric, &walk->quantities))
        return (MetricValue){.known = true};
    return value;
}

static Unit rate_unit(const NvprofPage *page, bool with_suffix) {
    return (Unit){SCALE_RATE, with_suffix || !page->style.csv ? -1 : GIGABYTES};
}

static void add_value(NvprofPage *page, int width, const MetricChoice *choice, MetricValue value,
                      bool with_sign) {
    if (!value.known)
        cell_absent(page, width);
    else if (choice->unit == UNIT_PERCENT)
        cell_percent(page, width, value.fraction * choice->scale, with_sign);
    else if (choice->unit == UNIT_BYTES_PER_SECOND)
        cell_quantity(page, width, rate_unit(page, with_sign), value.fraction);
    else if (choice->unit != UNIT_COUNT)
        cell_real(page, width, value.fraction * choice->scale);
    else if (page->style.csv || value.count <= MAX_PLAIN_COUNT)
        cell_count(page, width, value.count);
    else
        cell_real(page, width, (double)value.count);
}

static int width_of(const NvprofCounter *counter) {
    int width = (int)strlen(counter->choice.name) + GAP;
    return width > VALUE_WIDTH ? width : VALUE_WIDTH;
}

static const char *unit_text(const NvprofPage *page, MetricUnit unit) {
    return unit == UNIT_PERCENT                               ? "%"
           : unit == UNIT_BYTES_PER_SECOND && page->style.csv ? "GB/s"
                                                              : "";
}

static void print_trace_header(NvprofPage *page, const NvprofCounting *counting) {
    static const char *const titles[] = {"Device", "Context", "Stream", "Kernel", "Correlation_ID"};
    const int widths[] = {DEVICE_WIDTH, page_id_width(page, false), page_id_width(page, true),
                          KERNEL_WIDTH, 0};
    size_t count = COUNT_OF(titles) - !page->style.csv;
    for (size_t i = 0; i < count; i++)
        cell_text(page, widths[i], titles[i]);
    for (size_t i = 0; i < counting->counter_count; i++)
        cell_text(page, width_of(&counting->counters[i]), counting->counters[i].choice.name);
    end_row(page);
    for (size_t i = 0; i < count; i++)
        cell_bare(page, widths[i], "");
    for (size_t i = 0; i < counting->counter_count; i++)
        cell_bare(page, width_of(&counting->counters[i]),
                  unit_text(page, counting->counters[i].choice.unit));
    if (page->style.csv || memchr(page->line.data, '%', page->line.size))
        end_row(page);
    page->line.size = page->cells = 0;
}

static bool print_trace(NvprofPage *page, const NvprofCounting *counting) {
    bool any = false;
    for (Walk walk = {.page = page, .counting = counting}; next_launch(&walk); any = true) {
        if (!any)
            print_trace_header(page, counting);
        cell_device(page, DEVICE_WIDTH, walk.kernel->place.device);
        cell_context(page, walk.kernel->place);
        cell_stream(page, walk.kernel);
        cell_clipped(page, KERNEL_WIDTH, page_activity_name(page, walk.kernel->name));
        if (page->style.csv)
            cell_count(page, 0, walk.kernel->correlation);
        for (size_t i = 0; i < counting->counter_count; i++) {
            const NvprofCounter *counter = &counting->counters[i];
            add_value(page, width_of(counter), &counter->choice, value_of(&walk, counter), false);
        }
        end_row(page);
    }
    return any;
}

/* One counter over one kernel's launches. */
typedef struct {
    uint64_t launches;
    MetricValue least, most, total;
} Spread;

typedef struct {
    uint32_t device, name;
    uint32_t number; /* in order of first launch */
} Kernel;

static void add_to_spread(Spread *spread, MetricValue value) {
    if (!value.known)
        return;
    if (!spread->launches++)
        spread->least = spread->most = value;
    if (value.count < spread->least.count || value.fraction < spread->least.fraction)
        spread->least = value;
    if (value.count > spread->most.count || value.fraction > spread->most.fraction)
        spread->most = value;
    spread->total = (MetricValue){true, spread->total.count + value.count,
                                  spread->total.fraction + value.fraction};
}

static int compare_kernels(const void *left, const void *right) {
    const Kernel *one = left, *other = right;
    return one->device != other->device ? NVPROF_ORDER(one->device, other->device)
                                        : NVPROF_ORDER(one->number, other->number);
}

static bool collect(NvprofPage *page, const NvprofCounting *counting, Buffer *kernels,
                    Buffer *spreads) {
    Interner index = {0};
    size_t count = counting->counter_count;
    bool whole = true;
    for (Walk walk = {.page = page, .counting = counting}; whole && next_launch(&walk);) {
        const uint32_t key[] = {walk.kernel->place.device, walk.kernel->name};
        uint32_t number = 0;
        bool added = false;
        whole = interner_add(&index, KEY_OF(key), &number, &added) &&
                (!added || buffer_extend(spreads, count * sizeof(Spread))) && spreads->data;
        if (whole && added)
            BUFFER_PUSH(kernels, Kernel, key[0], key[1], number);
        for (size_t i = 0; whole && i < count; i++)
            add_to_spread(&BUFFER_ITEMS(spreads, Spread)[number * count + i],
                          value_of(&walk, &counting->counters[i]));
    }
    interner_clear(&index);
    nvprof_sort_items(kernels, sizeof(Kernel), compare_kernels);
    return whole && !kernels->failed;
}

typedef struct {
    NvprofPage *page;
    bool events;
    int name_width, title_width;
} Layout;

static void print_header(Layout *table, const NvprofCounting *counting) {
    NvprofPage *page = table->page;
    for (size_t i = 0; i < counting->counter_count; i++) {
        const MetricChoice *choice = &counting->counters[i].choice;
        if (counting->counters[i].event != table->events)
            continue;
        char title[NVPROF_TITLE_SIZE];
        nvprof_metric_title(choice->metric, title);
        table->name_width = (int)fmax(table->name_width, (int)strlen(choice->name) + GAP + 1);
        table->title_width = (int)fmax(table->title_width, (int)strlen(title) + GAP + 1);
    }
    page_line(page, "%s%s result:", page->prefix, table->events ? "Event" : "Metric");
    if (page->style.csv) {
        cell_text(page, 0, "Device");
        cell_text(page, 0, "Kernel");
    }
    cell_text(page, INVOCATIONS_WIDTH, "Invocations");
    cell_text(page, table->name_width, table->events ? "Event Name" : "Metric Name");
    if (!table->events)
        cell_text(page, table->title_width, "Metric Description");
    cell_text(page, VALUE_WIDTH, "Min");
    cell_text(page, VALUE_WIDTH, "Max");
    cell_text(page, VALUE_WIDTH, "Avg");
    if (table->events)
        cell_text(page, VALUE_WIDTH, "Total");
    end_row(page);
}

static void print_spread(const Layout *table, const Kernel *kernel, const MetricChoice *choice,
                         const Spread *spread) {
    NvprofPage *page = table->page;
    if (page->style.csv) {
        cell_device(page, 0, kernel->device);
        cell_text(page, 0, page_activity_name(page, kernel->name));
    }
    cell_count(page, INVOCATIONS_WIDTH, spread->launches);
    cell_text(page, table->name_width, choice->name);
    char title[NVPROF_TITLE_SIZE];
    nvprof_metric_title(choice->metric, title);
    if (!table->events)
        cell_text(page, table->title_width, title);
    MetricValue mean = {true, spread->total.count / spread->launches,
                        spread->total.fraction / (double)spread->launches};
    add_value(page, VALUE_WIDTH, choice, spread->least, true);
    add_value(page, VALUE_WIDTH, choice, spread->most, true);
    add_value(page, VALUE_WIDTH, choice, mean, true);
    if (table->events)
        add_value(page, VALUE_WIDTH, choice, spread->total, true);
    end_row(page);
}

/* Returns whether it, or a table before it, had a row. */
static bool print_table(Layout table, const NvprofCounting *counting, const Buffer *kernels,
                        const Buffer *spreads, bool follows) {
    NvprofPage *page = table.page;
    const Kernel *last = NULL;
    for (size_t k = 0; spreads->data && k < BUFFER_COUNT(kernels, Kernel); k++) {
        const Kernel *kernel = &BUFFER_ITEMS(kernels, Kernel)[k];
        for (size_t i = 0; i < counting->counter_count; i++) {
            const Spread *spread =
                &BUFFER_ITEMS(spreads, Spread)[kernel->number * counting->counter_count + i];
            if (counting->counters[i].event != table.events || !spread->launches)
                continue;
            if (!last && follows)
                end_row(page);
            if (!last)
                print_header(&table, counting);
            if (!page->style.csv && (!last || last->device != kernel->device))
                page_line(page, "Device \"%s\"", page_device_name(page, kernel->device));
            if (!page->style.csv && last != kernel)
                page_line(page, "    Kernel: %s", page_activity_name(page, kernel->name));
            last = kernel;
            print_spread(&table, kernel, &counting->counters[i].choice, spread);
        }
    }
    return last || follows;
}

static bool print_summaries(NvprofPage *page, const NvprofCounting *counting) {
    Buffer kernels = {0}, spreads = {0};
    bool any = false;
    if (collect(page, counting, &kernels, &spreads)) {
        any = print_table((Layout){page, true, TEXT_WIDTH, TEXT_WIDTH}, counting, &kernels,
                          &spreads, false);
        any = print_table((Layout){page, false, TEXT_WIDTH, TEXT_WIDTH}, counting, &kernels,
                          &spreads, any);
    } else {
        page->failed = true;
    }
    buffer_clear(&kernels);
    buffer_clear(&spreads);
    return any;
}

void nvprof_print_counters(NvprofPage *page, const NvprofCounting *counting) {
    bool by_launch = page->style.trace && page->style.gpu;
    if (!counting->counter_count || !(by_launch ? print_trace : print_summaries)(page, counting))
        page_line(page, "No events/metrics were profiled.");
}
