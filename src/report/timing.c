#include "report/timing.h"

void time_sum_add(TimeSum *sum, int64_t duration_ns) {
    uint64_t duration = (uint64_t)duration_ns;
    sum->min_ns = !sum->count++ || duration < sum->min_ns ? duration : sum->min_ns;
    sum->max_ns = duration > sum->max_ns ? duration : sum->max_ns;
    sum->total_ns += duration;
}

uint64_t time_sum_average(const TimeSum *sum) {
    return sum->count ? (sum->total_ns + sum->count / 2) / sum->count : 0;
}

uint64_t gpu_span_ns(const GpuSum *gpu) {
    return (uint64_t)(gpu->last_ns - gpu->first_ns);
}

static GpuSum *gpu_for(Timing *timing, size_t recording, const StoredProcess *process,
                       const StoredDevice *device) {
    const void *key[] = {process, device};
    GpuSum *gpu = groups_item(&timing->gpus, KEY_OF(key), sizeof *gpu);
    if (gpu && !gpu->process)
        *gpu = (GpuSum){.recording = recording, .process = process, .device = device};
    return gpu;
}

/* Activities come by start, so their union grows only at its end. */
static void add_activity(GpuSum *gpu, const StoredActivity *activity) {
    if (!gpu->activities++)
        gpu->first_ns = gpu->last_ns = activity->start_ns;
    int64_t from = activity->start_ns > gpu->last_ns ? activity->start_ns : gpu->last_ns;
    int64_t end = activity->start_ns + activity->duration_ns;
    if (end >= from) {
        gpu->busy_ns += (uint64_t)(end - from);
        gpu->last_ns = end;
    }
    if (activity->kind != ACTIVITY_KERNEL)
        gpu->transfer_ns += (uint64_t)activity->duration_ns;
}

static void sum_activities(Timing *timing, Recording *recording, size_t index) {
    Attribution *attribution = &BUFFER_ITEMS(&timing->attributions, Attribution)[index];
    bool attributes = timeline_has_ranges(recording);
    StoredActivity activity;
    for (TimelineCursor cursor = {.recording = recording};
         timeline_next_activity(&cursor, &activity);) {
        GpuSum *gpu = gpu_for(timing, index, activity.process, activity.device);
        if (!gpu)
            return;
        add_activity(gpu, &activity);
        timing->gpu_ns += (uint64_t)activity.duration_ns;
        if (attributes)
            attribution_add(attribution, recording, &activity);
    }
    attribution_finish(attribution);
}

static void mark_incomplete(Timing *timing, const StoredProcess *process,
                            const StoredDevice *device) {
    for (size_t i = 0; i < GROUPS_COUNT(&timing->gpus, GpuSum); i++) {
        GpuSum *gpu = GROUPS_AT(&timing->gpus, GpuSum, i);
        gpu->incomplete |= gpu->process == process && (!device || gpu->device == device);
    }
}

static void find_untimed_launches(Timing *timing, Recording *recording) {
    const StoredSetup *setup;
    for (TimelineCursor cursor = {.recording = recording};
         timeline_next_untimed_setup(&cursor, &setup);)
        mark_incomplete(timing, setup->process, setup->kernel->device);
}

static void sum_transfers(Timing *timing, Recording *recording, Buffer *key) {
    StoredActivity transfer;
    for (TimelineCursor cursor = {.recording = recording, .unordered = true};
         timeline_next_transfer(&cursor, &transfer);) {
        if (transfer.duration_ns < 0) {
            timing->lost_transfers++;
            mark_incomplete(timing, transfer.process, transfer.device);
            continue;
        }
        const uint32_t memories[] = {transfer.from, transfer.to};
        buffer_append(key, memories, sizeof memories);
        buffer_append_string(key, transfer.direction);
        TransferSum *sum = groups_take_key(&timing->transfers, key, sizeof *sum);
        if (!sum)
            return;
        *sum = (TransferSum){sum->time, transfer.direction, transfer.from, transfer.to,
                             sum->bytes + transfer.bytes};
        time_sum_add(&sum->time, transfer.duration_ns);
    }
}

static void sum_calls(Timing *timing, const Recording *recording, Buffer *key) {
    for (size_t i = 0; i < BUFFER_COUNT(&recording->functions, StoredFunction); i++) {
        const StoredFunction *function = &BUFFER_ITEMS(&recording->functions, StoredFunction)[i];
        if (!function->calls)
            continue;
        buffer_append_string(key, function->name);
        buffer_append_string(key, function->runtime_name);
        CallSum *sum = groups_take_key(&timing->calls, key, sizeof *sum);
        if (!sum)
            return;
        TimeSum time = sum->time;
        *sum = (CallSum){
            {time.count + function->calls, time.total_ns + function->total_ns,
             time.count && time.min_ns < function->min_ns ? time.min_ns : function->min_ns,
             time.max_ns > function->max_ns ? time.max_ns : function->max_ns},
            function->name,
            function->runtime_name};
        timing->call_ns += function->total_ns;
    }
}

static void sum_ranges(Timing *timing, Recording *recording, size_t index, Buffer *key) {
    StoredRange range;
    for (TimelineCursor cursor = {.recording = recording, .unordered = true};
         timeline_next_range(&cursor, &range);) {
        buffer_append(key, &range.kind, sizeof range.kind);
        buffer_append_string(key, range.domain);
        buffer_append_string(key, range.text);
        RangeSum *sum = groups_take_key(&timing->ranges, key, sizeof *sum);
        if (!sum)
            return;
        if (!sum->text)
            *sum = (RangeSum){.domain = recording_keep_text(recording, range.domain),
                              .text = recording_keep_text(recording, range.text),
                              .kind = range.kind};
        time_sum_add(&sum->time, range.duration_ns);
        sum->gpu_ns += timing_range_gpu_ns(timing, index, &range);
        sum->unfinished += range.unfinished;
    }
}

const MemorySum *memory_sums_add(Groups *sums, size_t recording,
                                 const StoredAllocation *allocation) {
    WireMemory memory =
        allocation->memory == WIRE_MEMORY_ARRAY ? WIRE_MEMORY_DEVICE : allocation->memory;
    const StoredDevice *device = memory == WIRE_MEMORY_PINNED ? NULL : allocation->device;
    const uint32_t key[] = {(uint32_t)recording, allocation->process->id,
                            device ? device->id : WIRE_NONE, memory};
    MemorySum *sum = groups_item(sums, KEY_OF(key), sizeof *sum);
    if (!sum)
        return NULL;
    uint64_t bytes = sum->bytes + (uint64_t)allocation->bytes;
    /* What was allocated unseen may be freed. */
    bytes = bytes > INT64_MAX ? 0 : bytes;
    *sum = (MemorySum){recording, allocation->process,
                       device,    memory,
                       bytes,     bytes > sum->peak_bytes ? bytes : sum->peak_bytes};
    return sum;
}

static void sum_memory(Timing *timing, Recording *recording, size_t index) {
    StoredAllocation allocation;
    for (TimelineCursor cursor = {.recording = recording};
         timeline_next_allocation(&cursor, &allocation);)
        memory_sums_add(&timing->memories, index, &allocation);
}

static int compare_times(const TimeSum *one, const TimeSum *other, const char *name,
                         const char *other_name) {
    if (one->total_ns != other->total_ns)
        return ORDER(other->total_ns, one->total_ns);
    return one->count != other->count ? ORDER(other->count, one->count) : strcmp(name, other_name);
}

static int compare_transfers(const void *left, const void *right) {
    const TransferSum *one = left, *other = right;
    return compare_times(&one->time, &other->time, one->kind, other->kind);
}

static int compare_calls(const void *left, const void *right) {
    const CallSum *one = left, *other = right;
    return compare_times(&one->time, &other->time, one->name, other->name);
}

static int compare_ranges(const void *left, const void *right) {
    const RangeSum *one = left, *other = right;
    return compare_times(&one->time, &other->time, one->text, other->text);
}

#define PLACE(sum)                                                                                 \
    ((const uint64_t[]){(sum)->process->rank, (sum)->recording, (sum)->process->id,                \
                        (sum)->device ? (sum)->device->ordinal : WIRE_NONE})

static int compare_places(const uint64_t one[4], const uint64_t other[4]) {
    for (int i = 0; i < 4; i++)
        if (one[i] != other[i])
            return ORDER(one[i], other[i]);
    return 0;
}

static int compare_gpus(const void *left, const void *right) {
    const GpuSum *one = left, *other = right;
    return compare_places(PLACE(one), PLACE(other));
}

static int compare_memories(const void *left, const void *right) {
    const MemorySum *one = left, *other = right;
    int order = compare_places(PLACE(one), PLACE(other));
    return order ? order : ORDER(one->memory, other->memory);
}

bool timing_init(Timing *timing, Recording *recordings, size_t count) {
    *timing = (Timing){0};
    if (!buffer_extend(&timing->attributions, count * sizeof(Attribution)))
        return false;
    Buffer key = {0};
    bool failed = false;
    for (size_t i = 0; i < count; i++) {
        sum_activities(timing, &recordings[i], i);
        find_untimed_launches(timing, &recordings[i]);
        sum_transfers(timing, &recordings[i], &key);
        sum_calls(timing, &recordings[i], &key);
        sum_ranges(timing, &recordings[i], i, &key);
        sum_memory(timing, &recordings[i], i);
        failed |= BUFFER_ITEMS(&timing->attributions, Attribution)[i].threads.failed;
    }
    buffer_clear(&key);
    for (size_t i = 0; i < GROUPS_COUNT(&timing->gpus, GpuSum); i++) {
        GpuSum *gpu = GROUPS_AT(&timing->gpus, GpuSum, i);
        gpu->incomplete |= *recordings[gpu->recording].run.partial != 0;
    }
    sort_items(&timing->transfers.items, sizeof(TransferSum), compare_transfers);
    sort_items(&timing->calls.items, sizeof(CallSum), compare_calls);
    sort_items(&timing->ranges.items, sizeof(RangeSum), compare_ranges);
    sort_items(&timing->gpus.items, sizeof(GpuSum), compare_gpus);
    sort_items(&timing->memories.items, sizeof(MemorySum), compare_memories);
    return !(failed || timing->transfers.failed || timing->calls.failed || timing->ranges.failed ||
             timing->gpus.failed || timing->memories.failed);
}

void timing_clear(Timing *timing) {
    Groups *groups[] = {&timing->transfers, &timing->calls, &timing->ranges, &timing->gpus,
                        &timing->memories};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        groups_clear(groups[i]);
    for (size_t i = 0; i < BUFFER_COUNT(&timing->attributions, Attribution); i++)
        attribution_clear(&BUFFER_ITEMS(&timing->attributions, Attribution)[i]);
    buffer_clear(&timing->attributions);
}

uint64_t timing_range_gpu_ns(const Timing *timing, size_t recording, const StoredRange *range) {
    return attribution_gpu_ns(&BUFFER_ITEMS(&timing->attributions, Attribution)[recording], range);
}

uint64_t timing_peak_bytes(const Timing *timing, WireMemory memory) {
    uint64_t peak = 0;
    for (size_t i = 0; i < GROUPS_COUNT(&timing->memories, MemorySum); i++) {
        const MemorySum *sum = GROUPS_AT(&timing->memories, MemorySum, i);
        peak = sum->memory == memory && sum->peak_bytes > peak ? sum->peak_bytes : peak;
    }
    return peak;
}
