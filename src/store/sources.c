#include "store/sources.h"

#include "base/bisect.h"

const char *source_state_name(SourceState state) {
    static const char *const names[] = {"missing", "withheld", "changed", "unverified", "matches"};
    return names[state];
}

bool database_has_lines(Database *database) {
    sqlite3_stmt *row =
        database_prepare(database, "SELECT 1 FROM sqlite_master WHERE name = 'wm_line'");
    bool has = database_step(database, row);
    sqlite3_finalize(row);
    return has;
}

StoredFile column_file(sqlite3_stmt *row) {
    uint32_t state = column_optional(row, 4);
    return (StoredFile){.id = column_optional(row, 0),
                        .path = column_text(row, 1),
                        .modified = (uint64_t)sqlite3_column_int64(row, 2),
                        .size = (uint64_t)sqlite3_column_int64(row, 3),
                        .state = state <= SOURCE_MATCHES ? (SourceState)state : SOURCE_MISSING};
}

static uint32_t file_of_row(LineListing *listing, Recording *recording, sqlite3_stmt *row) {
    StoredFile file = column_file(row);
    uint32_t count = (uint32_t)BUFFER_COUNT(&listing->files, StoredFile);
    for (uint32_t i = 0; i < count; i++)
        if (BUFFER_ITEMS(&listing->files, StoredFile)[i].id == file.id)
            return i;
    file.path = recording_keep_text(recording, file.path);
    buffer_append(&listing->files, &file, sizeof file);
    return count;
}

static bool read_places(LineListing *listing, Recording *recording, int64_t owner) {
    sqlite3_stmt *row = database_prepare(
        &recording->database, "SELECT id, path, modified, size, state, line, caller, place "
                              "FROM wm_place CROSS JOIN wm_file ON id = file WHERE owner = ? "
                              "ORDER BY place");
    database_seek(row, owner);
    bool valid = true;
    for (uint32_t i = 0; valid && database_step(&recording->database, row); i++) {
        WirePlace place = {file_of_row(listing, recording, row), column_optional(row, 5),
                           column_optional(row, 6)};
        valid = column_optional(row, 7) == i && place.line != WIRE_NONE &&
                (place.caller == WIRE_NONE || place.caller < i);
        buffer_append(&listing->places, &place, sizeof place);
    }
    sqlite3_finalize(row);
    return valid;
}

static bool read_runs(LineListing *listing, Database *database, int64_t owner) {
    sqlite3_stmt *row = database_prepare(
        database, "SELECT position, length, place FROM wm_line WHERE owner = ? ORDER BY position");
    database_seek(row, owner);
    bool valid = true;
    while (valid && database_step(database, row)) {
        WireRun run = {column_optional(row, 0), column_optional(row, 1), column_optional(row, 2)};
        valid = run.place < BUFFER_COUNT(&listing->places, WirePlace);
        buffer_append(&listing->runs, &run, sizeof run);
    }
    sqlite3_finalize(row);
    return valid;
}

void line_listing_read(LineListing *listing, Recording *recording, int64_t owner) {
    *listing = (LineListing){0};
    Database *database = &recording->database;
    if (!database_has_lines(database))
        return;
    bool valid = read_places(listing, recording, owner) && read_runs(listing, database, owner);
    if (listing->files.failed || listing->places.failed || listing->runs.failed)
        database_fail(database, "out of memory");
    if (!valid)
        database_fail(database, "a kernel's source lines are invalid");
    if (database->failed)
        line_listing_clear(listing);
}

uint32_t line_listing_place(const LineListing *listing, uint32_t position) {
    const WireRun *runs = BUFFER_ITEMS(&listing->runs, WireRun);
    size_t after = 0;
    BISECT(after, BUFFER_COUNT(&listing->runs, WireRun), runs[after].first <= position);
    return after && position - runs[after - 1].first < runs[after - 1].count ? runs[after - 1].place
                                                                             : WIRE_NONE;
}

void line_listing_clear(LineListing *listing) {
    buffer_clear(&listing->files);
    buffer_clear(&listing->places);
    buffer_clear(&listing->runs);
}

const char *text_reader_line(TextReader *reader, const StoredFile *file, uint32_t line) {
    Database *database = &reader->recording->database;
    if (file->state < SOURCE_UNVERIFIED)
        return NULL;
    if (!reader->query)
        reader->query =
            database_prepare(database, "SELECT text FROM wm_text WHERE file = ? AND line = ?");
    if (!reader->query)
        return NULL;
    database_seek(reader->query, file->id);
    sqlite3_bind_int64(reader->query, 2, line);
    return database_step(database, reader->query)
               ? recording_keep_text(reader->recording, column_text(reader->query, 0))
               : NULL;
}

void text_reader_clear(TextReader *reader) {
    sqlite3_finalize(reader->query);
    reader->query = NULL;
}
