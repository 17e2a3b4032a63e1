/* The input is a Preamble and Edits, which damage one of the files in the folder $FUZZ_RECORDINGS.
 * Changing rows reaches our readers, where changing bytes would mostly exercise SQLite's. */
#include "os/file.h"
#include "reports.h"
#include "store/database.h"

#include <glob.h>

#define MAX_EDITS 12

typedef struct {
    uint8_t file, other_file, command_line;
} Preamble;

typedef enum {
    SET_NUMBER,
    SET_SMALL_NUMBER,
    ADD_TO_NUMBER,
    SET_NULL,
    SET_REAL,
    SET_TEXT,
    SET_LONG_TEXT,
    SET_BLOB,
    SPLICE_BYTES,
    SPLICE_NUMBER,
    CUT_VALUE,
    DELETE_ROW,
    DROP_TABLE,
    CHANGE_FILE,
    CUT_FILE,
    ACTIONS
} Action;

typedef struct {
    uint8_t action, table, column;
    uint8_t row; /* every row, if it is one of the highest */
    uint32_t at; /* in the value or in the file */
    int64_t value;
} Edit;

/* With the column, as many times as needed. ?1 is the value, ?2 its bytes and ?3 the place. */
#define BEFORE "substr(CAST(%1$s AS BLOB), 1, ?3 %% (1 + length(%1$s)))"
#define AFTER "substr(CAST(%1$s AS BLOB), 2 + ?3 %% (1 + length(%1$s)))"
static const char *const new_values[] = {
    [SET_NUMBER] = "?1",
    [SET_SMALL_NUMBER] = "?1 %% 16",
    [ADD_TO_NUMBER] = "%1$s + ?1",
    [SET_NULL] = "NULL",
    [SET_REAL] = "?1 / 3.0",
    [SET_TEXT] = "CAST(?2 AS TEXT)",
    [SET_LONG_TEXT] = "replace(hex(zeroblob(?3 %% 400)), '00', CAST(?2 AS TEXT))",
    [SET_BLOB] = "?2",
    [SPLICE_BYTES] = (BEFORE " || substr(?2, 1, 1) || " AFTER),
    [SPLICE_NUMBER] = (BEFORE " || ?1 || " AFTER),
    [CUT_VALUE] = BEFORE,
};

static glob_t files;

static const char *file_at(size_t choice) {
    if (!files.gl_pathc) {
        char pattern[PATH_SIZE];
        REQUIRE(getenv("FUZZ_RECORDINGS") &&
                path_format(pattern, "%s/*", getenv("FUZZ_RECORDINGS")));
        REQUIRE(glob(pattern, 0, NULL, &files) == 0);
    }
    return files.gl_pathv[choice % files.gl_pathc];
}

/* Copies a value of the first column, counting round and round. False if there is none. */
static bool choose(Database *database, Buffer *query, size_t choice, char name[64]) {
    sqlite3_stmt *rows = database_prepare_built(database, query);
    size_t count = 0;
    while (database_step(database, rows))
        count++;
    for (size_t left = count ? 1 + choice % count : 0; left; left--)
        database_step(database, rows);
    if (count)
        snprintf(name, 64, "%s", column_text(rows, 0));
    sqlite3_finalize(rows);
    return count;
}

static bool choose_column(Database *database, const char *table, size_t choice, char name[64]) {
    Buffer query = {0};
    text_format(&query, "SELECT '`' || name || '`' FROM pragma_table_info('%s')", table);
    return choose(database, &query, choice, name);
}

/* One with rows, if a few tries find one. */
static bool choose_table(Database *database, size_t choice, char name[64]) {
    char ignored[64];
    Buffer query = {0};
    for (size_t next = choice; next < choice + 8; next++) {
        text_add(&query, "SELECT name FROM sqlite_master WHERE type = 'table'");
        if (!choose(database, &query, next, name))
            return false;
        text_format(&query, "SELECT 1 FROM %s LIMIT 1", name);
        if (choose(database, &query, 0, ignored))
            break;
    }
    return true;
}

static void edit_table(Database *database, const Edit *edit) {
    char table[64], column[64], first[64], second[64];
    Buffer sql = {0};
    if (!choose_table(database, edit->table, table) ||
        !choose_column(database, table, edit->column, column) ||
        !choose_column(database, table, 0, first) || !choose_column(database, table, 1, second))
        return;
    if (edit->action < DELETE_ROW) {
        text_format(&sql, "UPDATE OR REPLACE %s SET %s = ", table, column);
        text_format(&sql, new_values[edit->action], column);
    } else {
        text_format(&sql, "%s %s", edit->action == DELETE_ROW ? "DELETE FROM" : "DROP TABLE",
                    table);
    }
    if (edit->action != DROP_TABLE && edit->row < 192)
        text_format(&sql,
                    " WHERE (%1$s, %2$s) IS (SELECT %1$s, %2$s FROM %3$s LIMIT 1 "
                    "OFFSET %4$u %% max(1, (SELECT count(*) FROM %3$s)))",
                    first, second, table, edit->row);
    sqlite3_stmt *statement = database_prepare_built(database, &sql);
    if (!statement)
        return;
    sqlite3_bind_int64(statement, 1, edit->value);
    sqlite3_bind_blob(statement, 2, &edit->value, sizeof edit->value, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 3, edit->at);
    sqlite3_step(statement); /* which fails for a key of the wrong type */
    sqlite3_finalize(statement);
}

static void edit_bytes(const Edit *edit) {
    Span mapped;
    Buffer bytes = {0};
    Status status;
    REQUIRE_DONE(&status, file_map(INPUT, &mapped, &status));
    buffer_append(&bytes, mapped.data, mapped.size);
    file_unmap(mapped);
    size_t at = edit->at % (bytes.size + 1);
    if (edit->action == CUT_FILE)
        bytes.size = at;
    else if (at < bytes.size)
        bytes.data[at] = (uint8_t)edit->value;
    REQUIRE_DONE(&status, file_write(INPUT, buffer_span(&bytes), &status));
    buffer_clear(&bytes);
}

static void damage(const Edit *edits, size_t count) {
    Database database;
    database_open(&database, INPUT, true);
    database_run(&database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    for (size_t i = 0; i < count; i++)
        if (edits[i].action < CHANGE_FILE)
            edit_table(&database, &edits[i]);
    REQUIRE(!database.failed);
    database_close(&database);
    for (size_t i = 0; i < count; i++)
        if (edits[i].action >= CHANGE_FILE)
            edit_bytes(&edits[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Span input = {data, size}, sound;
    Preamble preamble;
    Edit edits[MAX_EDITS];
    Status status;
    size_t count = 0;
    if (!span_read(input, 0, &preamble, sizeof preamble))
        return 0;
    for (; count < MAX_EDITS &&
           span_read(input, sizeof preamble + count * sizeof(Edit), &edits[count], sizeof(Edit));
         count++)
        edits[count].action %= ACTIONS;
    REQUIRE_DONE(&status, file_map(file_at(preamble.file), &sound, &status) &&
                              file_write(INPUT, sound, &status));
    file_unmap(sound);
    damage(edits, count);
    int code = run_command_line(preamble.command_line, file_at(preamble.other_file));
    REQUIRE(code == 0 || count || preamble.command_line || !strstr(file_at(preamble.file), ".wm"));
    return 0;
}

static Edit random_edit(unsigned *seed) {
    /* Powers of two and their neighbours are where sizes and sums wrap. */
    uint64_t value = (UINT64_C(1) << pick(seed, 64)) - 1 + pick(seed, 3);
    if (pick(seed, 2))
        value = (UINT64_C(1) << (const int[]){0, 1, 31, 32, 56, 63}[pick(seed, 6)]) - pick(seed, 3);
    return (Edit){.action = (uint8_t)(pick(seed, 2) ? SET_NUMBER : pick(seed, ACTIONS)),
                  .table = (uint8_t)pick(seed, 256),
                  .column = (uint8_t)pick(seed, 256),
                  .row = (uint8_t)pick(seed, 256),
                  .at = (uint32_t)pick(seed, 1 << 20),
                  .value = (int64_t)(pick(seed, 8) ? value : -value)};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    size_t how = pick(&seed, 8);
    if (size < sizeof(Preamble) || max_size < sizeof(Preamble) + MAX_EDITS * sizeof(Edit))
        return LLVMFuzzerMutate(data, size, max_size);
    size_t count = (size - sizeof(Preamble)) / sizeof(Edit);
    if (how == 0) {
        data[pick(&seed, 4) ? offsetof(Preamble, command_line) : pick(&seed, 2)] =
            (uint8_t)pick(&seed, 256);
        return size;
    }
    if (how == 1) {
        mutate_in_place(data, (Span){data, size}, &seed);
        return size;
    }
    size_t place = pick(&seed, count < MAX_EDITS ? count + 1 : MAX_EDITS);
    Edit edit = random_edit(&seed);
    memcpy(data + sizeof(Preamble) + place * sizeof edit, &edit, sizeof edit);
    return place == count ? sizeof(Preamble) + (count + 1) * sizeof edit : size;
}
