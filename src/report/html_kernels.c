/* The page's kernels, with their metrics, opcodes and places on the roofline. */
#include "report/html_data.h"
#include "report/profile.h"
#include "report/roofline.h"
#include "report/sections.h"
#include "report/trace_records.h"
#include "report/values.h"

static void add_metric_names(Buffer *json, const Report *report) {
    const Fields fields = {json, FIELDS_JSON};
    html_begin(json, "metrics", "[");
    for (size_t i = 0; i < selection_count(&report->metrics); i++) {
        const MetricChoice *choice = selection_at(&report->metrics, i);
        const Metric *metric = choice->metric;
        html_begin(json, NULL, "\n{");
        field_string(&fields, "name", choice->name);
        field_string(&fields, "group", metric->group);
        field_string(&fields, "about", metric->description);
        field_string(&fields, "kind", metric_kind(metric));
        field_string(&fields, "unit", metric_unit_name(choice->unit));
        field_flag(&fields, "named", choice->named);
        field_flag(&fields, "headline", metric->headline);
        text_add(json, "}");
    }
    text_add(json, "]");
}

static void add_metrics(Buffer *json, const Report *report, const KernelSum *kernel) {
    html_begin(json, "metrics", "[");
    for (size_t i = 0; i < selection_count(&report->metrics); i++) {
        const MetricChoice *choice = selection_at(&report->metrics, i);
        MetricValue value = kernel_metric(kernel, choice->metric);
        html_begin(json, NULL, value.known ? "" : "null");
        if (value.known)
            value_add_plain(json, choice, value);
    }
    text_add(json, "]");
}

static void add_sizes(const Fields *fields, const char *key, const uint32_t sizes[3], bool varies) {
    Buffer text = {0};
    if (sizes[0] != WIRE_NONE)
        section_add_sizes(&text, sizes, varies);
    field_text(fields, key, text_string(&text));
    buffer_clear(&text);
}

/* Only counted launches are compared for these. */
static void add_shape(const Fields *fields, const KernelSum *kernel) {
    const StoredSetup *setup = kernel->setup;
    add_sizes(fields, "grid", setup->grid, kernel->grid_varies);
    add_sizes(fields, "block", setup->block, kernel->block_varies);
    field_number(fields, "dynamic_shared",
                 kernel->shared_varies ? WIRE_NONE : setup->dynamic_shared_bytes);
    field_text(fields, "limiter", kernel->limiter_varies ? "varies" : setup->limiter);
}

/* Each is [opcode, warps, threads whose guard is true]. */
static void add_opcodes(Buffer *json, const Report *report, const KernelSum *kernel) {
    static const Tally tallies[] = {TALLY_WARP_INSTRUCTIONS, TALLY_THREAD_INSTRUCTIONS_ON};
    Histogram histogram = {0};
    histogram_add_kernel(&histogram, report, kernel);
    size_t count = histogram.missing & TALLY_BIT(TALLY_WARP_INSTRUCTIONS)
                       ? 0
                       : BUFFER_COUNT(&histogram.opcodes, OpcodeSum);
    html_begin(json, "opcodes", "[");
    for (size_t i = 0; i < count; i++) {
        const OpcodeSum *sum = &BUFFER_ITEMS(&histogram.opcodes, OpcodeSum)[i];
        html_begin(json, NULL, "[");
        json_add_string(json, sum->opcode);
        for (size_t t = 0; t < COUNT_OF(tallies); t++) {
            bool known = !(histogram.missing & TALLY_BIT(tallies[t]));
            html_begin(json, NULL, known ? "" : "null");
            if (known)
                text_add_count(json, sum->values[tallies[t]]);
        }
        text_add(json, "]");
    }
    text_add(json, "]");
    json->failed |= histogram.opcodes.failed;
    histogram_clear(&histogram);
}

static void add_known(const Fields *fields, const char *key, double value) {
    field_real(fields, key, value >= 0, value);
}

static void add_roofline(const Fields *fields, const KernelSum *kernel) {
    const StoredDevice *device = kernel->setup->kernel->device;
    RooflinePoint point;
    if (!roofline_place(&kernel->joined, device, &point))
        return;
    Ceilings ceilings = device_ceilings(device);
    html_begin(fields->text, "roofline", "{");
    field_string(fields, "pipe", pipe_name(point.pipe));
    field_text(fields, "bound", bound_name(point.bound));
    add_known(fields, "flops", point.flops);
    add_known(fields, "dram_bytes", point.dram_bytes);
    add_known(fields, "intensity", point.intensity);
    add_known(fields, "compute_share", point.compute_share);
    add_known(fields, "memory_share", point.memory_share);
    field_real(fields, "peak_flops", ceilings.flops[point.pipe] > 0, ceilings.flops[point.pipe]);
    field_real(fields, "peak_dram_bytes", ceilings.dram_bytes > 0, ceilings.dram_bytes);
    text_add(fields->text, "}");
}

static void add_kernel(const Fields *fields, const Report *report, const KernelSum *kernel) {
    const StoredKernel *stored = kernel->setup->kernel;
    html_add_kernel_name(fields, "name", stored->name);
    field_string(fields, "full", stored->demangled);
    field_string(fields, "mangled", stored->name);
    field_text(fields, "library", stored->library);
    field_text(fields, "device", stored->device ? stored->device->name : "");
    field_number(fields, "registers", stored->registers);
    field_number(fields, "static_shared", stored->static_shared_bytes);
    field_number(fields, "local", stored->local_bytes);
    field_count(fields, "launches", kernel->launches);
    field_count(fields, "timed", kernel->time.count);
    if (kernel->time.count) {
        record_time_sum(fields, &kernel->time);
        field_serial(fields, "by_events", kernel->by_events);
    }
    if (report->traced)
        json_add_kernel_trace(fields->text, kernel_trace_sum(report, kernel));
    if (report->traced || report->timed || !kernel->launches)
        return;
    add_shape(fields, kernel);
    add_metrics(fields->text, report, kernel);
    add_opcodes(fields->text, report, kernel);
    if (!report->joined)
        return;
    field_count(fields, "joined", kernel->joined_launches);
    field_count(fields, "by_shape", kernel->by_shape);
    add_roofline(fields, kernel);
}

/* Over all the kernels, even those that have no room. */
static void add_totals(const Fields *fields, const Report *report) {
    uint64_t launches = 0, timed = 0, total_ns = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        launches += kernel->launches;
        timed += kernel->time.count;
        total_ns += kernel->time.total_ns;
    }
    const Quantities *totals = &report->totals;
    bool counted = launches && !report->timed && !report->traced;
    html_begin(fields->text, "totals", "{");
    field_count(fields, "launches", launches);
    field_count(fields, "timed", timed);
    field_count_if(fields, "total_ns", timed != 0, total_ns);
    field_count_if(fields, "instructions", counted && !totals->missing[TALLY_WARP_INSTRUCTIONS],
                   totals->values[TALLY_WARP_INSTRUCTIONS]);
    text_add(fields->text, "}");
}

size_t html_add_kernels(Buffer *json, const Report *report) {
    add_metric_names(json, report);
    HtmlList list = html_list_begin(json, "kernels", HTML_KERNEL_BUDGET);
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++)
        if (html_list_next(&list))
            add_kernel(&list.fields, report, &BUFFER_ITEMS(&report->kernels, KernelSum)[i]);
    html_list_end(&list);
    add_totals(&list.fields, report);
    return list.count;
}
