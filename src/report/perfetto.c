/* A timed or traced report as a Chrome JSON trace, which Perfetto opens. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bisect.h"
#include "base/demangle.h"
#include "report/records.h"
#include "report/trace_summary.h"
#include "report/values.h"

/* Room for a call's number in a flow's id; the process takes the rest. */
#define FLOW_CALL_BITS 44

/* Slices of one "thread" must nest, or Perfetto drops or misplaces them. So a track has as many
 * lanes as it needs, each a thread of the trace. */
typedef struct {
    uint32_t tid;
    Buffer ends; /* int64_t, of the slices that are open */
} Lane;

typedef struct {
    Buffer lanes;
} Track;

typedef struct {
    const Report *report;
    FILE *out;
    Buffer text, name, key;
    Fields fields;
    Groups tracks, labels; /* Track; DemangledName, by kernel */
    Spool flows;           /* uint64_t ids of the calls that started work */
    Buffer first_pids;     /* uint32_t for each recording: real ids may repeat between hosts */
    uint32_t tid_count;
    bool started;
    /* Of the recording in hand. */
    size_t recording;
    int64_t offset_ns;
} Trace;

static void turn_to(Trace *trace, size_t recording) {
    trace->recording = recording;
    trace->offset_ns = report_offset_ns(trace->report, recording);
}

static uint32_t pid_of(const Trace *trace, const StoredProcess *process) {
    return BUFFER_ITEMS(&trace->first_pids, uint32_t)[trace->recording] + process->id;
}

static void begin_event(Trace *trace, const char *phase, const char *name,
                        const StoredProcess *process) {
    text_flush(&trace->text, trace->out);
    text_add(&trace->text, trace->started ? ",\n{" : "\n{");
    trace->started = true;
    field_string(&trace->fields, "ph", phase);
    field_string(&trace->fields, "name", name);
    field_count(&trace->fields, "pid", pid_of(trace, process));
}

static void begin_arguments(Trace *trace) {
    text_add(&trace->text, ", \"args\": {");
}

static void end_event(Trace *trace) {
    text_add(&trace->text, "}}");
}

/* Perfetto multiplies a double by 1000 and truncates. A hundredth of a nanosecond more keeps that
 * from taking one off, which would make neighbours overlap. */
static void add_microseconds(Trace *trace, const char *key, int64_t time_ns) {
    uint64_t size = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    text_format(&trace->text, ", \"%s\": %s%" PRIu64 ".%03u01", key, time_ns < 0 ? "-" : "",
                size / 1000, (unsigned)(size % 1000));
}

static void name_processes(Trace *trace, const Recording *recording) {
    for (size_t i = 0; i < BUFFER_COUNT(&recording->processes, StoredProcess); i++) {
        const StoredProcess *process = &BUFFER_ITEMS(&recording->processes, StoredProcess)[i];
        trace->name.size = 0;
        if (process->rank != WIRE_NONE)
            text_format(&trace->name, "rank %u: ", process->rank);
        text_format(&trace->name, "%s (pid %u on %s)", process->program, process->pid,
                    recording->run.host);
        begin_event(trace, "M", "process_name", process);
        begin_arguments(trace);
        field_string(&trace->fields, "name", text_string(&trace->name));
        end_event(trace);
    }
    trace->name.size = 0;
}

typedef struct {
    const StoredProcess *process;
    const char *name, *category;
    int64_t start_ns, duration_ns;
    bool nests, instant;
} Slice;

static bool lane_takes(Lane *lane, const Slice *slice) {
    const int64_t *ends = BUFFER_ITEMS(&lane->ends, int64_t);
    size_t open = BUFFER_COUNT(&lane->ends, int64_t);
    while (open && ends[open - 1] <= slice->start_ns)
        open--;
    lane->ends.size = open * sizeof *ends;
    return !open || (slice->nests && slice->start_ns + slice->duration_ns <= ends[open - 1]);
}

static Lane *add_lane(Trace *trace, Track *track, const StoredProcess *process) {
    Lane *lane = buffer_extend(&track->lanes, sizeof *lane);
    if (!lane)
        return NULL;
    lane->tid = ++trace->tid_count;
    size_t count = BUFFER_COUNT(&track->lanes, Lane);
    if (count > 1)
        text_format(&trace->name, " (lane %zu)", count);
    begin_event(trace, "M", "thread_name", process);
    field_count(&trace->fields, "tid", lane->tid);
    begin_arguments(trace);
    field_string(&trace->fields, "name", text_string(&trace->name));
    end_event(trace);
    return lane;
}

/* On the track whose title is in trace->name, which it empties. Slices must come by start. */
static void begin_slice(Trace *trace, const Slice *slice) {
    uint32_t pid = pid_of(trace, slice->process);
    buffer_append(&trace->key, &pid, sizeof pid);
    buffer_append_string(&trace->key, text_string(&trace->name));
    Track *track = groups_take_key(&trace->tracks, &trace->key, sizeof *track);
    Lane *lane = NULL;
    for (size_t i = 0; track && !lane && i < BUFFER_COUNT(&track->lanes, Lane); i++)
        if (lane_takes(&BUFFER_ITEMS(&track->lanes, Lane)[i], slice))
            lane = &BUFFER_ITEMS(&track->lanes, Lane)[i];
    if (track && !lane)
        lane = add_lane(trace, track, slice->process);
    trace->name.size = 0;
    if (lane)
        BUFFER_PUSH(&lane->ends, int64_t, slice->start_ns + slice->duration_ns);
    trace->text.failed |= !lane || lane->ends.failed;
    begin_event(trace, slice->instant ? "i" : "X", slice->name, slice->process);
    field_count(&trace->fields, "tid", lane ? lane->tid : 0);
    field_string(&trace->fields, "cat", slice->category);
    add_microseconds(trace, "ts", slice->start_ns + trace->offset_ns);
    if (slice->instant)
        field_string(&trace->fields, "s", "t");
    else
        add_microseconds(trace, "dur", slice->duration_ns);
}

static uint64_t flow_of(const Trace *trace, const StoredProcess *process, uint64_t call) {
    return (uint64_t)pid_of(trace, process) << FLOW_CALL_BITS | call;
}

static void add_flow(Trace *trace, uint64_t flow, const char *end) {
    text_format(&trace->text, ", \"bind_id\": \"0x%" PRIx64 "\", \"%s\": true", flow, end);
}

/* Without its return type and parameters, which would fill a narrow slice. */
static const char *kernel_label(Trace *trace, const StoredKernel *kernel) {
    const void *key = kernel;
    DemangledName *name = groups_item(&trace->labels, KEY_OF(key), sizeof *name);
    return name && (name->instance || demangled_name_init(name, kernel->name)) ? name->instance
                                                                               : kernel->demangled;
}

static void add_kernel_arguments(Trace *trace, const StoredLaunch *launch) {
    const StoredSetup *setup = launch->setup;
    field_count(&trace->fields, "launch", launch->id);
    text_format(&trace->text, ", \"grid\": \"%u, %u, %u\", \"block\": \"%u, %u, %u\"",
                setup->grid[0], setup->grid[1], setup->grid[2], setup->block[0], setup->block[1],
                setup->block[2]);
    if (setup->kernel->registers != WIRE_NONE)
        field_count(&trace->fields, "registers", setup->kernel->registers);
    if (setup->kernel->static_shared_bytes != WIRE_NONE)
        field_count(&trace->fields, "shared_bytes",
                    (uint64_t)setup->kernel->static_shared_bytes + setup->dynamic_shared_bytes);
    if (launch->graph_launch)
        field_count(&trace->fields, "graph_launch", launch->graph_launch);
}

static void name_stream(Trace *trace, const StoredDevice *device, uint64_t stream) {
    text_add(&trace->name, "GPU");
    if (device)
        text_format(&trace->name, " %u", device->ordinal);
    text_add(&trace->name, " stream ");
    text_add_count(&trace->name, stream);
}

static void write_activity(Trace *trace, const StoredActivity *activity) {
    static const char *const categories[] = {"kernel", "copy", "memset"};
    bool kernel = activity->kind == ACTIVITY_KERNEL;
    name_stream(trace, activity->device, activity->stream);
    begin_slice(trace, &(Slice){.process = activity->process,
                                .name = kernel ? kernel_label(trace, activity->launch.setup->kernel)
                                               : activity->direction,
                                .category = categories[activity->kind],
                                .start_ns = activity->start_ns,
                                .duration_ns = activity->duration_ns});
    if (activity->call) {
        uint64_t flow = flow_of(trace, activity->process, activity->call);
        add_flow(trace, flow, "flow_in");
        SPOOL_PUSH(&trace->flows, uint64_t, flow);
    }
    begin_arguments(trace);
    field_string(&trace->fields, "timed_by", activity->timed_by);
    if (kernel) {
        add_kernel_arguments(trace, &activity->launch);
    } else {
        field_count(&trace->fields, "bytes", activity->bytes);
        field_text(&trace->fields, "source", timeline_memory_name(activity->from));
        field_text(&trace->fields, "target", timeline_memory_name(activity->to));
    }
    end_event(trace);
}

static int compare_flows(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void write_activities(Trace *trace) {
    ActivityCursor cursor = {.report = trace->report};
    while (!ferror(trace->out) && report_next_activity(&cursor)) {
        if (cursor.recording != trace->recording)
            turn_to(trace, cursor.recording);
        write_activity(trace, &cursor.activity);
    }
    activity_cursor_clear(&cursor);
    spool_sort(&trace->flows, compare_flows);
}

static bool started_work(const Trace *trace, uint64_t flow) {
    const Spool *flows = &trace->flows;
    size_t place = 0;
    BISECT(place, flows->count, *SPOOL_AT(flows, uint64_t, place) < flow);
    return place < flows->count && *SPOOL_AT(flows, uint64_t, place) == flow;
}

static void write_calls(Trace *trace, Recording *recording) {
    StoredCall call;
    for (TimelineCursor cursor = {.recording = recording};
         !ferror(trace->out) && timeline_next_call(&cursor, &call);) {
        const StoredFunction *function = call.function;
        text_format(&trace->name, "Thread %u calls", call.thread);
        begin_slice(trace, &(Slice){.process = function->process,
                                    .name = function->name,
                                    .category = "call",
                                    .start_ns = call.start_ns,
                                    .duration_ns = call.duration_ns,
                                    .nests = true});
        uint64_t flow = flow_of(trace, function->process, call.call);
        if (started_work(trace, flow))
            add_flow(trace, flow, "flow_out");
        begin_arguments(trace);
        field_signed(&trace->fields, "result", true, call.result);
        if (*function->runtime_name)
            field_string(&trace->fields, "runtime_name", function->runtime_name);
        end_event(trace);
    }
}

static void write_ranges(Trace *trace, Recording *recording) {
    StoredRange range;
    for (TimelineCursor cursor = {.recording = recording};
         !ferror(trace->out) && timeline_next_range(&cursor, &range);) {
        bool started = range.kind == WIRE_STARTED_RANGE;
        if (!started)
            text_format(&trace->name, "Thread %u ", range.thread);
        text_format(&trace->name, "NVTX%s%s", *range.domain ? " " : "", range.domain);
        begin_slice(trace, &(Slice){.process = range.process,
                                    .name = range.text,
                                    .category = "nvtx",
                                    .start_ns = range.start_ns,
                                    .duration_ns = range.duration_ns,
                                    .nests = !started,
                                    .instant = range.kind == WIRE_MARK});
        begin_arguments(trace);
        if (range.kind != WIRE_MARK)
            field_count(&trace->fields, "gpu_ns",
                        timing_range_gpu_ns(&trace->report->timing, trace->recording, &range));
        if (range.unfinished)
            field_flag(&trace->fields, "unfinished", true);
        end_event(trace);
    }
}

static void write_memory(Trace *trace, Recording *recording) {
    Groups sums = {0};
    StoredAllocation allocation;
    for (TimelineCursor cursor = {.recording = recording};
         timeline_next_allocation(&cursor, &allocation);) {
        const MemorySum *sum = memory_sums_add(&sums, trace->recording, &allocation);
        if (!sum)
            break;
        if (sum->device)
            text_format(&trace->name, "GPU %u ", sum->device->ordinal);
        text_format(&trace->name, "%s memory", timeline_memory_name(sum->memory));
        begin_event(trace, "C", text_string(&trace->name), sum->process);
        trace->name.size = 0;
        add_microseconds(trace, "ts", allocation.time_ns + trace->offset_ns);
        begin_arguments(trace);
        field_count(&trace->fields, "bytes", sum->bytes);
        end_event(trace);
    }
    trace->text.failed |= sums.failed;
    groups_clear(&sums);
}

static void write_traced_launch(Trace *trace, const LaunchSum *launch) {
    const StoredSetup *setup = launch->setup;
    name_stream(trace, setup->kernel->device, setup->stream);
    text_add(&trace->name, ", stretched by tracing");
    begin_slice(trace, &(Slice){.process = setup->process,
                                .name = kernel_label(trace, setup->kernel),
                                .category = "traced",
                                .start_ns = launch->start_ns,
                                .duration_ns = (int64_t)launch->sum.traced_ns});
    begin_arguments(trace);
    add_kernel_arguments(trace, &(StoredLaunch){.id = launch->id, .setup = setup});
    field_count(&trace->fields, "requests", launch->sum.traffic.requests);
    double stretch;
    if (trace_sum_estimated_stretch(&launch->sum, &stretch))
        field_real(&trace->fields, "estimated_stretch", true, stretch);
    if (*launch->cut_short)
        field_string(&trace->fields, "cut_short", launch->cut_short);
    end_event(trace);
}

/* It is of all processes, but a counter needs one. A last step of 0 ends it. */
static void write_bandwidth(Trace *trace, const StoredProcess *process) {
    const Bandwidth *bandwidth = &trace->report->summary->bandwidth;
    uint32_t sample = report_tracing(trace->report, 0)->sample;
    double scale = (double)sample / (double)bandwidth_step_ns(bandwidth);
    for (unsigned i = 0; bandwidth->count && i <= bandwidth->count; i++) {
        Flow flow = i < bandwidth->count ? bandwidth->steps[i] : (Flow){0};
        begin_event(trace, "C",
                    sample > 1 ? "GB/s in the whole traced run, estimated from a sample:"
                               : "GB/s in the whole traced run:",
                    process);
        add_microseconds(trace, "ts", bandwidth_time_ns(bandwidth, i));
        begin_arguments(trace);
        field_real(&trace->fields, "read", true, scale * (double)flow.read);
        field_real(&trace->fields, "written", true, scale * (double)flow.written);
        end_event(trace);
    }
}

static void write_traces(Trace *trace) {
    const Spool *launches = &trace->report->summary->launches;
    for (size_t i = 0, count = launches->count; i < count; i++) {
        const LaunchSum *launch = SPOOL_AT(launches, LaunchSum, i);
        if (launch->recording != trace->recording)
            turn_to(trace, launch->recording);
        if (launch->sum.timed)
            write_traced_launch(trace, launch);
        if (i + 1 == count)
            write_bandwidth(trace, launch->setup->process);
    }
}

static void trace_clear(Trace *trace) {
    for (size_t i = 0; i < GROUPS_COUNT(&trace->tracks, Track); i++) {
        Buffer *lanes = &GROUPS_AT(&trace->tracks, Track, i)->lanes;
        for (size_t lane = 0; lane < BUFFER_COUNT(lanes, Lane); lane++)
            buffer_clear(&BUFFER_ITEMS(lanes, Lane)[lane].ends);
        buffer_clear(lanes);
    }
    for (size_t i = 0; i < GROUPS_COUNT(&trace->labels, DemangledName); i++)
        demangled_name_clear(GROUPS_AT(&trace->labels, DemangledName, i));
    groups_clear(&trace->tracks);
    groups_clear(&trace->labels);
    spool_clear(&trace->flows);
    Buffer *buffers[] = {&trace->text, &trace->name, &trace->key, &trace->first_pids};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
}

bool report_write_perfetto(const Report *report, FILE *out, Status *status) {
    const ReportRequest *request = &report->request;
    Trace trace = {.report = report, .out = out, .fields = {&trace.text, FIELDS_JSON}};
    /* Threads are numbered after the processes: one with a process's number would be its main. */
    for (size_t i = 0; i < request->recording_count; i++) {
        BUFFER_PUSH(&trace.first_pids, uint32_t, trace.tid_count + 1);
        trace.tid_count += BUFFER_COUNT(&request->recordings[i].processes, StoredProcess);
    }
    if (trace.first_pids.failed) {
        trace_clear(&trace);
        return status_no_memory(status);
    }
    text_add(&trace.text, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [");
    for (size_t i = 0; i < request->recording_count; i++) {
        turn_to(&trace, i);
        name_processes(&trace, &request->recordings[i]);
    }
    (report->traced ? write_traces : write_activities)(&trace);
    for (size_t i = 0; i < request->recording_count; i++) {
        turn_to(&trace, i);
        write_ranges(&trace, &request->recordings[i]);
        write_calls(&trace, &request->recordings[i]);
        write_memory(&trace, &request->recordings[i]);
    }
    text_add(&trace.text, "\n]}\n");
    bool whole = report_check(
        report, !trace.text.failed && !trace.name.failed && !spool_failed(&trace.flows), status);
    if (whole)
        text_flush(&trace.text, out);
    trace_clear(&trace);
    return whole;
}
