/* Source lines of a cubin that was built with -lineinfo or -G. */
#ifndef WARPMETER_BINARY_LINES_H
#define WARPMETER_BINARY_LINES_H

#include "binary/cubin.h"

/* A table whose paths add up to more is not read: many files can share one long folder. */
#define LINES_MAX_PATH_BYTES ((size_t)16 << 20)

typedef struct LineTable LineTable;

typedef struct {
    const char *path;        /* lives as long as the table */
    uint64_t modified, size; /* of the file, when it was compiled; 0 if unknown */
    bool of_toolkit;
    uint32_t line;
    uint32_t caller; /* the row of the call that it was inlined at, or 0 */
} LineRow;

/* For one code section. NULL if the cubin has no sound table for it, or memory is short. */
LineTable *lines_read(const Cubin *cubin, uint32_t section);
void lines_free(LineTable *table);

/* Rows count from 1, and a caller's is the lower. Lines in the toolkit's own headers are passed
 * over, unless there is no other: then the innermost stands alone. 0 if the offset has no line. */
uint32_t lines_find(const LineTable *table, uint32_t offset);
LineRow lines_row(const LineTable *table, uint32_t row);

#endif
