/* Gathers the source lines of a kernel's instructions into a WireLines. */
#ifndef WARPMETER_REWRITE_DESCRIPTION_LINES_H
#define WARPMETER_REWRITE_DESCRIPTION_LINES_H

#include "base/intern.h"
#include "binary/lines.h"
#include "rewrite/program.h"
#include "wire/lines.h"

/* Start with {.program = program}. */
typedef struct {
    const Program *program;
    Interner paths, places;
    Buffer files, runs;
    uint32_t count, function;
    LineTable *table;  /* of that function */
    Buffer row_places; /* by the table's row: its place plus one, or 0 */
    bool failed;
} LineMap;

/* Takes the next instruction, function by function. Its file and line are WIRE_NONE if unknown. */
WirePlace line_map_add(LineMap *map, uint32_t function, uint32_t offset);
void line_map_append_paths(const LineMap *map, Buffer *payload);
/* Appends nothing if no instruction had a line. Clears the map. */
void line_map_finish(LineMap *map, Buffer *payload);

#endif
