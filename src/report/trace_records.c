#include "report/trace_records.h"

#include <inttypes.h>

#include "report/trace_notes.h"
#include "report/values.h"

/* JSON nests what CSV keeps flat. */
static void open_object(const Fields *fields, const char *key) {
    Buffer *json = fields->text;
    if (fields->form == FIELDS_JSON)
        text_format(json, "%s\"%s\": {",
                    json->size && json->data[json->size - 1] == '{' ? "" : ", ", key);
}

static void close_object(const Fields *fields) {
    text_add(fields->text, fields->form == FIELDS_JSON ? "}" : "");
}

static void record_latency(const Fields *fields, const Traffic *traffic) {
    bool json = fields->form == FIELDS_JSON, known = traffic->latencies.loads != 0;
    if (json && !known) {
        field_null(fields, "latency");
        return;
    }
    open_object(fields, "latency");
    field_count_if(fields, json ? "loads" : "timed_loads", known, traffic->latencies.loads);
    field_real(fields, "mean_cycles", known,
               known ? (double)traffic->latencies.cycles / (double)traffic->latencies.loads : 0);
    field_count_if(fields, "min_cycles", known, traffic->latencies.min_cycles);
    field_count_if(fields, "max_cycles", known, traffic->latencies.max_cycles);
    close_object(fields);
}

void record_traffic(const Fields *fields, bool known, const Traffic *traffic) {
    bool has_bytes = known && traffic_has_bytes(traffic);
    open_object(fields, "traffic");
    field_count_if(fields, "requests", known, traffic->requests);
    field_count_if(fields, "sectors", known && traffic_has_sectors(traffic), traffic->sectors);
    field_count_if(fields, "bytes", has_bytes, traffic->bytes);
    field_count_if(fields, "read_bytes", has_bytes, traffic->read_bytes);
    field_count_if(fields, "written_bytes", has_bytes, traffic->written_bytes);
    for (int i = 0; i < PATTERNS; i++)
        field_count_if(fields, pattern_names[i], known, traffic->patterns[i]);
    record_latency(fields, traffic);
    close_object(fields);
}

/* A sum of no launch is all unknown. */
static void record_sum(const Fields *fields, const TraceSum *sum) {
    bool known = sum->launches != 0;
    double estimated, measured;
    bool has_estimate = trace_sum_estimated_stretch(sum, &estimated);
    bool has_measure = trace_sum_measured_stretch(sum, &measured);
    field_count_if(fields, "accesses", known, sum->accesses);
    field_count_if(fields, "packed_bytes", known, sum->packed_bytes);
    field_count_if(fields, fields->form == FIELDS_JSON ? "requests" : "probed_requests",
                   known && sum->ended == sum->launches, sum->requests);
    field_count_if(fields, "traced_duration_ns", known && sum->timed == sum->launches,
                   sum->traced_ns);
    field_real(fields, "estimated_stretch", has_estimate, estimated);
    field_count_if(fields, "baseline_ns", known && sum->compared == sum->launches,
                   sum->baseline_ns);
    field_real(fields, "measured_stretch", has_measure, measured);
    record_traffic(fields, known, &sum->traffic);
}

static void record_kernel_sum(const Fields *fields, const TraceSum *sum) {
    field_count(fields, "cut_short_launches", sum->cut_short);
    record_sum(fields, sum);
}

static void record_launch_sum(const Fields *fields, const LaunchSum *launch) {
    field_text(fields, "cut_short", launch->cut_short);
    field_signed(fields, "traced_start_ns", launch->sum.timed != 0, launch->start_ns);
    record_sum(fields, &launch->sum);
}

void record_place(const Fields *fields, const PlaceSum *place) {
    const Region *region = &place->region;
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, region->address);
    record_process(fields, place->recording, place->process);
    field_string(fields, "space", access_space_names[place->space]);
    field_count_if(fields, "allocation", region->bytes != 0, region->number);
    field_text(fields, "memory", timeline_memory_name(region->memory));
    field_string(fields, "address", region->bytes ? address : NULL);
    field_serial(fields, "size_bytes", region->bytes);
    record_traffic(fields, true, &place->traffic);
}

static void record_line(const Fields *fields, const LineSum *line) {
    const StoredSite *site = line->site;
    field_string(fields, "kernel", line->kernel->name);
    field_text(fields, "file", site->file);
    field_number(fields, "line", site->line);
    field_string(fields, "function", line->whole_line ? NULL : site->function);
    field_count_if(fields, "address", !line->whole_line, site->offset);
    field_string(fields, "opcode", line->whole_line ? NULL : site->opcode);
    field_string(fields, "space", access_space_names[line->space]);
    /* The last column of every CSV is called kind. */
    field_string(fields, fields->form == FIELDS_JSON ? "kind" : "access_kind",
                 access_kind_names[site->kind]);
    record_traffic(fields, true, &line->traffic);
}

void json_add_kernel_trace(Buffer *json, const TraceSum *sum) {
    const Fields fields = {json, FIELDS_JSON};
    open_object(&fields, "trace");
    record_kernel_sum(&fields, sum);
    close_object(&fields);
}

void json_add_launch_trace(Buffer *json, const LaunchSum *launch) {
    const Fields fields = {json, FIELDS_JSON};
    if (!launch) {
        field_null(&fields, "trace");
        return;
    }
    open_object(&fields, "trace");
    record_launch_sum(&fields, launch);
    close_object(&fields);
}

/* Within a list. */
static void begin_item(Buffer *json, FILE *out) {
    bool first = json->size && json->data[json->size - 1] == '[';
    text_flush(json, out);
    text_add(json, first ? "\n{" : ",\n{");
}

static void add_settings(const Fields *fields, const Report *report) {
    const StoredTracing *tracing = report_tracing(report, 0);
    uint32_t spaces = tracing->spaces;
    spaces &= report->request.accesses.spaces ? report->request.accesses.spaces : ACCESS_ALL_SPACES;
    field_count(fields, "sample", tracing->sample);
    text_add(fields->text, ", \"spaces\": [");
    for (int space = 0; space < ACCESS_SPACES; space++)
        if (spaces >> space & 1)
            text_format(fields->text, "\"%s\"%s", access_space_names[space],
                        spaces >> space > 1 ? ", " : "");
    text_add(fields->text, "]");
    field_text(fields, "traced_allocations", tracing->allocations);
    field_flag(fields, "latency", tracing->latency);
    field_text(fields, "stopped", trace_stop_reason(report));
}

static void write_spaces(const Fields *fields, const TraceSummary *summary, FILE *out) {
    text_add(fields->text, ",\n\"spaces_traffic\": [");
    for (int space = 0; space < ACCESS_SPACES; space++)
        for (int kind = 0; kind < ACCESS_KINDS; kind++) {
            if (!summary->by_space[space][kind].requests)
                continue;
            begin_item(fields->text, out);
            field_string(fields, "space", access_space_names[space]);
            field_string(fields, "kind", access_kind_names[kind]);
            record_traffic(fields, true, &summary->by_space[space][kind]);
            close_object(fields);
        }
    text_add(fields->text, "]");
}

static void add_bandwidth(const Fields *fields, const Bandwidth *bandwidth) {
    if (!bandwidth->count) {
        field_null(fields, "bandwidth");
        return;
    }
    open_object(fields, "bandwidth");
    field_signed(fields, "start_ns", true, bandwidth_time_ns(bandwidth, 0));
    field_count(fields, "step_ns", bandwidth_step_ns(bandwidth));
    for (int written = 0; written < 2; written++) {
        text_format(fields->text, ",\n\"%s_bytes\": [", written ? "written" : "read");
        for (unsigned i = 0; i < bandwidth->count; i++)
            text_format(fields->text, "%s%" PRIu64, i ? ", " : "",
                        written ? bandwidth->steps[i].written : bandwidth->steps[i].read);
        text_add(fields->text, "]");
    }
    close_object(fields);
}

/* Bucket i ends at unit * 2^i. Empty ones are left out. */
static void add_buckets(const Fields *fields, const char *const keys[3], const uint64_t *buckets,
                        unsigned count, unsigned unit, FILE *out) {
    text_format(fields->text, ", \"%s\": [", keys[0]);
    for (unsigned i = 0; i < count; i++) {
        if (!buckets[i])
            continue;
        begin_item(fields->text, out);
        field_count(fields, keys[1], (WideCount)unit << i);
        field_count(fields, keys[2], buckets[i]);
        close_object(fields);
    }
    text_add(fields->text, "]");
}

static void write_reuse(const Fields *fields, const TraceSummary *summary, FILE *out) {
    if (!summary->has_reuse) {
        field_null(fields, "reuse");
        return;
    }
    open_object(fields, "reuse");
    field_count(fields, "line_bytes", REUSE_LINE_BYTES);
    field_count(fields, "sample", UINT64_C(1) << summary->reuse.level);
    field_count(fields, "first_touches", summary->reuse.first_touches);
    add_buckets(fields, (const char *const[]){"distances", "below_bytes", "touches"},
                summary->reuse.touches, REUSE_BUCKETS, REUSE_LINE_BYTES, out);
    close_object(fields);
}

void json_write_trace(Buffer *json, const Report *report, FILE *out) {
    const TraceSummary *summary = report->summary;
    const Fields fields = {json, FIELDS_JSON};
    text_add(json, "\"trace\": {");
    add_settings(&fields, report);
    record_kernel_sum(&fields, &summary->total);
    write_spaces(&fields, summary, out);
    text_add(json, ",\n\"allocations\": [");
    for (size_t i = 0; i < GROUPS_COUNT(&summary->places, PlaceSum); i++) {
        begin_item(json, out);
        record_place(&fields, GROUPS_AT(&summary->places, PlaceSum, i));
        close_object(&fields);
    }
    text_add(json, "],\n\"lines\": [");
    for (size_t i = 0; i < GROUPS_COUNT(&summary->lines, LineSum); i++) {
        begin_item(json, out);
        record_line(&fields, GROUPS_AT(&summary->lines, LineSum, i));
        close_object(&fields);
    }
    text_add(json, "]");
    add_bandwidth(&fields, &summary->bandwidth);
    write_reuse(&fields, summary, out);
    if (summary->total.traffic.latencies.loads)
        add_buckets(&fields, (const char *const[]){"latencies", "below_cycles", "loads"},
                    summary->latencies, LATENCY_BUCKETS, 1, out);
    else
        field_null(&fields, "latencies");
    text_add(json, "},\n");
}

/* Headings are written from blank rows. */
static const StoredProcess no_process;
static const StoredKernel no_kernel;
static const StoredSite no_site;

typedef struct {
    const Report *report;
    Fields fields;
    FILE *out;
} Sheet;

static void end_row(Sheet *sheet, bool has_figures) {
    uint32_t sample = report_tracing(sheet->report, 0)->sample;
    field_count_if(&sheet->fields, "sample", has_figures, sample);
    text_add(sheet->fields.text, sheet->fields.form == FIELDS_CSV_HEADING ? "kind\n"
                                 : has_figures                            ? "traced\n"
                                                                          : "\n");
    text_flush(sheet->fields.text, sheet->out);
    sheet->fields.form = FIELDS_CSV;
}

static void record_names(const Fields *fields, const StoredKernel *kernel) {
    field_text(fields, "kernel", kernel->name);
    field_text(fields, "demangled", kernel->demangled);
    field_text(fields, "library", kernel->library);
}

static void write_kernel(Sheet *sheet, const StoredKernel *kernel, const TraceSum *sum) {
    record_names(&sheet->fields, kernel);
    field_count(&sheet->fields, "launches", sum->launches);
    record_kernel_sum(&sheet->fields, sum);
    end_row(sheet, true);
}

static void write_launch(Sheet *sheet, size_t recording, const StoredLaunch *launch,
                         const LaunchSum *sum) {
    record_process(&sheet->fields, recording, launch->setup->process);
    field_count(&sheet->fields, "launch", launch->id);
    record_names(&sheet->fields, launch->setup->kernel);
    field_text(&sheet->fields, "status", launch->outcome->status);
    field_text(&sheet->fields, "skipped", launch->outcome->reason);
    record_launch_sum(&sheet->fields, sum ? sum : &(LaunchSum){0});
    end_row(sheet, sum != NULL);
}

static void write_kernels(Sheet *sheet) {
    write_kernel(sheet, &no_kernel, &(TraceSum){0});
    for (size_t i = 0; i < BUFFER_COUNT(&sheet->report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&sheet->report->kernels, KernelSum)[i];
        write_kernel(sheet, kernel->setup->kernel, kernel_trace_sum(sheet->report, kernel));
    }
}

static void write_launches(Sheet *sheet) {
    const StoredSetup setup = {.process = &no_process, .kernel = &no_kernel};
    write_launch(sheet, 0, &(StoredLaunch){.setup = &setup, .outcome = &(StoredOutcome){0}}, NULL);
    size_t next = 0;
    for (LaunchCursor cursor = {.report = sheet->report}; report_next_launch(&cursor);)
        write_launch(sheet, cursor.recording, &cursor.launch, launch_trace_sum(&cursor, &next));
}

static void write_places(Sheet *sheet) {
    const Groups *places = &sheet->report->summary->places;
    for (size_t i = 0; i <= GROUPS_COUNT(places, PlaceSum); i++) {
        record_place(&sheet->fields,
                     i ? GROUPS_AT(places, PlaceSum, i - 1) : &(PlaceSum){.process = &no_process});
        end_row(sheet, true);
    }
}

static void write_lines(Sheet *sheet) {
    const Groups *lines = &sheet->report->summary->lines;
    for (size_t i = 0; i <= GROUPS_COUNT(lines, LineSum); i++) {
        record_line(&sheet->fields, i ? GROUPS_AT(lines, LineSum, i - 1)
                                      : &(LineSum){.kernel = &no_kernel, .site = &no_site});
        end_row(sheet, true);
    }
}

bool report_write_trace_csv(const Report *report, FILE *out, Status *status) {
    Buffer csv = {0};
    Sheet sheet = {report, {&csv, FIELDS_CSV_HEADING}, out};
    ReportRows rows = report->request.rows;
    (rows == ROWS_KERNEL       ? write_kernels
     : rows == ROWS_LAUNCH     ? write_launches
     : rows == ROWS_ALLOCATION ? write_places
                               : write_lines)(&sheet);
    bool enough_memory = !csv.failed;
    buffer_clear(&csv);
    return report_check(report, enough_memory, status);
}
