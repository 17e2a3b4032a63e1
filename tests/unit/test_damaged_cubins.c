/* A damaged cubin gives a twin or a reason, and never a crash. Most telling under a sanitizer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "random_kernel.h"
#include "rewrite/anchors.h"
#include "rewrite/twin.h"

#include <stdlib.h>

enum {
    KERNELS = 40,
    DAMAGES_EACH = 500
};

typedef enum {
    NOT_OPENED,
    REFUSED,
    BUILT,
    OUTCOMES
} Outcome;

static bool find_anywhere(void *context, const char *name, uint64_t *address) {
    (void)context;
    *address = 256 * strlen(name);
    return true;
}

static Outcome build_twins(const Cubin *cubin) {
    const TwinRequest request = {.tallies = TALLY_DEFAULT,
                                 .style = PLACE_BEST,
                                 .original = {find_anywhere, find_anywhere, NULL}};
    Outcome outcome = REFUSED;
    for (uint32_t symbol = 1; symbol < cubin->symbol_count; symbol++) {
        if (!cubin_is_kernel(cubin, symbol))
            continue;
        Twin twin;
        Status status = {0};
        bool built = twin_build(cubin, symbol, &request, &twin, &status);
        assert_true(built ? twin.cubin.size > 0 : status.message[0] != 0);
        outcome = built ? BUILT : outcome;
        twin_clear(&twin);
    }
    return outcome;
}

/* Works on a copy of exactly that size, so that a sanitizer sees any read past the end. */
static Outcome rewrite(const uint8_t *bytes, size_t size) {
    uint8_t *copy = malloc(size ? size : 1);
    if (!copy)
        abort();
    Span image = {memcpy(copy, bytes, size), size};
    Cubin cubin;
    Status status = {0};
    Outcome outcome = cubin_open(image, &cubin, &status) ? build_twins(&cubin) : NOT_OPENED;
    assert_true(outcome != NOT_OPENED || status.message[0]);
    cubin_close(&cubin);
    Buffer anchored = {0};
    anchors_add(image, &anchored);
    buffer_clear(&anchored);
    free(copy);
    return outcome;
}

static Buffer sound_cubin(uint64_t seed) {
    RandomKernel kernel;
    random_kernel(seed, &kernel);
    return random_kernel_cubin(&kernel);
}

static void a_cubin_cut_anywhere_is_not_rewritten(void **state) {
    (void)state;
    Buffer cubin = sound_cubin(1);
    assert_int_equal(rewrite(cubin.data, cubin.size), BUILT);
    for (size_t size = 0; size < cubin.size; size++)
        assert_int_equal(rewrite(cubin.data, size), NOT_OPENED);
    buffer_clear(&cubin);
}

/* Mostly in the tables at the front, and with values that make indexes and sizes just wrong. */
static void damage(Buffer *cubin, Random *random) {
    size_t tables = sizeof(Elf64_Ehdr) + SMALL_SECTION_COUNT * sizeof(Elf64_Shdr) + 400;
    size_t at = random_below(random, random_below(random, 4) ? tables : cubin->size - 8);
    uint32_t kind = random_below(random, 4);
    if (kind == 0)
        cubin->data[at] ^= (uint8_t)(1U << random_below(random, 8));
    else if (kind == 1)
        cubin->data[at - at % 2] = (uint8_t)random_below(random, SMALL_SECTION_COUNT + 2);
    else
        memset(&cubin->data[at - at % 4], kind == 2 ? 0 : 0xff, 4 << random_below(random, 2));
}

static void a_corrupted_cubin_gives_a_twin_or_a_reason(void **state) {
    (void)state;
    unsigned outcomes[OUTCOMES] = {0};
    Random random = {0};
    for (uint64_t i = 0; i < KERNELS * DAMAGES_EACH; i++) {
        Buffer cubin = sound_cubin(i / DAMAGES_EACH);
        for (uint32_t left = 1 + random_below(&random, 4); left > 0; left--)
            damage(&cubin, &random);
        outcomes[rewrite(cubin.data, cubin.size)]++;
        buffer_clear(&cubin);
    }
    for (int outcome = 0; outcome < OUTCOMES; outcome++)
        assert_true(outcomes[outcome] > DAMAGES_EACH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cubin_cut_anywhere_is_not_rewritten),
        cmocka_unit_test(a_corrupted_cubin_gives_a_twin_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
