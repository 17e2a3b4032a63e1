/* The input is a cubin. Two bytes of padding in its header choose a kernel and a kind of twin. */
#include "binary/attributes.h"
#include "rewrite/anchors.h"
#include "twins.h"

enum {
    KERNEL_BYTE = EI_NIDENT - 2,
    KIND_BYTE
};

static void check_anchors(Span image) {
    Buffer anchored = {0};
    Cubin cubin = {0};
    Status status;
    if (anchors_add(image, &anchored))
        REQUIRE_DONE(&status, cubin_open(buffer_span(&anchored), &cubin, &status));
    cubin_close(&cubin);
    buffer_clear(&anchored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Cubin cubin;
    Status status;
    if (!EXPLAINED(&status, cubin_open((Span){data, size}, &cubin, &status)))
        return 0;
    uint32_t kernel = 0;
    for (uint32_t symbol = 1, seen = 0; symbol < cubin.symbol_count; symbol++)
        if (cubin_is_kernel(&cubin, symbol) && seen++ <= data[KERNEL_BYTE])
            kernel = symbol;
    if (kernel) {
        attributes_register_count(&cubin, kernel);
        check_twin(&cubin, kernel, data[KIND_BYTE]);
    }
    cubin_close(&cubin);
    check_anchors((Span){data, size});
    return 0;
}

/* Every offset in the file goes stale when bytes move, so most changes are made in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Cubin cubin;
    Status status;
    if (!pick(&seed, 16) || !cubin_open((Span){data, size}, &cubin, &status))
        return LLVMFuzzerMutate(data, size, max_size);
    uint32_t section = (uint32_t)pick(&seed, cubin.section_count);
    Span parts[] = {
        {data, sizeof(Elf64_Ehdr)},
        {data + cubin.header.e_shoff + section * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr)},
        cubin_section_bytes(&cubin, cubin.symbol_table),
        cubin_section_bytes(&cubin, section),
        cubin_section_bytes(&cubin, section)};
    mutate_in_place(data, parts[pick(&seed, COUNT_OF(parts))], &seed);
    cubin_close(&cubin);
    return size;
}
