#include "report/report.h"

#include "report/join.h"
#include "report/join_pools.h"
#include "report/trace_summary.h"

/* Launches whose counts repeat are gathered, but only so many kinds at a time. */
#define MAX_GATHERED_USES 16384

/* What summing needs and the report does not. */
typedef struct {
    Report *report;
    Groups kernels, reasons, fallbacks, unjoined, uses, pools;
    Interner reason_kernels;
    Buffer key;
    bool failed;
} Summing;

bool report_next_launch(LaunchCursor *cursor) {
    const Report *report = cursor->report;
    for (; cursor->recording < report->request.recording_count; cursor->recording++) {
        Recording *recording = &report->request.recordings[cursor->recording];
        if (!cursor->started)
            recording_rewind(recording);
        cursor->started = true;
        while (recording_next_launch(recording, &cursor->launch))
            if (report->selected.data[cursor->first_kernel + cursor->launch.setup->kernel->id] &&
                ranges_hold(&report->request.accesses.launches, cursor->launch.id))
                return true;
        cursor->first_kernel += BUFFER_COUNT(&recording->kernels, StoredKernel);
        cursor->started = false;
    }
    return false;
}

bool report_check(const Report *report, bool enough_memory, Status *status) {
    for (size_t i = 0; i < report->request.recording_count; i++)
        if (!recording_check(&report->request.recordings[i], status))
            return false;
    for (size_t i = 0; i < report->request.baseline_count; i++)
        if (!recording_check(&report->request.baselines[i], status))
            return false;
    bool spooled = !spool_failed(&report->uses) &&
                   !(report->summary && spool_failed(&report->summary->launches));
    return (enough_memory && spooled) || status_no_memory(status);
}

static KernelSum *kernel_sum_for(Summing *summing, const LaunchCursor *cursor) {
    Buffer *sums = &summing->kernels.items;
    const StoredKernel *kernel = cursor->launch.setup->kernel;
    uint32_t *known =
        &BUFFER_ITEMS(&summing->report->kernel_ids, uint32_t)[cursor->first_kernel + kernel->id];
    if (*known)
        return &BUFFER_ITEMS(sums, KernelSum)[*known - 1];
    const uint32_t resources[] = {kernel->registers, kernel->static_shared_bytes};
    buffer_append(&summing->key, resources, sizeof resources);
    buffer_append_string(&summing->key, kernel->name);
    buffer_append_string(&summing->key, kernel->library);
    buffer_append_string(&summing->key, kernel->device ? kernel->device->name : "");
    KernelSum *sum = groups_take_key(&summing->kernels, &summing->key, sizeof *sum);
    if (!sum)
        return NULL;
    sum->id = (uint32_t)(sum - BUFFER_ITEMS(sums, KernelSum));
    sum->setup = sum->setup ? sum->setup : cursor->launch.setup;
    *known = sum->id + 1;
    return sum;
}

static void keep_uses(Summing *summing) {
    for (size_t i = 0; i < GROUPS_COUNT(&summing->uses, CountsUse); i++)
        spool_append(&summing->report->uses, GROUPS_AT(&summing->uses, CountsUse, i),
                     sizeof(CountsUse));
    summing->failed |= summing->uses.failed;
    groups_clear(&summing->uses);
}

static void add_counted(Summing *summing, const LaunchCursor *cursor) {
    Report *report = summing->report;
    const StoredLaunch *launch = &cursor->launch;
    KernelSum *sum = kernel_sum_for(summing, cursor);
    if (!sum)
        return;
    Quantities quantities;
    launch_quantities(launch, &quantities);
    quantities_add(&sum->totals, &quantities);
    sum->launches++;
    report->counted++;
    report->recorded |= launch->counts->known;

    const StoredSetup *first = sum->setup, *setup = launch->setup;
    sum->grid_varies |= memcmp(first->grid, setup->grid, sizeof setup->grid) != 0;
    sum->block_varies |= memcmp(first->block, setup->block, sizeof setup->block) != 0;
    sum->shared_varies |= first->dynamic_shared_bytes != setup->dynamic_shared_bytes;
    sum->limiter_varies |= !text_equal(first->limiter, setup->limiter);

    const uint32_t key[] = {sum->id, (uint32_t)cursor->recording, launch->counts->id};
    buffer_append(&summing->key, key, sizeof key);
    CountsUse *use = groups_take_key(&summing->uses, &summing->key, sizeof *use);
    if (use)
        *use = (CountsUse){
            key[0], key[1], launch->counts->code, key[2], launch->counts->known, use->times + 1};
    if (GROUPS_COUNT(&summing->uses, CountsUse) == MAX_GATHERED_USES)
        keep_uses(summing);
}

static void add_reason(Summing *summing, Groups *reasons, const char *reason,
                       const StoredSetup *setup, uint64_t launches) {
    ReasonSum *sum = groups_item(reasons, key_of_string(reason), sizeof *sum);
    if (!sum)
        return;
    sum->reason = reason;
    sum->launches += launches;
    uint32_t number = (uint32_t)(sum - GROUPS_AT(reasons, ReasonSum, 0));
    const uintptr_t place[] = {(uintptr_t)reasons, number};
    buffer_append(&summing->key, place, sizeof place);
    buffer_append_string(&summing->key, setup->kernel->name);
    bool added = false;
    if (!interner_add(&summing->reason_kernels, buffer_span(&summing->key), &number, &added))
        summing->failed = true;
    summing->key.size = 0;
    if (added && sum->kernel_count++ < COUNT_OF(sum->kernels))
        sum->kernels[sum->kernel_count - 1] = setup->kernel->name;
}

static void add_timed(Summing *summing, const LaunchCursor *cursor) {
    const StoredLaunch *launch = &cursor->launch;
    KernelSum *sum = kernel_sum_for(summing, cursor);
    if (!sum)
        return;
    bool by_events = text_equal(launch->outcome->timed_by, "events");
    time_sum_add(&sum->time, launch->duration_ns);
    sum->launches += summing->report->timed;
    sum->by_events += by_events;
    summing->report->counted += summing->report->timed;
    summing->report->by_events += by_events;
    if (*launch->outcome->fallback)
        add_reason(summing, &summing->fallbacks, launch->outcome->fallback, launch->setup, 1);
}

/* The launch has a time, or counts, or both. */
static void add_joined(Summing *summing, const LaunchCursor *cursor) {
    const StoredLaunch *launch = &cursor->launch;
    const StoredOutcome *outcome = launch->outcome;
    bool timed = launch->duration_ns >= 0;
    if (launch->counts)
        add_counted(summing, cursor);
    if (timed)
        add_timed(summing, cursor);
    KernelSum *sum = kernel_sum_for(summing, cursor);
    if (!sum)
        return;
    Quantities quantities;
    launch_quantities(launch, &quantities);
    bool whole = timed && launch->counts;
    quantities_add_range(&sum->joined, &quantities, whole ? 0 : QUANTITY_WARP_TIME, QUANTITY_COUNT);
    if (whole)
        sum->joined_launches++;
    else if (outcome->by_shape ||
             !summing->report->request.recordings[cursor->recording].second_run.mode)
        pools_add(&summing->pools, sum, launch, &quantities);
    else
        add_reason(summing, &summing->unjoined,
                   *outcome->unjoined ? outcome->unjoined : outcome->reason, launch->setup, 1);
}

static void join_pools(Summing *summing) {
    for (size_t i = 0; i < GROUPS_COUNT(&summing->pools, Pool); i++) {
        const Pool *pool = GROUPS_AT(&summing->pools, Pool, i);
        const char *refusal = pool_join(pool, summing->report->once,
                                        GROUPS_AT(&summing->kernels, KernelSum, pool->kernel));
        if (refusal)
            add_reason(summing, &summing->unjoined, refusal, pool->setup,
                       pool->timed + pool->counted);
    }
    summing->failed |= summing->pools.failed;
    groups_clear(&summing->pools);
}

/* False if it was not traced. */
static bool add_traced(Summing *summing, const LaunchCursor *cursor) {
    Report *report = summing->report;
    TraceReader *reader = &BUFFER_ITEMS(&report->traces, TraceReader)[cursor->recording];
    StoredTrace trace;
    KernelSum *sum =
        trace_reader_find(reader, &cursor->launch, &trace) ? kernel_sum_for(summing, cursor) : NULL;
    if (!sum)
        return false;
    sum->launches++;
    report->counted++;
    CutSum *cut = *trace.cut_short
                      ? groups_item(&report->cuts, key_of_string(trace.cut_short), sizeof *cut)
                      : NULL;
    if (cut && !cut->launches++)
        cut->reason = recording_keep_text(reader->recording, trace.cut_short);
    summing->failed |= report->cuts.failed;
    return true;
}

static void add_launch(Summing *summing, const LaunchCursor *cursor) {
    Report *report = summing->report;
    const StoredLaunch *launch = &cursor->launch;
    report->launches++;
    if (report->traced && add_traced(summing, cursor))
        return;
    if (report->joined && (launch->counts || launch->duration_ns >= 0))
        add_joined(summing, cursor);
    else if (report->timed ? launch->duration_ns >= 0 : launch->counts && !report->traced)
        (report->timed ? add_timed : add_counted)(summing, cursor);
    else if (text_equal(launch->outcome->status, "filtered"))
        report->filtered++;
    else
        add_reason(summing, &summing->reasons, launch->outcome->reason, launch->setup, 1);
}

/* Hands the items over. */
static Buffer finish_groups(Summing *summing, Groups *groups) {
    summing->failed |= groups->failed;
    interner_clear(&groups->index);
    return groups->items;
}

static int compare_kernels(const void *left, const void *right) {
    const KernelSum *one = left, *other = right;
    return one->weight != other->weight ? ORDER(other->weight, one->weight)
                                        : ORDER(one->id, other->id);
}

static int compare_reasons(const void *left, const void *right) {
    const ReasonSum *one = left, *other = right;
    return one->launches != other->launches ? ORDER(other->launches, one->launches)
                                            : strcmp(one->reason, other->reason);
}

static int compare_uses(const void *left, const void *right) {
    const CountsUse *one = left, *other = right;
    if (one->kernel != other->kernel)
        return ORDER(one->kernel, other->kernel);
    return one->recording != other->recording ? ORDER(one->recording, other->recording)
                                              : ORDER(one->code, other->code);
}

static void rank(Report *report) {
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        KernelSum *sum = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        quantities_add(&report->totals, &sum->totals);
        quantities_add(&report->joined_totals, &sum->joined);
        report->timed_launches += sum->time.count;
        report->joined_launches += sum->joined_launches;
        report->by_shape += sum->by_shape;
        if (report->joined && !sum->launches)
            memset(sum->totals.missing, true, sizeof sum->totals.missing);
        sum->weight = report_has_times(report) ? sum->time.total_ns
                                               : sum->totals.values[TALLY_WARP_INSTRUCTIONS];
        if (report->summary)
            sum->weight = kernel_trace_sum(report, sum)->traffic.requests;
        if (!report->joined && sum->totals.missing[TALLY_WARP_INSTRUCTIONS] &&
            selection_count(&report->metrics))
            sum->weight =
                metric_evaluate(selection_at(&report->metrics, 0)->metric, &sum->totals).count;
    }
    sort_items(&report->kernels, sizeof(KernelSum), compare_kernels);
    sort_items(&report->reasons, sizeof(ReasonSum), compare_reasons);
    sort_items(&report->fallbacks, sizeof(ReasonSum), compare_reasons);
    sort_items(&report->unjoined, sizeof(ReasonSum), compare_reasons);
}

static bool select_metrics(Report *report, Status *status) {
    const ReportRequest *request = &report->request;
    for (size_t i = 0; request->metrics && i < selection_count(request->metrics); i++)
        selection_add(&report->metrics, *selection_at(request->metrics, i));
    report->metrics_chosen = true;
    if (selection_count(&report->metrics))
        return true;
    /* A list with names from a later warpmeter counts as none. */
    for (size_t i = 0; i < request->recording_count; i++)
        if (!selection_add_list(&report->metrics, request->recordings[i].run.metrics, status))
            report->metrics_chosen = false;
    return report->metrics_chosen || selection_add_list(&report->metrics, "all", status);
}

/* What a run asked for keeps its columns, even if no kernel allowed it. */
static void drop_idle_metrics(Report *report) {
    MetricSelection asked = {0};
    Status ignored;
    for (size_t i = 0; i < report->request.recording_count; i++)
        selection_add_list(&asked, report->request.recordings[i].run.metrics, &ignored);
    selection_drop_idle(&report->metrics, report->recorded | selection_tallies(&asked),
                        report->joined);
    selection_clear(&asked);
}

/* Refuses to fill a report with blanks where the user asks for what no launch recorded. */
static bool check_recorded(const Report *report, Status *status) {
    const MetricSelection *asked = report->request.metrics;
    for (size_t i = 0; report->counted && asked && i < selection_count(asked); i++) {
        const MetricChoice *choice = selection_at(asked, i);
        if (choice->named && metric_tallies(choice->metric) & ~report->recorded)
            return status_fail(status,
                               "%s was not recorded for any of these launches; record it with "
                               "'warpmeter %s --metrics %s'",
                               choice->name, report->joined ? "analyze" : "count", choice->name);
    }
    return report->joined || !asked || selection_check_untimed(asked, status);
}

static const char *holdings(const Recording *recording) {
    return recording_is_timed(recording)    ? "times"
           : recording_is_joined(recording) ? "times with counts"
           : recording_is_traced(recording) ? "a trace"
                                            : "counts";
}

static bool check_modes(Report *report, Status *status) {
    const ReportRequest *request = &report->request;
    const Recording *first = request->recordings;
    report->timed = recording_is_timed(first);
    report->traced = recording_is_traced(first);
    report->joined = recording_is_joined(first);
    for (size_t i = 0; report->joined && i < request->recording_count; i++)
        report->once |= !first[i].second_run.mode;
    for (size_t i = 1; i < request->recording_count; i++) {
        bool swapped = recording_is_timed(&first[i]);
        const Recording *one = &first[swapped ? i : 0], *other = &first[swapped ? 0 : i];
        if (!text_equal(holdings(one), holdings(other)))
            return status_fail(status, "'%.200s' holds %s and '%.200s' %s; report them apart",
                               one->path, holdings(one), other->path, holdings(other));
    }
    if ((report->timed || report->traced) && request->metrics && selection_count(request->metrics))
        return status_fail(status,
                           "'%.200s' holds %s and no metrics; record those with 'warpmeter count'",
                           first->path, holdings(first));
    return true;
}

static bool open_traces(Report *report, Status *status) {
    const ReportRequest *request = &report->request;
    TraceReader *readers =
        buffer_extend(&report->traces, request->recording_count * sizeof *readers);
    for (size_t i = 0; readers && i < request->recording_count; i++)
        trace_reader_init(&readers[i], &request->recordings[i]);
    if (!report_check(report, readers != NULL, status))
        return false;
    for (size_t i = 1; i < request->recording_count; i++) {
        const StoredTracing *one = report_tracing(report, 0), *other = report_tracing(report, i);
        if (one->sample != other->sample || one->spaces != other->spaces ||
            !text_equal(one->allocations, other->allocations))
            return status_fail(status,
                               "'%.200s' and '%.200s' differ in --sample, --space or --allocation; "
                               "report them apart",
                               request->recordings[0].path, request->recordings[i].path);
    }
    return true;
}

bool report_open(Report *report, const ReportRequest *request, Status *status) {
    *report = (Report){.request = *request};
    if (join_is_due(request->recordings, request->recording_count)) {
        if (!join_recordings(request->recordings, request->recording_count, &report->merged,
                             status))
            return false;
        report->request.recordings = BUFFER_ITEMS(&report->merged, Recording);
        report->request.recording_count = BUFFER_COUNT(&report->merged, Recording);
    }
    request = &report->request;
    if (!check_modes(report, status) ||
        (report->traced ? !open_traces(report, status)
                        : !report->timed && !select_metrics(report, status)))
        return false;
    for (size_t i = 0; i < request->recording_count; i++) {
        const Buffer *kernels = &request->recordings[i].kernels;
        for (size_t k = 0; k < BUFFER_COUNT(kernels, StoredKernel); k++) {
            const char *name = BUFFER_ITEMS(kernels, StoredKernel)[k].name;
            BUFFER_PUSH(&report->selected, bool,
                        !request->selects || request->selects(request->filter, name));
        }
    }
    Summing summing = {.report = report};
    summing.failed = report->selected.failed || report->metrics.choices.failed ||
                     !buffer_extend(&report->kernel_ids, report->selected.size * sizeof(uint32_t));
    for (LaunchCursor cursor = {.report = report}; !summing.failed && report_next_launch(&cursor);)
        add_launch(&summing, &cursor);
    join_pools(&summing);
    report->unjoined = finish_groups(&summing, &summing.unjoined);
    report->kernels = finish_groups(&summing, &summing.kernels);
    report->reasons = finish_groups(&summing, &summing.reasons);
    report->fallbacks = finish_groups(&summing, &summing.fallbacks);
    keep_uses(&summing);
    spool_sort(&report->uses, compare_uses);
    interner_clear(&summing.reason_kernels);
    buffer_clear(&summing.key);
    if (report_has_times(report) && !summing.failed)
        summing.failed =
            !timing_init(&report->timing, request->recordings, request->recording_count);
    if (report->traced && !request->lists_accesses && report_check(report, !summing.failed, status))
        summing.failed = !(report->summary = trace_summary_new(report));
    if (!report_check(report, !summing.failed, status))
        return false;
    drop_idle_metrics(report);
    rank(report);
    return check_recorded(report, status);
}

void report_close(Report *report) {
    selection_clear(&report->metrics);
    buffer_clear(&report->kernels);
    buffer_clear(&report->reasons);
    buffer_clear(&report->fallbacks);
    buffer_clear(&report->kernel_ids);
    timing_clear(&report->timing);
    spool_clear(&report->uses);
    buffer_clear(&report->selected);
    for (size_t i = 0; i < BUFFER_COUNT(&report->traces, TraceReader); i++)
        trace_reader_clear(&BUFFER_ITEMS(&report->traces, TraceReader)[i]);
    buffer_clear(&report->traces);
    groups_clear(&report->cuts);
    trace_summary_free(report->summary);
    report->summary = NULL;
    buffer_clear(&report->unjoined);
    for (size_t i = 0; i < BUFFER_COUNT(&report->merged, Recording); i++)
        recording_close(&BUFFER_ITEMS(&report->merged, Recording)[i]);
    buffer_clear(&report->merged);
}
