/* A cubin around one kernel's code, with a variable, a relocation and the usual attributes. */
#ifndef WARPMETER_TESTS_SMALL_CUBIN_H
#define WARPMETER_TESTS_SMALL_CUBIN_H

#include "binary/attributes.h"

enum {
    SMALL_NAMES = 1,
    SMALL_SYMBOLS,
    SMALL_MODULE_INFO,
    SMALL_KERNEL_INFO,
    SMALL_RELOCATIONS,
    SMALL_ADDRESSES,
    SMALL_PARAMETERS,
    SMALL_CODE,
    SMALL_VARIABLES,
    SMALL_SECTION_COUNT,

    SMALL_KERNEL_SYMBOL = 1,
    SMALL_VARIABLE_SYMBOL,
    SMALL_PARAMETER_OFFSET = 0x210,
};

static inline void small_add_list(Buffer *records, uint8_t id, const void *words, size_t size) {
    attribute_append(records, &(Attribute){ATTRIBUTE_FORMAT_LIST, id, 0, {words, size}});
}

static inline uint32_t small_add_name(Buffer *names, const char *name) {
    uint32_t offset = (uint32_t)names->size;
    buffer_append_string(names, name);
    return offset;
}

static inline void small_fill_sections(Buffer *contents, unsigned registers, Span jump_tables) {
    Buffer *names = &contents[SMALL_NAMES], *symbols = &contents[SMALL_SYMBOLS];
    small_add_name(names, "");
    buffer_extend(symbols, sizeof(Elf64_Sym));
    BUFFER_PUSH(symbols, Elf64_Sym, small_add_name(names, "k"), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                STO_CUDA_ENTRY, SMALL_CODE, 0, contents[SMALL_CODE].size);
    BUFFER_PUSH(symbols, Elf64_Sym, small_add_name(names, "total"),
                ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, SMALL_VARIABLES, 0, 8);

    const uint32_t count[] = {SMALL_KERNEL_SYMBOL, registers}, frame[] = {SMALL_KERNEL_SYMBOL, 0};
    const uint32_t bank[] = {0, SMALL_PARAMETER_OFFSET | 8 << 16}, pointer[] = {0, 0, 8 << 18};
    small_add_list(&contents[SMALL_MODULE_INFO], ATTRIBUTE_REGISTER_COUNT, count, sizeof count);
    small_add_list(&contents[SMALL_MODULE_INFO], ATTRIBUTE_FRAME_SIZE, frame, sizeof frame);
    Buffer *info = &contents[SMALL_KERNEL_INFO];
    small_add_list(info, ATTRIBUTE_PARAMETER_BANK, bank, sizeof bank);
    small_add_list(info, ATTRIBUTE_PARAMETER, pointer, sizeof pointer);
    small_add_list(info, ATTRIBUTE_JUMP_TARGETS, jump_tables.data, jump_tables.size);

    BUFFER_PUSH(&contents[SMALL_RELOCATIONS], Elf64_Rela, 0,
                ELF64_R_INFO(SMALL_VARIABLE_SYMBOL, R_CUDA_64), 0);
    buffer_extend(&contents[SMALL_ADDRESSES], 8);
    buffer_extend(&contents[SMALL_PARAMETERS], SMALL_PARAMETER_OFFSET + 8);
    buffer_extend(&contents[SMALL_VARIABLES], 8);
}

/* `jump_tables` is the list of an ATTRIBUTE_JUMP_TARGETS. */
static inline Buffer small_cubin(Span code, unsigned registers, Span jump_tables) {
    static const struct {
        const char *name;
        uint32_t type, flags, link, info;
    } sections[SMALL_SECTION_COUNT] = {
        {"", SHT_NULL, 0, 0, 0},
        {".strtab", SHT_STRTAB, 0, 0, 0},
        {".symtab", SHT_SYMTAB, 0, SMALL_NAMES, 1},
        {".nv.info", SHT_CUDA_INFO, 0, SMALL_SYMBOLS, 0},
        {".nv.info.k", SHT_CUDA_INFO, 0, SMALL_SYMBOLS, SMALL_CODE},
        {".rela.nv.constant4", SHT_RELA, 0, SMALL_SYMBOLS, SMALL_ADDRESSES},
        {".nv.constant4", SHT_PROGBITS, SHF_ALLOC, 0, 0},
        {".nv.constant0.k", SHT_PROGBITS, SHF_ALLOC, 0, SMALL_CODE},
        {".text.k", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, SMALL_SYMBOLS, SMALL_KERNEL_SYMBOL},
        {".nv.global.init", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 0, 0},
    };
    Buffer contents[SMALL_SECTION_COUNT] = {0}, file = {0};
    Elf64_Shdr headers[SMALL_SECTION_COUNT] = {0};
    buffer_append(&contents[SMALL_CODE], code.data, code.size);
    small_fill_sections(contents, registers, jump_tables);
    for (int i = 1; i < SMALL_SECTION_COUNT; i++)
        headers[i] =
            (Elf64_Shdr){.sh_name = small_add_name(&contents[SMALL_NAMES], sections[i].name),
                         .sh_type = sections[i].type,
                         .sh_flags = sections[i].flags,
                         .sh_link = sections[i].link,
                         .sh_info = sections[i].info,
                         .sh_addralign = 8};
    uint64_t offset = sizeof(Elf64_Ehdr) + sizeof headers;
    for (int i = 1; i < SMALL_SECTION_COUNT; i++) {
        headers[i].sh_offset = offset;
        headers[i].sh_size = contents[i].size;
        offset += contents[i].size;
    }
    BUFFER_PUSH(
        &file, Elf64_Ehdr,
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, 1, 0x41, 8},
        .e_type = ET_EXEC, .e_machine = 190, .e_flags = 90 << 8, .e_shoff = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = SMALL_SECTION_COUNT,
        .e_shstrndx = SMALL_NAMES);
    buffer_append(&file, headers, sizeof headers);
    for (int i = 1; i < SMALL_SECTION_COUNT; i++) {
        buffer_append(&file, contents[i].data, contents[i].size);
        buffer_clear(&contents[i]);
    }
    return file;
}

#endif
