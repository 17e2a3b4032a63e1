/* Reads source lines and their text. After an error, ask recording_check. */
#ifndef WARPMETER_STORE_SOURCES_H
#define WARPMETER_STORE_SOURCES_H

#include "store/reader.h"
#include "wire/lines.h"

/* A recording holds the text of the lines that have code, and of this many around each. */
#define SOURCE_CONTEXT 2

/* How a file compared with the one that was compiled. Only the last two have text. */
typedef enum {
    SOURCE_MISSING,    /* it was not found */
    SOURCE_WITHHELD,   /* a header of the toolkit */
    SOURCE_CHANGED,    /* its size differs */
    SOURCE_UNVERIFIED, /* its time differs, or the compiler noted none: it may have changed */
    SOURCE_MATCHES,
} SourceState;

const char *source_state_name(SourceState state);

typedef struct {
    const char *path; /* lives as long as the recording */
    uint32_t id;
    uint64_t modified, size;
    SourceState state;
} StoredFile;

/* The lines of one code, or of one set of sites. Every reference in them is checked. */
typedef struct {
    Buffer files;  /* StoredFile */
    Buffer places; /* WirePlace, which index `files` */
    Buffer runs;   /* WireRun */
} LineListing;

/* Empty where there are no lines. Clear it in any case. */
void line_listing_read(LineListing *listing, Recording *recording, int64_t owner);
/* The place of an instruction or site, or WIRE_NONE. */
uint32_t line_listing_place(const LineListing *listing, uint32_t position);
void line_listing_clear(LineListing *listing);

/* Start with {.recording = recording}, and clear it before that is closed. */
typedef struct {
    Recording *recording;
    sqlite3_stmt *query;
} TextReader;

/* NULL if the recording lacks it; else it lives as long as the recording. */
const char *text_reader_line(TextReader *reader, const StoredFile *file, uint32_t line);
void text_reader_clear(TextReader *reader);

bool database_has_lines(Database *database);
/* From id, path, modified, size and state. The path is the row's. */
StoredFile column_file(sqlite3_stmt *row);

#endif
