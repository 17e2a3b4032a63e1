/* Making a new cubin from parts of another. Sections and symbols keep the source's numbers until
 * the result is written; debug sections are always left out, and so is Mercury code, which would
 * undo the changes. */
#ifndef WARPMETER_BINARY_CUBIN_EDIT_H
#define WARPMETER_BINARY_CUBIN_EDIT_H

#include "binary/cubin.h"

typedef struct {
    Elf64_Shdr header;
    const char *name;
    bool kept;
    Span original;
    Buffer changed; /* stands in for the original once it has data */
} EditedSection;

typedef struct {
    Elf64_Sym entry;
    const char *name;
} EditedSymbol;

/* A symbol is written if its section is, or if it has none. */
typedef struct {
    const Cubin *source;
    Buffer sections;    /* EditedSection */
    Buffer symbols;     /* EditedSymbol */
    Buffer relocations; /* Relocation; with a `table` of 0, it goes in its section's RELA table */
} CubinEdit;

/* Starts with every other section kept. */
bool cubin_edit_init(CubinEdit *edit, const Cubin *source, Status *status);
void cubin_edit_clear(CubinEdit *edit);

static inline EditedSection *cubin_edit_section(const CubinEdit *edit, uint32_t section) {
    return &BUFFER_ITEMS(&edit->sections, EditedSection)[section];
}

static inline EditedSymbol *cubin_edit_symbol(const CubinEdit *edit, uint32_t symbol) {
    return &BUFFER_ITEMS(&edit->symbols, EditedSymbol)[symbol];
}

/* The section's bytes as they now are, and a copy of them for changing. */
Span cubin_edit_bytes(const CubinEdit *edit, uint32_t section);
Buffer *cubin_edit_change(CubinEdit *edit, uint32_t section);
/* Takes the buffer over. */
void cubin_edit_replace(CubinEdit *edit, uint32_t section, Buffer *bytes);

/* Names are borrowed until the write. Both give the new number, or 0 if out of memory. */
uint32_t cubin_edit_add_section(CubinEdit *edit, const char *name, Elf64_Shdr header);
uint32_t cubin_edit_add_symbol(CubinEdit *edit, const char *name, Elf64_Sym entry);

/* Fills an empty buffer with the new cubin. The edit can only be cleared afterwards. */
bool cubin_edit_write(CubinEdit *edit, Buffer *cubin, Status *status);

#endif
