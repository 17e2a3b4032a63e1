#include "store/source_text.h"

#include "base/text.h"

#define MAX_LINE_WIDTH 400

/* The cursor is at the start of line `number`. */
typedef struct {
    Span contents;
    size_t at;
    uint64_t number;
} LineCursor;

static Span next_line(LineCursor *cursor) {
    const uint8_t *start = cursor->contents.data + cursor->at;
    size_t left = cursor->contents.size - cursor->at;
    const uint8_t *end = memchr(start, '\n', left);
    Span line = {start, end ? (size_t)(end - start) : left};
    cursor->at += line.size + (end != NULL);
    cursor->number++;
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

static void write_lines(Database *database, uint32_t file, Span contents) {
    sqlite3_stmt *wanted =
        database_prepare(database, "SELECT line FROM wanted WHERE file = ? ORDER BY line");
    sqlite3_stmt *insert =
        database_prepare(database, "INSERT OR REPLACE INTO wm_text VALUES(?, ?, ?)");
    LineCursor cursor = {.contents = contents, .number = 1};
    Buffer text = {0};
    for (database_seek(wanted, file); database_step(database, wanted);) {
        uint64_t line = column_optional(wanted, 0);
        while (cursor.at < contents.size && cursor.number <= line + SOURCE_CONTEXT) {
            uint64_t number = cursor.number;
            Span bytes = next_line(&cursor);
            if (number + SOURCE_CONTEXT < line)
                continue;
            text.size = 0;
            buffer_append(&text, bytes.data, bytes.size);
            text.size = text_prefix_size(text_string(&text), MAX_LINE_WIDTH);
            DATABASE_WRITE(database, insert, sql_number(file), sql_number((int64_t)number),
                           sql_text(text_string(&text)));
        }
    }
    if (text.failed)
        database_fail(database, "out of memory");
    buffer_clear(&text);
    sqlite3_finalize(wanted);
    sqlite3_finalize(insert);
}

static void fill(Database *database, SourceFinder find) {
    database_run(database, "CREATE TEMP TABLE wanted(file, line, PRIMARY KEY(file, line));"
                           "INSERT OR IGNORE INTO wanted SELECT file, line FROM wm_place");
    sqlite3_stmt *row =
        database_prepare(database, "SELECT id, path, modified, size, state FROM wm_file");
    sqlite3_stmt *update = database_prepare(database, "UPDATE wm_file SET state = ? WHERE id = ?");
    while (database_step(database, row)) {
        StoredFile file = column_file(row);
        if (file.state == SOURCE_WITHHELD || file.state == SOURCE_MATCHES)
            continue;
        Buffer contents = {0};
        SourceState state = find(&file, &contents);
        if (state > file.state && !contents.failed) {
            write_lines(database, file.id, buffer_span(&contents));
            DATABASE_WRITE(database, update, sql_number(state), sql_number(file.id));
        }
        buffer_clear(&contents);
    }
    sqlite3_finalize(row);
    sqlite3_finalize(update);
}

static bool lacks_text(Database *database) {
    if (!database_has_lines(database))
        return false;
    sqlite3_stmt *row =
        database_prepare(database, "SELECT 1 FROM wm_file WHERE state IN (0, 2, 3)");
    bool lacks = database_step(database, row);
    sqlite3_finalize(row);
    return lacks;
}

bool source_text_store(const char *path, SourceFinder find, Status *status) {
    Database database;
    database_open(&database, path, true);
    if (lacks_text(&database)) {
        /* With a journal, so that a full disk costs only the text. */
        database_run(&database, "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = MEMORY; BEGIN");
        fill(&database, find);
        database_run(&database, "COMMIT");
    }
    database_close(&database);
    return !database.failed || status_fail(status, "%s", database.error.message);
}

/* Temporary tables hide those of the same name. */
void source_text_lend(Recording *recording, SourceFinder find) {
    Database *database = &recording->database;
    if (!lacks_text(database))
        return;
    database_run(database,
                 "CREATE TEMP TABLE wm_file(id INTEGER PRIMARY KEY, path, modified, size, state);"
                 "CREATE TEMP TABLE wm_text(file, line, text, PRIMARY KEY(file, line));"
                 "INSERT INTO wm_file SELECT id, path, modified, size, state FROM main.wm_file;"
                 "INSERT INTO wm_text SELECT file, line, text FROM main.wm_text");
    fill(database, find);
}
