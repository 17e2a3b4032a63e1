#include "store/listing.h"

#include "store/schema.h"

/* Reads the next number of the JSON that the writer made, whose punctuation says nothing more. */
static bool next_number(const char **cursor, uint64_t *number) {
    const char *at = *cursor;
    while (*at && strchr("[]{}\":, ", *at))
        at++;
    *cursor = at;
    for (*number = 0; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return false;
    bool found = at != *cursor;
    *cursor = at;
    return found;
}

static bool read_stretch(Listing *listing, const Recording *recording, sqlite3_stmt *row,
                         const Buffer *functions, uint32_t stride) {
    uint32_t function = column_optional(row, 0);
    if (function >= BUFFER_COUNT(functions, const char *))
        return false;
    ListedInstruction instruction = {.function = BUFFER_ITEMS(functions, const char *)[function],
                                     .offset = column_optional(row, 1)};
    for (int i = 0; i < INSTRUCTION_TALLIES; i++) {
        instruction.slots[i] = column_optional(row, 2 + i);
        if (instruction.slots[i] != WIRE_NONE && instruction.slots[i] >= listing->slot_count)
            return false;
    }
    const char *cursor = column_text(row, 5);
    for (uint64_t opcode; next_number(&cursor, &opcode); instruction.offset += stride) {
        if (opcode >= BUFFER_COUNT(&recording->opcodes, const char *))
            return false;
        instruction.opcode = (uint32_t)opcode;
        buffer_append(&listing->instructions, &instruction, sizeof instruction);
    }
    return !*cursor;
}

static sqlite3_stmt *query(Database *database, const char *sql, uint32_t code) {
    sqlite3_stmt *rows = database_prepare(database, sql);
    database_seek(rows, code);
    return rows;
}

/* A tally of a later warpmeter is passed over. */
static bool read_term(Listing *listing, sqlite3_stmt *row) {
    uint32_t position = column_optional(row, 0);
    ListedTerm term = {tally_find(column_text(row, 1)), column_optional(row, 2),
                       column_optional(row, 3)};
    if (position >= BUFFER_COUNT(&listing->instructions, ListedInstruction) ||
        term.slot >= listing->slot_count)
        return false;
    if (term.tally == TALLY_COUNT)
        return true;
    ListedInstruction *instruction =
        &BUFFER_ITEMS(&listing->instructions, ListedInstruction)[position];
    if (!instruction->term_count++)
        instruction->first_term = (uint32_t)BUFFER_COUNT(&listing->terms, ListedTerm);
    buffer_append(&listing->terms, &term, sizeof term);
    return true;
}

static bool read_terms(Listing *listing, Database *database, uint32_t code) {
    sqlite3_stmt *row = query(database,
                              "SELECT position, name, slot, weight FROM wm_term JOIN wm_tally "
                              "ON id = tally WHERE code = ? ORDER BY position",
                              code);
    bool valid = true;
    while (valid && database_step(database, row))
        valid = read_term(listing, row);
    sqlite3_finalize(row);
    return valid;
}

bool listing_read(Listing *listing, Recording *recording, uint32_t code) {
    *listing = (Listing){0};
    Database *database = &recording->database;
    sqlite3_stmt *row =
        query(database, "SELECT slot_count, stride FROM wm_code WHERE id = ?", code);
    bool valid = database_step(database, row);
    uint32_t stride = valid ? column_optional(row, 1) : 0;
    listing->slot_count = valid ? column_optional(row, 0) : 0;
    if (listing->slot_count > MAX_SLOTS)
        recording_refuse_size(recording, MAX_SLOTS, "counts for one kernel");
    sqlite3_finalize(row);

    Buffer functions = {0};
    row = query(database, "SELECT name FROM wm_function WHERE code = ? ORDER BY position", code);
    while (database_step(database, row))
        BUFFER_PUSH(&functions, const char *, recording_keep_text(recording, column_text(row, 0)));
    sqlite3_finalize(row);

    row = query(database,
                "SELECT function, start, warps_slot, threads_slot, threads_on_slot, opcodes "
                "FROM wm_stretch WHERE code = ? ORDER BY position",
                code);
    while (valid && database_step(database, row))
        valid = read_stretch(listing, recording, row, &functions, stride);
    sqlite3_finalize(row);
    valid = valid && (!recording->has_terms || read_terms(listing, database, code));
    if (functions.failed || listing->instructions.failed || listing->terms.failed)
        database_fail(database, "out of memory");
    if (!valid)
        database_fail(database, "a kernel's instructions are invalid");
    buffer_clear(&functions);
    return !database->failed;
}

bool listing_add_slots(const Listing *listing, Recording *recording, uint32_t counts,
                       uint64_t times, WideCount *sums) {
    database_seek(recording->slots, counts);
    bool valid = database_step(&recording->database, recording->slots);
    const char *cursor = valid ? column_text(recording->slots, 0) : "";
    for (uint64_t slot, value; valid && next_number(&cursor, &slot);) {
        valid = slot < listing->slot_count && next_number(&cursor, &value);
        if (valid)
            sums[slot] += (WideCount)value * times;
    }
    if (!valid || *cursor)
        database_fail(&recording->database, "a launch's counts are invalid");
    return !recording->database.failed;
}

void listing_clear(Listing *listing) {
    buffer_clear(&listing->instructions);
    buffer_clear(&listing->terms);
}
