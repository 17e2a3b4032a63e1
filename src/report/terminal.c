/* The report for a terminal: what ran, one of the sections, and what has no figures. */
#include <inttypes.h>

#include "report/findings.h"
#include "report/roofline_output.h"
#include "report/sections.h"
#include "report/trace_notes.h"
#include "report/trace_summary.h"
#include "report/values.h"

#define MAX_COMMAND_LINES 3

void section_say(const Page *page, Tone tone, size_t indent, Buffer *text) {
    page_paragraph(page, tone, indent, text_string(text));
    text->size = 0;
}

static void add_launches(Buffer *text, uint64_t launches) {
    text_add_grouped_count(text, launches);
    text_add(text, plural(launches, " launch", " launches"));
}

size_t section_row_count(const Report *report, size_t count) {
    return report->request.top && report->request.top < count ? report->request.top : count;
}

size_t section_kernel_count(const Report *report) {
    return section_row_count(report, BUFFER_COUNT(&report->kernels, KernelSum));
}

void section_paragraph(const Page *page, Tone tone, const char *text) {
    fputc('\n', page->out);
    page_paragraph(page, tone, 0, text);
}

void section_kernel_heading(const Report *report, const Page *page, size_t rank,
                            uint64_t launches) {
    Buffer text = {0}, tail = {0};
    text_format(&text, "%zu  ", rank + 1);
    text_add(&tail, ": ");
    add_launches(&tail, launches);
    size_t taken = text.size + tail.size;
    label_kernel(&text, BUFFER_ITEMS(&report->kernels, KernelSum)[rank].setup->kernel->name,
                 page->width > taken + 20 ? page->width - taken : 20);
    text_add(&text, text_string(&tail));
    fputc('\n', page->out);
    section_say(page, TONE_HEADING, 0, &text);
    buffer_clear(&text);
    buffer_clear(&tail);
}

static void add_devices(Buffer *text, const Recording *recording) {
    const StoredDevice *devices = BUFFER_ITEMS(&recording->devices, StoredDevice);
    for (size_t i = 0; i < BUFFER_COUNT(&recording->devices, StoredDevice); i++) {
        bool repeated = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            repeated = repeated || text_equal(devices[earlier].name, devices[i].name);
        if (!repeated)
            text_format(text, "%s%s (sm_%u)", i ? ", " : " on ", devices[i].name, devices[i].sm);
    }
}

/* Names the rank, if the recording holds only one. */
static void add_rank(Buffer *text, const Recording *recording) {
    const StoredProcess *processes = BUFFER_ITEMS(&recording->processes, StoredProcess);
    size_t count = BUFFER_COUNT(&recording->processes, StoredProcess);
    for (size_t i = 0; i < count; i++)
        if (processes[i].rank == WIRE_NONE || processes[i].rank != processes->rank)
            return;
    if (count)
        text_format(text, ", rank %u", processes->rank);
    if (count && processes->rank_count != WIRE_NONE)
        text_format(text, " of %u", processes->rank_count);
}

static void write_run(const Report *report, const Recording *recording, const Page *page,
                      Buffer *text) {
    const StoredRun *run = &recording->run;
    if (report->request.recording_count > 1)
        text_format(text, "%s: ", recording->path);
    size_t size = text_prefix_size(run->command, MAX_COMMAND_LINES * page->width);
    text_format(text, "%.*s%s", (int)size, run->command, run->command[size] ? "..." : "");
    add_devices(text, recording);
    add_rank(text, recording);
    size_t processes = recording_process_count(recording);
    if (processes > 1)
        text_format(text, ", %zu processes", processes);
    if (run->exit_code != WIRE_NONE && run->exit_code)
        text_format(text, ", exit code %u", run->exit_code);
    section_say(page, TONE_HEADING, 0, text);
    if (*run->partial) {
        text_format(text, "The recording is partial, so launches may be missing: %s.",
                    run->partial);
        section_say(page, TONE_WARNING, 0, text);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&recording->notices, const char *); i++) {
        text_format(text, "Note: %s", BUFFER_ITEMS(&recording->notices, const char *)[i]);
        section_say(page, TONE_WARNING, 0, text);
    }
}

/* The coarsest; 0 if none was measured. */
static uint32_t timer_step_ns(const Report *report) {
    uint32_t step = 0;
    for (size_t i = 0; i < report->request.recording_count; i++) {
        const Buffer *devices = &report->request.recordings[i].devices;
        for (size_t d = 0; d < BUFFER_COUNT(devices, StoredDevice); d++) {
            uint32_t own = BUFFER_ITEMS(devices, StoredDevice)[d].timer_step_ns;
            step = own != WIRE_NONE && own > step ? own : step;
        }
    }
    return step;
}

static void add_methods(Buffer *text, const Report *report) {
    bool stamps = report->timed_launches > report->by_events,
         transfers = report->timing.transfers.items.size;
    if (!stamps && !report->by_events && !transfers)
        return;
    text_add(text, " GPU times are timed");
    if (stamps)
        text_add(text, " by stamps inside the kernels");
    if (stamps && timer_step_ns(report)) {
        text_add(text, " (the timer steps by ");
        value_add_duration(text, timer_step_ns(report));
        text_add(text, ")");
    }
    if (stamps && (report->by_events || transfers)) {
        text_add(text, ", and for ");
        if (report->by_events)
            add_launches(text, report->by_events);
        text_add(text, !transfers          ? ""
                       : report->by_events ? ", copies and memsets"
                                           : "copies and memsets");
    }
    text_add(text, report->by_events || transfers
                       ? " by events, which overstate by some microseconds."
                       : ".");
}

static void add_coverage(Buffer *text, const Report *report, const char *verb) {
    size_t kernels = BUFFER_COUNT(&report->kernels, KernelSum);
    text_format(text, "%s ", verb);
    if (report->counted != report->launches) {
        text_add_grouped_count(text, report->counted);
        text_add(text, " of ");
    }
    add_launches(text, report->launches);
    if (report->counted)
        text_format(text, ", of %zu %s", kernels, plural(kernels, "kernel", "kernels"));
}

static void write_timed_overview(const Report *report, const Page *page, Buffer *text) {
    add_coverage(text, report, "Timed");
    text_add(text, ".");
    add_methods(text, report);
    section_say(page, TONE_PLAIN, 0, text);
}

static void write_joined_overview(const Report *report, const Page *page, Buffer *text) {
    text_add(text, report->once ? "One run timed " : "Two runs: the first timed ");
    add_launches(text, report->timed_launches);
    text_add(text, report->once ? " and counted " : ", the second counted ");
    text_add_grouped_count(text, report->counted);
    if (report->once) {
        text_add(text, " more");
    } else {
        text_add(text, ", and ");
        text_add_grouped_count(text, report->joined_launches);
        text_add(text, plural(report->joined_launches, " is joined", " are joined"));
    }
    text_add(text, ".");
    add_methods(text, report);
    text_add(text, " Counts are exact unless marked " MODELLED_MARK " as modelled.");
    section_say(page, TONE_PLAIN, 0, text);
}

static bool section_analysis(const Report *report, const Page *page) {
    return section_roofline(report, page) && section_metrics_by_kernel(report, page) &&
           section_other_times(report, page);
}

static void add_trace_size(Buffer *text, const Report *report) {
    const TraceSum *total = &report->summary->total;
    text_add(text, ": ");
    text_add_grouped_count(text, total->accesses);
    text_add(text, plural(total->accesses, " request, in ", " requests, in "));
    value_add_bytes(text, total->packed_bytes);
    if (access_filter_splits_launches(&report->request.accesses)) {
        text_add(text, "; the filters take ");
        text_add_grouped_count(text, total->traffic.requests);
    }
    text_add(text, ". Counts are exact. Times are those of the traced run, which probes stretch");
    if (!report->request.baseline_count)
        text_add(text, "; to measure by how much, give --baseline a recording of 'warpmeter time'");
}

static void write_traced_overview(const Report *report, const Page *page, Buffer *text) {
    const TraceSum *total = &report->summary->total;
    add_coverage(text, report, "Traced");
    if (report->counted)
        add_trace_size(text, report);
    text_add(text, ".");
    section_say(page, TONE_PLAIN, 0, text);
    Buffer caveats = {0};
    trace_add_caveats(report, &caveats);
    const char *caveat;
    for (size_t at = 0; (caveat = span_string(buffer_span(&caveats), at)); at += strlen(caveat) + 1)
        page_paragraph(page, TONE_WARNING, 0, caveat);
    text->failed |= caveats.failed;
    buffer_clear(&caveats);
    if (report->request.baseline_count && total->compared < total->timed) {
        text_add(text, "The baseline has no time for ");
        add_launches(text, total->timed - total->compared);
        text_add(text, ": no kernel there has the same name, grid and block.");
        section_say(page, TONE_WARNING, 0, text);
    }
    if (total->traffic.patterns[PATTERN_UNSEEN]) {
        text_add(text, "Unseen requests, of textures, surfaces and bulk copies, have no addresses, "
                       "and so no sectors or bytes: ");
        text_add_grouped_count(text, total->traffic.patterns[PATTERN_UNSEEN]);
        text_add(text, ".");
        section_say(page, TONE_WARNING, 0, text);
    }
}

static void write_overview(const Report *report, const Page *page, Buffer *text) {
    size_t kernels = BUFFER_COUNT(&report->kernels, KernelSum);
    if (!report->launches) {
        page_paragraph(page, TONE_PLAIN, 0, "No launch to report.");
        return;
    }
    add_coverage(text, report, "Counted");
    if (report->counted)
        text_format(text, ". Figures are exact%s%s",
                    selection_tallies(&report->metrics) & TALLY_MODELLED
                        ? " unless marked " MODELLED_MARK " as modelled"
                        : "",
                    report->request.rows == ROWS_LAUNCH || report->counted == kernels
                        ? ""
                        : ", summed over launches");
    text_add(text, ".");
    section_say(page, TONE_PLAIN, 0, text);
}

static void write_reason(const ReasonSum *reason, const Page *page, Buffer *text) {
    add_launches(text, reason->launches);
    text_format(text, ": %s", reason->reason);
    section_say(page, TONE_PLAIN, 2, text);
    size_t named = 0;
    for (; named < reason->kernel_count && named < COUNT_OF(reason->kernels); named++) {
        label_kernel(text, reason->kernels[named], page->width > 24 ? page->width - 4 : 20);
        section_say(page, TONE_FAINT, 4, text);
    }
    if (named < reason->kernel_count) {
        text_format(text, "and %zu more (--by launch lists all)", reason->kernel_count - named);
        section_say(page, TONE_FAINT, 4, text);
    }
}

static void write_omissions(const Report *report, const Page *page, Buffer *text) {
    size_t hidden = BUFFER_COUNT(&report->kernels, KernelSum) - section_kernel_count(report);
    if (hidden && !report->timed && !report->traced && report->request.rows != ROWS_LAUNCH) {
        text_format(text, "%zu more %s not shown; --top 0 shows all.", hidden,
                    plural(hidden, "kernel is", "kernels are"));
        fputc('\n', page->out);
        section_say(page, TONE_PLAIN, 0, text);
    }
    if (report->fallbacks.size)
        section_paragraph(page, TONE_WARNING, "Timed by events, in place of stamps:");
    for (size_t i = 0; i < BUFFER_COUNT(&report->fallbacks, ReasonSum); i++)
        write_reason(&BUFFER_ITEMS(&report->fallbacks, ReasonSum)[i], page, text);
    if (report->unjoined.size)
        section_paragraph(page, TONE_WARNING,
                          "With a time or counts but not both, and so in no rate:");
    for (size_t i = 0; i < BUFFER_COUNT(&report->unjoined, ReasonSum); i++)
        write_reason(&BUFFER_ITEMS(&report->unjoined, ReasonSum)[i], page, text);
    uint64_t lost = report->timing.lost_transfers;
    if (report->reasons.size || lost)
        section_paragraph(page, TONE_WARNING,
                          report->timed    ? "Not timed, and so in none of the figures:"
                          : report->joined ? "Not measured, and so in none of the figures:"
                          : report->traced ? "Not traced, and so in none of the figures:"
                                           : "Not counted, and so in none of the figures:");
    if (lost) {
        text_add_grouped_count(text, lost);
        text_add(text, plural(lost, " copy or memset: its time was lost",
                              " copies or memsets: their times were lost"));
        section_say(page, TONE_PLAIN, 2, text);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&report->reasons, ReasonSum); i++)
        write_reason(&BUFFER_ITEMS(&report->reasons, ReasonSum)[i], page, text);
    if (report->filtered) {
        add_launches(text, report->filtered);
        text_format(text, " %s left out by the run's filters.",
                    plural(report->filtered, "was", "were"));
        fputc('\n', page->out);
        section_say(page, TONE_PLAIN, 0, text);
    }
}

bool report_write_table(const Report *report, const Page *page, Status *status) {
    /* By rows, for counts, times and traces. */
    static bool (*const sections[][3])(const Report *, const Page *) = {
        [ROWS_KERNEL] = {section_metrics_by_kernel, section_times, section_trace_summary},
        [ROWS_LAUNCH] = {section_metrics_by_launch, section_activity_trace,
                         section_traffic_by_launch},
        [ROWS_OPCODE] = {section_opcodes},
        [ROWS_INSTRUCTION] = {section_instructions, NULL, section_traffic_by_line},
        [ROWS_CALL] = {NULL, section_call_trace},
        [ROWS_RANGE] = {NULL, section_range_trace},
        [ROWS_ALLOCATION] = {NULL, section_allocation_trace, section_traffic_by_allocation},
        [ROWS_LINE] = {NULL, NULL, section_traffic_by_line},
    };
    bool (*section)(const Report *, const Page *) =
        sections[report->request.rows][report->traced ? 2 : report->timed];
    if (report->joined && (!section || report->request.rows == ROWS_KERNEL))
        section = section ? section_analysis : sections[report->request.rows][1];
    if (report->request.view != VIEW_ROWS)
        section = report->request.view == VIEW_SOURCE ? section_source : section_findings;
    if (!section)
        return status_fail(status, "these recordings hold no such rows");
    Buffer text = {0};
    for (size_t i = 0; i < report->request.recording_count; i++)
        write_run(report, &report->request.recordings[i], page, &text);
    (report->timed    ? write_timed_overview
     : report->joined ? write_joined_overview
     : report->traced ? write_traced_overview
                      : write_overview)(report, page, &text);
    bool summary = report->request.rows == ROWS_KERNEL && report->request.view == VIEW_ROWS;
    bool enough_memory = section(report, page) &&
                         (!summary || report->traced || section_ranks(report, page)) &&
                         (!summary || !report->joined || section_findings(report, page));
    write_omissions(report, page, &text);
    enough_memory = enough_memory && !text.failed;
    buffer_clear(&text);
    return report_check(report, enough_memory, status);
}
