/* The input is a Preamble and what an agent sends. Whatever is accepted must make a recording that
 * can be reported on. */
#include "metrics/occupancy.h"
#include "reports.h"
#include "store/stream.h"

#include <unistd.h>

enum {
    MODES = MODE_ANALYZE + 1,
    SHARING_PROCESSES = 500,
    INPUTS_FOR_EACH_REPORT = 20
};

typedef struct {
    uint8_t mode;
    uint8_t command_line; /* or past the last, for no report */
    uint16_t first_piece; /* bytes that arrive before the others */
} Preamble;

static StoredOccupancy find_occupancy(const WireDevice *device, const WireKernel *kernel,
                                      const WireLaunch *launch) {
    Occupancy found = {0};
    bool known = occupancy_compute(device, kernel, launch, &found);
    return (StoredOccupancy){known, found.blocks_per_sm, found.warps_per_sm, "warps"};
}

static Recorder *open_recorder(const char *path, Mode mode) {
    TraceSettings trace = trace_settings_default();
    RunStart start = {.mode = mode_name(mode),
                      .command = "app",
                      .host = "host",
                      .views = "",
                      .trace = mode == MODE_TRACE ? &trace : NULL,
                      .residence = mode == MODE_ANALYZE};
    Status status;
    unlink(path);
    Recorder *recorder = recorder_open(path, &start, find_occupancy, &status);
    REQUIRE_DONE(&status, recorder);
    return recorder;
}

static void close_recorder(Recorder *recorder) {
    Status status;
    REQUIRE_DONE(&status, recorder_close(recorder, (RunEnd){0}, &status));
}

/* Making a recording takes a hundred times as long as adding a process to one. */
static Recorder *shared_recorder(Mode mode) {
    static Recorder *recorders[MODES];
    static unsigned processes[MODES];
    if (processes[mode]++ % SHARING_PROCESSES == 0) {
        if (recorders[mode])
            close_recorder(recorders[mode]);
        recorders[mode] = open_recorder(mode_name(mode), mode);
    }
    return recorders[mode];
}

static void record(Recorder *recorder, Span events, size_t first_piece) {
    EventStream *stream = event_stream_open(recorder, (Greeter){0});
    Span pieces[] = {{events.data, first_piece},
                     {events.data + first_piece, events.size - first_piece}};
    Status status;
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        EXPLAINED(&status, event_stream_feed(stream, pieces[i], &status));
    event_stream_close(stream, "ended abruptly");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Preamble preamble;
    if (!span_read((Span){data, size}, 0, &preamble, sizeof preamble))
        return 0;
    Span events = {data + sizeof preamble, size - sizeof preamble};
    Mode mode = (Mode)(preamble.mode % MODES);
    bool reports = preamble.command_line < COUNT_OF(command_lines);
    Recorder *recorder = reports ? open_recorder(INPUT, mode) : shared_recorder(mode);
    record(recorder, events, preamble.first_piece % (events.size + 1));
    if (!reports)
        return 0;
    close_recorder(recorder);
    /* The first command line suits every mode. A trace's blocks are stored unread. */
    REQUIRE(run_command_line(preamble.command_line, INPUT) == 0 || preamble.command_line ||
            mode == MODE_TRACE);
    return 0;
}

static void list_frames(Span input, Buffer *frames) {
    WireFrame frame;
    Span whole;
    for (size_t at = sizeof(Preamble); span_read(input, at, &frame, sizeof frame) &&
                                       span_slice(input, at, sizeof frame + frame.size, &whole);
         at += whole.size)
        buffer_append(frames, &whole, sizeof whole);
}

static void append_resized(Span frame, Buffer *input) {
    size_t at = input->size, before = frame.size - sizeof(WireFrame), room = 64;
    buffer_append(input, frame.data, frame.size);
    REQUIRE(buffer_extend(input, room));
    uint8_t *payload = input->data + at + sizeof(WireFrame);
    uint32_t size = (uint32_t)LLVMFuzzerMutate(payload, before, before + room);
    memcpy(input->data + at + offsetof(WireFrame, size), &size, sizeof size);
    input->size = at + sizeof(WireFrame) + size;
}

/* Drops a frame, puts another before it, or resizes it. */
static size_t rearrange(uint8_t *data, size_t size, size_t max_size, Span frame, Span other,
                        unsigned *seed) {
    Buffer input = {0};
    size_t how = pick(seed, 3), at = (size_t)(frame.data - data);
    buffer_append(&input, data, at);
    if (how == 1)
        buffer_append(&input, other.data, other.size);
    if (how == 2)
        append_resized(frame, &input);
    at += how == 1 ? 0 : frame.size;
    buffer_append(&input, data + at, size - at);
    if (input.size <= max_size)
        memcpy(data, input.data, size = input.size);
    buffer_clear(&input);
    return size;
}

/* Nothing after a bad frame is read, so frames are mostly kept whole. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Buffer list = {0};
    list_frames((Span){data, size}, &list);
    const Span *frames = BUFFER_ITEMS(&list, Span);
    size_t count = BUFFER_COUNT(&list, Span), how = pick(&seed, 16);
    if (!count || !how) {
        size = LLVMFuzzerMutate(data, size, max_size);
    } else {
        Span frame = frames[pick(&seed, count)];
        data[offsetof(Preamble, command_line)] =
            pick(&seed, INPUTS_FOR_EACH_REPORT) ? UINT8_MAX
                                                : (uint8_t)pick(&seed, COUNT_OF(command_lines));
        if (how % 4 == 1)
            size = rearrange(data, size, max_size, frame, frames[pick(&seed, count)], &seed);
        else
            mutate_in_place(data,
                            (Span){frame.data + sizeof(WireFrame), frame.size - sizeof(WireFrame)},
                            &seed);
    }
    buffer_clear(&list);
    return size;
}
