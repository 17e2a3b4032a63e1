#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/spool.h"

/* Of a size that does not divide a page. */
typedef struct {
    uint32_t key, number;
    uint8_t more[492];
} Item;

/* Enough for two rounds of merging. */
#define MANY (9 * SPOOL_MEMORY_BYTES / sizeof(Item))

static uint32_t key_of(uint32_t number) {
    return number * 2654435761U;
}

static int compare_keys(const void *left, const void *right) {
    const Item *one = left, *other = right;
    return (one->key > other->key) - (one->key < other->key);
}

static size_t allocated_bytes(void) {
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return (size_t)mallinfo().uordblks;
#endif
}

/* Returns the bytes that it held on to. */
static size_t fill_change_and_sort(uint32_t count) {
    size_t before = allocated_bytes();
    Spool spool = {0};
    for (uint32_t i = 0; i < count; i++)
        SPOOL_PUSH(&spool, Item, .number = i);
    for (uint32_t i = count; i--;)
        SPOOL_CHANGE(&spool, Item, i)->key = key_of(SPOOL_AT(&spool, Item, i)->number);
    spool_sort(&spool, compare_keys);
    assert_int_equal(spool.count, count);
    for (uint32_t i = 0; i < count; i++) {
        const Item *item = spool_at(&spool, i);
        assert_true(item->number < count && item->key == key_of(item->number));
        assert_true(!i || SPOOL_AT(&spool, Item, i - 1)->key < item->key);
    }
    assert_false(spool_failed(&spool));
    size_t held = allocated_bytes() - before;
    spool_clear(&spool);
    return held;
}

static void few_items_are_sorted(void **state) {
    (void)state;
    for (uint32_t count = 0; count < 70; count++)
        fill_change_and_sort(count);
}

static void many_items_take_no_more_memory_and_leave_no_file(void **state) {
    (void)state;
    char folder[] = "spool-XXXXXX";
    assert_int_equal(setenv("TMPDIR", mkdtemp(folder), true), 0);
    assert_true(fill_change_and_sort(MANY) < 2 * SPOOL_MEMORY_BYTES);
    assert_int_equal(rmdir(folder), 0);
}

static void without_a_folder_all_stays_in_memory(void **state) {
    (void)state;
    assert_int_equal(setenv("TMPDIR", "/dev/null", true), 0);
    assert_true(fill_change_and_sort(MANY) >= MANY * sizeof(Item));
}

static void an_address_outlasts_64_uses(void **state) {
    (void)state;
    unsetenv("TMPDIR");
    Spool spool = {0};
    for (uint32_t i = 0; i < MANY; i++)
        SPOOL_PUSH(&spool, Item, .number = i);
    for (uint32_t first = 0; first < MANY; first += 997) {
        const Item *item = spool_at(&spool, first);
        for (uint32_t use = 0; use < 64; use++)
            spool_at(&spool, key_of(first + use) % MANY);
        assert_int_equal(item->number, first);
    }
    spool_clear(&spool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_items_are_sorted),
        cmocka_unit_test(many_items_take_no_more_memory_and_leave_no_file),
        cmocka_unit_test(without_a_folder_all_stays_in_memory),
        cmocka_unit_test(an_address_outlasts_64_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
