/* Source lines, which end a WIRE_CODE or a WIRE_SITES if the cubin has any. */
#ifndef WARPMETER_WIRE_LINES_H
#define WARPMETER_WIRE_LINES_H

#include "wire/events.h"

/* Then: WireFile[file_count], WirePlace[place_count], WireRun[run_count], file_count paths. */
typedef struct {
    uint32_t file_count, place_count, run_count;
} WireLines;

typedef struct {
    uint64_t modified, size; /* as the compiler saw it, in seconds and bytes; 0 if it did not */
    uint32_t of_toolkit, unused;
} WireFile;

/* A line, as it was inlined at one chain of calls. */
typedef struct {
    uint32_t file, line;
    uint32_t caller; /* an earlier place, or WIRE_NONE */
} WirePlace;

/* Instructions or sites that follow one another and have one place. Runs come in order. */
typedef struct {
    uint32_t first, count, place;
} WireRun;

#endif
