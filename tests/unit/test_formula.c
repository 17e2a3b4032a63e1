#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rewrite/formula.h"

enum {
    STARTED,
    ESCAPES,
    TAKEN,
    COUNTERS
};

enum {
    SLOT_TAKEN = FIXED_SLOTS,
    SLOT_NOT_TAKEN,
    SLOTS
};

/* A kernel with one branch. Returns why its counters are refused, or "". */
static const char *evaluate(const uint64_t counters[COUNTERS], uint64_t blocks, uint64_t threads,
                            uint64_t values[SLOTS]) {
    static Status status;
    const uint32_t slots[COUNTERS] = {SLOT_STARTED_WARPS, SLOT_ESCAPES, SLOT_TAKEN};
    Formula formula = {.slot_count = SLOT_NOT_TAKEN};
    buffer_append(&formula.counter_slots, slots, sizeof slots);
    assert_int_equal(formula_rest(&formula, 1, SLOT_LAUNCHED_THREADS, SLOT_TAKEN), SLOT_NOT_TAKEN);
    bool trusted = formula_evaluate(&formula, counters, blocks, threads, values, &status);
    formula_clear(&formula);
    return trusted ? "" : status.message;
}

static void expect_refusal(const uint64_t counters[COUNTERS], const char *reason) {
    uint64_t values[SLOTS];
    assert_non_null(strstr(evaluate(counters, 3, 33, values), reason));
}

static void a_partial_warp_counts_as_one_in_each_block(void **state) {
    (void)state;
    uint64_t values[SLOTS];
    memset(values, 0xff, sizeof values);
    assert_string_equal(evaluate((uint64_t[]){6, 0, 40}, 3, 33, values), "");
    assert_int_equal(values[SLOT_ZERO], 0);
    assert_int_equal(values[SLOT_NOT_TAKEN], 3 * 33 - 40);
}

static void values_have_64_bits(void **state) {
    (void)state;
    uint64_t values[SLOTS], blocks = 1ULL << 40;
    assert_string_equal(evaluate((uint64_t[]){32 * blocks, 0, blocks}, blocks, 1024, values), "");
    assert_int_equal(values[SLOT_NOT_TAKEN], 1023 * blocks);
}

static void too_few_or_too_many_warps_are_refused(void **state) {
    (void)state;
    expect_refusal((uint64_t[]){0, 0, 0}, "every warp");
    expect_refusal((uint64_t[]){5, 0, 40}, "every warp");
    expect_refusal((uint64_t[]){7, 0, 40}, "every warp");
}

static void a_call_that_left_the_twin_is_refused(void **state) {
    (void)state;
    expect_refusal((uint64_t[]){6, 1, 40}, "outside its module");
}

static void a_negative_value_is_refused(void **state) {
    (void)state;
    uint64_t values[SLOTS];
    assert_string_equal(evaluate((uint64_t[]){6, 0, 3 * 33}, 3, 33, values), "");
    expect_refusal((uint64_t[]){6, 0, 3 * 33 + 1}, "contradict");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_partial_warp_counts_as_one_in_each_block),
        cmocka_unit_test(values_have_64_bits),
        cmocka_unit_test(too_few_or_too_many_warps_are_refused),
        cmocka_unit_test(a_call_that_left_the_twin_is_refused),
        cmocka_unit_test(a_negative_value_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
