/* Source lines of a cubin that was built with -lineinfo or -G. */
#ifndef WARPMETER_BINARY_LINES_H
#define WARPMETER_BINARY_LINES_H

#include "binary/cubin.h"

typedef struct LineTable LineTable;

/* For one code section. NULL if the cubin has no sound table for it, or memory is short. */
LineTable *lines_read(const Cubin *cubin, uint32_t section);
void lines_free(LineTable *table);

/* The innermost line that lies outside the toolkit's own headers, or else the innermost. The path
 * lives as long as the table. False if the offset has none. */
bool lines_find(const LineTable *table, uint32_t offset, const char **path, uint32_t *line);

#endif
