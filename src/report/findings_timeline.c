/* The findings that the timeline gives. */
#include <stdlib.h>

#include "metrics/finding_host.h"
#include "report/findings_parts.h"
#include "report/values.h"

#define NAME_WIDTH 40

/* One process's use of one GPU. */
typedef struct {
    const GpuSum *gpu;
    Spool waits; /* HostWait */
    HostJudge judge;
    /* The kernel that ends last so far, and since when it has run alone. */
    const StoredSetup *running;
    uint32_t running_id;
    int64_t alone_from_ns, end_ns;
} Lane;

typedef struct {
    const Report *report;
    Findings *findings;
    SmallGrids *grids;
    Lane *lanes;
    size_t lane_count;
    const KernelSum **kernels; /* by id */
    size_t *first_kernels;     /* of each recording, among the report's kernel_ids */
} Walk;

static bool is_wait(const StoredFunction *function) {
    return text_equal(function->name, "cuCtxSynchronize") ||
           text_equal(function->name, "cuStreamSynchronize") ||
           text_equal(function->name, "cuEventSynchronize");
}

static void read_waits(Walk *walk, Recording *recording) {
    bool any = false;
    for (size_t i = 0; i < BUFFER_COUNT(&recording->functions, StoredFunction); i++)
        any |= is_wait(&BUFFER_ITEMS(&recording->functions, StoredFunction)[i]);
    StoredCall call;
    for (TimelineCursor cursor = {.recording = recording};
         any && timeline_next_call(&cursor, &call);) {
        const StoredFunction *function = call.function;
        for (size_t i = 0; is_wait(function) && i < walk->lane_count; i++)
            if (walk->lanes[i].gpu->process == function->process)
                SPOOL_PUSH(&walk->lanes[i].waits, HostWait, call.start_ns, call.duration_ns,
                           *function->runtime_name ? function->runtime_name : function->name);
    }
}

static const HostWait *wait_at(const void *waits, size_t index) {
    return spool_at(waits, index);
}

static void end_running(Walk *walk, Lane *lane, int64_t now_ns) {
    const StoredSetup *setup = lane->running;
    int64_t alone_ns = (now_ns < lane->end_ns ? now_ns : lane->end_ns) - lane->alone_from_ns;
    if (!setup || !setup->kernel->device || setup->grid[0] == WIRE_NONE || alone_ns <= 0 ||
        setup->kernel->device->sm_count == WIRE_NONE)
        return;
    uint64_t blocks = (uint64_t)setup->grid[0] * setup->grid[1] * setup->grid[2];
    uint64_t saving_ns =
        small_grid_saving_ns(blocks, setup->kernel->device->sm_count, (uint64_t)alone_ns);
    if (!saving_ns)
        return;
    SmallGrids *grids = &walk->grids[lane->running_id];
    grids->launches++;
    grids->blocks += blocks;
    grids->time_ns += (uint64_t)alone_ns;
    grids->saving_ns += saving_ns;
}

static void add_kernel(Walk *walk, Lane *lane, const StoredActivity *activity, uint32_t id) {
    end_running(walk, lane, activity->start_ns);
    int64_t end_ns = activity->start_ns + activity->duration_ns;
    lane->running = activity->launch.setup;
    lane->running_id = id;
    lane->alone_from_ns = lane->end_ns > activity->start_ns ? lane->end_ns : activity->start_ns;
    lane->end_ns = lane->end_ns > end_ns ? lane->end_ns : end_ns;
}

static void add_activity(Walk *walk, size_t recording, const StoredActivity *activity) {
    Lane *lane = walk->lanes, *end = lane + walk->lane_count;
    while (lane < end &&
           (lane->gpu->process != activity->process || lane->gpu->device != activity->device))
        lane++;
    if (lane == end)
        return;
    GpuWork work = {.start_ns = activity->start_ns,
                    .duration_ns = activity->duration_ns,
                    .called_ns = activity->start_ns,
                    .stream = activity->stream,
                    .kernel = WIRE_NONE};
    if (activity->kind == ACTIVITY_KERNEL) {
        size_t index = walk->first_kernels[recording] + activity->launch.setup->kernel->id;
        work.kernel = BUFFER_ITEMS(&walk->report->kernel_ids, uint32_t)[index] - 1;
        work.called_ns = activity->launch.host_time_ns;
        work.in_graph = activity->launch.graph_launch != 0;
        if (work.kernel != WIRE_NONE)
            add_kernel(walk, lane, activity, work.kernel);
    } else {
        work.bytes = activity->bytes;
        work.from = activity->from;
        work.to = activity->to;
    }
    host_judge_add(&lane->judge, &work);
}

/* The shortest that holds all of the fault. */
static const char *range_around(Recording *recording, const StoredProcess *process,
                                const HostFault *fault) {
    Buffer text = {0};
    int64_t shortest_ns = INT64_MAX;
    StoredRange range;
    for (TimelineCursor cursor = {.recording = recording, .unordered = true};
         timeline_next_range(&cursor, &range);) {
        if (range.process != process || range.start_ns > fault->first_ns ||
            range.start_ns + range.duration_ns < fault->last_ns || range.duration_ns >= shortest_ns)
            continue;
        shortest_ns = range.duration_ns;
        text.size = 0;
        text_add(&text, range.text);
    }
    const char *kept = text.size ? recording_keep_text(recording, text_string(&text)) : NULL;
    buffer_clear(&text);
    return kept;
}

static void add_kernel_names(Buffer *text, const Walk *walk, const HostFault *fault) {
    for (uint32_t i = 0; i < fault->kernel_count; i++) {
        text_add(text, i ? ", " : "");
        label_kernel(text, walk->kernels[fault->kernels[i]]->setup->kernel->name, NAME_WIDTH);
    }
    text_add(text, fault->more_kernels ? " and others" : "");
}

static void add_launch_evidence(Buffer *text, const Walk *walk, const HostFault *fault) {
    text_add(text, " launches of ");
    add_kernel_names(text, walk, fault);
    text_add(text, " ran for ");
    value_add_duration(text, fault->busy_ns / fault->count);
    text_add(text, " on average, and the GPU waited ");
    value_add_duration(text, fault->idle_ns / fault->count);
    text_add(text, " before each (timing adds to the cost of a launch).");
}

static void add_wait_evidence(Buffer *text, const Walk *walk, const HostFault *fault) {
    text_format(text, " calls of %s came between two kernels of one stream, with no copy, after ",
                fault->call);
    add_kernel_names(text, walk, fault);
    text_add(text, ". The GPU then stood idle for an average of ");
    value_add_duration(text, fault->idle_ns / fault->count);
    text_add(text, ".");
}

static void add_copy_evidence(Buffer *text, const HostJudge *judge) {
    const HostFault *fault = &judge->pageable;
    text_add(text, plural(fault->count, " copy moved ", " copies moved "));
    value_add_bytes(text, fault->bytes);
    text_add(text, " to or from pageable memory, at ");
    value_add_throughput(text, fault->bytes, fault->busy_ns);
    if (judge->pinned_bytes) {
        text_add(text, "; this run's pinned copies reached ");
        value_add_throughput(text, judge->pinned_bytes, judge->pinned_ns);
    } else {
        text_add(text, "; pinned memory is taken to be twice as fast");
    }
    text_add(text, ".");
}

static void add_fault(const Walk *walk, const Lane *lane, FindingKind kind,
                      const HostFault *fault) {
    const GpuSum *gpu = lane->gpu;
    if (!fault->count || !gpu_span_ns(gpu))
        return;
    uint64_t saving_ns = fault->saving_ns < gpu_span_ns(gpu) ? fault->saving_ns : gpu_span_ns(gpu);
    Finding finding = {.kind = kind,
                       .saving_ns = saving_ns,
                       .share = (double)saving_ns / (double)gpu_span_ns(gpu),
                       .range = range_around(&walk->report->request.recordings[gpu->recording],
                                             gpu->process, fault)};
    Buffer *text = &finding.evidence;
    if (walk->lane_count > 1) {
        text_add(text, "In ");
        value_add_process(text, gpu->process);
        if (gpu->device)
            text_format(text, " on GPU %u", gpu->device->ordinal);
        text_add(text, ", ");
    }
    text_add_grouped_count(text, fault->count);
    if (kind == FINDING_PAGEABLE)
        add_copy_evidence(text, &lane->judge);
    else
        (kind == FINDING_LAUNCH_BOUND ? add_launch_evidence : add_wait_evidence)(text, walk, fault);
    findings_add(walk->findings, &finding);
}

static void walk_timeline(Walk *walk) {
    const Report *report = walk->report;
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        walk->kernels[kernel->id] = kernel;
    }
    for (size_t i = 0; i < walk->lane_count; i++)
        walk->lanes[i] =
            (Lane){.gpu = GROUPS_AT(&report->timing.gpus, GpuSum, i), .end_ns = INT64_MIN};
    for (size_t i = 0; i < report->request.recording_count; i++) {
        Recording *recording = &report->request.recordings[i];
        walk->first_kernels[i + 1] =
            walk->first_kernels[i] + BUFFER_COUNT(&recording->kernels, StoredKernel);
        read_waits(walk, recording);
    }
    for (Lane *lane = walk->lanes; lane < walk->lanes + walk->lane_count; lane++)
        lane->judge =
            (HostJudge){.wait_at = wait_at, .waits = &lane->waits, .wait_count = lane->waits.count};
    for (ActivityCursor cursor = {.report = report}; report_next_activity(&cursor);)
        add_activity(walk, cursor.recording, &cursor.activity);

    /* Where launches are left out, the GPU only seems idle. */
    bool narrowed =
        report->selected.size && memchr(report->selected.data, false, report->selected.size);
    for (Lane *lane = walk->lanes; lane < walk->lanes + walk->lane_count; lane++) {
        end_running(walk, lane, INT64_MAX);
        host_judge_finish(&lane->judge, lane->gpu->busy_ns);
        add_fault(walk, lane, FINDING_PAGEABLE, &lane->judge.pageable);
        if (!narrowed && !lane->gpu->incomplete) {
            add_fault(walk, lane, FINDING_LAUNCH_BOUND, &lane->judge.launch_bound);
            add_fault(walk, lane, FINDING_SYNCHRONISING, &lane->judge.synchronising);
        } else if (!walk->findings->unknown) {
            walk->findings->unknown = "Some launches are left out or have no time, so launch-bound "
                                      "stretches and needless synchronising were not looked for.";
        }
        walk->findings->items.failed |= spool_failed(&lane->waits);
        spool_clear(&lane->waits);
    }
}

bool findings_of_timeline(Findings *findings, const Report *report, SmallGrids *grids) {
    size_t lanes = GROUPS_COUNT(&report->timing.gpus, GpuSum);
    Walk walk = {.report = report,
                 .findings = findings,
                 .grids = grids,
                 .lanes = calloc(lanes + 1, sizeof(Lane)),
                 .lane_count = lanes,
                 .kernels = calloc(BUFFER_COUNT(&report->kernels, KernelSum) + 1, sizeof(void *)),
                 .first_kernels = calloc(report->request.recording_count + 1, sizeof(size_t))};
    bool ready = walk.lanes && walk.kernels && walk.first_kernels;
    if (ready)
        walk_timeline(&walk);
    free(walk.lanes);
    free(walk.kernels);
    free(walk.first_kernels);
    return ready;
}
