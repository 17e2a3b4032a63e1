/* The input is a block of traced accesses. One that unpacks must survive being packed again. */
#include "fuzz.h"

#include "wire/accesses.h"
#include "wire/columns.h"

#define MAX_FRAME_BYTES (1 << 20)

static void check_batch(const AccessBatch *batch, uint32_t last_site) {
    size_t lanes = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&batch->accesses, Access); i++) {
        const Access *access = &BUFFER_ITEMS(&batch->accesses, Access)[i];
        REQUIRE(access->mask && access->space < ACCESS_SPACES && access->site <= last_site);
        lanes += access->listed ? access_lane_count(access) : 0;
    }
    REQUIRE(lanes == BUFFER_COUNT(&batch->addresses, uint64_t));
}

static bool same_access(const Access *a, const Access *b) {
    return a->time_ns == b->time_ns && a->block == b->block && a->base == b->base &&
           (a->listed || a->stride == b->stride) && a->site == b->site && a->mask == b->mask &&
           a->latency == b->latency && a->sm == b->sm && a->warp == b->warp &&
           a->space == b->space && a->listed == b->listed;
}

static void check_same(const AccessBatch *a, const AccessBatch *b) {
    REQUIRE(a->accesses.size == b->accesses.size && a->addresses.size == b->addresses.size);
    REQUIRE(!a->addresses.size || !memcmp(a->addresses.data, b->addresses.data, a->addresses.size));
    for (size_t i = 0; i < BUFFER_COUNT(&a->accesses, Access); i++)
        REQUIRE(same_access(&BUFFER_ITEMS(&a->accesses, Access)[i],
                            &BUFFER_ITEMS(&b->accesses, Access)[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Kept, as a reader keeps it from one block to the next. */
    static AccessCodec *codec;
    codec = codec ? codec : access_codec_new();
    AccessBatch batch = {0}, again = {0};
    Buffer packed = {0};
    Status status;
    if (EXPLAINED(&status, accesses_unpack(codec, (Span){data, size}, &batch, &status))) {
        check_batch(&batch, access_codec_last_site(codec));
        REQUIRE(accesses_pack(codec, &batch, &packed));
        REQUIRE_DONE(&status, accesses_unpack(codec, buffer_span(&packed), &again, &status));
        check_same(&batch, &again);
    }
    Buffer *buffers[] = {&batch.accesses, &batch.addresses, &again.accesses, &again.addresses,
                         &packed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
    return 0;
}

/* Frames have checksums, so one is unpacked, changed, and packed again. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static ColumnCodec *codec;
    codec = codec ? codec : column_codec_new();
    Buffer frame = {0}, block = {0};
    Span rest = {data + 1, size ? size - 1 : 0};
    bool found = pick(&seed, 16);
    for (size_t left = pick(&seed, 2) ? 1 : 1 + pick(&seed, 24); found && left; left--) {
        block.size = 0;
        buffer_append(&block, data, size - rest.size);
        found = frame_unpack(codec, &rest, MAX_FRAME_BYTES, &frame);
    }
    if (found && frame.size && pick(&seed, 8)) {
        mutate_in_place(frame.data, buffer_span(&frame), &seed);
    } else if (found) {
        size_t before = frame.size;
        buffer_extend(&frame, 256);
        frame.size = LLVMFuzzerMutate(frame.data, before, frame.size);
    }
    found = found && frame_pack(codec, buffer_span(&frame), &block);
    buffer_append(&block, rest.data, rest.size);
    size = found && block.size <= max_size ? (memcpy(data, block.data, block.size), block.size)
                                           : LLVMFuzzerMutate(data, size, max_size);
    buffer_clear(&frame);
    buffer_clear(&block);
    return size;
}
