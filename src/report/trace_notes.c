#include "report/trace_notes.h"

#include "report/trace_summary.h"

void trace_add_spaces(Buffer *text, uint32_t spaces) {
    for (int space = 0; space < ACCESS_SPACES; space++)
        if (spaces >> space & 1)
            text_format(text, "%s%s", access_space_names[space], spaces >> space > 1 ? ", " : "");
}

const char *trace_stop_reason(const Report *report) {
    for (size_t i = 0; i < report->request.recording_count; i++)
        if (*report_tracing(report, i)->stopped)
            return report_tracing(report, i)->stopped;
    return "";
}

void trace_add_caveats(const Report *report, Buffer *sentences) {
    const StoredTracing *tracing = report_tracing(report, 0);
    if (tracing->sample > 1) {
        text_add(sentences, "Sampled: one request in ");
        text_add_grouped_count(sentences, tracing->sample);
        buffer_append_string(sentences,
                             " was kept, at random. Counts are of those, and are not scaled up.");
    }
    if (tracing->spaces != ACCESS_ALL_SPACES) {
        text_add(sentences, "Only these spaces were traced: ");
        trace_add_spaces(sentences, tracing->spaces);
        buffer_append_string(sentences, ".");
    }
    if (*tracing->allocations) {
        text_format(sentences, "Only these allocations were traced: %s", tracing->allocations);
        buffer_append_string(sentences, ".");
    }
    if (*trace_stop_reason(report)) {
        text_format(sentences, "Recording stopped when %s; what came before is kept. ",
                    trace_stop_reason(report));
        buffer_append_string(sentences,
                             "To record less, use -k, -c, --space, --allocation or --sample.");
    }
    for (size_t i = 0; i < GROUPS_COUNT(&report->cuts, CutSum); i++) {
        const CutSum *cut = GROUPS_AT(&report->cuts, CutSum, i);
        text_add_grouped_count(sentences, cut->launches);
        text_format(sentences, " %s cut short, so accesses are missing: %s",
                    plural(cut->launches, "launch was", "launches were"), cut->reason);
        buffer_append_string(sentences, ".");
    }
}
