/* The input is a cubin, whose line table is read for each function. */
#include "fuzz.h"

#include "binary/lines.h"
#include "sass/word.h"

#define LAST_OFFSET 2048

static void check_table(const LineTable *table) {
    for (uint32_t offset = 0; offset <= LAST_OFFSET; offset += WORD_BYTES)
        for (uint32_t row = lines_find(table, offset); row;) {
            LineRow found = lines_row(table, row);
            REQUIRE(*found.path && found.line && found.caller < row);
            row = found.caller;
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Cubin cubin;
    Status status;
    if (!cubin_open((Span){data, size}, &cubin, &status))
        return 0;
    for (uint32_t section = 1; section < cubin.section_count; section++) {
        LineTable *table = cubin_is_code(&cubin, section) ? lines_read(&cubin, section) : NULL;
        if (table)
            check_table(table);
        lines_free(table);
    }
    cubin_close(&cubin);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static const char *const names[] = {".debug_line", ".debug_line", ".debug_line",
                                        ".rela.debug_line", ".rel.debug_line"};
    Cubin cubin;
    Status status;
    if (!cubin_open((Span){data, size}, &cubin, &status))
        return LLVMFuzzerMutate(data, size, max_size);
    uint32_t section = cubin_find_section(&cubin, 0, names[pick(&seed, COUNT_OF(names))]);
    Span table = {data + cubin.header.e_shoff, cubin.section_count * sizeof(Elf64_Shdr)};
    mutate_in_place(data, section ? cubin_section_bytes(&cubin, section) : table, &seed);
    cubin_close(&cubin);
    return size;
}
