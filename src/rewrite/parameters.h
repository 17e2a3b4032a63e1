/* A twin takes one more parameter than its kernel: the address of its counters. So launches on
 * different streams can count apart. */
#ifndef WARPMETER_REWRITE_PARAMETERS_H
#define WARPMETER_REWRITE_PARAMETERS_H

#include "binary/cubin_edit.h"

/* Twins take just the table, unless they sample for the cache model or measure residence. */
typedef struct {
    uint64_t table;
    uint32_t first_level, first_threshold; /* the second is UINT32_MAX >> the first */
    uint64_t untimed_blocks;               /* residence_step less one */
} AddedParameter;

typedef struct {
    uint32_t added_bytes;
    uint32_t count, bytes; /* the kernel's own */
    uint32_t added_offset; /* of the added one, from the first */
    uint32_t bank_offset;  /* of the first, in constant bank 0 */
} Parameters;

/* Changes the kernel's attributes and its constant bank 0. */
bool parameters_add(CubinEdit *edit, uint32_t code_section, uint32_t added_bytes,
                    Parameters *parameters, Status *status);

#endif
