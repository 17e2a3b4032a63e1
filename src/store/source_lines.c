#include "store/source_lines.h"

#include "store/sources.h"

// clang-format off
static const char schema[] =
    "CREATE TABLE wm_file(id INTEGER PRIMARY KEY, path TEXT, modified INTEGER, size INTEGER,\n"
    "  state INTEGER);\n"
    "CREATE UNIQUE INDEX wm_file_version ON wm_file(path, modified, size);\n"
    "CREATE TABLE wm_text(file INTEGER, line INTEGER, text TEXT,\n"
    "  PRIMARY KEY(file, line)) WITHOUT ROWID;\n"
    "CREATE TABLE wm_place(owner INTEGER, place INTEGER, file INTEGER, line INTEGER,\n"
    "  caller INTEGER, PRIMARY KEY(owner, place)) WITHOUT ROWID;\n"
    "CREATE TABLE wm_line(owner INTEGER, position INTEGER, length INTEGER, place INTEGER,\n"
    "  PRIMARY KEY(owner, position)) WITHOUT ROWID;\n"
    "CREATE VIEW source_files AS SELECT path AS file, nullif(modified, 0) AS modified,\n"
    "  nullif(size, 0) AS size, CASE state WHEN 0 THEN 'missing' WHEN 1 THEN 'withheld'\n"
    "    WHEN 2 THEN 'changed' WHEN 3 THEN 'unverified' ELSE 'matches' END AS state FROM wm_file;\n"
    "CREATE VIEW source_text AS SELECT path AS file, line, coalesce(text, '') AS text\n"
    "  FROM wm_text t JOIN wm_file f ON f.id = t.file;\n"
    "CREATE VIEW wm_chain AS WITH RECURSIVE chain(owner, place, depth, file, line, caller) AS (\n"
    "    SELECT owner, place, 0, file, line, caller FROM wm_place UNION ALL\n"
    "    SELECT c.owner, c.place, depth + 1, p.file, p.line, p.caller FROM chain c\n"
    "    JOIN wm_place p ON p.owner = c.owner AND p.place = c.caller)\n"
    "  SELECT owner, place, depth, path AS file, c.line AS line, text\n"
    "  FROM chain c JOIN wm_file f ON f.id = c.file\n"
    "  LEFT JOIN wm_text t ON t.file = c.file AND t.line = c.line;\n"
    "CREATE VIEW instruction_lines AS SELECT t.code AS code, f.name AS function,\n"
    "  t.start + i.key * stride AS address, depth, file, line, text\n"
    "  FROM wm_stretch t CROSS JOIN wm_code e ON e.id = t.code\n"
    "  CROSS JOIN wm_function f ON f.code = t.code AND f.position = t.function\n"
    "  CROSS JOIN json_each(t.opcodes) i CROSS JOIN wm_line l ON l.owner = t.code\n"
    "    AND l.position = (SELECT max(position) FROM wm_line\n"
    "      WHERE owner = t.code AND position <= t.position + i.key)\n"
    "    AND t.position + i.key < l.position + l.length\n"
    "  CROSS JOIN wm_chain c ON c.owner = t.code AND c.place = l.place;\n"
    "CREATE VIEW kernel_lines AS SELECT kernel, file, line, text, sum(warps) AS warps,\n"
    "  sum(threads) AS threads, sum(threads_on) AS threads_on\n"
    "  FROM kernel_instructions JOIN (SELECT * FROM instruction_lines WHERE depth = 0 LIMIT -1)\n"
    "  USING (code, function, address) GROUP BY kernel, file, line, text;\n";
// clang-format on
_Static_assert(SOURCE_MISSING == 0 && SOURCE_WITHHELD == 1 && SOURCE_MATCHES == 4,
               "recordings hold these numbers");

#define ITEM(span, index, item) span_read(span, (index) * sizeof(item), &(item), sizeof(item))

static bool take(Span payload, size_t *at, size_t size, Span *part) {
    bool whole = span_slice(payload, *at, size, part);
    *at += size;
    return whole;
}

static bool is_sound(const LinesEvent *lines, uint32_t count) {
    const WireLines *header = &lines->header;
    size_t at = 0;
    for (uint32_t i = 0; i < header->file_count; i++) {
        const char *path = span_string(lines->paths, at);
        if (!path)
            return false;
        at += strlen(path) + 1;
    }
    WirePlace place;
    for (uint32_t i = 0; ITEM(lines->places, i, place); i++)
        if (place.file >= header->file_count || place.line == WIRE_NONE ||
            (place.caller != WIRE_NONE && place.caller >= i))
            return false;
    WireRun run;
    for (uint64_t i = 0, end = 0; ITEM(lines->runs, i, run); i++) {
        if (run.place >= header->place_count || run.first < end || !run.count)
            return false;
        end = (uint64_t)run.first + run.count;
        if (end > count)
            return false;
    }
    return true;
}

bool lines_event_parse(Span payload, size_t at, uint32_t count, LinesEvent *lines, Status *status) {
    *lines = (LinesEvent){0};
    if (at == payload.size)
        return true;
    WireLines *header = &lines->header;
    bool whole = span_read(payload, at, header, sizeof *header);
    at += sizeof *header;
    return (whole && take(payload, &at, header->file_count * sizeof(WireFile), &lines->files) &&
            take(payload, &at, header->place_count * sizeof(WirePlace), &lines->places) &&
            take(payload, &at, header->run_count * sizeof(WireRun), &lines->runs) &&
            span_slice(payload, at, payload.size - at, &lines->paths) && is_sound(lines, count)) ||
           status_fail(status, "a kernel's source lines are invalid");
}

void source_lines_create_schema(Database *database) {
    database_run(database, schema);
}

/* Appends the id of each. */
static void write_files(Database *database, const LinesEvent *lines, Buffer *ids) {
    sqlite3_stmt *insert =
        database_prepare(database, "INSERT OR IGNORE INTO wm_file VALUES(NULL, ?, ?, ?, ?)");
    sqlite3_stmt *find = database_prepare(
        database, "SELECT id FROM wm_file WHERE modified = ? AND size = ? AND path = ?");
    const char *path = (const char *)lines->paths.data;
    WireFile file;
    for (uint32_t i = 0; find && ITEM(lines->files, i, file); i++, path += strlen(path) + 1) {
        const char *name = *path ? path : "?";
        DATABASE_WRITE(database, insert, sql_text(name), sql_number((int64_t)file.modified),
                       sql_number((int64_t)file.size),
                       sql_number(file.of_toolkit ? SOURCE_WITHHELD : SOURCE_MISSING));
        database_seek(find, (int64_t)file.modified);
        sqlite3_bind_int64(find, 2, (int64_t)file.size);
        sqlite3_bind_text(find, 3, name, -1, SQLITE_STATIC);
        BUFFER_PUSH(ids, uint32_t, database_step(database, find) ? column_optional(find, 0) : 0);
    }
    sqlite3_finalize(insert);
    sqlite3_finalize(find);
    if (ids->failed)
        database_fail(database, "out of memory");
}

void source_lines_write(Database *database, int64_t owner, const LinesEvent *lines) {
    if (!lines->header.run_count)
        return;
    Buffer files = {0};
    write_files(database, lines, &files);
    sqlite3_stmt *insert = database_prepare(database, "INSERT INTO wm_place VALUES(?, ?, ?, ?, ?)");
    WirePlace place;
    for (uint32_t i = 0; files.size && !database->failed && ITEM(lines->places, i, place); i++)
        DATABASE_WRITE(database, insert, sql_number(owner), sql_number(i),
                       sql_number(BUFFER_ITEMS(&files, uint32_t)[place.file]),
                       sql_number(place.line), sql_optional(place.caller));
    sqlite3_finalize(insert);
    insert = database_prepare(database, "INSERT INTO wm_line VALUES(?, ?, ?, ?)");
    WireRun run;
    for (uint32_t i = 0; ITEM(lines->runs, i, run); i++)
        DATABASE_WRITE(database, insert, sql_number(owner), sql_number(run.first),
                       sql_number(run.count), sql_number(run.place));
    sqlite3_finalize(insert);
    buffer_clear(&files);
}
