#include "cli/progress.h"

#include <stdlib.h>

#include "cli/output.h"
#include "os/host.h"
#include "report/values.h"

#define PERIOD_MS 250
#define LONG_TRACE_BYTES 200000000
#define ERASE_LINE "\r\033[K"

ProgressLine progress_begin(const Recorder *recorder) {
    const char *terminal = getenv("TERM");
    bool wanted = recorder_traces(recorder) && stream_is_terminal(stderr) &&
                  !(terminal && text_equal(terminal, "dumb"));
    return (ProgressLine){.recorder = wanted ? recorder : NULL,
                          .due_ms = host_clock_ms() + PERIOD_MS};
}

static void erase(ProgressLine *line) {
    if (line->shown)
        fputs(ERASE_LINE, stderr);
    fflush(stderr);
    line->shown = false;
}

static void show(ProgressLine *line, TraceProgress progress) {
    Buffer text = {0};
    text_add(&text, ERASE_LINE "warpmeter: traced ");
    text_add_grouped_count(&text, progress.accesses);
    text_add(&text, plural(progress.accesses, " request, ", " requests, "));
    value_add_bytes(&text, progress.bytes);
    text_add(&text, " ");
    text_flush(&text, stderr);
    fflush(stderr);
    buffer_clear(&text);
    line->shown = true;
    line->accesses = progress.accesses;
}

/* The terminal is the program's too, so the line is there only while the trace grows. */
int progress_update(ProgressLine *line, int wait_ms) {
    if (!line->recorder || line->stopped)
        return wait_ms;
    TraceProgress progress = recorder_trace_progress(line->recorder);
    if (progress.stopped) {
        erase(line);
        output_message("%s, so no more is recorded; the program runs on", progress.stopped);
        line->stopped = true;
        return wait_ms;
    }
    uint64_t now = host_clock_ms();
    if (now >= line->due_ms) {
        line->due_ms = now + PERIOD_MS;
        if (progress.accesses != line->accesses)
            show(line, progress);
        else
            erase(line);
    }
    int left_ms = (int)(line->due_ms - now);
    return left_ms < wait_ms ? left_ms : wait_ms;
}

void progress_end(ProgressLine *line) {
    erase(line);
    if (line->recorder && recorder_trace_progress(line->recorder).bytes >= LONG_TRACE_BYTES)
        output_message("saving the trace, and then summing it");
}
