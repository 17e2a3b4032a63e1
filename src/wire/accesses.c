/* Each field of an access is stored as its difference from a guess that the reader can make too.
 * docs/trace.md gives the format. */
#include "wire/accesses.h"

#include <stdlib.h>

#include "wire/columns.h"

#define BLOCK_VERSION 1
#define RUN_ACCESSES 128
#define RUN_LANES (RUN_ACCESSES * (ACCESS_LANES - 1))
#define STREAM_SLOTS 4096
#define BLOCK_SLOTS 4096
/* Slopes are fitted to the start of a batch: to so many accesses for each stream, and in all. */
#define FITTED_OF_STREAM 512
#define FITTED_ACCESSES 3072
#define FIT_SLOTS 4096

const char *const access_space_names[ACCESS_SPACES] = {"global", "local", "shared", "unseen"};
const char *const access_kind_names[ACCESS_KINDS] = {"load", "store", "atomic", "reduction"};

enum {
    COLUMN_TIME,
    COLUMN_BLOCK,
    COLUMN_STREAM,
    COLUMN_WARP,
    COLUMN_SM,
    COLUMN_MASK,
    COLUMN_STRIDE,
    COLUMN_LATENCY,
    COLUMN_ADDRESS,
    COLUMN_LANES, /* the only one with another length: the listed addresses but each first */
    COLUMNS,
    SIGNED_COLUMNS = 1 << COLUMN_TIME | 1 << COLUMN_BLOCK | 1 << COLUMN_ADDRESS | 1 << COLUMN_LANES
};

/* The first frame. The Runs follow, and then the Openings. */
typedef struct {
    uint64_t time_ns, block;
    uint32_t access_count;
    uint8_t plane_counts[COLUMNS];
    uint16_t unused;
} Head;

typedef struct {
    RunShape shapes[COLUMNS];
    uint16_t lane_count;
} Run;

/* Stands in for the guesses where a stream takes a slot over. */
typedef struct {
    uint64_t address, per_block, per_warp;
    uint32_t mask, stride;
} Opening;

/* The accesses of one site in one space, listed or not. */
typedef struct {
    uint64_t tag;    /* the stream's number and the batch's, so that slots need no clearing */
    uint64_t origin; /* the last address, less what its block and warp explain */
    uint64_t per_block, per_warp;
    uint32_t mask, stride;
    const uint64_t *lanes; /* of the last listed access */
} Stream;

/* Finds the majority among the values offered, if there is one. */
typedef struct {
    uint64_t value;
    uint32_t lead, offers;
} Vote;

typedef struct {
    uint64_t tag;
    Vote per_block, per_warp;
} Fit;

struct AccessCodec {
    ColumnCodec *planes;
    Column columns[COLUMNS];
    Buffer head;
    uint64_t values[COLUMN_LANES][RUN_ACCESSES], gaps[RUN_LANES]; /* of one run */
    uint64_t batch_tag;
    uint32_t last_site;
    Stream streams[STREAM_SLOTS];
    uint16_t sm_of_block[BLOCK_SLOTS];
    Fit fits[STREAM_SLOTS];
    uint16_t last_of_block[FIT_SLOTS], last_of_warp[FIT_SLOTS];
    uint64_t fitted_addresses[FITTED_ACCESSES];
    uint8_t last_warp; /* of a block, as far as the fit saw */
};

#define STREAM_BITS 35

static uint64_t stream_number(const Access *access) {
    return (uint64_t)access->site << 3 | (access->space & 3U) << 1 | access->listed;
}

static size_t stream_slot(uint64_t number) {
    return (size_t)((number >> 3) + (number & 7) * (STREAM_SLOTS / 8)) % STREAM_SLOTS;
}

static uint64_t unfold_sign(uint64_t value) {
    return value >> 1 ^ -(value & 1);
}

AccessCodec *access_codec_new(void) {
    AccessCodec *codec = calloc(1, sizeof *codec);
    if (codec && (codec->planes = column_codec_new()))
        return codec;
    free(codec);
    return NULL;
}

void access_codec_free(AccessCodec *codec) {
    if (!codec)
        return;
    column_codec_free(codec->planes);
    for (int i = 0; i < COLUMNS; i++)
        column_clear(&codec->columns[i]);
    buffer_clear(&codec->head);
    free(codec);
}

static void begin_batch(AccessCodec *codec) {
    codec->batch_tag += UINT64_C(1) << STREAM_BITS;
    if (!codec->batch_tag) {
        memset(codec->streams, 0, sizeof codec->streams);
        codec->batch_tag = UINT64_C(1) << STREAM_BITS;
    }
    codec->last_site = 0;
    memset(codec->sm_of_block, 0, sizeof codec->sm_of_block);
    for (int i = 0; i < COLUMNS; i++)
        column_reset(&codec->columns[i]);
}

static uint64_t *run_values(AccessCodec *codec, int column) {
    return column == COLUMN_LANES ? codec->gaps : codec->values[column];
}

static size_t run_count(const Head *head) {
    return (head->access_count + RUN_ACCESSES - 1) / RUN_ACCESSES;
}

static size_t run_length(const Head *head, size_t run) {
    size_t left = head->access_count - run * RUN_ACCESSES;
    return left < RUN_ACCESSES ? left : RUN_ACCESSES;
}

static uint64_t explained(const Stream *stream, uint64_t block, uint64_t warp) {
    return block * stream->per_block + warp * stream->per_warp;
}

static Stream open_stream(uint64_t tag, const Opening *opening, const Access *access) {
    Stream stream = {tag, 0, opening->per_block, opening->per_warp, opening->mask, opening->stride,
                     NULL};
    stream.origin = opening->address - explained(&stream, access->block, access->warp);
    return stream;
}

/* Stores that change nothing would still hold up the next access of the stream. */
static inline void update_stream(Stream *stream, uint64_t origin, uint32_t mask, uint32_t stride) {
    if (!((origin ^ stream->origin) | (mask ^ stream->mask) | (stride ^ stream->stride)))
        return;
    stream->origin = origin;
    stream->mask = mask;
    stream->stride = stride;
}

static void offer_slope(Vote *vote, uint64_t rise, uint64_t run) {
    if (!run || (int64_t)rise == INT64_MIN || (int64_t)rise % (int64_t)run)
        return;
    uint64_t slope = (uint64_t)((int64_t)rise / (int64_t)run);
    if (!vote->lead)
        vote->value = slope;
    vote->offers++;
    vote->lead += vote->value == slope ? 1 : -1U;
}

static size_t fit_slot(uint64_t stream, uint64_t place) {
    return (size_t)((stream * 0x9e3779b1 + place) % FIT_SLOTS);
}

/* Two accesses of a stream that differ only in their block, or only in their warp, give a slope. */
static void fit_slopes(AccessCodec *codec, const AccessBatch *batch) {
    const Access *accesses = BUFFER_ITEMS(&batch->accesses, Access);
    const uint64_t *lanes = BUFFER_ITEMS(&batch->addresses, uint64_t);
    size_t count = BUFFER_COUNT(&batch->accesses, Access);
    uint64_t *addresses = codec->fitted_addresses;
    codec->last_warp = 0;
    for (size_t i = 0, streams = 0;
         i < count && i < FITTED_ACCESSES && i <= streams * FITTED_OF_STREAM; i++) {
        const Access *access = &accesses[i];
        codec->last_warp = access->warp > codec->last_warp ? access->warp : codec->last_warp;
        uint64_t number = stream_number(access);
        addresses[i] = access->listed ? *lanes : access->base;
        if (access->listed)
            lanes += access_lane_count(access);
        Fit *fit = &codec->fits[stream_slot(number)];
        if (fit->tag != (number | codec->batch_tag)) {
            *fit = (Fit){.tag = number | codec->batch_tag};
            streams++;
        }
        uint16_t *last = &codec->last_of_block[fit_slot(number, access->block)];
        const Access *other = &accesses[*last < i ? *last : i];
        if (other->block == access->block && stream_number(other) == number)
            offer_slope(&fit->per_warp, addresses[i] - addresses[other - accesses],
                        (uint64_t)access->warp - other->warp);
        *last = (uint16_t)i;
        last = &codec->last_of_warp[fit_slot(number, access->warp)];
        other = &accesses[*last < i ? *last : i];
        if (other->warp == access->warp && stream_number(other) == number)
            offer_slope(&fit->per_block, addresses[i] - addresses[other - accesses],
                        access->block - other->block);
        *last = (uint16_t)i;
    }
}

static uint64_t winner(Vote vote, uint64_t otherwise) {
    return vote.lead > 1 && vote.lead > vote.offers / 8 ? vote.value : otherwise;
}

/* Warps that are in different turns of a loop agree on no slope. The best guess is then that the
 * grid's threads go on as the lanes do. */
static void write_opening(AccessCodec *codec, const Access *access, uint64_t address,
                          uint32_t stride) {
    uint64_t number = stream_number(access), tag = number | codec->batch_tag;
    const Fit *fit = &codec->fits[stream_slot(number)];
    Opening opening = {.address = address, .mask = access->mask, .stride = stride};
    if (fit->tag == tag) {
        uint64_t in_line =
            access->space == ACCESS_GLOBAL ? (uint64_t)(int32_t)stride * ACCESS_LANES : 0;
        opening.per_warp = winner(fit->per_warp, in_line);
        opening.per_block = winner(fit->per_block, in_line * (codec->last_warp + 1U));
    }
    buffer_append(&codec->head, &opening, sizeof opening);
    codec->streams[stream_slot(number)] = open_stream(tag, &opening, access);
}

/* A warp's lanes mostly lie apart as they did in the stream's last access. */
static uint64_t guess_gap(const uint64_t *earlier, unsigned lane) {
    return earlier ? earlier[lane] - earlier[lane - 1] : 0;
}

/* Where a pass over a batch stands between two runs. */
typedef struct {
    Access *next;
    uint64_t *lanes;
    uint64_t time_ns, block;
    size_t opening_at; /* in the head, when unpacking */
} Position;

/* What needs no stream. */
static void pack_places(AccessCodec *codec, Position *position, size_t count) {
    uint64_t time_ns = position->time_ns, block = position->block;
    const Access *access = position->next;
    for (size_t i = 0; i < count; i++, access++) {
        uint64_t now_ns = access->time_ns, here = access->block;
        uint16_t sm = access->sm, *last_sm = &codec->sm_of_block[here % BLOCK_SLOTS];
        codec->values[COLUMN_TIME][i] = now_ns - time_ns;
        codec->values[COLUMN_BLOCK][i] = here - block;
        codec->values[COLUMN_SM][i] = sm ^ *last_sm;
        codec->values[COLUMN_WARP][i] = access->warp;
        codec->values[COLUMN_LATENCY][i] = access->latency;
        time_ns = now_ns;
        block = here;
        *last_sm = sm;
    }
    position->time_ns = time_ns;
    position->block = block;
}

static inline Stream *find_stream(AccessCodec *codec, const Access *access, uint64_t number,
                                  uint64_t address, uint32_t stride) {
    Stream *stream = &codec->streams[stream_slot(number)];
    if (__builtin_expect(stream->tag != (number | codec->batch_tag), 0))
        write_opening(codec, access, address, stride);
    return stream;
}

static inline void pack_address(AccessCodec *codec, size_t i, Stream *stream, const Access *access,
                                uint64_t address, uint32_t stride) {
    uint64_t origin = address - explained(stream, access->block, access->warp);
    uint32_t mask = access->mask;
    codec->values[COLUMN_MASK][i] = mask ^ stream->mask;
    codec->values[COLUMN_STRIDE][i] = stride ^ stream->stride;
    codec->values[COLUMN_ADDRESS][i] = origin - stream->origin;
    stream->origin = origin;
    stream->mask = mask;
    stream->stride = stride;
}

/* Returns where its gaps end. */
static uint64_t *pack_gaps(Stream *stream, const Access *access, const uint64_t *lanes,
                           uint64_t *gaps) {
    const uint64_t *earlier = stream->mask == access->mask ? stream->lanes : NULL;
    for (unsigned lane = 1, count = access_lane_count(access); lane < count; lane++)
        *gaps++ = lanes[lane] - lanes[lane - 1] - guess_gap(earlier, lane);
    stream->lanes = lanes;
    return gaps;
}

static Run pack_run(AccessCodec *codec, Position *position, size_t count) {
    pack_places(codec, position, count);
    const Access *access = position->next;
    uint64_t *gaps = codec->gaps;
    for (size_t i = 0; i < count; i++, access++) {
        uint64_t number = codec->values[COLUMN_STREAM][i] = stream_number(access);
        if (__builtin_expect(!access->listed, 1)) {
            uint32_t stride = (uint32_t)access->stride;
            Stream *stream = find_stream(codec, access, number, access->base, stride);
            pack_address(codec, i, stream, access, access->base, stride);
            continue;
        }
        Stream *stream = find_stream(codec, access, number, *position->lanes, 0);
        gaps = pack_gaps(stream, access, position->lanes, gaps);
        pack_address(codec, i, stream, access, *position->lanes, 0);
        position->lanes += access_lane_count(access);
    }
    position->next += count;
    Run run = {.lane_count = (uint16_t)(gaps - codec->gaps)};
    for (int i = 0; i < COLUMNS; i++)
        run.shapes[i] =
            column_add_run(&codec->columns[i], run_values(codec, i),
                           i == COLUMN_LANES ? run.lane_count : count, SIGNED_COLUMNS >> i & 1);
    return run;
}

bool accesses_pack(AccessCodec *codec, const AccessBatch *batch, Buffer *packed) {
    Access *accesses = BUFFER_ITEMS(&batch->accesses, Access);
    size_t count = BUFFER_COUNT(&batch->accesses, Access);
    Head head = {.time_ns = count ? accesses->time_ns : 0,
                 .block = count ? accesses->block : 0,
                 .access_count = (uint32_t)count};
    if (count > ACCESS_BATCH_CAPACITY || batch->accesses.failed || batch->addresses.failed ||
        !buffer_resize(&codec->head, sizeof head + run_count(&head) * sizeof(Run)))
        return false;
    begin_batch(codec);
    fit_slopes(codec, batch);
    Position position = {accesses, BUFFER_ITEMS(&batch->addresses, uint64_t), head.time_ns,
                         head.block, 0};
    for (size_t i = 0; i < run_count(&head); i++) {
        Run run = pack_run(codec, &position, run_length(&head, i));
        memcpy(codec->head.data + sizeof head + i * sizeof run, &run, sizeof run);
    }
    for (int i = 0; i < COLUMNS; i++)
        head.plane_counts[i] = column_plane_count(&codec->columns[i]);
    memcpy(codec->head.data, &head, sizeof head);
    BUFFER_PUSH(packed, uint8_t, BLOCK_VERSION);
    bool whole =
        !codec->head.failed && frame_pack(codec->planes, buffer_span(&codec->head), packed);
    for (int i = 0; whole && i < COLUMNS; i++)
        whole = column_pack(codec->planes, &codec->columns[i], packed);
    return whole;
}

/* There is room for the run's lanes, and for one more for each access. */
static bool unpack_run(AccessCodec *codec, Position *position, const Run *run, size_t count) {
    for (int i = 0; i < COLUMNS; i++)
        if (!column_take_run(&codec->columns[i], run->shapes[i], run_values(codec, i),
                             i == COLUMN_LANES ? run->lane_count : count))
            return false;
    Access *accesses = position->next;
    uint64_t *lanes = position->lanes;
    const uint64_t *gaps = codec->gaps, *gaps_end = gaps + run->lane_count;
    uint64_t time_ns = position->time_ns, block = position->block, batch_tag = codec->batch_tag;
#define PLAIN(column) codec->values[column][i]
#define SIGNED(column, value) (unfold_sign(value) << run->shapes[column].shift)
    for (size_t i = 0; i < count; i++) {
        Access *access = &accesses[i];
        access->time_ns = time_ns += SIGNED(COLUMN_TIME, PLAIN(COLUMN_TIME));
        access->block = block += SIGNED(COLUMN_BLOCK, PLAIN(COLUMN_BLOCK));
        access->sm = codec->sm_of_block[block % BLOCK_SLOTS] ^= (uint16_t)PLAIN(COLUMN_SM);
        access->warp = (uint8_t)PLAIN(COLUMN_WARP);
        access->latency = (uint32_t)PLAIN(COLUMN_LATENCY);
    }
    for (size_t i = 0; i < count; i++) {
        Access *access = &accesses[i];
        uint64_t number = PLAIN(COLUMN_STREAM) & ((UINT64_C(1) << STREAM_BITS) - 1);
        access->site = (uint32_t)(number >> 3);
        access->space = number >> 1 & 3;
        access->listed = number & 1;
        Stream *stream = &codec->streams[stream_slot(number)];
        if (stream->tag != (number | batch_tag)) {
            Opening opening;
            if (!span_read(buffer_span(&codec->head), position->opening_at, &opening,
                           sizeof opening))
                return false;
            position->opening_at += sizeof opening;
            codec->last_site = access->site > codec->last_site ? access->site : codec->last_site;
            *stream = open_stream(number | batch_tag, &opening, access);
        }
        uint64_t origin = stream->origin + SIGNED(COLUMN_ADDRESS, PLAIN(COLUMN_ADDRESS));
        uint32_t mask = stream->mask ^ (uint32_t)PLAIN(COLUMN_MASK);
        uint32_t stride = stream->stride ^ (uint32_t)PLAIN(COLUMN_STRIDE);
        update_stream(stream, origin, mask, stride);
        access->mask = mask;
        access->stride = (int32_t)stride;
        access->base = origin + explained(stream, access->block, access->warp);
        if (!access->mask)
            return false;
        if (!access->listed)
            continue;
        const uint64_t *earlier = (uint32_t)PLAIN(COLUMN_MASK) ? NULL : stream->lanes;
        unsigned lane_count = access_lane_count(access);
        if (lane_count - 1 > (size_t)(gaps_end - gaps))
            return false;
        uint64_t address = lanes[0] = access->base;
        access->base = 0;
        for (unsigned lane = 1; lane < lane_count; lane++)
            lanes[lane] = address += guess_gap(earlier, lane) + SIGNED(COLUMN_LANES, *gaps++);
        stream->lanes = lanes;
        lanes += lane_count;
    }
#undef PLAIN
#undef SIGNED
    *position = (Position){accesses + count, lanes, time_ns, block, position->opening_at};
    return gaps == gaps_end;
}

/* False if the head is cut short, or a run has too many. */
static bool count_lanes(Span frame, const Head *head, size_t *lane_count) {
    Run run;
    for (size_t i = 0; i < run_count(head); i++) {
        if (!span_read(frame, sizeof *head + i * sizeof run, &run, sizeof run) ||
            run.lane_count > RUN_LANES)
            return false;
        *lane_count += run.lane_count;
    }
    return true;
}

static bool unpack_frames(AccessCodec *codec, Span packed, AccessBatch *batch) {
    const size_t max_head_size = ACCESS_BATCH_CAPACITY * (sizeof(Opening) + 1);
    Head head;
    size_t lane_count = 0;
    if (!frame_unpack(codec->planes, &packed, max_head_size, &codec->head) ||
        !span_read(buffer_span(&codec->head), 0, &head, sizeof head) ||
        head.access_count > ACCESS_BATCH_CAPACITY ||
        !count_lanes(buffer_span(&codec->head), &head, &lane_count) ||
        !buffer_resize(&batch->accesses, head.access_count * sizeof(Access)) ||
        !buffer_resize(&batch->addresses, (head.access_count + lane_count) * sizeof(uint64_t)))
        return false;
    begin_batch(codec);
    for (int i = 0; i < COLUMNS; i++)
        if (!column_unpack(codec->planes, &packed, head.plane_counts[i],
                           i == COLUMN_LANES ? lane_count : head.access_count, &codec->columns[i]))
            return false;
    Position position = {BUFFER_ITEMS(&batch->accesses, Access),
                         BUFFER_ITEMS(&batch->addresses, uint64_t), head.time_ns, head.block,
                         sizeof head + run_count(&head) * sizeof(Run)};
    for (size_t i = 0; i < run_count(&head); i++) {
        Run run;
        memcpy(&run, codec->head.data + sizeof head + i * sizeof run, sizeof run);
        if (!unpack_run(codec, &position, &run, run_length(&head, i)))
            return false;
    }
    batch->addresses.size = (size_t)((uint8_t *)position.lanes - batch->addresses.data);
    return !packed.size && position.opening_at == codec->head.size;
}

bool accesses_unpack(AccessCodec *codec, Span packed, AccessBatch *batch, Status *status) {
    if (packed.size && packed.data[0] == BLOCK_VERSION &&
        unpack_frames(codec, (Span){packed.data + 1, packed.size - 1}, batch))
        return true;
    batch->accesses.size = batch->addresses.size = 0;
    if (packed.size && packed.data[0] > BLOCK_VERSION)
        return status_fail(status,
                           "a block of accesses has version %u, which needs a newer warpmeter",
                           packed.data[0]);
    return status_fail(status, "a block of accesses is damaged");
}

uint32_t access_codec_last_site(const AccessCodec *codec) {
    return codec->last_site;
}
