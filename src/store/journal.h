/* A database that is written in steps, each of which outlasts its writer's death or a full disk.
 * SQLite's journal lies beside it until it is closed. */
#ifndef WARPMETER_STORE_JOURNAL_H
#define WARPMETER_STORE_JOURNAL_H

#include "store/database.h"

/* Opens a new one, and begins its first step. A `page_size` of 0 leaves SQLite's. */
void journal_open(Database *database, const char *path, unsigned page_size);
/* Ends a step, and begins the next. */
void journal_commit(Database *database);
/* Ends the last, and waits for the disk. */
void journal_close(Database *database);

/* Opens one that a failure has closed, as of its last whole step, for a change that needs no room.
 */
void journal_reopen(Database *database, const char *path);

/* Takes back the unfinished step of a writer that is gone. Any other file is left alone. Fails if
 * the writer still lives. */
bool journal_recover(const char *path, Status *status);
/* For a database that is to go too. */
void journal_remove(const char *path);

#endif
