#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "simulated_trace.h"
#include "wire/columns.h"

#include <cmocka.h>

typedef struct {
    AccessCodec *packer, *unpacker;
    AccessBatch batch, back;
    Buffer packed;
} Fixture;

static int set_up(void **state) {
    Fixture *fixture = *state = calloc(1, sizeof *fixture);
    return !fixture || !(fixture->packer = access_codec_new()) ||
           !(fixture->unpacker = access_codec_new());
}

static int tear_down(void **state) {
    Fixture *fixture = *state;
    access_codec_free(fixture->packer);
    access_codec_free(fixture->unpacker);
    Buffer *buffers[] = {&fixture->batch.accesses, &fixture->batch.addresses,
                         &fixture->back.accesses, &fixture->back.addresses, &fixture->packed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
    free(fixture);
    return 0;
}

static void assert_came_back(const Fixture *fixture) {
    const AccessBatch *batch = &fixture->batch, *back = &fixture->back;
    assert_int_equal(back->accesses.size, batch->accesses.size);
    assert_int_equal(back->addresses.size, batch->addresses.size);
    assert_memory_equal(back->addresses.data, batch->addresses.data, batch->addresses.size);
    for (size_t i = 0; i < BUFFER_COUNT(&batch->accesses, Access); i++)
        assert_memory_equal(&BUFFER_ITEMS(&back->accesses, Access)[i],
                            &BUFFER_ITEMS(&batch->accesses, Access)[i],
                            offsetof(Access, listed) + 1);
}

static void round_trip(Fixture *fixture) {
    Status status;
    fixture->packed.size = 0;
    assert_true(accesses_pack(fixture->packer, &fixture->batch, &fixture->packed));
    assert_true(
        accesses_unpack(fixture->unpacker, buffer_span(&fixture->packed), &fixture->back, &status));
    assert_came_back(fixture);
}

/* Each field takes a random run of bits, which is the same throughout the batch. */
static void make_noise(uint64_t *random, size_t count, AccessBatch *batch) {
    uint64_t ranges[10];
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        uint64_t choice = simulated_random(random);
        ranges[i] = UINT64_MAX >> (choice & 1 ? 0 : choice >> 58)
                                      << (choice & 2 ? 0 : choice >> 8 & 63);
    }
    batch->accesses.size = batch->addresses.size = 0;
#define FIELD(i) (simulated_random(random) & ranges[i])
    while (count--) {
        Access access = {.time_ns = FIELD(0),
                         .block = FIELD(1),
                         .site = (uint32_t)FIELD(2),
                         .mask = ~(uint32_t)FIELD(3),
                         .latency = (uint32_t)FIELD(4),
                         .sm = (uint16_t)FIELD(5),
                         .warp = (uint8_t)FIELD(6),
                         .space = FIELD(7) % ACCESS_SPACES,
                         .listed = FIELD(7) >> 2 & 1};
        access.mask += !access.mask;
        access.base = access.listed ? 0 : FIELD(8);
        access.stride = access.listed ? 0 : (int32_t)FIELD(9);
        for (unsigned i = 0; access.listed && i < access_lane_count(&access); i++)
            BUFFER_PUSH(&batch->addresses, uint64_t, FIELD(8));
        buffer_append(&batch->accesses, &access, sizeof access);
    }
#undef FIELD
}

static void any_batch_comes_back_as_it_was(void **state) {
    Fixture *fixture = *state;
    uint64_t random = 1;
    for (size_t i = 0; i < 400; i++) {
        make_noise(&random, i % 100 == 99 ? 9000 : i, &fixture->batch);
        round_trip(fixture);
    }
}

static void regular_traces_are_small(void **state) {
    static const size_t bytes_each[SIMULATIONS] = {[SIMULATE_COALESCED] = 4,
                                                   [SIMULATE_LOOP] = 5,
                                                   [SIMULATE_TILES] = 5,
                                                   [SIMULATE_GATHER] = 48};
    Fixture *fixture = *state;
    static SimulatedGrid grid;
    for (Simulation simulation = 0; simulation < SIMULATIONS; simulation++) {
        grid = (SimulatedGrid){.simulation = simulation};
        for (int i = 0; i < 3; i++)
            simulate_batch(&grid, ACCESS_BATCH_CAPACITY, &fixture->batch);
        round_trip(fixture);
        assert_in_range(fixture->packed.size, 1, bytes_each[simulation] * ACCESS_BATCH_CAPACITY);
    }
}

static void a_cut_or_changed_block_gives_no_wrong_access(void **state) {
    Fixture *fixture = *state;
    static SimulatedGrid grid = {.simulation = SIMULATE_GATHER};
    simulate_batch(&grid, 20, &fixture->batch);
    round_trip(fixture);
    Buffer *packed = &fixture->packed;
    Status status;
    for (size_t at = 0; at < packed->size; at++) {
        assert_false(
            accesses_unpack(fixture->unpacker, (Span){packed->data, at}, &fixture->back, &status));
        packed->data[at] ^= 1U << at % 8;
        if (accesses_unpack(fixture->unpacker, buffer_span(packed), &fixture->back, &status))
            assert_came_back(fixture);
        packed->data[at] ^= 1U << at % 8;
    }
    packed->data[0] = 2;
    assert_false(accesses_unpack(fixture->unpacker, buffer_span(packed), &fixture->back, &status));
    assert_non_null(strstr(status.message, "newer warpmeter"));
}

/* Frames that are sound in themselves get past the checksums. */
static void a_forged_block_is_refused_or_consistent(void **state) {
    Fixture *fixture = *state;
    ColumnCodec *planes = column_codec_new();
    Buffer frame = {0}, forged = {0};
    uint64_t random = 2;
    size_t refused = 0;
    for (int round = 0; round < 2000; round++) {
        make_noise(&random, 1 + round % 8, &fixture->batch);
        round_trip(fixture);
        Span rest = {fixture->packed.data + 1, fixture->packed.size - 1};
        forged.size = 0;
        buffer_append(&forged, fixture->packed.data, 1);
        while (rest.size) {
            assert_true(frame_unpack(planes, &rest, SIZE_MAX / 4, &frame));
            uint64_t choice = simulated_random(&random);
            if (choice % (forged.size == 1 ? 2 : 16) == 0)
                frame.data[(choice >> 16) % frame.size] = (uint8_t)(choice >> 8);
            assert_true(frame_pack(planes, buffer_span(&frame), &forged));
        }
        Status status;
        refused +=
            !accesses_unpack(fixture->unpacker, buffer_span(&forged), &fixture->back, &status);
        size_t listed = 0;
        for (size_t i = 0; i < BUFFER_COUNT(&fixture->back.accesses, Access); i++) {
            const Access *access = &BUFFER_ITEMS(&fixture->back.accesses, Access)[i];
            assert_int_not_equal(access->mask, 0);
            listed += access->listed ? access_lane_count(access) : 0;
        }
        assert_int_equal(BUFFER_COUNT(&fixture->back.addresses, uint64_t), listed);
    }
    assert_in_range(refused, 100, 1900);
    column_codec_free(planes);
    buffer_clear(&frame);
    buffer_clear(&forged);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_batch_comes_back_as_it_was),
        cmocka_unit_test(regular_traces_are_small),
        cmocka_unit_test(a_cut_or_changed_block_gives_no_wrong_access),
        cmocka_unit_test(a_forged_block_is_refused_or_consistent),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
