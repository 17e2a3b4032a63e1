/* SQLite with a sticky error, so that a run of statements needs one check at its end. */
#ifndef WARPMETER_STORE_DATABASE_H
#define WARPMETER_STORE_DATABASE_H

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/status.h"
#include "wire/events.h"

typedef struct {
    sqlite3 *handle;
    bool failed;
    Status error; /* the first one */
} Database;

typedef struct {
    bool known;
    int64_t number;
    const char *text;
    const void *blob; /* of `number` bytes */
} SqlValue;

/* With no path, it is temporary. */
void database_open(Database *database, const char *path, bool writable);
/* For writing, with SQLite's locks. */
void database_open_locking(Database *database, const char *path);
/* Finalises every statement too. */
void database_close(Database *database);
void database_fail(Database *database, const char *message);
void database_run(Database *database, const char *sql);
/* NULL after a failure, which the functions below accept. */
sqlite3_stmt *database_prepare(Database *database, const char *sql);
/* The same for text that was built up, which it clears. */
sqlite3_stmt *database_prepare_built(Database *database, Buffer *sql);
/* Whether there is another row. */
bool database_step(Database *database, sqlite3_stmt *statement);
bool database_has_table(Database *database, const char *name);
/* Starts a query afresh, with `key` as its parameter. */
void database_seek(sqlite3_stmt *statement, int64_t key);
void database_write(Database *database, sqlite3_stmt *statement, const SqlValue *values,
                    size_t count);

#define DATABASE_WRITE(database, statement, ...)                                                   \
    do {                                                                                           \
        const SqlValue row_[] = {__VA_ARGS__};                                                     \
        database_write(database, statement, row_, COUNT_OF(row_));                                 \
    } while (0)

/* Rows of numbers for one table. Many to a statement take half the time. */
typedef struct {
    sqlite3_stmt *one, *many;
    size_t columns;
    Buffer values; /* SqlValue */
} Batch;

void batch_open(Batch *batch, Database *database, const char *table, size_t columns);
/* A row whose id is taken is dropped. */
void batch_add(Batch *batch, Database *database, const SqlValue *row);
/* These write the rows that are left. */
void batch_flush(Batch *batch, Database *database);
void batch_close(Batch *batch, Database *database);

static inline SqlValue sql_number(int64_t number) {
    return (SqlValue){.known = true, .number = number};
}

static inline SqlValue sql_number_if(bool known, int64_t number) {
    return (SqlValue){.known = known, .number = number};
}

/* WIRE_NONE is NULL. */
static inline SqlValue sql_optional(uint32_t number) {
    return sql_number_if(number != WIRE_NONE, number);
}

/* NULL and "" are NULL. */
static inline SqlValue sql_text(const char *text) {
    return (SqlValue){.known = text && *text, .text = text};
}

static inline SqlValue sql_blob(Span bytes) {
    return (SqlValue){.known = true, .number = (int64_t)bytes.size, .blob = bytes.data};
}

/* The inverses of sql_optional and sql_text. */
uint32_t column_optional(sqlite3_stmt *row, int column);
const char *column_text(sqlite3_stmt *row, int column);

#endif
