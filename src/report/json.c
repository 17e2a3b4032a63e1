/* The report as JSON, one launch to a line. Fields may be added, never changed or removed. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/findings.h"
#include "report/profile.h"
#include "report/roofline_output.h"
#include "report/trace_records.h"
#include "report/values.h"

#define JSON_VERSION 1
#define CACHED_LAUNCHES 4096

/* Most launches repeat an earlier one, so the text for a setup and its counts is kept. */
typedef struct {
    const StoredSetup *setup;
    uint32_t counts;
    Buffer text;
} CachedLaunch;

typedef struct {
    const Report *report;
    FILE *out;
    Buffer text;
    MetricSelection metrics; /* the report's, each also under nvprof's name */
    Interner codes;
    Buffer profiles; /* Profile, by number among the codes */
    CachedLaunch *cache;
} Writer;

static void add_key(Buffer *json, const char *key) {
    bool first = json->size && json->data[json->size - 1] == '{';
    text_add(json, first ? "" : ", ");
    json_add_string(json, key);
    text_add(json, ": ");
}

static void add_text(Buffer *json, const char *key, const char *text) {
    add_key(json, key);
    json_add_optional_string(json, text);
}

static void add_number(Buffer *json, const char *key, uint32_t number) {
    add_key(json, key);
    json_add_optional_number(json, number);
}

static void add_count(Buffer *json, const char *key, WideCount count) {
    add_key(json, key);
    text_add_count(json, count);
}

static void add_recording(Buffer *json, const Recording *recording) {
    const StoredRun *run = &recording->run;
    text_add(json, "{");
    add_text(json, "file", recording->path);
    add_text(json, "mode", run->mode);
    add_text(json, "warpmeter_version", run->version);
    add_text(json, "command", run->command);
    add_text(json, "host", run->host);
    add_text(json, "started_at", run->started_at);
    field_serial(&(Fields){json, FIELDS_JSON}, "start_unix_ns", (uint64_t)run->start_unix_ns);
    add_number(json, "exit_code", run->exit_code);
    add_number(json, "exit_signal", run->exit_signal);
    add_text(json, "partial", run->partial);
    if (recording->second_run.mode) {
        text_add(json, ", \"counted_run\": {");
        add_text(json, "command", recording->second_run.command);
        add_number(json, "exit_code", recording->second_run.exit_code);
        add_number(json, "exit_signal", recording->second_run.exit_signal);
        text_add(json, "}");
    }
    text_add(json, ", \"devices\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&recording->devices, StoredDevice); i++) {
        const StoredDevice *device = &BUFFER_ITEMS(&recording->devices, StoredDevice)[i];
        text_add(json, i ? ", {" : "{");
        add_number(json, "ordinal", device->ordinal);
        add_text(json, "name", device->name);
        add_number(json, "sm", device->sm);
        add_number(json, "sm_count", device->sm_count);
        add_number(json, "timer_step_ns", device->timer_step_ns);
        json_add_ceilings(json, device);
        text_add(json, "}");
    }
    text_add(json, "], \"notices\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&recording->notices, const char *); i++) {
        text_add(json, i ? ", " : "");
        json_add_string(json, BUFFER_ITEMS(&recording->notices, const char *)[i]);
    }
    text_add(json, "]}");
}

static void add_heading(Writer *writer) {
    Buffer *json = &writer->text;
    const ReportRequest *request = &writer->report->request;
    bool partial = false;
    for (size_t i = 0; i < request->recording_count; i++)
        partial = partial || *request->recordings[i].run.partial;
    text_format(json, "{\"version\": %d, \"partial\": %s,\n\"recordings\": [", JSON_VERSION,
                partial ? "true" : "false");
    for (size_t i = 0; i < request->recording_count; i++) {
        text_add(json, i ? ",\n" : "\n");
        add_recording(json, &request->recordings[i]);
    }
    text_add(json, "\n],\n\"metrics\": {");
    for (size_t i = 0; i < selection_count(&writer->metrics); i++) {
        const MetricChoice *choice = selection_at(&writer->metrics, i);
        add_key(json, choice->name);
        text_format(json, "{\"kind\": \"%s\", \"unit\": \"%s\"}", metric_kind(choice->metric),
                    metric_unit_name(choice->unit));
    }
    text_add(json, "},\n");
}

static void add_metrics(Buffer *json, const MetricSelection *metrics, const Quantities *quantities,
                        const Quantities *joined) {
    text_add(json, ", \"metrics\": {");
    for (size_t i = 0; i < selection_count(metrics); i++) {
        const MetricChoice *choice = selection_at(metrics, i);
        MetricValue value =
            metric_evaluate(choice->metric, metric_is_timed(choice->metric) ? joined : quantities);
        if (!value.known)
            continue;
        add_key(json, choice->name);
        value_add_plain(json, choice, value);
    }
    text_add(json, "}");
}

static void add_opcodes(Buffer *json, const char *key, const Histogram *histogram, Tally tally) {
    add_key(json, key);
    if (histogram->missing & TALLY_BIT(tally)) {
        text_add(json, "null");
        return;
    }
    text_add(json, "{");
    for (size_t i = 0; i < BUFFER_COUNT(&histogram->opcodes, OpcodeSum); i++) {
        const OpcodeSum *sum = &BUFFER_ITEMS(&histogram->opcodes, OpcodeSum)[i];
        add_count(json, sum->opcode, sum->values[tally]);
    }
    text_add(json, "}");
}

/* Clears the histogram. */
static void add_histogram(Buffer *json, Histogram *histogram) {
    add_opcodes(json, "opcodes", histogram, TALLY_WARP_INSTRUCTIONS);
    add_opcodes(json, "thread_opcodes", histogram, TALLY_THREAD_INSTRUCTIONS_ON);
    json->failed |= histogram->opcodes.failed;
    histogram_clear(histogram);
}

static void add_kernel_facts(Buffer *json, const StoredKernel *kernel) {
    add_key(json, "kernel");
    json_add_string(json, kernel->name);
    add_key(json, "demangled");
    json_add_string(json, kernel->demangled);
    add_text(json, "library", kernel->library);
    add_number(json, "registers", kernel->registers);
    add_number(json, "static_shared_bytes", kernel->static_shared_bytes);
    add_number(json, "local_bytes", kernel->local_bytes);
}

static void write_instructions(Writer *writer, const KernelSum *kernel) {
    Buffer *json = &writer->text;
    text_add(json, ", \"instructions\": [");
    const char *separator = "\n  {";
    Profile profile = {0};
    for (size_t position = 0; profile_next_of_kernel(&profile, writer->report, kernel, &position);)
        for (size_t at = 0; at < profile_size(&profile); at++, separator = ",\n  {") {
            const ListedInstruction *instruction = profile_instruction(&profile, at);
            InstructionCounts counts = profile_counts(&profile, instruction);
            text_add(json, separator);
            add_count(json, "recording", profile.recording - writer->report->request.recordings);
            add_count(json, "code", profile.code);
            add_text(json, "function", instruction->function);
            add_count(json, "address", instruction->offset);
            add_text(json, "opcode", profile_opcode(&profile, instruction));
            for (int i = 0; i < INSTRUCTION_TALLIES; i++)
                if (counts.known & TALLY_BIT(i))
                    add_count(json, instruction_count_names[i], counts.values[i]);
                else
                    add_number(json, instruction_count_names[i], WIRE_NONE);
            profile_add_json_metrics(json, &profile, at, &writer->metrics);
            text_add(json, "}");
            text_flush(json, writer->out);
        }
    text_add(json, "]");
}

static void write_kernels(Writer *writer) {
    const Report *report = writer->report;
    Buffer *json = &writer->text;
    text_add(json, "\"kernels\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        text_add(json, i ? ",\n{" : "\n{");
        add_kernel_facts(json, kernel->setup->kernel);
        add_count(json, "launches", kernel->launches);
        if (report->timed) {
            record_time_sum(&(Fields){json, FIELDS_JSON}, &kernel->time);
            add_count(json, "timed_by_events", kernel->by_events);
        }
        if (report->joined)
            record_joined_kernel(&(Fields){json, FIELDS_JSON}, kernel);
        add_metrics(json, &writer->metrics, &kernel->totals, &kernel->joined);
        if (report->request.rows == ROWS_OPCODE) {
            Histogram histogram = {0};
            histogram_add_kernel(&histogram, report, kernel);
            add_histogram(json, &histogram);
        }
        if (report->traced)
            json_add_kernel_trace(json, kernel_trace_sum(report, kernel));
        else if (report->request.rows == ROWS_INSTRUCTION)
            write_instructions(writer, kernel);
        text_add(json, "}");
        text_flush(json, writer->out);
    }
    text_add(json, "\n],\n");
}

static void add_sizes(Buffer *json, const char *key, const uint32_t sizes[3]) {
    add_key(json, key);
    if (sizes[0] == WIRE_NONE)
        text_add(json, "null");
    else
        text_format(json, "[%u, %u, %u]", sizes[0], sizes[1], sizes[2]);
}

static void add_setup(Buffer *json, const StoredSetup *setup) {
    add_kernel_facts(json, setup->kernel);
    add_number(json, "pid", setup->process->pid);
    add_number(json, "rank", setup->process->rank);
    add_number(json, "device", setup->kernel->device ? setup->kernel->device->ordinal : WIRE_NONE);
    add_count(json, "stream", setup->stream);
    add_sizes(json, "grid", setup->grid);
    add_sizes(json, "block", setup->block);
    add_number(json, "dynamic_shared_bytes", setup->dynamic_shared_bytes);
    add_key(json, "occupancy");
    double occupancy;
    if (!setup_occupancy(setup, &occupancy)) {
        text_add(json, "null");
        return;
    }
    text_format(json, "{\"percent\": %.15g", 100 * occupancy);
    add_number(json, "blocks_per_sm", setup->blocks_per_sm);
    add_number(json, "warps_per_sm", setup->warps_per_sm);
    add_text(json, "limiter", setup->limiter);
    text_add(json, "}");
}

static Profile *profile_for(Writer *writer, size_t recording, uint32_t code) {
    const uint32_t key[] = {(uint32_t)recording, code};
    uint32_t number = 0;
    bool added = false;
    if (writer->profiles.failed || !interner_add(&writer->codes, KEY_OF(key), &number, &added) ||
        (added && !buffer_extend(&writer->profiles, sizeof(Profile))))
        return NULL;
    Profile *profile = &BUFFER_ITEMS(&writer->profiles, Profile)[number];
    if (added && !profile_init(profile, &writer->report->request.recordings[recording], code))
        return NULL;
    profile_reset(profile);
    return profile;
}

static void add_launch_metrics(Buffer *json, const Writer *writer, const StoredLaunch *launch) {
    Quantities quantities;
    launch_quantities(launch, &quantities);
    add_metrics(json, &writer->metrics, &quantities, &quantities);
}

static Span launch_details(Writer *writer, const LaunchCursor *cursor) {
    const StoredLaunch *launch = &cursor->launch;
    uint32_t counts = launch->counts ? launch->counts->id : WIRE_NONE;
    CachedLaunch *cached = &writer->cache[(launch->setup->id * 61 + counts) % CACHED_LAUNCHES];
    if (cached->setup == launch->setup && cached->counts == counts)
        return buffer_span(&cached->text);
    cached->setup = launch->setup;
    cached->counts = counts;
    cached->text.size = 0;
    add_setup(&cached->text, launch->setup);
    if (!writer->report->joined) /* where each launch has rates of its own */
        add_launch_metrics(&cached->text, writer, launch);
    Histogram histogram = {.missing = TALLY_ALL};
    if (launch->counts) {
        Profile *profile = profile_for(writer, cursor->recording, launch->counts->code);
        histogram.missing = 0;
        if (profile && profile_add(profile, counts, launch->counts->known, 1))
            histogram_add(&histogram, profile);
        else
            cached->text.failed = true;
    }
    add_histogram(&cached->text, &histogram);
    writer->text.failed |= cached->text.failed;
    return buffer_span(&cached->text);
}

static void write_launches(Writer *writer) {
    Buffer *json = &writer->text;
    text_add(json, "\"launches\": [");
    const char *separator = "\n{";
    size_t next_trace = 0;
    for (LaunchCursor cursor = {.report = writer->report};
         !json->failed && !ferror(writer->out) && report_next_launch(&cursor); separator = ",\n{") {
        const StoredLaunch *launch = &cursor.launch;
        text_add(json, separator);
        add_count(json, "recording", cursor.recording);
        add_count(json, "launch", launch->id);
        add_text(json, "status", launch->outcome->status);
        add_text(json, "skipped", launch->outcome->reason);
        record_launch_time(&(Fields){json, FIELDS_JSON}, launch);
        Span details = launch_details(writer, &cursor);
        buffer_append(json, details.data, details.size);
        if (writer->report->joined) {
            add_text(json, "unjoined", launch->outcome->unjoined);
            add_launch_metrics(json, writer, launch);
        }
        if (writer->report->traced)
            json_add_launch_trace(json, launch_trace_sum(&cursor, &next_trace));
        text_add(json, "}");
        text_flush(json, writer->out);
    }
    text_add(json, "\n]}\n");
}

bool report_write_json(const Report *report, FILE *out, Status *status) {
    Writer writer = {
        .report = report, .out = out, .cache = calloc(CACHED_LAUNCHES, sizeof *writer.cache)};
    if (!writer.cache)
        return status_no_memory(status);
    for (size_t i = 0; i < selection_count(&report->metrics); i++) {
        selection_add(&writer.metrics, metric_choice(selection_at(&report->metrics, i)->metric));
        selection_add(&writer.metrics, *selection_at(&report->metrics, i));
    }
    add_heading(&writer);
    json_write_findings(&writer.text, report);
    write_kernels(&writer);
    if (report->traced) {
        text_add(&writer.text, "\"ranks\": [], \"imbalance\": null,\n");
        json_write_trace(&writer.text, report, out);
    } else {
        json_write_ranks(&writer.text, report, out);
    }
    if (report_has_times(report))
        json_write_timeline(&writer.text, report, out);
    write_launches(&writer);
    /* A report that is cut short must not parse. */
    bool whole =
        report_check(report, !writer.text.failed && !writer.metrics.choices.failed, status);
    if (whole)
        text_flush(&writer.text, out);
    for (size_t i = 0; i < CACHED_LAUNCHES; i++)
        buffer_clear(&writer.cache[i].text);
    for (size_t i = 0; i < BUFFER_COUNT(&writer.profiles, Profile); i++)
        profile_clear(&BUFFER_ITEMS(&writer.profiles, Profile)[i]);
    free(writer.cache);
    buffer_clear(&writer.profiles);
    buffer_clear(&writer.text);
    interner_clear(&writer.codes);
    selection_clear(&writer.metrics);
    return whole;
}
