#include "report/trace_summary.h"

#include <stdlib.h>

#include "report/baseline.h"
#include "report/block_pool.h"
#include "report/trace_cursor.h"

/* Where the sums of a block in the pool belong. */
typedef struct {
    size_t recording, launch; /* the latter among the summary's, if it keeps them */
    const StoredSetup *setup;
    uint32_t kernel_id;
    ReuseStack *stack;
    uint64_t region_changes;
} Origin;

typedef struct {
    const Report *report;
    TraceSummary *summary;
    TraceCursor cursor;
    BlockPool *pool;
    Origin origins[POOL_MAX_BLOCKS];
    Groups sites;  /* LineSum, each of one site of one recording */
    Groups stacks; /* ReuseStack *, for each GPU */
    Buffer baseline;
    bool failed;
} Summing;

bool trace_sum_estimated_stretch(const TraceSum *sum, double *stretch) {
    bool known = sum->thread_cycles > sum->probe_cycles;
    *stretch =
        known ? (double)sum->thread_cycles / (double)(sum->thread_cycles - sum->probe_cycles) : 0;
    return known;
}

bool trace_sum_measured_stretch(const TraceSum *sum, double *stretch) {
    *stretch = sum->baseline_ns ? (double)sum->compared_ns / (double)sum->baseline_ns : 0;
    return sum->baseline_ns != 0;
}

static void add_launch(TraceSum *sum, const StoredTrace *trace, int64_t baseline_ns) {
    sum->launches++;
    sum->accesses += trace->accesses;
    sum->packed_bytes += trace->packed_bytes;
    sum->cut_short += *trace->cut_short != 0;
    sum->ended += trace->ended;
    sum->requests += trace->requests;
    sum->thread_cycles += trace->thread_cycles;
    sum->probe_cycles += trace->probe_cycles;
    if (trace->duration_ns < 0)
        return;
    sum->timed++;
    sum->traced_ns += (uint64_t)trace->duration_ns;
    if (baseline_ns < 0)
        return;
    sum->compared++;
    sum->compared_ns += (uint64_t)trace->duration_ns;
    sum->baseline_ns += (uint64_t)baseline_ns;
}

static void take_sites(Summing *summing, BlockSums *block, const Origin *origin) {
    TraceSummary *summary = summing->summary;
    Traffic traffic, all = {0};
    for (uint32_t index; traffic_cells_take(&block->by_site, &index, &traffic);) {
        const StoredSite *site = &block->sites[index / ACCESS_SPACES];
        AccessSpace space = index % ACCESS_SPACES;
        const uint64_t key[] = {(uintptr_t)site,
                                (uint64_t)origin->kernel_id * ACCESS_SPACES + space};
        LineSum *sum = groups_item(&summing->sites, KEY_OF(key), sizeof *sum);
        if (!sum)
            continue;
        if (!sum->site)
            *sum = (LineSum){.kernel_id = origin->kernel_id,
                             .kernel = origin->setup->kernel,
                             .site = site,
                             .space = space};
        traffic_add(&sum->traffic, &traffic);
        traffic_add(&summary->by_space[space][site->kind], &traffic);
        traffic_add(&all, &traffic);
    }
    traffic_add(&summary->total.traffic, &all);
    traffic_add(&BUFFER_ITEMS(&summary->kernels, TraceSum)[origin->kernel_id].traffic, &all);
    if (origin->launch < summary->launches.count)
        traffic_add(&SPOOL_CHANGE(&summary->launches, LaunchSum, origin->launch)->sum.traffic,
                    &all);
}

static void take_places(Summing *summing, BlockSums *block, const Origin *origin) {
    Traffic traffic;
    for (uint32_t index; traffic_cells_take(&block->by_place, &index, &traffic);) {
        bool allocated = index >= ACCESS_SPACES;
        PlaceSum place = {.recording = origin->recording,
                          .process = origin->setup->process,
                          .space = allocated ? ACCESS_GLOBAL : index};
        if (allocated)
            place.region = BUFFER_ITEMS(&block->regions, Region)[index - ACCESS_SPACES];
        const uint64_t key[] = {(uintptr_t)place.process,
                                allocated ? ACCESS_SPACES + (uint64_t)place.region.number : index};
        PlaceSum *sum = groups_item(&summing->summary->places, KEY_OF(key), sizeof *sum);
        if (!sum)
            continue;
        if (!sum->process)
            *sum = place;
        traffic_add(&sum->traffic, &traffic);
    }
}

/* False if none was out. */
static bool take_block(Summing *summing) {
    BlockSums *block = block_pool_take(summing->pool);
    if (!block)
        return false;
    const Origin *origin = &summing->origins[block - summing->pool->blocks];
    if (*block->error.message)
        database_fail(&summing->report->request.recordings[origin->recording].database,
                      block->error.message);
    take_sites(summing, block, origin);
    take_places(summing, block, origin);
    if (origin->stack)
        reuse_stack_touch(origin->stack, BUFFER_ITEMS(&block->lines, uint64_t),
                          BUFFER_COUNT(&block->lines, uint64_t), &summing->summary->reuse);
    return true;
}

static void give_block(Summing *summing, const Origin *origin, Span packed) {
    const TraceCursor *cursor = &summing->cursor;
    BlockSums *block;
    while (!(block = block_pool_next(summing->pool)))
        take_block(summing);
    Origin *last = &summing->origins[block - summing->pool->blocks];
    if (!last->setup || last->setup->process != origin->setup->process ||
        last->region_changes != origin->region_changes) {
        block->regions.size = 0;
        buffer_append(&block->regions, cursor->regions->live.data, cursor->regions->live.size);
    }
    *last = *origin;
    block->packed.size = 0;
    buffer_append(&block->packed, packed.data, packed.size);
    block->sites = cursor->sites;
    block->site_count = cursor->trace.site_count;
    block->filter = &summing->report->request.accesses;
    block->timer_offset_ns = cursor->trace.timer_offset_ns +
                             (uint64_t)report_offset_ns(summing->report, origin->recording);
    block->follows_lines = origin->stack != NULL;
    block->address_space = origin->setup->process->id;
    block->reuse_level = origin->stack ? reuse_stack_level(origin->stack) : 0;
    if (block->packed.failed || block->regions.failed)
        summing->failed = true;
    else
        block_pool_give(summing->pool);
}

static ReuseStack *stack_for(Summing *summing, size_t recording, const StoredDevice *device) {
    const uint64_t key[] = {recording, (uintptr_t)device};
    ReuseStack **stack = groups_item(&summing->stacks, KEY_OF(key), sizeof(ReuseStack *));
    if (stack && (*stack || (*stack = reuse_stack_new())))
        return *stack;
    summing->failed = true;
    return NULL;
}

/* The report's copy, which lasts. */
static const char *kept_reason(const Report *report, const char *reason) {
    uint32_t index;
    return interner_find(&report->cuts.index, key_of_string(reason), &index)
               ? GROUPS_AT(&report->cuts, CutSum, index)->reason
               : "";
}

static int64_t baseline_of(const Summing *summing, size_t recording, uint64_t launch) {
    if (!summing->baseline.size)
        return -1;
    return baseline_duration_ns(&BUFFER_ITEMS(&summing->baseline, Spool)[recording], launch);
}

static void add_trace(Summing *summing) {
    const Report *report = summing->report;
    TraceSummary *summary = summing->summary;
    const LaunchCursor *launches = &summing->cursor.launches;
    const StoredTrace *trace = &summing->cursor.trace;
    const StoredSetup *setup = launches->launch.setup;
    Origin origin = {
        .recording = launches->recording,
        .launch = summary->launches.count,
        .setup = setup,
        .kernel_id = BUFFER_ITEMS(&report->kernel_ids,
                                  uint32_t)[launches->first_kernel + setup->kernel->id] -
                     1,
        .stack = summary->has_reuse ? stack_for(summing, launches->recording, setup->kernel->device)
                                    : NULL,
        .region_changes = summing->cursor.regions->changes};
    LaunchSum own = {origin.recording,
                     launches->launch.id,
                     setup,
                     trace->start_ns,
                     kept_reason(report, trace->cut_short),
                     {0}};
    int64_t baseline_ns = baseline_of(summing, own.recording, own.id);
    add_launch(&own.sum, trace, baseline_ns);
    add_launch(&summary->total, trace, baseline_ns);
    add_launch(&BUFFER_ITEMS(&summary->kernels, TraceSum)[origin.kernel_id], trace, baseline_ns);
    if (report->request.keeps_launches)
        spool_append(&summary->launches, &own, sizeof own);
    for (Span packed; !summing->failed && trace_reader_next_block(summing->cursor.reader, &packed);)
        give_block(summing, &origin, packed);
}

static void gather_lines(Summing *summing) {
    Buffer key = {0};
    for (size_t i = 0; i < GROUPS_COUNT(&summing->sites, LineSum); i++) {
        LineSum part = *GROUPS_AT(&summing->sites, LineSum, i);
        const StoredSite *site = part.site;
        part.whole_line =
            site->line != WIRE_NONE && summing->report->request.rows != ROWS_INSTRUCTION;
        const uint32_t numbers[] = {part.kernel_id, part.space, site->kind, site->line,
                                    part.whole_line ? WIRE_NONE : site->offset};
        buffer_append(&key, numbers, sizeof numbers);
        buffer_append_string(&key, part.whole_line ? site->file : site->function);
        LineSum *sum = groups_take_key(&summing->summary->lines, &key, sizeof *sum);
        if (sum && sum->site)
            traffic_add(&sum->traffic, &part.traffic);
        else if (sum)
            *sum = part;
    }
    buffer_clear(&key);
}

static int compare_traffic(const Traffic *one, const Traffic *other) {
    return one->requests != other->requests ? ORDER(other->requests, one->requests)
                                            : ORDER(other->sectors, one->sectors);
}

static int compare_keys(const uint64_t *one, const uint64_t *other, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (one[i] != other[i])
            return ORDER(one[i], other[i]);
    return 0;
}

static int compare_places(const void *left, const void *right) {
    const PlaceSum *one = left, *other = right;
#define KEYS(sum)                                                                                  \
    (const uint64_t[]) {                                                                           \
        (sum)->recording, (sum)->process->id, (sum)->space, !(sum)->region.bytes,                  \
            (sum)->region.number                                                                   \
    }
    int order = compare_traffic(&one->traffic, &other->traffic);
    return order ? order : compare_keys(KEYS(one), KEYS(other), COUNT_OF((KEYS(one))));
#undef KEYS
}

static int compare_lines(const void *left, const void *right) {
    const LineSum *one = left, *other = right;
#define KEYS(sum)                                                                                  \
    (const uint64_t[]) {                                                                           \
        (sum)->kernel_id, (sum)->site->line, (sum)->site->offset, (sum)->space, (sum)->site->kind  \
    }
    int order = compare_traffic(&one->traffic, &other->traffic);
    return order ? order : compare_keys(KEYS(one), KEYS(other), COUNT_OF((KEYS(one))));
#undef KEYS
}

static void finish(Summing *summing) {
    TraceSummary *summary = summing->summary;
    while (take_block(summing))
        continue;
    for (size_t i = 0; i < COUNT_OF(summing->pool->threads); i++) {
        const BlockWorker *worker = &summing->pool->threads[i].worker;
        bandwidth_add(&summary->bandwidth, &worker->bandwidth);
        for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
            summary->latencies[bucket] += worker->latencies[bucket];
    }
    gather_lines(summing);
    sort_items(&summary->lines.items, sizeof(LineSum), compare_lines);
    sort_items(&summary->places.items, sizeof(PlaceSum), compare_places);
    reuse_sum_finish(&summary->reuse);
    summing->failed |= summing->sites.failed || summary->lines.failed || summary->places.failed ||
                       spool_failed(&summary->launches);
}

static void summing_clear(Summing *summing) {
    if (summing->pool)
        block_pool_free(summing->pool);
    trace_cursor_clear(&summing->cursor);
    for (size_t i = 0; i < GROUPS_COUNT(&summing->stacks, ReuseStack *); i++)
        free(*GROUPS_AT(&summing->stacks, ReuseStack *, i));
    for (size_t i = 0; i < BUFFER_COUNT(&summing->baseline, Spool); i++)
        spool_clear(&BUFFER_ITEMS(&summing->baseline, Spool)[i]);
    groups_clear(&summing->stacks);
    groups_clear(&summing->sites);
    buffer_clear(&summing->baseline);
}

TraceSummary *trace_summary_new(const Report *report) {
    TraceSummary *summary = calloc(1, sizeof *summary);
    if (!summary)
        return NULL;
    /* A sample of requests lacks most of the touches between any two. */
    summary->has_reuse = report_tracing(report, 0)->sample == 1;
    Summing summing = {.report = report,
                       .summary = summary,
                       .cursor.launches.report = report,
                       .pool = block_pool_new()};
    summing.failed =
        !summing.pool ||
        !buffer_extend(&summary->kernels,
                       BUFFER_COUNT(&report->kernels, KernelSum) * sizeof(TraceSum)) ||
        (report->request.baseline_count && !baseline_match(&report->request, &summing.baseline));
    while (!summing.failed && report_next_trace(&summing.cursor))
        add_trace(&summing);
    if (summing.pool)
        finish(&summing);
    summing_clear(&summing);
    if (!summing.failed)
        return summary;
    trace_summary_free(summary);
    return NULL;
}

void trace_summary_free(TraceSummary *summary) {
    if (!summary)
        return;
    buffer_clear(&summary->kernels);
    spool_clear(&summary->launches);
    groups_clear(&summary->places);
    groups_clear(&summary->lines);
    free(summary);
}

const LaunchSum *launch_trace_sum(const LaunchCursor *cursor, size_t *next) {
    const Spool *sums = &cursor->report->summary->launches;
    if (*next == sums->count)
        return NULL;
    const LaunchSum *sum = SPOOL_AT(sums, LaunchSum, *next);
    if (sum->recording != cursor->recording || sum->id != cursor->launch.id)
        return NULL;
    ++*next;
    return sum;
}
