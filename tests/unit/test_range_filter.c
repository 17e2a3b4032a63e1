#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "wire/filter.h"

/* `stack` has a letter for each pushed range, outermost first. */
static bool selects(const char *pattern, const char *stack) {
    Settings settings = {.nvtx_ranges = {pattern}, .nvtx_range_count = 1};
    char texts[8][2] = {{0}};
    OpenRange ranges[8];
    size_t count = strlen(stack);
    for (size_t i = 0; i < count; i++) {
        memcpy(texts[i], stack + i, 1);
        ranges[count - 1 - i] = (OpenRange){"", texts[i], true};
    }
    return filter_selects_ranges(&settings, ranges, count);
}

static void a_false_start_does_not_hide_a_match(void **state) {
    (void)state;
    assert_true(selects("A/B", "AAB"));
    assert_true(selects("A/*/B/C", "ABXBC"));
    assert_true(selects("A/*/B]", "ABXB"));
    assert_false(selects("A/*/B]", "ABX"));
    assert_false(selects("[A/B", "AAB"));
    assert_false(selects("A/+/B", "AB"));
    assert_false(selects("A/", ""));
}

static void a_backslash_makes_a_sign_part_of_a_name(void **state) {
    (void)state;
    const char *const signs[] = {"\\*/", "\\+/", "\\,", "\\@", "\\[", "\\]", "\\/", "\\\\"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        assert_true(selects(signs[i], (char[]){signs[i][1], 0}));
        assert_false(selects(signs[i], "A"));
    }
}

static void the_default_domain_can_be_named(void **state) {
    (void)state;
    assert_true(selects("<default domain>@A/", "A"));
    assert_false(selects("D@A/", "A"));
}

static void a_missing_name_is_refused(void **state) {
    (void)state;
    const char *const good[] = {"A", "A/", "D@A/*/B", "[A/B]", "A,B/"};
    const char *const bad[] = {"", "/", "D@", "A//B", ",A", "[]"};
    Status status;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_true(filter_check_range_pattern(good[i], &status));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(filter_check_range_pattern(bad[i], &status));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_false_start_does_not_hide_a_match),
        cmocka_unit_test(a_backslash_makes_a_sign_part_of_a_name),
        cmocka_unit_test(the_default_domain_can_be_named),
        cmocka_unit_test(a_missing_name_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
