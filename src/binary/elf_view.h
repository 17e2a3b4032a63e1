/* The little that finding GPU code needs from a 64-bit ELF file, host code or cubin. */
#ifndef WARPMETER_BINARY_ELF_VIEW_H
#define WARPMETER_BINARY_ELF_VIEW_H

#include <elf.h>

#include "base/span.h"
#include "base/status.h"

/* Borrows the file's bytes. */
typedef struct {
    Span file;
    Elf64_Ehdr header;
    uint64_t section_count;
    Span section_names;
} ElfView;

bool elf_view_has_magic(Span file);
bool elf_view_init(ElfView *view, Span file, Status *status);

/* The bytes of the first section of that name; empty if there is none. */
bool elf_view_find_section(const ElfView *view, const char *name, Span *bytes, Status *status);

/* The size of an ELF file in memory. It trusts the headers, having nothing to check them by. */
size_t elf_view_size_at(const void *file);

#endif
