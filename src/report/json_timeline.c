/* The members of the JSON report that hold times and ranks. */
#include "report/records.h"
#include "report/values.h"

/* An array of objects, one to a line. */
typedef struct {
    Fields fields;
    FILE *out;
    bool empty;
} List;

static List list_begin(Buffer *json, const char *key, FILE *out) {
    text_format(json, "\"%s\": [", key);
    return (List){{json, FIELDS_JSON}, out, true};
}

static const Fields *list_next(List *list) {
    text_flush(list->fields.text, list->out);
    text_add(list->fields.text, list->empty ? "\n{" : "},\n{");
    list->empty = false;
    return &list->fields;
}

static void list_end(List *list) {
    text_add(list->fields.text, list->empty ? "],\n" : "}\n],\n");
}

static void add_spread(const Fields *fields, const Spread *spread) {
    field_count(fields, "min", spread->min);
    field_count(fields, "min_rank", spread->min_rank);
    field_count(fields, "max", spread->max);
    field_count(fields, "max_rank", spread->max_rank);
    field_real(fields, "max_over_mean", spread->max != 0, spread->max_over_mean);
}

static void write_imbalance(Buffer *json, const Report *report, const Ranks *ranks, FILE *out) {
    text_add(json, "\"imbalance\": ");
    if (GROUPS_COUNT(&ranks->ranks, RankSum) < 2) {
        text_add(json, "null,\n");
        return;
    }
    text_add(json, "{");
    List list = {.fields = {json, FIELDS_JSON}};
    field_string(&list.fields, "measure", ranks->measure);
    add_spread(&list.fields, &ranks->total);
    text_add(json, ", ");
    list = list_begin(json, "kernels", out);
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        field_string(list_next(&list), "kernel", kernel->setup->kernel->name);
        add_spread(&list.fields, ranks_kernel(ranks, kernel));
    }
    text_add(json, list.empty ? "]},\n" : "}\n]},\n");
}

void json_write_ranks(Buffer *json, const Report *report, FILE *out) {
    Ranks ranks;
    if (!ranks_init(&ranks, report)) {
        json->failed = true;
        ranks_clear(&ranks);
        return;
    }
    List list = list_begin(json, "ranks", out);
    for (size_t i = 0; i < GROUPS_COUNT(&ranks.ranks, RankSum); i++) {
        const RankSum *rank = GROUPS_AT(&ranks.ranks, RankSum, i);
        const Fields *fields = list_next(&list);
        field_number(fields, "rank", rank->process->rank);
        field_number(fields, "rank_count", rank->process->rank_count);
        field_text(fields, "launcher", rank->process->launcher);
        field_text(fields, "host", rank->host);
        field_number(fields, "pid", rank->process->pid);
        field_count(fields, "launches", rank->launches);
        field_count(fields, "missing_launches", rank->missing);
        field_string(fields, "measure", ranks.measure);
        field_count(fields, "amount", rank->amount);
    }
    list_end(&list);
    write_imbalance(json, report, &ranks, out);
    ranks_clear(&ranks);
}

static void add_idleness(const Fields *fields, uint64_t busy_ns, uint64_t span_ns,
                         bool incomplete) {
    field_real(fields, "gpu_idle_percent", span_ns != 0,
               span_ns ? 100 * (double)(span_ns - busy_ns) / (double)span_ns : 0);
    field_flag(fields, "gpu_idle_is_upper_bound", incomplete);
}

static void write_gpus(Buffer *json, const Timing *timing, FILE *out) {
    uint64_t busy_ns = 0, span_ns = 0;
    bool incomplete = false;
    List list = list_begin(json, "gpus", out);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->gpus, GpuSum); i++) {
        const GpuSum *gpu = GROUPS_AT(&timing->gpus, GpuSum, i);
        const Fields *fields = list_next(&list);
        record_process(fields, gpu->recording, gpu->process);
        record_device(fields, gpu->device);
        field_signed(fields, "start_ns", true, gpu->first_ns);
        field_count(fields, "span_ns", gpu_span_ns(gpu));
        field_count(fields, "busy_ns", gpu->busy_ns);
        add_idleness(fields, gpu->busy_ns, gpu_span_ns(gpu), gpu->incomplete);
        busy_ns += gpu->busy_ns;
        span_ns += gpu_span_ns(gpu);
        incomplete |= gpu->incomplete;
    }
    list_end(&list);
    text_add(json, "\"peak_device_bytes\": ");
    text_add_count(json, timing_peak_bytes(timing, WIRE_MEMORY_DEVICE));
    field_count(&list.fields, "peak_pinned_bytes", timing_peak_bytes(timing, WIRE_MEMORY_PINNED));
    field_count(&list.fields, "peak_managed_bytes", timing_peak_bytes(timing, WIRE_MEMORY_MANAGED));
    add_idleness(&list.fields, busy_ns, span_ns, incomplete);
    text_add(json, ",\n");
}

static void write_peaks(Buffer *json, const Timing *timing, FILE *out) {
    List list = list_begin(json, "memory_peaks", out);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->memories, MemorySum); i++) {
        const MemorySum *sum = GROUPS_AT(&timing->memories, MemorySum, i);
        record_process(list_next(&list), sum->recording, sum->process);
        record_device(&list.fields, sum->device);
        field_text(&list.fields, "memory", timeline_memory_name(sum->memory));
        field_count(&list.fields, "bytes", sum->peak_bytes);
    }
    list_end(&list);
}

static void write_transfers(List *list, const Report *report, size_t index) {
    StoredActivity transfer;
    for (TimelineCursor cursor = {.recording = &report->request.recordings[index]};
         !ferror(list->out) && timeline_next_transfer(&cursor, &transfer);) {
        const Fields *fields = list_next(list);
        bool timed = transfer.duration_ns >= 0;
        record_process(fields, index, transfer.process);
        record_device(fields, transfer.device);
        field_count(fields, "stream", transfer.stream);
        field_string(fields, "kind", transfer.direction);
        record_transfer_facts(fields, &transfer);
        field_signed(fields, "start_ns", timed, transfer.start_ns);
        field_signed(fields, "duration_ns", timed, transfer.duration_ns);
        field_text(fields, "timed_by", timed ? transfer.timed_by : "");
        field_serial(fields, "call", transfer.call);
    }
}

static void write_calls(List *list, const Report *report, size_t index) {
    StoredCall call;
    for (TimelineCursor cursor = {.recording = &report->request.recordings[index]};
         !ferror(list->out) && timeline_next_call(&cursor, &call);)
        record_call(list_next(list), index, &call);
}

static void write_ranges(List *list, const Report *report, size_t index) {
    StoredRange range;
    for (TimelineCursor cursor = {.recording = &report->request.recordings[index]};
         !ferror(list->out) && timeline_next_range(&cursor, &range);)
        record_range(list_next(list), index, &range,
                     timing_range_gpu_ns(&report->timing, index, &range));
}

static void write_allocations(List *list, const Report *report, size_t index) {
    StoredAllocation allocation;
    for (TimelineCursor cursor = {.recording = &report->request.recordings[index]};
         !ferror(list->out) && timeline_next_allocation(&cursor, &allocation);)
        record_allocation(list_next(list), index, &allocation);
}

void json_write_timeline(Buffer *json, const Report *report, FILE *out) {
    static const struct {
        const char *key;
        void (*write)(List *, const Report *, size_t);
    } lists[] = {{"transfers", write_transfers},
                 {"calls", write_calls},
                 {"ranges", write_ranges},
                 {"allocations", write_allocations}};
    write_gpus(json, &report->timing, out);
    write_peaks(json, &report->timing, out);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        List list = list_begin(json, lists[i].key, out);
        for (size_t recording = 0; recording < report->request.recording_count; recording++)
            lists[i].write(&list, report, recording);
        list_end(&list);
    }
}
