#include "store/journal.h"

#include <unistd.h>

#include "base/text.h"

/* The lock is held throughout, and tells journal_recover that the writer lives. */
static void begin(Database *database, unsigned page_size) {
    Buffer sql = {0};
    text_format(&sql,
                "PRAGMA page_size = %u; PRAGMA locking_mode = EXCLUSIVE; "
                "PRAGMA synchronous = OFF; BEGIN EXCLUSIVE",
                page_size);
    database_run(database, text_string(&sql));
    buffer_clear(&sql);
}

void journal_open(Database *database, const char *path, unsigned page_size) {
    database_open_locking(database, path);
    begin(database, page_size);
    if (!database->failed)
        return;
    database_close(database);
    database_open(database, path, true);
    begin(database, page_size);
}

void journal_commit(Database *database) {
    database_run(database, "COMMIT; BEGIN");
}

/* SQLite itself would wait for the disk five times. */
void journal_close(Database *database) {
    database_run(database, "COMMIT");
    sqlite3_file *file = NULL;
    if (!database->failed)
        sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    int result = file ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : SQLITE_OK;
    if (result != SQLITE_OK)
        database_fail(database, sqlite3_errstr(result));
    database_close(database);
}

void journal_reopen(Database *database, const char *path) {
    database_open(database, path, true);
    database_run(database, "SELECT 1 FROM sqlite_master; PRAGMA journal_mode = MEMORY");
}

static const char *name_journal(const char *path, Buffer *name) {
    text_format(name, "%s-journal", path);
    return text_string(name);
}

void journal_remove(const char *path) {
    Buffer name = {0};
    unlink(name_journal(path, &name));
    buffer_clear(&name);
}

static bool roll_back(const char *path, Status *status) {
    Database database;
    database_open_locking(&database, path);
    database_run(&database, "BEGIN EXCLUSIVE; SELECT 1 FROM sqlite_master");
    if (!database.failed)
        journal_remove(path); /* one that held no step */
    else if (sqlite3_errcode(database.handle) == SQLITE_BUSY)
        status_set(status, "'%.300s' is still being recorded; wait for its run to end", path);
    else
        status_set(status,
                   "'%.200s' was left unfinished, and cannot be repaired here (%.100s); copy it "
                   "and its -journal file to a local folder of yours",
                   path, database.error.message);
    database_close(&database);
    return !database.failed;
}

bool journal_recover(const char *path, Status *status) {
    Buffer name = {0};
    bool has_journal = access(path, F_OK) == 0 && access(name_journal(path, &name), F_OK) == 0;
    buffer_clear(&name);
    return !has_journal || roll_back(path, status);
}
