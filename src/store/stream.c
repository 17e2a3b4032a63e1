#include "store/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bisect.h"
#include "store/schema.h"
#include "store/stream_state.h"

bool event_unpack(Span payload, void *event, size_t size, const char **strings, size_t count,
                  Status *status) {
    if (!span_read(payload, 0, event, size))
        return status_fail(status, "an event is cut short");
    for (size_t i = 0; i < count; i++) {
        strings[i] = span_string(payload, size);
        if (!strings[i])
            return status_fail(status, "an event's text is cut short");
        size += strlen(strings[i]) + 1;
    }
    return size == payload.size || status_fail(status, "an event is longer than its contents");
}

static bool announce(Interner *ids, uint32_t id, const char *what, Status *status) {
    uint32_t index = 0;
    bool added = false;
    if (!interner_add(ids, KEY_OF(id), &index, &added))
        return status_no_memory(status);
    return added || status_fail(status, "%s %u was announced twice", what, id);
}

static bool look_up(const Interner *ids, uint32_t id, const char *what, uint32_t *index,
                    Status *status) {
    return interner_find(ids, KEY_OF(id), index) ||
           status_fail(status, "%s %u was never announced", what, id);
}

bool stream_find_kernel(const EventStream *stream, uint32_t id, uint32_t *index, Status *status) {
    return look_up(&stream->kernel_ids, id, "kernel", index, status);
}

/* Turns the agent's id into the recording's. */
static bool translate_device(const EventStream *stream, uint32_t *device, Status *status) {
    uint32_t index;
    if (*device == WIRE_NONE)
        return true;
    if (!look_up(&stream->device_ids, *device, "device", &index, status))
        return false;
    *device = BUFFER_ITEMS(&stream->devices, uint32_t)[index];
    return true;
}

bool stream_check_time(const EventStream *stream, uint64_t start_ns, uint64_t duration_ns,
                       Status *status) {
    return recorder_takes_time(stream->recorder, start_ns, duration_ns) ||
           status_fail(status, "a time is out of range");
}

static bool check_at_most(uint64_t value, uint64_t last, const char *what, Status *status) {
    return value <= last || status_fail(status, "%s %" PRIu64 " is out of range", what, value);
}

static bool check_call(uint64_t call, Status *status) {
    return check_at_most(call, ((uint64_t)1 << CALL_BITS) - 1, "call", status);
}

static bool on_hello(EventStream *stream, Span payload, Status *status) {
    WireHello hello;
    const char *program;
    if (span_read(payload, 0, &hello.version, sizeof hello.version) &&
        hello.version != WIRE_VERSION)
        return status_fail(status, "the agent and the command come from different builds");
    if (!event_unpack(payload, &hello, sizeof hello, &program, 1, status))
        return false;
    stream->greeted = true;
    stream->pid = hello.pid;
    stream->process = recorder_add_process(stream->recorder, &hello, program);
    if (stream->greeter.call)
        stream->greeter.call(stream->greeter.context, hello.pid, program);
    return true;
}

static bool on_device(EventStream *stream, Span payload, Status *status) {
    WireDevice device;
    const char *name;
    if (!event_unpack(payload, &device, sizeof device, &name, 1, status) ||
        !announce(&stream->device_ids, device.ordinal, "device", status))
        return false;
    BUFFER_PUSH(&stream->devices, uint32_t, recorder_add_device(stream->recorder, &device, name));
    return !stream->devices.failed || status_no_memory(status);
}

static bool on_kernel(EventStream *stream, Span payload, Status *status) {
    WireKernel kernel;
    const char *strings[2];
    if (!event_unpack(payload, &kernel, sizeof kernel, strings, 2, status) ||
        !announce(&stream->kernel_ids, kernel.kernel, "kernel", status) ||
        !translate_device(stream, &kernel.device, status))
        return false;
    uint32_t id = recorder_add_kernel(stream->recorder, &kernel, strings[0], strings[1]);
    BUFFER_PUSH(&stream->kernels, Kernel, .id = id, .code = WIRE_NONE, .sites = WIRE_NONE);
    return !stream->kernels.failed || status_no_memory(status);
}

static bool on_code(EventStream *stream, Span payload, Status *status) {
    CodeEvent code;
    uint32_t index;
    if (!code_event_parse(payload, &code, status) ||
        !stream_find_kernel(stream, code.header.kernel, &index, status))
        return false;
    Kernel *kernel = kernel_at(stream, index);
    if (kernel->code != WIRE_NONE)
        return status_fail(status, "the code of kernel %u was sent twice", code.header.kernel);
    kernel->code = recorder_add_code(stream->recorder, &code);
    return tally_rule_init(&kernel->rule, &code) || status_no_memory(status);
}

/* The place of `launch` among those that wait, or the place that it would take. */
static size_t waiting_place(const EventStream *stream, uint64_t launch, bool *found) {
    const Waiting *waiting = BUFFER_ITEMS(&stream->waiting, Waiting);
    size_t count = BUFFER_COUNT(&stream->waiting, Waiting), low = 0;
    BISECT(low, count, waiting[low].launch < launch);
    *found = low < count && waiting[low].launch == launch;
    return low;
}

static void drop_ended(EventStream *stream) {
    Waiting *waiting = BUFFER_ITEMS(&stream->waiting, Waiting);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&stream->waiting, Waiting); i++)
        if (!waiting[i].ended)
            waiting[kept++] = waiting[i];
    stream->waiting.size = kept * sizeof *waiting;
    stream->ended_count = 0;
}

static bool on_launch(EventStream *stream, Span payload, Status *status) {
    static const char *const statuses[] = {
        [WIRE_NOT_SELECTED] = "filtered", [WIRE_SKIPPED] = "skipped", [WIRE_GRAPH] = "graph"};
    WireLaunch launch;
    const char *reason;
    uint32_t kernel;
    if (!event_unpack(payload, &launch, sizeof launch, &reason, 1, status) ||
        !stream_find_kernel(stream, launch.kernel, &kernel, status) ||
        !check_call(launch.call, status))
        return false;
    if (launch.outcome > (recorder_traces(stream->recorder) ? WIRE_TRACED : WIRE_TIMED))
        return status_fail(status, "a launch has the unknown outcome %u", launch.outcome);
    if (stream->ended_count > BUFFER_COUNT(&stream->waiting, Waiting) / 2)
        drop_ended(stream);
    bool found;
    size_t place = waiting_place(stream, launch.launch, &found);
    if (found)
        return status_fail(status, "launch %" PRIu64 " was announced twice", launch.launch);

    /* Sorting by time must not reorder one process's launches. */
    if (launch.host_time_ns < stream->latest_time_ns)
        launch.host_time_ns = stream->latest_time_ns;
    stream->latest_time_ns = launch.host_time_ns;
    launch.kernel = kernel_at(stream, kernel)->id;
    LaunchRow row = recorder_begin_launch(stream->recorder, stream->process, &launch);
    if (launch.outcome != WIRE_COUNTED && launch.outcome != WIRE_TIMED &&
        launch.outcome != WIRE_TRACED) {
        recorder_end_uncounted(stream->recorder, row, statuses[launch.outcome], reason);
        return true;
    }
    uint32_t fallback = WIRE_NONE;
    bool added;
    if (launch.outcome == WIRE_TIMED &&
        !interner_add(&stream->fallbacks, key_of_string(reason), &fallback, &added))
        return status_no_memory(status);
    size_t later = BUFFER_COUNT(&stream->waiting, Waiting) - place;
    if (!buffer_extend(&stream->waiting, sizeof(Waiting)))
        return status_no_memory(status);
    Waiting *waiting = &BUFFER_ITEMS(&stream->waiting, Waiting)[place];
    memmove(waiting + 1, waiting, later * sizeof *waiting);
    *waiting = (Waiting){.launch = launch.launch,
                         .row = row,
                         .kernel = kernel,
                         .outcome = launch.outcome,
                         .fallback = fallback,
                         .ticket = WIRE_NONE};
    return true;
}

Waiting *stream_find_waiting(EventStream *stream, uint64_t launch, Status *status) {
    bool found;
    size_t place = waiting_place(stream, launch, &found);
    if (found && !BUFFER_ITEMS(&stream->waiting, Waiting)[place].ended)
        return &BUFFER_ITEMS(&stream->waiting, Waiting)[place];
    status_set(status, "launch %" PRIu64 " expects no counts or time", launch);
    return NULL;
}

static bool on_counts(EventStream *stream, Span payload, Status *status) {
    WireCounts counts;
    if (!span_read(payload, 0, &counts, sizeof counts))
        return status_fail(status, "an event is cut short");
    Waiting *waiting = stream_find_waiting(stream, counts.launch, status);
    if (!waiting)
        return false;
    const Kernel *kernel = kernel_at(stream, waiting->kernel);
    Span slots = {payload.data + sizeof counts, payload.size - sizeof counts};
    if (waiting->outcome != WIRE_COUNTED)
        return status_fail(status, "counts came for a launch that is %s",
                           waiting->outcome == WIRE_TIMED ? "timed" : "traced");
    if (kernel->code == WIRE_NONE)
        return status_fail(status, "counts came before their kernel's code");
    if (slots.size != kernel->rule.slot_count * sizeof(uint64_t))
        return status_fail(status, "%zu bytes of counts came for %u slots", slots.size,
                           kernel->rule.slot_count);
    recorder_end_counted(stream->recorder, waiting->row, kernel->code, &kernel->rule, slots);
    stream_end_waiting(stream, waiting);
    return true;
}

static void end_stamped(EventStream *stream, const Waiting *waiting,
                        const WireResidence *residence) {
    WireTime time = {.start_ns = waiting->start_ns,
                     .duration_ns = waiting->duration_ns,
                     .method = WIRE_BY_STAMPS};
    recorder_end_timed(stream->recorder, waiting->row, &time, residence, "");
}

static void end_lost(EventStream *stream, const Waiting *waiting, const char *reason) {
    if (waiting->has_time)
        end_stamped(stream, waiting, NULL);
    else if (!stream_salvage_trace(stream, waiting, reason))
        recorder_end_uncounted(stream->recorder, waiting->row, "lost", reason);
}

static bool on_lost(EventStream *stream, Span payload, Status *status) {
    WireLost lost;
    const char *reason;
    if (!event_unpack(payload, &lost, sizeof lost, &reason, 1, status))
        return false;
    Waiting *waiting = stream_find_waiting(stream, lost.launch, status);
    if (!waiting)
        return false;
    end_lost(stream, waiting, reason);
    stream_end_waiting(stream, waiting);
    return true;
}

static bool on_notice(EventStream *stream, Span payload, Status *status) {
    const char *text;
    if (!event_unpack(payload, &text, 0, &text, 1, status))
        return false;
    recorder_add_notice(stream->recorder, text);
    return true;
}

static bool on_time(EventStream *stream, Span payload, Status *status) {
    WireTime time;
    if (!event_unpack(payload, &time, sizeof time, NULL, 0, status) ||
        !stream_check_time(stream, time.start_ns, time.duration_ns, status) ||
        !check_at_most(time.method, WIRE_BY_EVENTS, "method", status))
        return false;
    Waiting *waiting = stream_find_waiting(stream, time.launch, status);
    if (!waiting)
        return false;
    if (waiting->outcome != WIRE_TIMED)
        return status_fail(status, "a time came for a launch that is %s",
                           waiting->outcome == WIRE_COUNTED ? "counted" : "traced");
    if (time.method == WIRE_BY_STAMPS && recorder_awaits_residence(stream->recorder)) {
        waiting->has_time = true;
        waiting->start_ns = time.start_ns;
        waiting->duration_ns = time.duration_ns;
        return true;
    }
    recorder_end_timed(stream->recorder, waiting->row, &time, NULL,
                       (const char *)interner_key(&stream->fallbacks, waiting->fallback).data);
    stream_end_waiting(stream, waiting);
    return true;
}

static bool on_residence(EventStream *stream, Span payload, Status *status) {
    WireResidence residence;
    if (!event_unpack(payload, &residence, sizeof residence, NULL, 0, status) ||
        !check_at_most(residence.warp_ns, INT64_MAX, "residence", status) ||
        !check_at_most(residence.busy_ns, INT64_MAX, "residence", status))
        return false;
    Waiting *waiting = stream_find_waiting(stream, residence.launch, status);
    if (!waiting)
        return false;
    if (!waiting->has_time)
        return status_fail(status, "a residence came before its launch's time");
    end_stamped(stream, waiting, &residence);
    stream_end_waiting(stream, waiting);
    return true;
}

static bool on_speeds(EventStream *stream, Span payload, Status *status) {
    WireSpeeds speeds;
    if (!event_unpack(payload, &speeds, sizeof speeds, NULL, 0, status) ||
        !translate_device(stream, &speeds.device, status))
        return false;
    recorder_set_speeds(stream->recorder, &speeds);
    return true;
}

static bool on_rank(EventStream *stream, Span payload, Status *status) {
    WireRank rank;
    const char *launcher;
    if (!event_unpack(payload, &rank, sizeof rank, &launcher, 1, status))
        return false;
    recorder_set_rank(stream->recorder, stream->process, &rank, launcher);
    return true;
}

static bool on_clock(EventStream *stream, Span payload, Status *status) {
    WireClock clock;
    if (!event_unpack(payload, &clock, sizeof clock, NULL, 0, status) ||
        !translate_device(stream, &clock.device, status))
        return false;
    recorder_set_clock(stream->recorder, &clock);
    return true;
}

static bool on_transfer(EventStream *stream, Span payload, Status *status) {
    WireTransfer transfer;
    if (!event_unpack(payload, &transfer, sizeof transfer, NULL, 0, status) ||
        !translate_device(stream, &transfer.device, status) || !check_call(transfer.call, status) ||
        !stream_check_time(stream, transfer.start_ns,
                           transfer.duration_ns == WIRE_NO_TIME ? 0 : transfer.duration_ns,
                           status) ||
        !check_at_most(transfer.bytes, MAX_BYTES, "size", status) ||
        !check_at_most(transfer.from, WIRE_MEMORY_MANAGED, "memory", status) ||
        !check_at_most(transfer.to, WIRE_MEMORY_MANAGED, "memory", status))
        return false;
    recorder_add_transfer(stream->recorder, stream->process, &transfer);
    return true;
}

static bool on_call_name(EventStream *stream, Span payload, Status *status) {
    WireCallName name;
    const char *strings[2];
    if (!event_unpack(payload, &name, sizeof name, strings, 2, status) ||
        !announce(&stream->api_ids, name.name, "call name", status))
        return false;
    ApiRow api = recorder_begin_api(stream->recorder, stream->process, strings[0], strings[1]);
    buffer_append(&stream->apis, &api, sizeof api);
    return !stream->apis.failed || status_no_memory(status);
}

static bool on_call(EventStream *stream, Span payload, Status *status) {
    WireCall call;
    uint32_t index;
    if (!event_unpack(payload, &call, sizeof call, NULL, 0, status) ||
        !look_up(&stream->api_ids, call.name, "call name", &index, status) ||
        !check_call(call.call, status) ||
        !stream_check_time(stream, call.start_ns, call.duration_ns, status))
        return false;
    recorder_add_call(stream->recorder, &BUFFER_ITEMS(&stream->apis, ApiRow)[index], &call);
    return true;
}

static bool on_allocation(EventStream *stream, Span payload, Status *status) {
    WireAllocation allocation;
    if (!event_unpack(payload, &allocation, sizeof allocation, NULL, 0, status) ||
        !translate_device(stream, &allocation.device, status) ||
        !check_call(allocation.call, status) ||
        !stream_check_time(stream, allocation.time_ns, 0, status) ||
        !check_at_most(allocation.bytes < 0 ? -(uint64_t)allocation.bytes
                                            : (uint64_t)allocation.bytes,
                       MAX_BYTES, "size", status) ||
        !check_at_most(allocation.memory, WIRE_MEMORY_MANAGED, "memory", status))
        return false;
    recorder_add_allocation(stream->recorder, stream->process, &allocation);
    return true;
}

static bool on_range(EventStream *stream, Span payload, Status *status) {
    WireRange range;
    const char *strings[2];
    if (!event_unpack(payload, &range, sizeof range, strings, 2, status) ||
        !stream_check_time(stream, range.start_ns, range.duration_ns, status) ||
        !check_at_most(range.kind, WIRE_STARTED_RANGE, "range kind", status))
        return false;
    recorder_add_range(stream->recorder, stream->process, &range, strings[0], strings[1]);
    return true;
}

static bool on_goodbye(EventStream *stream, Span payload, Status *status) {
    (void)payload;
    (void)status;
    stream->finished = true;
    return true;
}

static bool on_event(EventStream *stream, uint32_t event, Span payload, Status *status) {
    if (stream->greeted == (event == WIRE_HELLO))
        return status_fail(status, "the greeting must come first, and once");
    static bool (*const handlers[])(EventStream *, Span, Status *) = {
        [WIRE_HELLO] = on_hello,
        [WIRE_DEVICE] = on_device,
        [WIRE_KERNEL] = on_kernel,
        [WIRE_CODE] = on_code,
        [WIRE_LAUNCH] = on_launch,
        [WIRE_COUNTS] = on_counts,
        [WIRE_LOST] = on_lost,
        [WIRE_NOTICE] = on_notice,
        [WIRE_RANK] = on_rank,
        [WIRE_CLOCK] = on_clock,
        [WIRE_TIME] = on_time,
        [WIRE_TRANSFER] = on_transfer,
        [WIRE_CALL_NAME] = on_call_name,
        [WIRE_CALL] = on_call,
        [WIRE_ALLOCATION] = on_allocation,
        [WIRE_RANGE] = on_range,
        [WIRE_GOODBYE] = on_goodbye,
        [WIRE_SITES] = stream_on_sites,
        [WIRE_TICKET] = stream_on_ticket,
        [WIRE_ACCESSES] = stream_on_accesses,
        [WIRE_TRACE_END] = stream_on_trace_end,
        [WIRE_SPEEDS] = on_speeds,
        [WIRE_RESIDENCE] = on_residence,
    };
    if (event >= COUNT_OF(handlers) || !handlers[event])
        return status_fail(status, "event %u is unknown", event);
    if (event >= WIRE_SITES && event <= WIRE_TRACE_END && !recorder_traces(stream->recorder))
        return status_fail(status, "event %u belongs to a trace", event);
    return handlers[event](stream, payload, status);
}

EventStream *event_stream_open(Recorder *recorder, Greeter greeter) {
    EventStream *stream = calloc(1, sizeof *stream);
    if (stream)
        *stream = (EventStream){.recorder = recorder, .greeter = greeter};
    return stream;
}

static bool read_frames(EventStream *stream, Status *status) {
    if (stream->unread.failed)
        return status_no_memory(status);
    Span unread = buffer_span(&stream->unread), payload;
    size_t at = 0;
    for (WireFrame frame; span_read(unread, at, &frame, sizeof frame);
         at += sizeof frame + frame.size) {
        if (frame.size > WIRE_MAX_FRAME)
            return status_fail(status, "a frame claims %u bytes", frame.size);
        if (!span_slice(unread, at + sizeof frame, frame.size, &payload))
            break;
        if (!on_event(stream, frame.event, payload, status))
            return false;
    }
    if (at)
        memmove(stream->unread.data, unread.data + at, unread.size - at);
    stream->unread.size -= at;
    return true;
}

bool event_stream_feed(EventStream *stream, Span bytes, Status *status) {
    if (stream->broken)
        return true;
    buffer_append(&stream->unread, bytes.data, bytes.size);
    if (read_frames(stream, status))
        return true;
    stream->broken = true;
    status_set(status, "an agent sent an invalid event (%s)", status->message);
    recorder_mark_partial(stream->recorder, status->message);
    return false;
}

bool event_stream_finished(const EventStream *stream) {
    return stream->finished;
}

void event_stream_close(EventStream *stream, const char *fate) {
    static const char *const awaited[] = {
        [WIRE_COUNTED] = "counts", [WIRE_TIMED] = "time", [WIRE_TRACED] = "last accesses"};
    drop_ended(stream);
    Status reason;
    bool lost = false;
    for (size_t i = 0; i < BUFFER_COUNT(&stream->waiting, Waiting); i++) {
        const Waiting *waiting = &BUFFER_ITEMS(&stream->waiting, Waiting)[i];
        status_set(&reason, "its %s had not arrived when the process %s", awaited[waiting->outcome],
                   stream->broken ? "sent an invalid event" : fate);
        end_lost(stream, waiting, reason.message);
        lost |= !waiting->has_time;
    }
    stream_close_tickets(stream);
    for (size_t i = 0; i < BUFFER_COUNT(&stream->apis, ApiRow); i++)
        recorder_end_api(stream->recorder, &BUFFER_ITEMS(&stream->apis, ApiRow)[i]);
    if (stream->greeted && (!stream->finished || lost || stream->unread.size)) {
        status_set(&reason, "process %u %s", stream->pid, fate);
        recorder_mark_partial(stream->recorder, reason.message);
    }
    for (uint32_t i = 0; i < BUFFER_COUNT(&stream->kernels, Kernel); i++)
        tally_rule_clear(&kernel_at(stream, i)->rule);
    interner_clear(&stream->device_ids);
    interner_clear(&stream->kernel_ids);
    interner_clear(&stream->fallbacks);
    interner_clear(&stream->api_ids);
    buffer_clear(&stream->apis);
    buffer_clear(&stream->devices);
    buffer_clear(&stream->kernels);
    buffer_clear(&stream->waiting);
    buffer_clear(&stream->unread);
    free(stream);
}
