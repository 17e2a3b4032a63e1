#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "base/span.h"

/* The agent is no library that a test could link. */
#include "agent/ring_runs.c" /* NOLINT(bugprone-suspicious-include) */

enum {
    CAPACITY = 1 << 17,
    RECORDS = CAPACITY / RING_ACCESS_UNITS,
    TICKET = 7
};

static RingReader reader;
static uint64_t written[CAPACITY], taken[CAPACITY];

/* Every unit would do as the start of a record, so only its place tells what it is. */
static void fill_ring(void) {
    for (uint64_t i = 0; i < CAPACITY; i++)
        written[i] = (uint64_t)TICKET << 32 | i << 4 | RING_STRIDED;
}

/* Exactly the records that it takes must be cleared. */
static void expect_run(size_t first, size_t most, size_t count) {
    size_t start = first * RING_ACCESS_UNITS, units = count * RING_ACCESS_UNITS;
    memcpy(reader.pages->units, written, sizeof written);
    reader.read = UINT64_C(3) * CAPACITY + start;
    size_t got = 0;
    for (size_t more = 1; more; got += more)
        more = ring_take_run(&reader, TICKET, taken + got * RING_ACCESS_UNITS, most - got);
    assert_int_equal(got, count);
    assert_int_equal(reader.read, UINT64_C(3) * CAPACITY + start + units);
    assert_int_equal(memcmp(taken, written + start, units * sizeof *taken), 0);
    memset(written + start, 0, units * sizeof *written);
    assert_int_equal(memcmp(reader.pages->units, written, sizeof written), 0);
}

static void a_run_ends_at_the_first_record_that_is_unlike_or_unfinished(void **state) {
    (void)state;
    const size_t ends[] = {0, 5, SLICE_RECORDS, 3 * SLICE_RECORDS - 1, 3 * SLICE_RECORDS, 17001};
    const struct {
        unsigned unit;
        uint64_t value;
    } changes[] = {{0, (uint64_t)TICKET << 32 | RING_LISTED},
                   {0, (uint64_t)(TICKET + 1) << 32 | RING_STRIDED},
                   {3, 0},
                   {RING_ACCESS_UNITS - 1, 0}};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        for (size_t j = 0; j < COUNT_OF(changes); j++) {
            fill_ring();
            written[ends[i] * RING_ACCESS_UNITS + changes[j].unit] = changes[j].value;
            expect_run(0, RECORDS, ends[i]);
        }
    assert_true(offered > 0);
}

static void a_run_keeps_within_the_room_and_the_ring(void **state) {
    (void)state;
    fill_ring();
    expect_run(100, 9000, 9000);
    fill_ring();
    expect_run(9000, RECORDS, RECORDS - 9000);
}

int main(void) {
    reader = (RingReader){calloc(1, sizeof(RingPages) + sizeof written), CAPACITY, 0};
    /* A small machine would have no helper. */
    if (!reader.pages || !background_start(keep_helping, "helper"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_ends_at_the_first_record_that_is_unlike_or_unfinished),
        cmocka_unit_test(a_run_keeps_within_the_room_and_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
