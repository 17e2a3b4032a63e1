#include "store/database.h"

#include "base/text.h"

#define BATCH_ROWS 64

void database_fail(Database *database, const char *message) {
    if (!database->failed)
        status_set(&database->error, "%s", message);
    database->failed = true;
}

static void check(Database *database, int result) {
    if (result != SQLITE_OK && result != SQLITE_DONE && result != SQLITE_ROW)
        database_fail(database, sqlite3_errmsg(database->handle));
}

static void open_with(Database *database, const char *path, bool writable, const char *system) {
    *database = (Database){0};
    /* SQLite gives a meaning of its own to names that start with "file:" or ":". */
    Buffer plain = {0};
    if (path)
        text_format(&plain, "%s%s", path[0] == '/' ? "" : "./", path);
    int access = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    check(database, sqlite3_open_v2(text_string(&plain), &database->handle,
                                    access | SQLITE_OPEN_NOMUTEX, system));
    buffer_clear(&plain);
}

/* No locks: a recording has one writer, then never changes, and cluster file systems often refuse
 * them. */
void database_open(Database *database, const char *path, bool writable) {
    open_with(database, path, writable, "unix-none");
}

void database_open_locking(Database *database, const char *path) {
    open_with(database, path, true, "unix");
}

void database_close(Database *database) {
    if (!database->handle)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(database->handle, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(database->handle);
    database->handle = NULL;
}

void database_run(Database *database, const char *sql) {
    if (!database->failed)
        check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

sqlite3_stmt *database_prepare(Database *database, const char *sql) {
    sqlite3_stmt *statement = NULL;
    if (!database->failed)
        check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    return statement;
}

sqlite3_stmt *database_prepare_built(Database *database, Buffer *sql) {
    if (sql->failed)
        database_fail(database, "out of memory");
    sqlite3_stmt *statement = database_prepare(database, text_string(sql));
    buffer_clear(sql);
    return statement;
}

bool database_step(Database *database, sqlite3_stmt *statement) {
    if (database->failed)
        return false;
    int result = sqlite3_step(statement);
    check(database, result);
    return result == SQLITE_ROW;
}

bool database_has_table(Database *database, const char *name) {
    sqlite3_stmt *row = database_prepare(database, "SELECT 1 FROM sqlite_master WHERE name = ?");
    if (row)
        sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    bool found = database_step(database, row);
    sqlite3_finalize(row);
    return found;
}

void database_seek(sqlite3_stmt *statement, int64_t key) {
    if (!statement)
        return;
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, key);
}

void database_write(Database *database, sqlite3_stmt *statement, const SqlValue *values,
                    size_t count) {
    for (size_t i = 0; i < count && !database->failed; i++) {
        int parameter = (int)i + 1;
        if (!values[i].known)
            check(database, sqlite3_bind_null(statement, parameter));
        else if (values[i].blob)
            check(database, sqlite3_bind_blob(statement, parameter, values[i].blob,
                                              (int)values[i].number, SQLITE_STATIC));
        else if (values[i].text)
            check(database,
                  sqlite3_bind_text(statement, parameter, values[i].text, -1, SQLITE_STATIC));
        else
            check(database, sqlite3_bind_int64(statement, parameter, values[i].number));
    }
    database_step(database, statement);
    sqlite3_reset(statement);
}

static sqlite3_stmt *prepare_rows(Database *database, const char *table, size_t columns,
                                  size_t rows) {
    Buffer sql = {0};
    text_format(&sql, "INSERT OR IGNORE INTO %s VALUES(?", table);
    for (size_t i = 1; i < rows * columns; i++)
        text_add(&sql, i % columns ? ",?" : "),(?");
    text_add(&sql, ")");
    return database_prepare_built(database, &sql);
}

void batch_open(Batch *batch, Database *database, const char *table, size_t columns) {
    *batch = (Batch){.one = prepare_rows(database, table, columns, 1),
                     .many = prepare_rows(database, table, columns, BATCH_ROWS),
                     .columns = columns};
}

void batch_add(Batch *batch, Database *database, const SqlValue *row) {
    buffer_append(&batch->values, row, batch->columns * sizeof *row);
    size_t count = BUFFER_COUNT(&batch->values, SqlValue);
    if (batch->values.failed)
        database_fail(database, "out of memory");
    if (count < BATCH_ROWS * batch->columns)
        return;
    database_write(database, batch->many, BUFFER_ITEMS(&batch->values, SqlValue), count);
    batch->values.size = 0;
}

void batch_flush(Batch *batch, Database *database) {
    for (size_t at = 0; at < BUFFER_COUNT(&batch->values, SqlValue); at += batch->columns)
        database_write(database, batch->one, BUFFER_ITEMS(&batch->values, SqlValue) + at,
                       batch->columns);
    batch->values.size = 0;
}

void batch_close(Batch *batch, Database *database) {
    batch_flush(batch, database);
    buffer_clear(&batch->values);
}

uint32_t column_optional(sqlite3_stmt *row, int column) {
    if (sqlite3_column_type(row, column) != SQLITE_INTEGER)
        return WIRE_NONE;
    int64_t number = sqlite3_column_int64(row, column);
    return number < 0 || number > WIRE_NONE ? WIRE_NONE : (uint32_t)number;
}

const char *column_text(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}
