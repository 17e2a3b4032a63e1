#include "store/splits.h"

#include "store/sources.h"

void splits_create_schema(Database *database) {
    database_run(database, "CREATE TABLE wm_split(code INTEGER, position INTEGER, slot INTEGER,\n"
                           "  PRIMARY KEY(code, position)) WITHOUT ROWID");
}

void splits_write(Database *database, uint32_t code_id, const CodeEvent *code) {
    sqlite3_stmt *insert =
        database_prepare(database, "INSERT OR IGNORE INTO wm_split VALUES(?, ?, ?)");
    for (uint32_t i = 0; i < code->header.term_count; i++) {
        WireTerm term = code_event_term(code, i);
        if (term.tally == TALLY_DIVERGENT_BRANCHES)
            DATABASE_WRITE(database, insert, sql_number(code_id), sql_number(term.instruction),
                           sql_number(term.slot));
    }
    sqlite3_finalize(insert);
}

bool splits_read(Database *database, uint32_t code_id, const Listing *listing, Buffer *splits) {
    if (!database_has_lines(database))
        return false;
    sqlite3_stmt *row = database_prepare(
        database, "SELECT position, slot FROM wm_split WHERE code = ? ORDER BY position");
    for (database_seek(row, code_id); database_step(database, row);) {
        Split split = {column_optional(row, 0), column_optional(row, 1)};
        if (split.slot < listing->slot_count)
            buffer_append(splits, &split, sizeof split);
        else
            database_fail(database, "a kernel's branches are invalid");
    }
    sqlite3_finalize(row);
    return true;
}
