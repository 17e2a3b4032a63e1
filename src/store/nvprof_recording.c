/* Turns a recording into nvprof's terms. */
#include "store/nvprof_profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define LEGACY_STREAM_HANDLE 1
/* Older drivers have no ids for streams, and the recording holds addresses. */
#define MAX_STREAM_ID 0xffffff
#define FIRST_CREATED_STREAM 13
/* nvprof takes a time of 0 for a missing one. */
#define START_IF_UNKNOWN 1000000000

/* Launches that the tables leave out, or time more coarsely, for one reason. */
typedef struct {
    uint64_t launches;
    const char *first_kernel;
} Shortfall;

typedef struct {
    NvprofProfile *profile;
    Interner stream_handles;
    Buffer shortfalls; /* by outcome */
    uint64_t lost_transfers, unfinished_ranges;
    uint32_t contexts;
} Process;

typedef struct {
    Recording *recording;
    Process *processes;
    Buffer setups;    /* NvprofActivity by setup, once seen */
    Buffer functions; /* a name by function, once seen */
} Reading;

static Process *process_of(const Reading *reading, const StoredProcess *process) {
    return &reading->processes[process->id];
}

static NvprofDevice *find_device(NvprofProfile *profile, uint32_t ordinal) {
    for (size_t i = 0; i < BUFFER_COUNT(&profile->devices, NvprofDevice); i++)
        if (BUFFER_ITEMS(&profile->devices, NvprofDevice)[i].ordinal == ordinal)
            return &BUFFER_ITEMS(&profile->devices, NvprofDevice)[i];
    return NULL;
}

/* Processes can give one ordinal to different GPUs, so the one that is used has the last word. */
static NvprofDevice *add_device(NvprofProfile *profile, const StoredDevice *stored) {
    NvprofDevice *device = find_device(profile, stored->ordinal);
    if (!device)
        device = buffer_extend(&profile->devices, sizeof *device);
    if (device && !device->context)
        *device = (NvprofDevice){stored->ordinal,  nvprof_intern(profile, stored->name), stored->sm,
                                 stored->sm_count, stored->max_threads_per_sm,           0};
    return device;
}

/* The recording knows no contexts, so each device has one, numbered in order of first use. */
static NvprofPlace place_in(Process *process, NvprofDevice *device) {
    if (!device)
        return (NvprofPlace){WIRE_NONE, WIRE_NONE};
    if (!device->context)
        device->context = ++process->contexts;
    return (NvprofPlace){device->ordinal, device->context};
}

static NvprofPlace place_on(Process *process, const StoredDevice *device) {
    return place_in(process, device ? add_device(process->profile, device) : NULL);
}

static uint32_t stream_number(Process *process, uint64_t stream) {
    if (stream <= MAX_STREAM_ID)
        return stream <= LEGACY_STREAM_HANDLE ? NVPROF_DEFAULT_STREAM : (uint32_t)stream;
    uint32_t number = 0;
    bool added = false;
    if (!interner_add(&process->stream_handles, KEY_OF(stream), &number, &added))
        process->profile->failed = true;
    return FIRST_CREATED_STREAM + number;
}

static NvprofActivity kernel_of(Reading *reading, const StoredSetup *setup) {
    NvprofActivity *known = &BUFFER_ITEMS(&reading->setups, NvprofActivity)[setup->id];
    if (known->name)
        return *known;
    Process *process = process_of(reading, setup->process);
    *known = (NvprofActivity){.kind = ACTIVITY_KERNEL,
                              .name = nvprof_intern(process->profile, setup->kernel->name),
                              .stream = stream_number(process, setup->stream),
                              .place = place_on(process, setup->kernel->device),
                              .registers = setup->kernel->registers,
                              .static_shared = setup->kernel->static_shared_bytes,
                              .dynamic_shared = setup->dynamic_shared_bytes,
                              .local_bytes = setup->kernel->local_bytes};
    memcpy(known->grid, setup->grid, sizeof known->grid);
    memcpy(known->block, setup->block, sizeof known->block);
    return *known;
}

bool nvprof_is_filtered(const StoredOutcome *outcome) {
    return text_equal(outcome->status, "filtered");
}

static void read_launches(Reading *reading) {
    Recording *recording = reading->recording;
    bool timed = recording_is_timed(recording);
    StoredLaunch launch;
    for (recording_rewind(recording); recording_next_launch(recording, &launch);) {
        Process *process = process_of(reading, launch.setup->process);
        NvprofProfile *profile = process->profile;
        size_t outcome = launch.outcome - BUFFER_ITEMS(&recording->outcomes, StoredOutcome);
        Shortfall *shortfall = &BUFFER_ITEMS(&process->shortfalls, Shortfall)[outcome];
        if (!shortfall->launches++)
            shortfall->first_kernel = launch.setup->kernel->name;
        if (timed ? launch.duration_ns < 0 : nvprof_is_filtered(launch.outcome))
            continue;
        NvprofActivity kernel = kernel_of(reading, launch.setup);
        kernel.correlation = (uint32_t)(timed ? launch.call : launch.id + 1);
        kernel.start = timed ? profile->run_start + launch.start_ns : 0;
        kernel.duration = timed ? launch.duration_ns : 0;
        spool_append(&profile->activities, &kernel, sizeof kernel);
    }
}

static void read_transfers(Reading *reading) {
    StoredActivity stored;
    for (TimelineCursor cursor = {.recording = reading->recording, .unordered = true};
         timeline_next_transfer(&cursor, &stored);) {
        Process *process = process_of(reading, stored.process);
        NvprofProfile *profile = process->profile;
        if (stored.duration_ns < 0) {
            process->lost_transfers++;
            continue;
        }
        NvprofActivity transfer = {.start = profile->run_start + stored.start_ns,
                                   .duration = stored.duration_ns,
                                   .bytes = stored.bytes,
                                   .kind = stored.kind,
                                   .correlation = (uint32_t)stored.call,
                                   .stream = stream_number(process, stored.stream),
                                   .place = place_on(process, stored.device)};
        if (stored.kind == ACTIVITY_MEMSET) {
            transfer.name = nvprof_intern(profile, "[CUDA memset]");
            transfer.from = stored.to;
        } else {
            transfer.copy_kind = nvprof_copy_kind(stored.direction);
            transfer.name = nvprof_copy_name(profile, transfer.copy_kind);
            transfer.from = stored.from;
            transfer.to = stored.to;
        }
        if (transfer.copy_kind == NVPROF_PEER_COPY) {
            transfer.source = place_in(process, find_device(profile, stored.from_device));
            transfer.target = place_in(process, find_device(profile, stored.to_device));
        }
        spool_append(&profile->activities, &transfer, sizeof transfer);
    }
}

static void read_calls(Reading *reading, NvprofKept kept) {
    Recording *recording = reading->recording;
    StoredCall call;
    for (TimelineCursor cursor = {.recording = recording, .unordered = true};
         timeline_next_call(&cursor, &call);) {
        const StoredFunction *function = call.function;
        bool runtime = *function->runtime_name;
        if (!(runtime ? kept.runtime_calls : kept.driver_calls))
            continue;
        NvprofProfile *profile = process_of(reading, function->process)->profile;
        size_t index = function - BUFFER_ITEMS(&recording->functions, StoredFunction);
        uint32_t *name = &BUFFER_ITEMS(&reading->functions, uint32_t)[index];
        if (!*name)
            *name = nvprof_intern(profile, runtime ? function->runtime_name : function->name);
        SPOOL_PUSH(&profile->calls, NvprofCall, profile->run_start + call.start_ns,
                   call.duration_ns, *name, call.thread, (uint32_t)call.call, call.result, runtime);
    }
}

static void read_ranges(Reading *reading) {
    StoredRange range;
    for (TimelineCursor cursor = {.recording = reading->recording};
         timeline_next_range(&cursor, &range);) {
        NvprofProfile *profile = process_of(reading, range.process)->profile;
        uint32_t name = nvprof_intern(profile, range.text);
        SPOOL_PUSH(&profile->ranges, NvprofRange, profile->run_start + range.start_ns,
                   range.duration_ns, name, nvprof_intern(profile, range.domain), range.thread,
                   range.kind == WIRE_MARK);
        process_of(reading, range.process)->unfinished_ranges += range.unfinished;
    }
}

static void add_notices(const Recording *recording, const Process *process) {
    uint64_t unfinished = process->unfinished_ranges;
    NvprofProfile *profile = process->profile;
    if (*recording->run.partial)
        nvprof_add_notice(profile, "Records may be missing: %s", recording->run.partial);
    for (size_t i = 0; i < BUFFER_COUNT(&recording->notices, const char *); i++)
        nvprof_add_notice(profile, "%s", BUFFER_ITEMS(&recording->notices, const char *)[i]);
    for (size_t i = 0; i < BUFFER_COUNT(&process->shortfalls, Shortfall); i++) {
        const StoredOutcome *outcome = &BUFFER_ITEMS(&recording->outcomes, StoredOutcome)[i];
        const Shortfall *shortfall = &BUFFER_ITEMS(&process->shortfalls, Shortfall)[i];
        bool by_events = text_equal(outcome->timed_by, "events");
        bool whole = !*outcome->reason;
        if (shortfall->launches && *outcome->unjoined)
            nvprof_add_notice(profile, "%" PRIu64 " kernel %s (first: %.200s) without rates: %s",
                              shortfall->launches,
                              plural(shortfall->launches, "launch", "launches"),
                              shortfall->first_kernel, outcome->unjoined);
        if (!shortfall->launches || (whole && !by_events) || nvprof_is_filtered(outcome))
            continue;
        const char *reason = by_events ? outcome->fallback : outcome->reason;
        nvprof_add_notice(profile, "%" PRIu64 " kernel %s (first: %.200s) %s%s%s",
                          shortfall->launches, plural(shortfall->launches, "launch", "launches"),
                          shortfall->first_kernel,
                          by_events ? "timed by CUDA events and so too long by some microseconds"
                                    : "left out of the results",
                          *reason ? ": " : "", reason);
    }
    if (process->lost_transfers)
        nvprof_add_notice(profile, "%" PRIu64 " %s left out of the results: the time was lost",
                          process->lost_transfers,
                          plural(process->lost_transfers, "copy or memset", "copies or memsets"));
    if (unfinished)
        nvprof_add_notice(profile, "%" PRIu64 " NVTX %s never ended and so cut at the exit",
                          unfinished, plural(unfinished, "range", "ranges"));
}

static bool zeroed(Buffer *buffer, size_t size) {
    buffer_extend(buffer, size);
    return !buffer->failed;
}

bool nvprof_read_recording(NvprofProfile *profiles, Recording *recording, NvprofKept kept,
                           Status *status) {
    size_t count = BUFFER_COUNT(&recording->processes, StoredProcess);
    Reading reading = {.recording = recording, .processes = calloc(count + 1, sizeof(Process))};
    if (!reading.processes)
        return status_no_memory(status);
    bool done = zeroed(&reading.setups,
                       BUFFER_COUNT(&recording->setups, StoredSetup) * sizeof(NvprofActivity)) &&
                zeroed(&reading.functions,
                       BUFFER_COUNT(&recording->functions, StoredFunction) * sizeof(uint32_t));
    for (size_t i = 0; done && i < count; i++) {
        const StoredProcess *process = &BUFFER_ITEMS(&recording->processes, StoredProcess)[i];
        int64_t start = recording->run.start_unix_ns;
        profiles[i].pid = process->pid;
        profiles[i].command = nvprof_intern(&profiles[i], process->program);
        profiles[i].run_start = start ? start : START_IF_UNKNOWN;
        for (size_t d = 0; d < BUFFER_COUNT(&recording->devices, StoredDevice); d++)
            add_device(&profiles[i], &BUFFER_ITEMS(&recording->devices, StoredDevice)[d]);
        reading.processes[i].profile = &profiles[i];
        done = zeroed(&reading.processes[i].shortfalls,
                      BUFFER_COUNT(&recording->outcomes, StoredOutcome) * sizeof(Shortfall));
    }
    bool timed = recording_is_timed(recording);
    if (done && (kept.gpu || !timed))
        read_launches(&reading);
    if (done && timed) {
        if (kept.gpu)
            read_transfers(&reading);
        read_calls(&reading, kept);
        read_ranges(&reading);
    }
    done = done ? recording_check(recording, status) : status_no_memory(status);
    for (size_t i = 0; i < count; i++) {
        if (done)
            add_notices(recording, &reading.processes[i]);
        if (done && timed)
            nvprof_sort(&profiles[i]);
        done = done && nvprof_check(&profiles[i], status);
        interner_clear(&reading.processes[i].stream_handles);
        buffer_clear(&reading.processes[i].shortfalls);
    }
    buffer_clear(&reading.setups);
    buffer_clear(&reading.functions);
    free(reading.processes);
    return done;
}
