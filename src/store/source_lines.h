/* Writes the source lines that come with a kernel's code or sites. */
#ifndef WARPMETER_STORE_SOURCE_LINES_H
#define WARPMETER_STORE_SOURCE_LINES_H

#include "store/database.h"
#include "wire/lines.h"

/* A WireLines, checked. Borrows the payload. All zero is no lines. */
typedef struct {
    WireLines header;
    Span files, places, runs, paths;
} LinesEvent;

/* Lines belong to a code, under its id, or to a trace's set of sites, under this. */
#define OWNER_OF_SITES(id) (-1 - (int64_t)(id))

/* From `at` to the payload's end, for `count` instructions or sites. */
bool lines_event_parse(Span payload, size_t at, uint32_t count, LinesEvent *lines, Status *status);

void source_lines_create_schema(Database *database);
void source_lines_write(Database *database, int64_t owner, const LinesEvent *lines);

#endif
