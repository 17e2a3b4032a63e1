#include "report/roofline_output.h"

#include "report/roofline.h"
#include "report/sections.h"
#include "report/values.h"

#define ESTIMATE_MARK "*"

typedef struct {
    bool pipes[PIPE_COUNT]; /* that some row is placed by */
    bool estimated, unknown;
} Legend;

static const StoredDevice *device_of(const KernelSum *kernel) {
    return kernel->setup ? kernel->setup->kernel->device : NULL;
}

static Buffer *figure_cell(Table *table, Legend *legend, bool known, const char *mark) {
    Buffer *cell = table_cell(table);
    legend->unknown |= !known;
    text_add(cell, known ? mark : "-");
    return known ? cell : NULL;
}

static void add_share(Table *table, Legend *legend, double share, const char *mark) {
    Buffer *cell = figure_cell(table, legend, share >= 0, mark);
    if (cell)
        value_add_percent(cell, share);
}

static void add_place(Table *table, Legend *legend, const KernelSum *kernel) {
    RooflinePoint point;
    roofline_place(&kernel->joined, device_of(kernel), &point);
    legend->pipes[point.pipe] |= point.flops > 0;
    Buffer *cell = figure_cell(table, legend, point.flops >= 0, "");
    if (cell)
        value_add_scaled(cell, point.flops, "");
    if (point.flops > 0)
        text_format(cell, " %s", pipe_name(point.pipe));
    add_share(table, legend, point.compute_share, "");
    if ((cell = figure_cell(table, legend, point.dram_bytes >= 0, MODELLED_MARK)))
        value_add_scaled(cell, point.dram_bytes, "B/s");
    add_share(table, legend, point.memory_share, MODELLED_MARK);
    if ((cell = figure_cell(table, legend, point.intensity >= 0, MODELLED_MARK)))
        text_format(cell, "%.2f", point.intensity);
    if ((cell = figure_cell(table, legend, point.bound != BOUND_UNKNOWN, MODELLED_MARK)))
        text_add(cell, bound_name(point.bound));
}

static void add_residence(Table *table, Legend *legend, const KernelSum *kernel, const char *name) {
    MetricChoice choice;
    Status unused;
    MetricValue value = metric_choice_find(name, &choice, &unused)
                            ? kernel_metric(kernel, choice.metric)
                            : (MetricValue){0};
    add_share(table, legend, value.known ? value.fraction : -1, "");
}

static void add_row(Table *table, Legend *legend, const Report *report, size_t rank) {
    const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
    const TimeSum *time = &kernel->time;
    text_add_count(table_cell(table), rank + 1);
    table_kernel_cell(table, kernel->setup->kernel->name);
    text_add_grouped_count(table_cell(table), time->count);
    const uint64_t times[] = {time->total_ns, time_sum_average(time)};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        Buffer *cell = figure_cell(table, legend, time->count != 0, "");
        if (cell)
            value_add_duration(cell, times[i]);
    }
    add_place(table, legend, kernel);
    add_residence(table, legend, kernel, "achieved_occupancy");
    add_residence(table, legend, kernel, "sm_efficiency");
    if (!report->by_shape && report->joined_launches == report->timed_launches)
        return;
    Buffer *cell = table_cell(table);
    text_add_grouped_count(cell, kernel->joined_launches);
    text_add(cell, kernel->by_shape ? ESTIMATE_MARK : "");
    legend->estimated |= kernel->by_shape != 0;
}

static void add_ceiling(Buffer *text, double ceiling, const char *unit, const char *name) {
    text_format(text, "%s ", name);
    if (ceiling > 0)
        value_add_scaled(text, ceiling, unit);
    else
        text_add(text, "unknown");
}

static void add_ceilings(Buffer *text, const Legend *legend, const StoredDevice *device) {
    Ceilings ceilings = device_ceilings(device);
    text_format(text, "Peaks of %s at its highest clocks: ", device->name);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (legend->pipes[pipe]) {
            add_ceiling(text, ceilings.flops[pipe], "FLOP/s", pipe_name(pipe));
            text_add(text, ", ");
        }
    add_ceiling(text, ceilings.dram_bytes, "B/s", "DRAM");
    text_add(text, ". ");
}

static bool is_first_on_its_device(const KernelSum *kernels, size_t rank) {
    for (size_t i = 0; device_of(&kernels[rank]) && i < rank; i++)
        if (device_of(&kernels[i]) &&
            text_equal(device_of(&kernels[i])->name, device_of(&kernels[rank])->name))
            return false;
    return device_of(&kernels[rank]) != NULL;
}

static bool write_legend(const Report *report, const Legend *legend, const Page *page) {
    Buffer text = {0};
    const KernelSum *kernels = BUFFER_ITEMS(&report->kernels, KernelSum);
    for (size_t rank = 0; rank < section_kernel_count(report); rank++)
        if (is_first_on_its_device(kernels, rank))
            add_ceilings(&text, legend, device_of(&kernels[rank]));
    text_add(&text, "All these figures are timed, and those with a " MODELLED_MARK
                    " rest on the model of the caches too. Roof is the peak that a kernel is "
                    "nearer to. Occupied counts warps once they run, so it reads low where "
                    "arithmetic keeps new warps waiting.");
    if (legend->estimated)
        text_add(&text, report->once ? " " ESTIMATE_MARK " The rates are estimates: they take each "
                                       "timed launch to do what the counted ones of its shape did."
                                     : " " ESTIMATE_MARK
                                       " Joined as sums by shape, since the order "
                                       "of the launches may differ between the runs.");
    if (legend->unknown)
        text_add(&text, " A - is unknown.");
    section_paragraph(page, TONE_FAINT, text_string(&text));
    bool enough_memory = !text.failed;
    buffer_clear(&text);
    return enough_memory;
}

bool section_roofline(const Report *report, const Page *page) {
    static const char *const titles[] = {"Timed",   "Total",    "Average", "FLOP/s",
                                         "of peak", "DRAM",     "of peak", "FLOP/B",
                                         "Roof",    "Occupied", "SMs busy"};
    if (!section_kernel_count(report))
        return true;
    Table table = {.key_columns = 2};
    table_add_column(&table, "#", COLUMN_NUMBER);
    table_add_column(&table, "Kernel", COLUMN_KERNEL);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(&table, titles[i], COLUMN_NUMBER);
    if (report->by_shape || report->joined_launches != report->timed_launches)
        table_add_column(&table, "Joined", COLUMN_NUMBER);
    Legend legend = {0};
    for (size_t rank = 0; rank < section_kernel_count(report); rank++)
        add_row(&table, &legend, report, rank);
    return section_finish_table(&table, page) && write_legend(report, &legend, page);
}

static void field_figure(const Fields *fields, const char *key, double figure, double scale) {
    field_real(fields, key, figure >= 0, figure * scale);
}

void record_joined_kernel(const Fields *fields, const KernelSum *kernel) {
    const TimeSum *time = &kernel->time;
    field_count(fields, "timed_launches", time->count);
    field_signed(fields, "total_ns", time->count, (int64_t)time->total_ns);
    field_signed(fields, "average_ns", time->count, (int64_t)time_sum_average(time));
    field_signed(fields, "min_ns", time->count, (int64_t)time->min_ns);
    field_signed(fields, "max_ns", time->count, (int64_t)time->max_ns);
    field_count(fields, "timed_by_events", kernel->by_events);
    field_count(fields, "joined_launches", kernel->joined_launches);
    field_count(fields, "joined_by_shape", kernel->by_shape);
    RooflinePoint point;
    roofline_place(&kernel->joined, device_of(kernel), &point);
    field_text(fields, "roofline_pipe", point.flops > 0 ? pipe_name(point.pipe) : "");
    field_figure(fields, "roofline_flops", point.flops, 1);
    field_figure(fields, "roofline_percent_of_peak", point.compute_share, 100);
    field_figure(fields, "roofline_modelled_intensity", point.intensity, 1);
    field_text(fields, "roofline_modelled_bound", bound_name(point.bound));
}

void json_add_ceilings(Buffer *json, const StoredDevice *device) {
    const Fields fields = {json, FIELDS_JSON};
    Ceilings ceilings = device_ceilings(device);
    text_add(json, ", \"ceilings\": {");
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        field_real(&fields, pipe_name(pipe), ceilings.flops[pipe] > 0, ceilings.flops[pipe]);
    field_real(&fields, "dram", ceilings.dram_bytes > 0, ceilings.dram_bytes);
    text_add(json, "}");
}
