#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/intern.h"
#include "base/text.h"
#include "report/values.h"

static void expect(Buffer *text, const char *expected) {
    assert_string_equal(text_string(text), expected);
    buffer_clear(text);
}

static void counts_keep_every_digit(void **state) {
    (void)state;
    Buffer text = {0};
    text_add_count(&text, (WideCount)UINT64_MAX + 2);
    expect(&text, "18446744073709551617");
    text_add_grouped_count(&text, ~(WideCount)0);
    expect(&text, "340,282,366,920,938,463,463,374,607,431,768,211,455");
    text_add_grouped_count(&text, 0);
    expect(&text, "0");
}

static void percentages_do_not_round_to_all_or_nothing(void **state) {
    (void)state;
    const double fractions[] = {0, 1e-9, 0.5, 0.99999, 1};
    Buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(fractions); i++) {
        value_add_percent(&text, fractions[i]);
        text_add(&text, " ");
    }
    expect(&text, "0.0% <0.1% 50.0% >99.9% 100.0% ");
}

static void only_well_formed_utf8_passes(void **state) {
    (void)state;
    /* A euro sign, an overlong slash, a surrogate, a sequence cut short. */
    const char bytes[] = "\xe2\x82\xac\xc0\xaf\xed\xa0\x80\t\"\xe2\x82";
    Buffer text = {0};
    text_add_printable(&text, bytes);
    expect(&text, "\xe2\x82\xac\\xc0\\xaf\\xed\\xa0\\x80\\x09\"\\xe2\\x82");
    json_add_string(&text, bytes);
    expect(&text, "\"\xe2\x82\xac\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\u0009\\\"\\ufffd\\ufffd\"");
    assert_int_equal(text_width("a\xe2\x82\xacz"), 3);
    assert_int_equal(text_prefix_size("a\xe2\x82\xacz", 2), 4);
}

static void words_are_quoted_for_a_shell(void **state) {
    (void)state;
    Buffer text = {0};
    text_add_shell_word(&text, "./a-1.wm");
    text_add_shell_word(&text, "");
    text_add_shell_word(&text, "it's $x");
    expect(&text, "./a-1.wm'''it'\\''s $x'");
}

static void long_formats_are_not_cut(void **state) {
    (void)state;
    Buffer text = {0};
    text_format(&text, "%256d", 7);
    text_format(&text, "%s", "!");
    assert_int_equal(text.size, 257);
    assert_string_equal(text_string(&text) + 254, " 7!");
    buffer_clear(&text);
}

static void only_near_words_are_suggested(void **state) {
    (void)state;
    Suggestion suggestion = {.typed = "REPROT"};
    suggestion_offer(&suggestion, "metrics");
    assert_string_equal(suggestion.best, "");
    suggestion_offer(&suggestion, "reports");
    suggestion_offer(&suggestion, "report");
    assert_string_equal(suggestion.best, "report");
}

static void keys_keep_their_numbers_as_the_table_grows(void **state) {
    (void)state;
    Interner interner = {0};
    uint32_t number = 0;
    assert_false(interner_find(&interner, key_of_string(""), &number));
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t key = 0; key < 5000; key++) {
            bool added = false;
            assert_true(interner_add(&interner, KEY_OF(key), &number, &added));
            assert_int_equal(number, key);
            assert_int_equal(added, pass == 0);
            assert_memory_equal(interner_key(&interner, number).data, &key, sizeof key);
        }
    const uint64_t wider_zero = 0;
    assert_false(interner_find(&interner, KEY_OF(wider_zero), &number));
    interner_clear(&interner);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_keep_every_digit),
        cmocka_unit_test(percentages_do_not_round_to_all_or_nothing),
        cmocka_unit_test(only_well_formed_utf8_passes),
        cmocka_unit_test(words_are_quoted_for_a_shell),
        cmocka_unit_test(long_formats_are_not_cut),
        cmocka_unit_test(only_near_words_are_suggested),
        cmocka_unit_test(keys_keep_their_numbers_as_the_table_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
