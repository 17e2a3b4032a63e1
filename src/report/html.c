/* The page: the files of web/ around the report's data, of which the overview's is made here. */
#include "report/html.h"

#include "report/findings.h"
#include "report/html_data.h"
#include "report/sections.h"
#include "report/trace_notes.h"
#include "report/trace_records.h"
#include "report/values.h"

#define MAX_FINDINGS 100
#define TEXT_WIDTH 2000
#define RANGE_WIDTH 200
/* A double holds every whole number of this many digits. */
#define SAFE_DIGITS 15

/* Empties the text. */
static void take_text(const Fields *fields, const char *key, Buffer *text) {
    field_string(fields, key, text_string(text));
    fields->text->failed |= text->failed;
    buffer_clear(text);
}

static void add_runs(Buffer *json, const Report *report) {
    HtmlList list = html_list_begin(json, "runs", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < report->request.recording_count; i++) {
        const Recording *recording = &report->request.recordings[i];
        const StoredRun *run = &recording->run;
        if (!html_list_next(&list))
            continue;
        Buffer text = {0};
        section_add_range(&text, "", run->command, TEXT_WIDTH);
        take_text(&list.fields, "command", &text);
        field_text(&list.fields, "file", recording->path);
        field_text(&list.fields, "host", run->host);
        field_text(&list.fields, "started_at", run->started_at);
        field_number(&list.fields, "exit_code", run->exit_code);
        field_number(&list.fields, "exit_signal", run->exit_signal);
        html_begin(json, "devices", "[");
        for (size_t d = 0; d < BUFFER_COUNT(&recording->devices, StoredDevice); d++) {
            const StoredDevice *device = &BUFFER_ITEMS(&recording->devices, StoredDevice)[d];
            html_begin(json, NULL, "{");
            field_string(&list.fields, "name", device->name);
            field_number(&list.fields, "sm", device->sm);
            field_number(&list.fields, "timer_step_ns", device->timer_step_ns);
            text_add(json, "}");
        }
        text_add(json, "]");
    }
    html_list_end(&list);
}

static void add_note(HtmlList *list, const char *file, const char *key, const char *text) {
    if (!*text || !html_list_next(list))
        return;
    field_text(&list->fields, "file", file);
    field_string(&list->fields, key, text);
}

static void add_notes(Buffer *json, const Report *report) {
    const ReportRequest *request = &report->request;
    HtmlList list = html_list_begin(json, "notes", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < request->recording_count; i++)
        add_note(&list, request->recordings[i].path, "partial", request->recordings[i].run.partial);
    Buffer caveats = {0};
    if (report->traced)
        trace_add_caveats(report, &caveats);
    const char *caveat;
    for (size_t at = 0; (caveat = span_string(buffer_span(&caveats), at)); at += strlen(caveat) + 1)
        add_note(&list, "", "caveat", caveat);
    json->failed |= caveats.failed;
    buffer_clear(&caveats);
    for (size_t i = 0; i < request->recording_count; i++) {
        const Buffer *notices = &request->recordings[i].notices;
        for (size_t n = 0; n < BUFFER_COUNT(notices, const char *); n++)
            add_note(&list, request->recordings[i].path, "notice",
                     BUFFER_ITEMS(notices, const char *)[n]);
    }
    html_list_end(&list);
}

static void add_reasons(Buffer *json, const char *key, const Buffer *reasons) {
    HtmlList list = html_list_begin(json, key, HTML_TABLE_BUDGET);
    for (size_t i = 0; i < BUFFER_COUNT(reasons, ReasonSum); i++) {
        const ReasonSum *reason = &BUFFER_ITEMS(reasons, ReasonSum)[i];
        if (!html_list_next(&list))
            continue;
        field_string(&list.fields, "reason", reason->reason);
        field_count(&list.fields, "launches", reason->launches);
        field_count(&list.fields, "kernels", reason->kernel_count);
        if (reason->kernel_count)
            html_add_kernel_name(&list.fields, "first_kernel", reason->kernels[0]);
    }
    html_list_end(&list);
}

static void add_findings(Buffer *json, const Report *report) {
    const Fields fields = {json, FIELDS_JSON};
    Findings findings = {0};
    json->failed |= !findings_of_report(&findings, report);
    size_t count = BUFFER_COUNT(&findings.items, Finding);
    size_t shown = count < MAX_FINDINGS ? count : MAX_FINDINGS;
    Findings first = findings;
    first.items.size = shown * sizeof(Finding);
    html_begin(json, "findings", "{\"rows\":");
    findings_add_json(json, &first);
    field_count(&fields, "left_out", count - shown);
    field_text(&fields, "unknown", findings.unknown);
    field_string(&fields, "legend", FINDINGS_LEGEND);
    /* Kernels can share a name. */
    html_begin(json, "kernels", "[");
    for (size_t i = 0; i < shown; i++) {
        const KernelSum *kernel = BUFFER_ITEMS(&findings.items, Finding)[i].kernel;
        html_begin(json, NULL, "");
        json_add_optional_number(
            json,
            kernel ? (uint32_t)(kernel - BUFFER_ITEMS(&report->kernels, KernelSum)) : WIRE_NONE);
    }
    text_add(json, "]}");
    findings_clear(&findings);
}

static void add_ranks(Buffer *json, const Report *report) {
    Ranks ranks;
    json->failed |= !ranks_init(&ranks, report);
    HtmlList list = html_list_begin(json, "ranks", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < GROUPS_COUNT(&ranks.ranks, RankSum); i++) {
        const RankSum *rank = GROUPS_AT(&ranks.ranks, RankSum, i);
        if (!html_list_next(&list))
            continue;
        field_number(&list.fields, "rank", rank->process->rank);
        field_text(&list.fields, "host", rank->host);
        field_count(&list.fields, "launches", rank->launches);
        field_count(&list.fields, "missing", rank->missing);
        field_count_if(&list.fields, "amount", rank->amount || !rank->missing, rank->amount);
    }
    html_list_end(&list);
    field_text(&list.fields, "rank_measure", ranks.measure);
    field_real(&list.fields, "max_over_mean", ranks.total.max != 0, ranks.total.max_over_mean);
    ranks_clear(&ranks);
}

static bool next_time_sum(HtmlList *list, const TimeSum *time) {
    if (!html_list_next(list))
        return false;
    field_count(&list->fields, "count", time->count);
    record_time_sum(&list->fields, time);
    return true;
}

static void add_time_sums(Buffer *json, const Timing *timing) {
    Buffer text = {0};
    HtmlList list = html_list_begin(json, "transfers", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->transfers, TransferSum); i++) {
        const TransferSum *sum = GROUPS_AT(&timing->transfers, TransferSum, i);
        if (!next_time_sum(&list, &sum->time))
            continue;
        section_add_transfer(&text, sum->kind, sum->from, sum->to);
        take_text(&list.fields, "name", &text);
        field_count(&list.fields, "bytes", sum->bytes);
    }
    html_list_end(&list);
    list = html_list_begin(json, "calls", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->calls, CallSum); i++) {
        const CallSum *sum = GROUPS_AT(&timing->calls, CallSum, i);
        if (!next_time_sum(&list, &sum->time))
            continue;
        field_string(&list.fields, "name", sum->name);
        field_text(&list.fields, "runtime_name", sum->runtime_name);
    }
    html_list_end(&list);
    list = html_list_begin(json, "ranges", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->ranges, RangeSum); i++) {
        const RangeSum *sum = GROUPS_AT(&timing->ranges, RangeSum, i);
        if (sum->kind == WIRE_MARK || !next_time_sum(&list, &sum->time))
            continue;
        section_add_range(&text, sum->domain, sum->text, RANGE_WIDTH);
        take_text(&list.fields, "name", &text);
        field_count(&list.fields, "gpu_ns", sum->gpu_ns);
        field_serial(&list.fields, "unfinished", sum->unfinished);
    }
    html_list_end(&list);
}

static void add_gpu_use(Buffer *json, const Timing *timing) {
    const Fields fields = {json, FIELDS_JSON};
    uint64_t busy_ns = 0, span_ns = 0;
    bool incomplete = false;
    for (size_t i = 0; i < GROUPS_COUNT(&timing->gpus, GpuSum); i++) {
        const GpuSum *gpu = GROUPS_AT(&timing->gpus, GpuSum, i);
        busy_ns += gpu->busy_ns;
        span_ns += gpu_span_ns(gpu);
        incomplete |= gpu->incomplete;
    }
    html_begin(json, "times", "{");
    field_count(&fields, "gpu_ns", timing->gpu_ns);
    field_count(&fields, "busy_ns", busy_ns);
    field_count(&fields, "span_ns", span_ns);
    field_flag(&fields, "incomplete", incomplete);
    field_count(&fields, "lost_transfers", timing->lost_transfers);
    field_serial(&fields, "peak_device_bytes", timing_peak_bytes(timing, WIRE_MEMORY_DEVICE));
    add_time_sums(json, timing);
    text_add(json, "}");
}

static void add_places(Buffer *json, const Report *report) {
    const Groups *places = &report->summary->places;
    json_add_kernel_trace(json, &report->summary->total);
    field_count(&(Fields){json, FIELDS_JSON}, "sample", report_tracing(report, 0)->sample);
    HtmlList list = html_list_begin(json, "places", HTML_TABLE_BUDGET);
    for (size_t i = 0; i < GROUPS_COUNT(places, PlaceSum); i++)
        if (html_list_next(&list))
            record_place(&list.fields, GROUPS_AT(places, PlaceSum, i));
    html_list_end(&list);
}

/* Whether this report's own options leave out some of what was recorded. */
static bool is_narrowed(const Report *report) {
    const AccessFilter *filter = &report->request.accesses;
    return filter->launches.size || access_filter_splits_launches(filter) ||
           (report->selected.size && memchr(report->selected.data, false, report->selected.size));
}

static void add_report(Buffer *json, const Report *report) {
    const Fields fields = {json, FIELDS_JSON};
    text_add(json, "{");
    field_string(&fields, "version", WARPMETER_VERSION);
    field_string(&fields, "mode",
                 report->joined   ? "analyze"
                 : report->traced ? "trace"
                 : report->timed  ? "time"
                                  : "count");
    field_count(&fields, "launches", report->launches);
    field_count(&fields, "filtered", report->filtered);
    field_count(&fields, "by_events", report->by_events);
    field_flag(&fields, "narrowed", is_narrowed(report));
    add_runs(json, report);
    add_notes(json, report);
    add_reasons(json, "reasons", &report->reasons);
    add_reasons(json, "fallbacks", &report->fallbacks);
    add_reasons(json, "unjoined", &report->unjoined);
    size_t kernels_shown = html_add_kernels(json, report);
    if (!report->timed)
        html_add_sources(json, report, kernels_shown);
    if (report_has_times(report))
        add_gpu_use(json, &report->timing);
    if (report->traced) {
        add_places(json, report);
        html_add_heat_maps(json, report);
    } else {
        add_findings(json, report);
        add_ranks(json, report);
    }
    if (report_has_times(report) || report->traced)
        html_add_timeline(json, report, kernels_shown);
    text_add(json, "}");
}

/* Escapes "</" and "<!", which could end the element or hide its end. Returns what follows
 * the string. */
static const char *embed_string(const char *json, FILE *out) {
    const char *clean = json++;
    while (*(json += strcspn(json, "\"\\<")) != '"') {
        if (*json == '<' && (json[1] == '/' || json[1] == '!')) {
            fwrite(clean, 1, (size_t)(json - clean), out);
            fputs("\\u003c", out);
            clean = json + 1;
        }
        json += *json == '\\' ? 2 : 1;
    }
    fwrite(clean, 1, (size_t)(++json - clean), out);
    return json;
}

/* Writes valid JSON so that it can stand in a script element, and JavaScript rounds no count. */
static void embed(const char *json, FILE *out) {
    while (*json) {
        size_t size = strcspn(json, "\"-0123456789");
        fwrite(json, 1, size, out);
        json += size;
        if (*json == '"') {
            json = embed_string(json, out);
            continue;
        }
        size = strspn(json, "-+.e0123456789");
        bool big = size > SAFE_DIGITS && size == strspn(json, "0123456789");
        fprintf(out, big ? "{\"digits\":\"%.*s\"}" : "%.*s", (int)size, json);
        json += size;
    }
}

bool report_write_html(const Report *report, FILE *out, Status *status) {
    Buffer json = {0};
    add_report(&json, report);
    const char *text = text_string(&json);
    bool whole = report_check(report, !json.failed, status);
    if (whole) {
        fputs(html_before_data, out);
        embed(text, out);
        fputs(html_after_data, out);
    }
    buffer_clear(&json);
    return whole;
}
