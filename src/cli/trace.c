/* warpmeter trace */
#include "cli/arguments.h"
#include "cli/profile.h"
#include "report/trace_notes.h"
#include "report/values.h"

#define MIN_BUFFER_BYTES 1000000
#define MAX_SAMPLE 1000000000

static bool take_allocations(const Buffer *ranges, TraceSettings *trace, Status *status) {
    for (size_t i = 0; i < BUFFER_COUNT(ranges, NumberRange); i++) {
        NumberRange range = BUFFER_ITEMS(ranges, NumberRange)[i];
        if (range.last > INT32_MAX ||
            range.last - range.first >= WIRE_MAX_PATTERNS - trace->allocation_count)
            return status_fail(status,
                               "--allocation takes at most %d allocations, each numbered below "
                               "2^31; 'warpmeter report' can select any number of them",
                               WIRE_MAX_PATTERNS);
        for (uint64_t number = range.first; number <= range.last; number++)
            trace->allocations[trace->allocation_count++] = (uint32_t)number;
    }
    return !ranges->size || trace->spaces & 1U << ACCESS_GLOBAL ||
           status_fail(status, "allocations lie in global memory, which --space leaves out");
}

bool trace_parse_settings(const Arguments *arguments, TraceSettings *trace, Status *status) {
    *trace = trace_settings_default();
    trace->latency = arguments_value(arguments, OPTION_LATENCY) != NULL;
    uint64_t sample = trace->sample;
    Buffer allocations = {0};
    bool valid = arguments_spaces(arguments, &trace->spaces, status) &&
                 arguments_ranges(arguments, OPTION_ALLOCATION, &allocations, status) &&
                 take_allocations(&allocations, trace, status) &&
                 arguments_number(arguments, OPTION_SAMPLE, &sample, status) &&
                 arguments_size(arguments, OPTION_MAX_SIZE, &trace->max_bytes, status) &&
                 arguments_size(arguments, OPTION_BUFFER_SIZE, &trace->buffer_bytes, status);
    buffer_clear(&allocations);
    if (!valid)
        return false;
    if (!sample || sample > MAX_SAMPLE)
        return status_fail(status, "--sample keeps one request in N, from 1 to %d", MAX_SAMPLE);
    trace->sample = (uint32_t)sample;
    return trace->buffer_bytes >= MIN_BUFFER_BYTES ||
           status_fail(status, "--buffer-size must be at least 1M");
}

void trace_describe(const Arguments *arguments, const TraceSettings *trace,
                    void (*print)(const char *label, const char *value)) {
    Buffer text = {0};
    trace_add_spaces(&text, trace->spaces);
    print("Spaces:", text_string(&text));
    text.size = 0;
    for (uint32_t i = 0; i < trace->allocation_count; i++)
        text_format(&text, "%s%u", i ? ", " : "", trace->allocations[i]);
    print("Allocations:", text.size ? text_string(&text) : "all");
    if (trace->sample > 1)
        print("Keep one in:", arguments_value(arguments, OPTION_SAMPLE));
    if (trace->latency)
        print("Latencies:", "of loads");
    text.size = 0;
    value_add_bytes(&text, trace->max_bytes);
    text_add(&text, " recorded, ");
    value_add_bytes(&text, trace->buffer_bytes);
    text_add(&text, " of buffers");
    print("At most:", text_string(&text));
    buffer_clear(&text);
}

static int run_trace(const Arguments *arguments, Status *status) {
    return profile_program(MODE_TRACE, arguments, status);
}

const Command trace_command = {
    .name = "trace",
    .summary = "Run a program and record every memory access of its kernels",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description = "Runs the program once, records each warp's memory requests with their times "
                   "and every lane's address, and prints a summary on stderr. Tracing slows "
                   "kernels down. Stdin and stdout are the program's, and warpmeter exits as the "
                   "program did; its own failures exit 125.",
    .options =
        (const Option[]){
            SPACE_OPTION("Trace"),
            ALLOCATION_OPTION("Trace"),
            {OPTION_SAMPLE, 0, "sample", "N", "Keep one request in N, at random (default: all)"},
            {OPTION_LATENCY, 0, "latency", NULL,
             "Also record, for each load, the SM cycles taken by an identical load issued just "
             "before it"},
            {OPTION_MAX_SIZE, 0, "max-size", "SIZE",
             "Stop recording accesses at this size, over all processes; the program runs on "
             "(default: 10G)"},
            {OPTION_BUFFER_SIZE, 0, "buffer-size", "SIZE",
             "The most pinned memory that a process gives to the trace (default: 256M)"},
            BASELINE_OPTION,
            PROFILE_OPTIONS("Trace"),
            {OPTION_FORMAT, 0, "format", "table|csv|json|perfetto|html", FORMATS_HELP},
            ROW_OPTIONS("kernel|launch|allocation|line|instruction", "20"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter trace ./app 1024", "Traffic and patterns, by allocation and by line"},
            {"warpmeter trace -k gemm -c 1 --space global python3 train.py",
             "One launch's global memory"},
            {"warpmeter trace --sample 100 --latency ./app",
             "One request in a hundred, with latencies"},
            {"warpmeter report app.wm --accesses", "Afterwards, list the accesses"},
            {0},
        },
    .runs_program = true,
    .run = run_trace,
};
