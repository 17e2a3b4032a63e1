/* A twin's part in wire/ring.h. Real twins have the ring's address and their ticket's place in
 * their code; this finds the ring by its size, and the ticket as the only counter that is not 0.
 * tests/e2e/test_ring.py expects exactly these records. */
#include "fake.h"

#include "model/caches.h"
#include "rewrite/parameters.h"
#include "wire/accesses.h"
#include "wire/ring.h"

#include <stdlib.h>
#include <time.h>

enum {
    WARP_SIZE = 32,
    COUNTERS_SEARCHED = 32,
    POLL_NS = 20000,
    PATIENCE_POLLS = 500000,
    RECORDS_BETWEEN_PAUSES = 997,
    OUTSIDE = 1 << 30 /* from the output, to an address in no allocation */
};

typedef struct {
    const Launch *launch;
    RingPages *pages;
    uint64_t capacity, *head;
    uint64_t *counters; /* from the ticket on */
    uint32_t ticket;
    CUdeviceptr out;
} Writer;

static bool find_ring(Writer *writer) {
    static struct {
        unsigned long long context_id;
        uint64_t head;
    } controls[MAX_CONTEXTS];
    CUcontext context = writer->launch->function->module->context;
    size_t size;
    for (size_t nth = 0; (writer->pages = memory_registered(context, nth, &size)); nth++) {
        writer->capacity = (size - sizeof(RingPages)) / sizeof(uint64_t) - RING_SLACK_UNITS;
        if (writer->capacity & (writer->capacity - 1))
            continue;
        if (controls[context->index].context_id != context->id)
            controls[context->index].head = 0;
        controls[context->index].context_id = context->id;
        writer->head = &controls[context->index].head;
        return true;
    }
    return false;
}

static bool find_ticket(Writer *writer) {
    uint64_t *row = memory_at(counters_table(writer->launch), COUNTERS_SEARCHED * sizeof *row);
    for (size_t i = 0; row && i < COUNTERS_SEARCHED && !writer->ticket; i++) {
        writer->counters = row + i;
        writer->ticket = (uint32_t)(row[i] >> 32);
    }
    return writer->ticket != 0;
}

static void pause_briefly(void) {
    if (launches_block())
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    else
        take_time(POLL_NS);
}

/* Now and then it pauses before its last unit, and lets other streams write beyond it. */
static void write_record(const Writer *writer, const uint64_t *units, unsigned count) {
    uint64_t start = *writer->head, limit;
    *writer->head += count;
    bool pauses = ++writer->counters[RING_COUNTER_RECORDS] % RECORDS_BETWEEN_PAUSES == 0;
    for (unsigned polls = 0; (limit = __atomic_load_n(&writer->pages->limit, __ATOMIC_ACQUIRE)) <
                             start + RING_SLACK_UNITS;
         polls++) {
        if (polls == PATIENCE_POLLS) {
            misuse(CUDA_SUCCESS, "a twin waited for room in the ring that never came");
            abort();
        }
        pause_briefly();
    }
    uint64_t *to = writer->pages->units + start % writer->capacity;
    for (unsigned i = 0; !(limit & RING_STOPPED) && i < count; i++) {
        if (pauses && i + 1 == count)
            pause_briefly();
        if (to[i])
            misuse(CUDA_SUCCESS, "the ring gave room that was not cleared");
        __atomic_store_n(&to[i], units[i], __ATOMIC_RELEASE);
    }
}

/* By turns: a whole warp in a row, some lanes backwards, and four listed lanes of which the odd
 * ones miss the output. The latency numbers a warp's records. */
static void write_access(const Writer *writer, unsigned block, unsigned thread, unsigned serial) {
    const unsigned *grid = writer->launch->config.grid, *size = writer->launch->config.block;
    static const struct {
        RingForm form;
        uint32_t mask;
        int32_t stride, highest_offset;
    } shapes[] = {{RING_STRIDED, UINT32_MAX, 4, 124},
                  {RING_STRIDED, 0x00f000f0, -8, 256 - 8 * 23},
                  {RING_LISTED, 0x80010003, 0, 0}};
    unsigned turn = serial % COUNT_OF(shapes);
    RingAccess access = {.what = shapes[turn].form | ACCESS_GLOBAL << 2,
                         .ticket = writer->ticket,
                         .time_ns = timer_now_ns(),
                         .mask = shapes[turn].mask,
                         .stride = shapes[turn].stride,
                         .block_x = block % grid[0] | RING_MARK_32,
                         .block_y = (uint16_t)(block / grid[0] % grid[1]),
                         .block_z = (uint16_t)(block / grid[0] / grid[1]),
                         .address = (writer->out + shapes[turn].highest_offset) | RING_MARK_64,
                         .thread = thread % size[0] | thread / size[0] % size[1] << 16 |
                                   thread / size[0] / size[1] << 26,
                         .place = block % SM_COUNT | (serial + 1) << 10 | RING_MARK_32};
    uint64_t units[RING_ACCESS_UNITS + WARP_SIZE];
    memcpy(units, &access, sizeof access);
    unsigned count = RING_ACCESS_UNITS;
    for (uint64_t lane = 0; shapes[turn].form == RING_LISTED && lane < WARP_SIZE; lane++)
        if (access.mask >> lane & 1)
            units[count++] =
                (writer->out + lane * lane % 61 * 4 + lane % 2 * OUTSIDE) | RING_MARK_64;
    write_record(writer, units, count);
}

/* Two whole lines that no other record of the launch has, at level 0. */
static void write_samples(const Writer *writer, unsigned block) {
    uint32_t line = 2 * (uint32_t)writer->counters[RING_COUNTER_RECORDS];
    const struct {
        RingSamples samples;
        RingLine lines[2];
    } record = {{RING_SAMPLES | 2 << 2 | block % SM_COUNT << 16, writer->ticket},
                {{line, 0xf | 16 << 4}, {line + 1, 0xf | 16 << 4}}};
    uint64_t units[sizeof record / sizeof(uint64_t)];
    memcpy(units, &record, sizeof record);
    write_record(writer, units, COUNT_OF(units));
}

bool ring_write(const Launch *launch, uint64_t start_ns) {
    Writer writer = {.launch = launch};
    if (!find_ring(&writer))
        return false;
    if (!find_ticket(&writer))
        return true;
    CUfunction twin = launch->function;
    bool samples = twin->parameters[twin->parameter_count - 1].size == sizeof(AddedParameter);
    const char *asked = getenv("FAKE_CUDA_RECORDS");
    unsigned records = asked ? (unsigned)strtoul(asked, NULL, 10) : 1;
    if (twin->parameter_count > 1)
        launch_parameter(launch, 0, &writer.out, sizeof writer.out);
    for (unsigned serial = 0; writer.out && serial < records; serial++)
        for (unsigned block = 0; block < launch->blocks; block++)
            for (unsigned thread = WARP_SIZE - 1; thread < launch->threads; thread += WARP_SIZE)
                if (samples)
                    write_samples(&writer, block);
                else
                    write_access(&writer, block, thread, serial);
    if (!samples) {
        writer.counters[RING_COUNTER_THREAD_CYCLES] = 4000;
        writer.counters[RING_COUNTER_PROBE_CYCLES] = 3000;
        writer.counters[RING_COUNTER_START] = ~start_ns;
        writer.counters[RING_COUNTER_END] = timer_now_ns();
    }
    return true;
}
