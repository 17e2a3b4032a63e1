#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <ar.h>
#include <cmocka.h>
#include <elf.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "binary/fatbin.h"

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    KIND_LTO = 8
};
enum {
    LZ4 = 0x2000,
    ZSTD = 0x8000,
    SCRAMBLED = 0x10000,
    EXACT = 0x100000,
    FAMILY = 0x200000
};

static const char ptx[] = "// .target sm_10\n/* .version */ .version 8.0\n"
                          ".target debug, sm_90a\n.address_size 64\n";
static Status status;

static Span text_span(const char *text) {
    return (Span){(const uint8_t *)text, strlen(text)};
}

static void put(Buffer *buffer, size_t offset, uint64_t value, size_t size) {
    memcpy(buffer->data + offset, &value, size);
}

static void add_entry(Buffer *container, unsigned kind, unsigned sm, uint64_t flags, Span code) {
    enum {
        HEADER_SIZE = 72
    };
    char packed[512];
    Span payload = {(const uint8_t *)packed, 0};
    if (flags & LZ4)
        payload.size =
            LZ4_compress_default((const char *)code.data, packed, (int)code.size, sizeof packed);
    else if (flags & ZSTD)
        payload.size = ZSTD_compress(packed, sizeof packed, code.data, code.size, 1);
    else
        payload = code;

    if (!container->size) {
        buffer_extend(container, 16);
        put(container, 0, FATBIN_MAGIC | 1ull << 32 | 16ull << 48, 8);
    }
    size_t at = container->size;
    buffer_extend(container, HEADER_SIZE);
    buffer_append(container, payload.data, payload.size);
    buffer_align(container, 8);
    put(container, at, kind, 2);
    put(container, at + 4, HEADER_SIZE, 4);
    put(container, at + 8, round_up(payload.size, 8), 8);
    put(container, at + 28, sm, 4);
    put(container, at + 40, flags, 8);
    if (flags & (LZ4 | ZSTD)) {
        put(container, at + 16, payload.size, 4);
        put(container, at + 56, code.size, 8);
    }
    put(container, 8, container->size - 16, 8);
}

static Buffer sample_container(void) {
    Buffer container = {0};
    add_entry(&container, KIND_CUBIN, 80, 0, text_span("8 bytes!"));
    add_entry(&container, KIND_CUBIN, 90, LZ4 | EXACT, text_span("lz4 lz4 lz4 lz4 lz4 lz4 lz4"));
    add_entry(&container, KIND_CUBIN, 100, ZSTD | FAMILY, text_span("zstd zstd zstd zstd zstd"));
    add_entry(&container, KIND_PTX, 75, 0, text_span("padded text"));
    add_entry(&container, KIND_PTX, 90, ZSTD, text_span(ptx));
    add_entry(&container, KIND_LTO, 90, ZSTD | SCRAMBLED, text_span("IR"));
    return container;
}

/* The section's bytes come last, after the table. */
static Buffer elf_with_section(uint16_t machine, const char *name, Span bytes) {
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
        .e_machine = machine,
        .e_shoff = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 4,
        .e_shstrndx = 1,
    };
    size_t names_at = sizeof header + 4 * sizeof(Elf64_Shdr), names_size = strlen(name) + 2;
    Elf64_Shdr sections[4] = {
        [1] = {.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names_size},
        [2] = {.sh_type = SHT_NOBITS, .sh_offset = names_at, .sh_size = 1 << 20},
        [3] = {1, SHT_PROGBITS, .sh_offset = names_at + names_size, .sh_size = bytes.size},
    };
    Buffer file = {0};
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, sections, sizeof sections);
    buffer_append_string(&file, "");
    buffer_append_string(&file, name);
    buffer_append(&file, bytes.data, bytes.size);
    return file;
}

static Buffer sample_program(void) {
    Buffer container = sample_container(), section = {0};
    buffer_append(&section, container.data, container.size);
    buffer_extend(&section, 24);
    buffer_append(&section, container.data, container.size);
    Buffer file = elf_with_section(EM_X86_64, ".nv_fatbin", buffer_span(&section));
    buffer_clear(&container);
    buffer_clear(&section);
    return file;
}

static Buffer sample_archive(void) {
    Buffer archive = {0}, object = sample_program();
    Span members[] = {text_span("odd"), buffer_span(&object), buffer_span(&object)};
    buffer_append(&archive, ARMAG, SARMAG);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        char header[96];
        snprintf(header, sizeof header, "%-48s%-10zu" ARFMAG, "member/", members[i].size);
        buffer_append(&archive, header, sizeof(struct ar_hdr));
        buffer_append(&archive, members[i].data, members[i].size);
        buffer_align(&archive, 2);
    }
    buffer_clear(&object);
    return archive;
}

static CodeEntry only_entry(Span image) {
    Buffer entries = {0};
    assert_true(image_list_entries(image, &entries, &status));
    CodeEntry entry = {0};
    assert_int_equal(entries.size, sizeof entry);
    span_read(buffer_span(&entries), 0, &entry, sizeof entry);
    buffer_clear(&entries);
    return entry;
}

/* -1 if the file is refused. */
static int count_images(Span file) {
    Buffer images = {0};
    int count = image_list_in_file(file, &images, &status) ? (int)BUFFER_COUNT(&images, Span) : -1;
    buffer_clear(&images);
    return count;
}

static void container_entries_are_listed_and_unpacked(void **state) {
    (void)state;
    static const struct {
        CodeEntry entry;
        const char *code;
    } expected[] = {
        {{CODE_CUBIN, PACKING_RAW, .sm = 80}, "8 bytes!"},
        {{CODE_CUBIN, PACKING_LZ4, 90, .exact_chip = true}, "lz4 lz4 lz4 lz4 lz4 lz4 lz4"},
        {{CODE_CUBIN, PACKING_ZSTD, 100, .family_only = true}, "zstd zstd zstd zstd zstd"},
        {{CODE_PTX, PACKING_RAW, .sm = 75}, "padded text"},
        {{CODE_PTX, PACKING_ZSTD, .sm = 90}, ptx},
        {{CODE_OTHER, PACKING_UNKNOWN, .sm = 90}, NULL},
    };
    Buffer container = sample_container(), entries = {0}, code = {0};
    assert_true(image_list_entries(buffer_span(&container), &entries, &status));
    assert_int_equal(BUFFER_COUNT(&entries, CodeEntry), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const CodeEntry *entry = &BUFFER_ITEMS(&entries, CodeEntry)[i];
        assert_int_equal(entry->kind, expected[i].entry.kind);
        assert_int_equal(entry->packing, expected[i].entry.packing);
        assert_int_equal(entry->sm, expected[i].entry.sm);
        assert_int_equal(entry->exact_chip, expected[i].entry.exact_chip);
        assert_int_equal(entry->family_only, expected[i].entry.family_only);
        assert_int_equal(code_entry_unpack(entry, &code, &status), expected[i].code != NULL);
        if (expected[i].code) {
            assert_int_equal(code.size, strlen(expected[i].code) + (entry->kind == CODE_PTX));
            assert_memory_equal(code.data, expected[i].code, code.size);
        }
    }
    buffer_clear(&container);
    buffer_clear(&entries);
    buffer_clear(&code);
}

static void a_wrong_unpacked_size_is_refused(void **state) {
    (void)state;
    static const uint64_t flags[] = {LZ4, ZSTD};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        Buffer container = {0}, code = {0};
        add_entry(&container, KIND_PTX, 90, flags[i], text_span(ptx));
        CodeEntry entry = only_entry(buffer_span(&container));
        const uint64_t sizes[] = {0, strlen(ptx) - 1, strlen(ptx) + 1, FATBIN_MAX_UNPACKED + 1};
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            entry.unpacked_size = sizes[j];
            assert_false(code_entry_unpack(&entry, &code, &status));
            assert_int_equal(code.size, 0);
        }
        buffer_clear(&container);
        buffer_clear(&code);
    }
}

static void a_bare_cubin_names_its_target_in_every_layout(void **state) {
    (void)state;
    static const struct {
        uint8_t abi;
        uint32_t flags;
        uint8_t compat;
        unsigned sm;
        bool exact_chip;
    } cases[] = {
        {7, 0x00500556, 0, 86, false}, {7, 0x005a0d5a, 0, 90, true}, {8, 0x0a00640a, 0, 100, true},
        {8, 0x06005a04, 0, 90, false}, {8, 0x06005a04, 1, 90, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint8_t compat[] = {4, 1, 4, 0, 2, 9, 1, 0, 2, 9, cases[i].compat, 0};
        Buffer cubin = elf_with_section(EM_CUDA, ".nv.compat", (Span){compat, sizeof compat});
        put(&cubin, EI_ABIVERSION, cases[i].abi, 1);
        put(&cubin, offsetof(Elf64_Ehdr, e_flags), cases[i].flags, 4);
        CodeEntry entry = only_entry(buffer_span(&cubin));
        assert_int_equal(entry.kind, CODE_CUBIN);
        assert_int_equal(entry.sm, cases[i].sm);
        assert_int_equal(entry.exact_chip, cases[i].exact_chip);
        assert_int_equal(count_images(buffer_span(&cubin)), 1);
        buffer_clear(&cubin);
    }
}

static void ptx_names_its_target_outside_comments(void **state) {
    (void)state;
    CodeEntry entry = only_entry(text_span(ptx));
    assert_int_equal(entry.kind, CODE_PTX);
    assert_int_equal(entry.sm, 90);
    assert_true(entry.exact_chip);
    assert_true(only_entry(text_span(".version 8.8 .target sm_100f")).family_only);

    static const char *const refused[] = {"", "/* .version", ".version 8.0 .entry sm_90",
                                          ".version 8.0 .target debug .global sm_90"};
    Buffer entries = {0};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(image_list_entries(text_span(refused[i]), &entries, &status));
}

static void images_are_found_in_every_kind_of_file(void **state) {
    (void)state;
    Buffer files[] = {sample_container(), sample_program(), sample_archive(),
                      elf_with_section(EM_X86_64, ".text", text_span("host code")),
                      elf_with_section(EM_X86_64, ".nv_fatbin", text_span("something else"))};
    static const int counts[] = {1, 2, 4, 0, -1};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(count_images(buffer_span(&files[i])), counts[i]);
        buffer_clear(&files[i]);
    }
    assert_int_equal(count_images(text_span(ptx)), 1);
    assert_int_equal(count_images(text_span("#!/bin/sh\n")), -1);
    assert_int_equal(count_images((Span){0}), -1);
}

static void an_image_is_measured_from_its_pointer(void **state) {
    (void)state;
    Buffer container = sample_container();
    Buffer cubin = elf_with_section(EM_CUDA, ".text.k", text_span("after the table"));
    FatbinWrapper wrapper = {FATBIN_WRAPPER_MAGIC, 1, container.data, NULL};
    assert_int_equal(image_at(container.data).size, container.size);
    assert_int_equal(image_at(&wrapper).size, container.size);
    assert_ptr_equal(image_at(&wrapper).data, container.data);
    assert_int_equal(image_at(cubin.data).size, cubin.size);
    assert_int_equal(image_at(ptx).size, sizeof ptx);
    assert_int_equal(image_at(NULL).size, 0);
    buffer_clear(&container);
    buffer_clear(&cubin);
}

/* The entries that remain, as the digits of their first positions. */
static void assert_ranking(unsigned sm, bool ptx_only, const char *expected) {
    static const CodeEntry all[] = {
        {CODE_PTX, .sm = 80},
        {CODE_PTX, .sm = 80},
        {CODE_CUBIN, .sm = 80},
        {CODE_CUBIN, .sm = 86},
        {CODE_CUBIN, .sm = 90},
        {CODE_CUBIN, .sm = 90, .exact_chip = true},
        {CODE_OTHER, .sm = 90},
        {CODE_PTX, .sm = 100, .family_only = true},
        {CODE_CUBIN, .sm = 100, .finalizable = true},
        {CODE_CUBIN, .sm = 100},
    };
    Buffer entries = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        CodeEntry entry = all[i];
        entry.unpacked_size = '0' + i;
        buffer_append(&entries, &entry, sizeof entry);
    }
    code_entries_rank(&entries, sm, ptx_only);
    char order[COUNT_OF(all) + 1] = "";
    for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++)
        order[i] = (char)BUFFER_ITEMS(&entries, CodeEntry)[i].unpacked_size;
    assert_string_equal(order, expected);
    buffer_clear(&entries);
}

static void entries_are_ranked_as_the_driver_chooses(void **state) {
    (void)state;
    assert_ranking(75, false, "");
    assert_ranking(80, false, "210");
    assert_ranking(89, false, "3210");
    assert_ranking(90, false, "5410");
    assert_ranking(90, true, "10");
    assert_ranking(91, false, "410");
    assert_ranking(103, false, "98710");
    assert_ranking(120, false, "10");
}

static void assert_inside(Span part, Span whole) {
    assert_true(part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

/* Reads all that the file claims to hold, and returns how many entries unpacked. */
static size_t unpack_everything(Span file) {
    Buffer images = {0}, entries = {0}, code = {0};
    size_t unpacked = 0;
    image_list_in_file(file, &images, &status);
    for (size_t i = 0; i < BUFFER_COUNT(&images, Span); i++) {
        assert_inside(BUFFER_ITEMS(&images, Span)[i], file);
        image_list_entries(BUFFER_ITEMS(&images, Span)[i], &entries, &status);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++) {
        const CodeEntry *entry = &BUFFER_ITEMS(&entries, CodeEntry)[i];
        assert_inside(entry->payload, file);
        if (entry->unpacked_size < 4096)
            unpacked += code_entry_unpack(entry, &code, &status);
    }
    buffer_clear(&images);
    buffer_clear(&entries);
    buffer_clear(&code);
    return unpacked;
}

static void damaged_files_never_yield_bytes_outside_them(void **state) {
    (void)state;
    Buffer files[] = {sample_container(), sample_program(), sample_archive()};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Buffer *file = &files[i];
        size_t intact = unpack_everything(buffer_span(file));
        assert_int_equal(intact, 5 << i);
        for (size_t at = 1; at + 1 < file->size; at++) {
            /* A copy of the exact size lets a memory checker see a read past the cut. */
            uint8_t *cut = memcpy(malloc(at), file->data, at);
            assert_true(unpack_everything((Span){cut, at}) < intact);
            free(cut);
            file->data[at] ^= 0xff;
            unpack_everything(buffer_span(file));
            file->data[at] ^= 0xff;
        }
        buffer_clear(file);
    }
}

static void no_memory_is_spent_on_a_size_that_the_data_cannot_have(void **state) {
    (void)state;
    const uint64_t packings[] = {LZ4, ZSTD};
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        Buffer container = {0}, entries = {0}, code = {0};
        add_entry(&container, KIND_CUBIN, 90, packings[i], text_span("some code"));
        assert_true(image_list_entries(buffer_span(&container), &entries, &status));
        CodeEntry *entry = BUFFER_ITEMS(&entries, CodeEntry);
        entry->unpacked_size = 100000;
        assert_false(code_entry_unpack(entry, &code, &status));
        assert_non_null(strstr(status.message, "damaged"));
        entry->unpacked_size = FATBIN_MAX_UNPACKED + 1;
        assert_false(code_entry_unpack(entry, &code, &status));
        assert_non_null(strstr(status.message, "1 GiB"));
        assert_int_equal(code.capacity, 0);
        buffer_clear(&container);
        buffer_clear(&entries);
    }
}

static void a_container_with_too_many_entries_is_refused(void **state) {
    (void)state;
    Buffer container = {0}, entries = {0};
    for (int i = 0; i < FATBIN_MAX_ENTRIES; i++)
        add_entry(&container, KIND_CUBIN, 90, 0, text_span("code"));
    assert_true(image_list_entries(buffer_span(&container), &entries, &status));
    add_entry(&container, KIND_CUBIN, 90, 0, text_span("code"));
    assert_false(image_list_entries(buffer_span(&container), &entries, &status));
    assert_non_null(strstr(status.message, "limit of 10000 entries"));
    assert_int_equal(BUFFER_COUNT(&entries, CodeEntry), FATBIN_MAX_ENTRIES);
    buffer_clear(&container);
    buffer_clear(&entries);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(container_entries_are_listed_and_unpacked),
        cmocka_unit_test(a_wrong_unpacked_size_is_refused),
        cmocka_unit_test(no_memory_is_spent_on_a_size_that_the_data_cannot_have),
        cmocka_unit_test(a_container_with_too_many_entries_is_refused),
        cmocka_unit_test(a_bare_cubin_names_its_target_in_every_layout),
        cmocka_unit_test(ptx_names_its_target_outside_comments),
        cmocka_unit_test(images_are_found_in_every_kind_of_file),
        cmocka_unit_test(an_image_is_measured_from_its_pointer),
        cmocka_unit_test(entries_are_ranked_as_the_driver_chooses),
        cmocka_unit_test(damaged_files_never_yield_bytes_outside_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
