#include "binary/cubin.h"

#include <stdlib.h>

enum {
    MACHINE_CUDA = 190,
    ABI_WITH_SHIFTED_SM = 8
};

static void *copy_table(Span bytes, uint64_t offset, uint64_t size) {
    Span table;
    if (!size || !span_slice(bytes, offset, size, &table))
        return NULL;
    void *copy = malloc(table.size);
    return copy ? memcpy(copy, table.data, table.size) : NULL;
}

/* Sections and names may overlap, so a small file could stand for a huge one. */
static bool add_contents(uint64_t *contents, uint64_t size, Status *status) {
    *contents += size;
    return *contents <= CUBIN_MAX_CONTENTS ||
           status_fail(status, "the cubin's sections and names are over the limit of 2 GiB");
}

static bool read_sections(Cubin *cubin, uint64_t *contents, Status *status) {
    const Elf64_Ehdr *header = &cubin->header;
    if (header->e_shoff && !header->e_shnum) /* the count is then in the first section */
        return status_fail(status, "the cubin is over the limit of %d sections", SHN_LORESERVE - 1);
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
        return status_fail(status, "the cubin's section table is damaged");
    cubin->section_count = header->e_shnum;
    cubin->sections =
        copy_table(cubin->bytes, header->e_shoff, cubin->section_count * sizeof(Elf64_Shdr));
    if (!cubin->sections)
        return status_fail(status, "the cubin is cut short");
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        const Elf64_Shdr *section = &cubin->sections[i];
        const char *name = cubin_section_name(cubin, i);
        Span bytes;
        if (!name || section->sh_link >= cubin->section_count || section->sh_addralign > 1 << 20 ||
            (section->sh_type == SHT_PROGBITS &&
             !span_slice(cubin->bytes, section->sh_offset, section->sh_size, &bytes)))
            return status_fail(status, "section %u of the cubin is damaged", i);
        uint64_t size = cubin_section_bytes(cubin, i).size + section->sh_addralign + strlen(name);
        if (!add_contents(contents, size, status))
            return false;
        if (section->sh_type == SHT_SYMTAB)
            cubin->symbol_table = i;
    }
    return true;
}

static bool holds_names(const Cubin *cubin, uint32_t section) {
    return cubin->sections[section].sh_type == SHT_STRTAB;
}

static bool read_symbols(Cubin *cubin, uint64_t *contents, Status *status) {
    Span table = cubin_section_bytes(cubin, cubin->symbol_table);
    cubin->symbol_count = (uint32_t)(table.size / sizeof(Elf64_Sym));
    cubin->symbols = copy_table(table, 0, cubin->symbol_count * sizeof(Elf64_Sym));
    if (!cubin->symbol_table || !cubin->symbols)
        return status_fail(status, "the cubin has no symbol table");
    if (!holds_names(cubin, cubin->header.e_shstrndx) ||
        !holds_names(cubin, cubin->sections[cubin->symbol_table].sh_link))
        return status_fail(status, "the cubin has no table of names");
    for (uint32_t i = 0; i < cubin->symbol_count; i++) {
        const char *name = cubin_symbol_name(cubin, i);
        if (!name || cubin->symbols[i].st_shndx >= cubin->section_count)
            return status_fail(status, "symbol %u of the cubin is damaged", i);
        if (!add_contents(contents, strlen(name), status))
            return false;
    }
    for (uint32_t i = 0; i < cubin->section_count; i++)
        if (cubin_is_code(cubin, i) && cubin_code_symbol(cubin, i) >= cubin->symbol_count)
            return status_fail(status, "section %u of the cubin is damaged", i);
    return true;
}

bool cubin_open(Span bytes, Cubin *cubin, Status *status) {
    *cubin = (Cubin){.bytes = bytes};
    Elf64_Ehdr *header = &cubin->header;
    if (!span_read(bytes, 0, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != MACHINE_CUDA)
        return status_fail(status, "not a 64-bit cubin");
    bool shifted = header->e_ident[EI_ABIVERSION] >= ABI_WITH_SHIFTED_SM;
    cubin->sm = header->e_flags >> (shifted ? 8 : 0) & 0xff;
    uint64_t contents = 0;
    if (read_sections(cubin, &contents, status) && read_symbols(cubin, &contents, status))
        return true;
    cubin_close(cubin);
    return false;
}

void cubin_close(Cubin *cubin) {
    free(cubin->sections);
    free(cubin->symbols);
    *cubin = (Cubin){0};
}

Span cubin_section_bytes(const Cubin *cubin, uint32_t section) {
    const Elf64_Shdr *header = &cubin->sections[section];
    Span bytes = {0};
    if (header->sh_type != SHT_NOBITS)
        span_slice(cubin->bytes, header->sh_offset, header->sh_size, &bytes);
    return bytes;
}

const char *cubin_section_name(const Cubin *cubin, uint32_t section) {
    return span_string(cubin_section_bytes(cubin, cubin->header.e_shstrndx),
                       cubin->sections[section].sh_name);
}

const char *cubin_symbol_name(const Cubin *cubin, uint32_t symbol) {
    return span_string(cubin_section_bytes(cubin, cubin->sections[cubin->symbol_table].sh_link),
                       cubin->symbols[symbol].st_name);
}

bool cubin_has_mercury(const Cubin *cubin) {
    for (uint32_t i = 1; i < cubin->section_count; i++)
        if (cubin->sections[i].sh_flags & SHF_CUDA_MERCURY)
            return true;
    return false;
}

bool cubin_is_code(const Cubin *cubin, uint32_t section) {
    return section < cubin->section_count && cubin->sections[section].sh_flags & SHF_EXECINSTR;
}

bool cubin_is_function(const Cubin *cubin, uint32_t symbol) {
    return ELF64_ST_TYPE(cubin->symbols[symbol].st_info) == STT_FUNC &&
           cubin_is_code(cubin, cubin->symbols[symbol].st_shndx);
}

bool cubin_is_kernel(const Cubin *cubin, uint32_t symbol) {
    const Elf64_Sym *entry = &cubin->symbols[symbol];
    return cubin_is_function(cubin, symbol) && entry->st_other & STO_CUDA_ENTRY &&
           (cubin->sections[entry->st_shndx].sh_flags & (SHF_ALLOC | SHF_CUDA_MERCURY)) ==
               SHF_ALLOC;
}

uint32_t cubin_find_kernel(const Cubin *cubin, const char *name) {
    for (uint32_t i = 1; i < cubin->symbol_count; i++)
        if (cubin_is_kernel(cubin, i) && !strcmp(cubin_symbol_name(cubin, i), name))
            return i;
    return 0;
}

uint32_t cubin_section_owner(const Cubin *cubin, uint32_t section) {
    if (cubin_is_code(cubin, section))
        return section;
    uint32_t info = cubin->sections[section].sh_info;
    return section != cubin->symbol_table && cubin_is_code(cubin, info) ? info : 0;
}

uint32_t cubin_find_section(const Cubin *cubin, uint32_t owner, const char *name_prefix) {
    for (uint32_t i = 1; i < cubin->section_count; i++)
        if (cubin_section_owner(cubin, i) == owner &&
            !strncmp(cubin_section_name(cubin, i), name_prefix, strlen(name_prefix)))
            return i;
    return 0;
}

bool cubin_list_relocations(const Cubin *cubin, Buffer *relocations, Status *status) {
    for (uint32_t table = 1; table < cubin->section_count; table++) {
        const Elf64_Shdr *header = &cubin->sections[table];
        if ((header->sh_type != SHT_REL && header->sh_type != SHT_RELA) ||
            header->sh_info >= cubin->section_count ||
            !(cubin->sections[header->sh_info].sh_flags & SHF_ALLOC))
            continue;
        size_t size = header->sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        Span bytes = cubin_section_bytes(cubin, table);
        Elf64_Rela entry = {0};
        for (size_t at = 0; span_read(bytes, at, &entry, size); at += size) {
            if (ELF64_R_SYM(entry.r_info) >= cubin->symbol_count)
                return status_fail(status, "a relocation in the cubin names no symbol");
            BUFFER_PUSH(relocations, Relocation, table, header->sh_info, ELF64_R_TYPE(entry.r_info),
                        ELF64_R_SYM(entry.r_info), entry.r_offset, entry.r_addend);
        }
    }
    return !relocations->failed || status_no_memory(status);
}

/* With an addend it is a return address. */
bool relocation_takes_function_address(const Cubin *cubin, const Relocation *relocation) {
    return cubin_is_function(cubin, relocation->symbol) && relocation->addend == 0 &&
           !relocation_is_call(relocation);
}
