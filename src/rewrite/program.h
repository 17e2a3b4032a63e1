/* The decoded code of one kernel and of every function that it can call. */
#ifndef WARPMETER_REWRITE_PROGRAM_H
#define WARPMETER_REWRITE_PROGRAM_H

#include "binary/cubin.h"
#include "sass/decode.h"

#define NO_SITE UINT32_MAX

/* One code section. In whole-program builds it also holds the kernel's callees. */
typedef struct {
    uint32_t section, symbol;
    uint32_t first, end; /* its sites */
    uint32_t skipped;    /* words before the first site: a preamble that is copied, not counted */
    bool pointed_to;     /* a call through an absolute pointer may reach it */
} Function;

enum {
    SITE_ENTRY = 1, /* reached by its address: a function, return point or table's case */
    SITE_RETURN_POINT = 2,
    SITE_IN_COLLECTIVE = 4, /* may run for lanes that wait in another collective region */
    SITE_SYSTEM_CALL = 8,   /* into the driver's code: printf, malloc, assert */
    SITE_POINTER_CALL = 16, /* through an absolute pointer */
    SITE_ANCHORED = 32,     /* adds a register to the start of its section */
    SITE_PINNED = 64,       /* reads its own address, so it must run at its old offset */
    SITE_REPEATED = 128,    /* a workaround that does nothing, but must come just before the next */
    SITE_ATTACHED = 256,    /* no probe may stand before it */
    SITE_PARKED = 512,      /* runs while a register's value is parked */
};

/* An instruction in its place. */
typedef struct {
    Instruction instruction;
    uint32_t function;
    uint32_t target; /* the site whose address the word holds, or NO_SITE */
    unsigned marks;
} Site;

/* Where a call, or a jump through a table, can go. */
typedef struct {
    uint32_t from, to;
} Jump;

typedef struct {
    const Cubin *cubin;
    const Arch *arch;
    Function *functions; /* the kernel's is first, and its first site is the entry */
    Site *sites;
    Jump *jumps; /* ordered by `from` */
    uint32_t function_count, site_count, jump_count;
    unsigned registers;
    Span preamble;          /* words that must stay at the start of the kernel's section */
    bool runs_foreign_code; /* that comes back, and may have changed uniform registers */
} Program;

bool program_load(const Cubin *cubin, const Buffer *relocations, uint32_t kernel_symbol,
                  Program *program, Status *status);
void program_clear(Program *program);

/* The function in that section, or NULL. */
const Function *program_function_in(const Program *program, uint32_t section);

/* The site at a byte offset of the function, or NO_SITE. */
uint32_t function_site_at(const Function *function, uint64_t offset);

static inline uint32_t program_offset_of(const Program *program, uint32_t site) {
    const Function *function = &program->functions[program->sites[site].function];
    return (site - function->first + function->skipped) * WORD_BYTES;
}

#endif
