#include "store/terms.h"

#include "base/text.h"

static bool is_kept(int tally) {
    return (TALLY_MEMORY & TALLY_BIT(tally)) != 0;
}

/* `source` has `counts` and `times`. Adding 0 times the launch's tally keeps an unknown one NULL.
 */
static void add_view(Buffer *sql, const char *view, const char *keys, const char *source) {
    text_format(sql, "CREATE VIEW %s AS SELECT %s, function, address, opcode", view, keys);
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        if (is_kept(tally))
            text_format(sql, ",\n  sum(0 * %s + (tally = %d) * part) AS %s", tally_name(tally),
                        tally, tally_name(tally));
    text_format(
        sql,
        "\n  FROM (SELECT u.*, c.*, position, function, address, opcode, tally,\n"
        "    times * weight * coalesce(json_extract(slots, '$.\"' || slot || '\"'), 0) AS part\n"
        "    FROM (%s) u\n"
        "    CROSS JOIN wm_counts c ON c.id = u.counts CROSS JOIN (SELECT t.code AS its_code,\n"
        "      t.position AS position, f.name AS function, address, opcode, tally, slot, weight\n"
        "      FROM wm_term t JOIN wm_function f ON f.code = t.code AND f.position = t.function)\n"
        "    ON its_code = c.code)\n"
        "  GROUP BY %s, position;\n",
        source, keys);
}

void terms_create_schema(Database *database) {
    Buffer sql = {0};
    text_add(&sql,
             "CREATE TABLE wm_tally(id INTEGER PRIMARY KEY, name TEXT);\n"
             "CREATE TABLE wm_term(code INTEGER, position INTEGER, serial INTEGER,\n"
             "  function INTEGER, address INTEGER, opcode TEXT, tally INTEGER, slot INTEGER,\n"
             "  weight INTEGER, PRIMARY KEY(code, position, serial)) WITHOUT ROWID;\n"
             "INSERT INTO wm_tally VALUES");
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        text_format(&sql, "(%d, '%s')%s", tally, tally_name(tally),
                    tally + 1 < TALLY_COUNT ? "," : ";\n");
    add_view(&sql, "wm_launch_memory", "launch",
             "SELECT id AS launch, counts, 1 AS times FROM wm_launch");
    add_view(&sql, "wm_kernel_memory", "kernel, code",
             "SELECT kernel, counts, count(*) AS times FROM wm_launch l\n"
             "      JOIN wm_setup s ON s.id = l.setup GROUP BY kernel, counts");
    const char *text = text_string(&sql);
    if (sql.failed)
        database_fail(database, "out of memory");
    else
        database_run(database, text);
    buffer_clear(&sql);
}

void terms_write(Database *database, uint32_t code_id, const CodeEvent *code) {
    if (!(code->header.tallies & ~TALLY_DEFAULT))
        return;
    sqlite3_stmt *insert =
        database_prepare(database, "INSERT INTO wm_term VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (uint32_t i = 0; i < code->header.term_count; i++) {
        WireTerm term = code_event_term(code, i);
        if (!is_kept((int)term.tally) || !(code->header.tallies & TALLY_BIT(term.tally)))
            continue;
        WireInstruction instruction = code_event_instruction(code, term.instruction);
        DATABASE_WRITE(database, insert, sql_number(code_id), sql_number(term.instruction),
                       sql_number(i), sql_number(instruction.function),
                       sql_number(instruction.offset), sql_text(instruction.opcode),
                       sql_number(term.tally), sql_number(term.slot), sql_number(term.weight));
    }
    sqlite3_finalize(insert);
}
