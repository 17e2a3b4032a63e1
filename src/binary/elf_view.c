#include "binary/elf_view.h"

static bool read_section(const ElfView *view, uint64_t index, Elf64_Shdr *section) {
    return span_read(view->file, view->header.e_shoff + index * sizeof *section, section,
                     sizeof *section);
}

bool elf_view_has_magic(Span file) {
    return file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

static bool read_section_table(ElfView *view) {
    const Elf64_Ehdr *header = &view->header;
    Elf64_Shdr first, names;
    if (header->e_shentsize != sizeof first || !read_section(view, 0, &first))
        return false;
    /* Values that do not fit the header's 16 bits are kept in the first section. */
    view->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    uint64_t names_index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    return view->section_count <= (view->file.size - header->e_shoff) / sizeof first &&
           names_index < view->section_count && read_section(view, names_index, &names) &&
           span_slice(view->file, names.sh_offset, names.sh_size, &view->section_names);
}

bool elf_view_init(ElfView *view, Span file, Status *status) {
    *view = (ElfView){.file = file};
    if (!elf_view_has_magic(file) || !span_read(file, 0, &view->header, sizeof view->header))
        return status_fail(status, "the ELF header is cut short");
    if (view->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        view->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return status_fail(status, "only 64-bit little-endian ELF files can be read");
    if (view->header.e_shoff && !read_section_table(view))
        return status_fail(status, "the ELF section table is damaged or cut short");
    return true;
}

bool elf_view_find_section(const ElfView *view, const char *name, Span *bytes, Status *status) {
    *bytes = (Span){0};
    Elf64_Shdr section;
    for (uint64_t i = 0; i < view->section_count && read_section(view, i, &section); i++) {
        const char *found = span_string(view->section_names, section.sh_name);
        if (!found || strcmp(found, name) != 0 || section.sh_type == SHT_NOBITS)
            continue;
        return span_slice(view->file, section.sh_offset, section.sh_size, bytes) ||
               status_fail(status, "section %s runs past the end of the file", name);
    }
    return true;
}

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* NVIDIA's sections for shared, local and zeroed memory have a size but no bytes in the file. In
 * relocatable cubins they have types of their own in place of SHT_NOBITS. */
static bool occupies_file(const Elf64_Shdr *section) {
    enum {
        CUDA_GLOBAL = 0x70000007,
        CUDA_LOCAL = 0x70000009,
        CUDA_SHARED = 0x7000000a
    };
    uint32_t type = section->sh_type;
    return type != SHT_NULL && type != SHT_NOBITS && type != CUDA_GLOBAL && type != CUDA_LOCAL &&
           type != CUDA_SHARED;
}

size_t elf_view_size_at(const void *file) {
    const uint8_t *bytes = file;
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return sizeof header;
    uint64_t size =
        larger(sizeof header, header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
    if (!header.e_shoff)
        return size;

    Elf64_Shdr section;
    memcpy(&section, bytes + header.e_shoff, sizeof section);
    uint64_t count = header.e_shnum ? header.e_shnum : section.sh_size;
    for (uint64_t i = 0; i < count; i++) {
        memcpy(&section, bytes + header.e_shoff + i * sizeof section, sizeof section);
        if (occupies_file(&section))
            size = larger(size, section.sh_offset + section.sh_size);
    }
    return larger(size, header.e_shoff + count * sizeof section);
}
