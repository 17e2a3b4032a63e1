/* A damaged cubin gives a twin or a reason, and never a crash. Most telling under a sanitizer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/lines.h"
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

static void assert_holds_kernel(const Twin *twin, const char *name) {
    Cubin cubin;
    Status status;
    assert_true(cubin_open(buffer_span(&twin->cubin), &cubin, &status));
    assert_true(cubin_find_kernel(&cubin, name));
    cubin_close(&cubin);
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
        if (built)
            assert_holds_kernel(&twin, cubin_symbol_name(cubin, symbol));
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

static Elf64_Shdr *section_of(const Buffer *cubin, uint32_t section) {
    return (Elf64_Shdr *)(void *)(cubin->data + sizeof(Elf64_Ehdr)) + section;
}

static void a_cubin_whose_twin_would_lack_its_tables_is_refused(void **state) {
    (void)state;
    for (uint32_t table = SMALL_NAMES; table <= SMALL_SYMBOLS; table++) {
        Buffer cubin = sound_cubin(1);
        section_of(&cubin, table)->sh_flags = SHF_CUDA_MERCURY;
        assert_int_equal(rewrite(cubin.data, cubin.size), REFUSED);
        section_of(&cubin, table)->sh_type = SHT_CUDA_INFO;
        assert_int_equal(rewrite(cubin.data, cubin.size), NOT_OPENED);
        buffer_clear(&cubin);
    }
}

static void code_that_a_twin_would_leave_out_is_no_kernel(void **state) {
    (void)state;
    Buffer cubin = sound_cubin(1);
    section_of(&cubin, SMALL_CODE)->sh_flags |= SHF_CUDA_MERCURY;
    assert_int_equal(rewrite(cubin.data, cubin.size), REFUSED);
    buffer_clear(&cubin);
}

static void code_that_is_named_like_variables_is_refused(void **state) {
    (void)state;
    Buffer cubin = sound_cubin(1);
    memcpy(cubin.data + section_of(&cubin, SMALL_NAMES)->sh_offset +
               section_of(&cubin, SMALL_ADDRESSES)->sh_name,
           ".nv.global", sizeof ".nv.global");
    uint32_t code_name = section_of(&cubin, SMALL_CODE)->sh_name;
    section_of(&cubin, SMALL_CODE)->sh_name = section_of(&cubin, SMALL_ADDRESSES)->sh_name;
    section_of(&cubin, SMALL_ADDRESSES)->sh_name = code_name;
    assert_int_equal(rewrite(cubin.data, cubin.size), REFUSED);
    buffer_clear(&cubin);
}

/* Returns where the new contents go. */
static void *move_section(Buffer *cubin, uint32_t section, size_t size) {
    section_of(cubin, section)->sh_offset = cubin->size;
    section_of(cubin, section)->sh_size = size;
    return buffer_extend(cubin, size);
}

static void assert_refused(Buffer *file, const char *message) {
    Cubin cubin;
    Status status;
    assert_false(cubin_open(buffer_span(file), &cubin, &status));
    assert_non_null(strstr(status.message, message));
    buffer_clear(file);
}

static void a_cubin_over_a_limit_is_refused_by_name(void **state) {
    (void)state;
    enum {
        LONG = 1 << 20,
        USES = CUBIN_MAX_CONTENTS / LONG + 10
    };
    Buffer file = sound_cubin(1);
    BUFFER_ITEMS(&file, Elf64_Ehdr)->e_shnum = 0;
    assert_refused(&file, "limit of 65279 sections");

    file = sound_cubin(1);
    memset(move_section(&file, SMALL_NAMES, LONG), 'n', LONG - 1);
    move_section(&file, SMALL_SYMBOLS, USES * sizeof(Elf64_Sym));
    assert_refused(&file, "limit of 2 GiB");
}

static void a_kernel_over_the_limit_is_refused_by_name(void **state) {
    (void)state;
    Buffer file = sound_cubin(1);
    move_section(&file, SMALL_CODE, (((size_t)4 << 20) + 1) * WORD_BYTES);
    Cubin cubin;
    Twin twin;
    Status status;
    assert_true(cubin_open(buffer_span(&file), &cubin, &status));
    assert_false(twin_build(&cubin, SMALL_KERNEL_SYMBOL, &(TwinRequest){0}, &twin, &status));
    assert_non_null(strstr(status.message, "more than 4194304 instructions"));
    twin_clear(&twin);
    cubin_close(&cubin);
    buffer_clear(&file);
}

/* Whether the table is read, with that many files in one folder of a long name. */
static bool reads_lines(size_t files) {
    enum {
        FOLDER_BYTES = 1 << 20
    };
    const uint8_t start[] = {0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 1, 1, 0, 1, 2, 0};
    const uint8_t file_entry[] = {'f', 0, 1, 0, 0};
    const uint8_t program[] = {0, 9, 2, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 0, 1, 1};
    Buffer lines = {0}, file = sound_cubin(1);
    buffer_append(&lines, start, sizeof start);
    memset(buffer_extend(&lines, FOLDER_BYTES + 2), 'd', FOLDER_BYTES);
    for (size_t i = 0; i < files; i++)
        buffer_append(&lines, file_entry, sizeof file_entry);
    buffer_extend(&lines, 1);
    memcpy(lines.data + 6, &(uint32_t){(uint32_t)lines.size - 10}, sizeof(uint32_t));
    Elf64_Rela anchor = {lines.size + 3, ELF64_R_INFO(SMALL_KERNEL_SYMBOL, R_CUDA_64), 0};
    buffer_append(&lines, program, sizeof program);
    memcpy(lines.data, &(uint32_t){(uint32_t)lines.size - 4}, sizeof(uint32_t));
    memcpy(move_section(&file, SMALL_ADDRESSES, lines.size), lines.data, lines.size);
    memcpy(move_section(&file, SMALL_RELOCATIONS, sizeof anchor), &anchor, sizeof anchor);
    memcpy(file.data + section_of(&file, SMALL_NAMES)->sh_offset +
               section_of(&file, SMALL_ADDRESSES)->sh_name,
           ".debug_line", sizeof ".debug_line");
    Cubin cubin;
    Status status;
    assert_true(cubin_open(buffer_span(&file), &cubin, &status));
    LineTable *table = lines_read(&cubin, SMALL_CODE);
    bool read = table && lines_find(table, 0);
    lines_free(table);
    cubin_close(&cubin);
    buffer_clear(&file);
    buffer_clear(&lines);
    return read;
}

static void a_line_table_over_the_limit_is_not_read(void **state) {
    (void)state;
    assert_true(reads_lines(2));
    assert_false(reads_lines(100000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cubin_cut_anywhere_is_not_rewritten),
        cmocka_unit_test(a_corrupted_cubin_gives_a_twin_or_a_reason),
        cmocka_unit_test(a_cubin_whose_twin_would_lack_its_tables_is_refused),
        cmocka_unit_test(code_that_a_twin_would_leave_out_is_no_kernel),
        cmocka_unit_test(code_that_is_named_like_variables_is_refused),
        cmocka_unit_test(a_cubin_over_a_limit_is_refused_by_name),
        cmocka_unit_test(a_kernel_over_the_limit_is_refused_by_name),
        cmocka_unit_test(a_line_table_over_the_limit_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
