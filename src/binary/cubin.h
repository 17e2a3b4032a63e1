/* Reading a cubin: an ELF file of GPU code. A Cubin borrows the caller's bytes. */
#ifndef WARPMETER_BINARY_CUBIN_H
#define WARPMETER_BINARY_CUBIN_H

#include "base/buffer.h"
#include "base/status.h"

#include <elf.h>

enum {
    SHT_CUDA_INFO = 0x70000000,
    SHT_CUDA_CALLGRAPH = 0x70000001,
    SHT_CUDA_PROTOTYPE = 0x70000002,
    SHF_CUDA_MERCURY = 0x10000000,
    STO_CUDA_ENTRY = 0x10,
    /* A code section's sh_info holds its symbol, and in some cubins its register count above. */
    CODE_SYMBOL_BITS = 24,
};

enum {
    R_CUDA_64 = 2,
    R_CUDA_G64 = 4,
    R_CUDA_ABS32_LO_32 = 56,
    R_CUDA_ABS32_HI_32 = 57,
    R_CUDA_ABS47_34 = 58,
    R_CUDA_ABS55_16_34 = 75,
};

/* Of its sections, their padding and all names, each counted as often as it is used. */
#define CUBIN_MAX_CONTENTS ((uint64_t)2 << 30)

/* Opening checks every section's bounds and name, and every symbol's name and section. */
typedef struct {
    Span bytes;
    Elf64_Ehdr header;
    Elf64_Shdr *sections;
    Elf64_Sym *symbols;
    uint32_t section_count, symbol_count;
    uint32_t symbol_table; /* its section */
    unsigned sm;
    bool from_ptx; /* compiled in this run, so its line table dates the sources as they are now */
} Cubin;

typedef struct {
    uint32_t table;   /* the REL or RELA section that lists it */
    uint32_t section; /* the one that it changes */
    uint32_t type, symbol;
    uint64_t offset;
    int64_t addend; /* 0 in a REL table, which keeps it in place */
} Relocation;

bool cubin_open(Span bytes, Cubin *cubin, Status *status);
void cubin_close(Cubin *cubin);

/* Empty for a section that takes no room in the file. */
Span cubin_section_bytes(const Cubin *cubin, uint32_t section);
const char *cubin_section_name(const Cubin *cubin, uint32_t section);
const char *cubin_symbol_name(const Cubin *cubin, uint32_t symbol);

/* These give 0 when there is none. The owner of a section is the code section that it serves. */
uint32_t cubin_find_kernel(const Cubin *cubin, const char *name);
uint32_t cubin_section_owner(const Cubin *cubin, uint32_t section);
uint32_t cubin_find_section(const Cubin *cubin, uint32_t owner, const char *name_prefix);

/* Whether it holds a second form of its code, from which a driver can make code for another chip.
 */
bool cubin_has_mercury(const Cubin *cubin);
bool cubin_is_code(const Cubin *cubin, uint32_t section);
bool cubin_is_function(const Cubin *cubin, uint32_t symbol); /* one defined here */
bool cubin_is_kernel(const Cubin *cubin, uint32_t symbol);

static inline uint32_t cubin_code_symbol(const Cubin *cubin, uint32_t section) {
    return cubin->sections[section].sh_info & ((1U << CODE_SYMBOL_BITS) - 1);
}

/* Appends a Relocation for each entry that changes a loaded section; debug data is left out. */
bool cubin_list_relocations(const Cubin *cubin, Buffer *relocations, Status *status);

static inline bool relocation_is_call(const Relocation *relocation) {
    return relocation->type == R_CUDA_ABS47_34 || relocation->type == R_CUDA_ABS55_16_34;
}

/* Whether the relocation makes a pointer to a function that is defined here. */
bool relocation_takes_function_address(const Cubin *cubin, const Relocation *relocation);

#endif
