#include "store/joining.h"

#include "base/intern.h"
#include "base/text.h"
#include "store/schema.h"

#define MAX_TRANSLATIONS 3

/* All other tables describe code and counts, and come from the counted run with their ids. */
static const char *const timed_tables[] = {
    "wm_run",      "wm_notice", "wm_process", "wm_device", "wm_kernel", "wm_setup",     "wm_route",
    "wm_transfer", "wm_api",    "wm_call",    "wm_label",  "wm_range",  "wm_allocation"};
static const char *const rewritten_tables[] = {"wm_launch", "wm_outcome", "wm_metric"};

/* New values for a column: from `ids` if that is set, else `offset` higher. */
typedef struct {
    const char *column;
    int64_t offset;
    const Buffer *ids;
} Translation;

static bool is_among(const char *name, const char *const *names, size_t count) {
    while (count && !text_equal(name, names[count - 1]))
        count--;
    return count != 0;
}

static sqlite3_stmt *select_all(Database *database, const char *table) {
    Buffer sql = {0};
    text_format(&sql, "SELECT * FROM %s", table);
    return database_prepare_built(database, &sql);
}

static int find_column(sqlite3_stmt *rows, const char *name) {
    int column = name ? sqlite3_column_count(rows) : 0;
    while (column-- > 0) {
        const char *own = sqlite3_column_name(rows, column);
        if (own && text_equal(own, name))
            break;
    }
    return column;
}

static void translate(sqlite3_stmt *insert, int place, const Translation *translation, int64_t id) {
    const Buffer *ids = translation->ids;
    if (ids && (uint64_t)id < BUFFER_COUNT(ids, uint32_t))
        id = BUFFER_ITEMS(ids, uint32_t)[id];
    sqlite3_bind_int64(insert, place, (int64_t)((uint64_t)id + (uint64_t)translation->offset));
}

/* By name, since an earlier recording may lack tables and columns. A row whose id is taken is the
 * same as the one that has it. */
static void copy_rows(Database *to, Recording *source, const char *table,
                      const Translation translations[MAX_TRANSLATIONS]) {
    Database *from = &source->database;
    if (!database_has_table(from, table))
        return;
    sqlite3_stmt *rows = select_all(from, table), *layout = select_all(to, table);
    Buffer sql = {0}, columns = {0};
    text_format(&sql, "INSERT OR IGNORE INTO %s VALUES(", table);
    for (int i = 0; i < sqlite3_column_count(layout); i++) {
        text_add(&sql, i ? ", ?" : "?");
        BUFFER_PUSH(&columns, int, find_column(rows, sqlite3_column_name(layout, i)));
    }
    text_add(&sql, ")");
    sql.failed |= columns.failed;
    sqlite3_stmt *insert = database_prepare_built(to, &sql);
    const int *column = BUFFER_ITEMS(&columns, int);
    while (!to->failed && database_step(from, rows)) {
        sqlite3_reset(insert);
        for (int i = 0; i < (int)BUFFER_COUNT(&columns, int); i++)
            if (column[i] >= 0)
                sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, column[i]));
        for (size_t t = 0; translations && t < MAX_TRANSLATIONS; t++) {
            int i = find_column(layout, translations[t].column);
            if (i >= 0 && column[i] >= 0 && sqlite3_column_type(rows, column[i]) == SQLITE_INTEGER)
                translate(insert, i + 1, &translations[t], sqlite3_column_int64(rows, column[i]));
        }
        database_step(to, insert);
    }
    sqlite3_finalize(insert);
    sqlite3_finalize(layout);
    sqlite3_finalize(rows);
    buffer_clear(&columns);
}

#define COPY_TRANSLATED(to, source, table, ...)                                                    \
    copy_rows(to, source, table, (const Translation[MAX_TRANSLATIONS]){__VA_ARGS__})

static void copy_tables(Database *to, const Pairing *pairing) {
    /* The counted run's terms go by its own numbers for the tallies. */
    if (pairing->counted->has_terms)
        database_run(to, "DELETE FROM wm_tally");
    sqlite3_stmt *tables =
        database_prepare(to, "SELECT name FROM sqlite_master WHERE type = 'table'");
    while (database_step(to, tables)) {
        const char *name = column_text(tables, 0);
        if (is_among(name, timed_tables, COUNT_OF(timed_tables)))
            copy_rows(to, pairing->timed, name, NULL);
        else if (!is_among(name, rewritten_tables, COUNT_OF(rewritten_tables)))
            copy_rows(to, pairing->counted, name, NULL);
    }
    COPY_TRANSLATED(to, pairing->counted, "wm_run", {"id", 1, NULL});
}

static void add_notices(Database *to, const Pairing *pairing) {
    sqlite3_stmt *insert =
        database_prepare(to, "INSERT INTO wm_notice SELECT (SELECT count(*) FROM wm_notice), 1, ?1 "
                             "WHERE NOT EXISTS (SELECT 1 FROM wm_notice WHERE text = ?1)");
    const Buffer *own = &pairing->counted->notices;
    for (size_t i = 0; i < BUFFER_COUNT(own, const char *); i++)
        DATABASE_WRITE(to, insert, sql_text(BUFFER_ITEMS(own, const char *)[i]));
    const char *note;
    for (size_t at = 0; (note = span_string(buffer_span(&pairing->notes), at));
         at += strlen(note) + 1)
        DATABASE_WRITE(to, insert, sql_text(note));
}

/* Gives those that the timed run lacks the ids from `next` on. */
static Buffer complete_ids(const Buffer *known, size_t next) {
    Buffer ids = {0};
    for (size_t i = 0; i < BUFFER_COUNT(known, uint32_t); i++) {
        uint32_t id = BUFFER_ITEMS(known, uint32_t)[i];
        BUFFER_PUSH(&ids, uint32_t, id == WIRE_NONE ? (uint32_t)next++ : id);
    }
    return ids;
}

static int64_t first_counted_setup(const Pairing *pairing) {
    return (int64_t)BUFFER_COUNT(&pairing->timed->setups, StoredSetup);
}

/* What the counted run's launches refer to, where they have rows of their own. */
static void copy_counted_setups(Database *to, const Pairing *pairing) {
    const Recording *timed = pairing->timed;
    Buffer devices = complete_ids(&pairing->devices, BUFFER_COUNT(&timed->devices, StoredDevice));
    Buffer kernels = complete_ids(&pairing->kernels, BUFFER_COUNT(&timed->kernels, StoredKernel));
    int64_t first_process = (int64_t)BUFFER_COUNT(&timed->processes, StoredProcess);
    if (devices.failed || kernels.failed)
        database_fail(to, "out of memory");
    Recording *counted = pairing->counted;
    COPY_TRANSLATED(to, counted, "wm_process", {"id", first_process, NULL}, {"run", 1, NULL});
    COPY_TRANSLATED(to, counted, "wm_device", {"id", 0, &devices});
    COPY_TRANSLATED(to, counted, "wm_kernel", {"id", 0, &kernels}, {"device", 0, &devices});
    COPY_TRANSLATED(to, counted, "wm_setup", {"id", first_counted_setup(pairing), NULL},
                    {"process", first_process, NULL}, {"kernel", 0, &kernels});
    buffer_clear(&devices);
    buffer_clear(&kernels);
}

typedef struct {
    Database *database;
    Batch launches;
    int64_t launch_count;
    sqlite3_stmt *insert_outcome;
    Interner outcomes;
} LaunchWriter;

/* A launch that lacks its time or its counts keeps the reason of the run that failed it. */
static uint32_t add_outcome(LaunchWriter *writer, const PairedLaunch *own,
                            const PairedLaunch *partner) {
    const void *key[] = {own->outcome, partner ? partner->outcome : NULL, own->unjoined};
    uint32_t id = 0;
    bool added = false;
    if (!interner_add(&writer->outcomes, KEY_OF(key), &id, &added))
        database_fail(writer->database, "out of memory");
    if (!added)
        return id;
    StoredOutcome outcome = *own->outcome;
    bool timed = text_equal(outcome.status, "timed");
    if (partner && partner->counts != WIRE_NONE)
        outcome.status = timed ? "joined" : "counted";
    else if (partner && timed)
        outcome.reason = partner->outcome->reason;
    DATABASE_WRITE(writer->database, writer->insert_outcome, sql_number(id),
                   sql_text(outcome.status), sql_text(outcome.reason), sql_text(outcome.timed_by),
                   sql_text(outcome.fallback), sql_text(own->unjoined), sql_number(own->by_shape));
    return id;
}

static void add_launch(LaunchWriter *writer, const StoredLaunch *launch, int64_t first_setup,
                       const PairedLaunch *own, const PairedLaunch *partner) {
    bool timed = launch->duration_ns >= 0, stamped = launch->busy_ns >= 0;
    batch_add(&writer->launches, writer->database,
              (const SqlValue[LAUNCH_TABLE_COLUMNS]){
                  sql_number(writer->launch_count++), sql_number(launch->host_time_ns),
                  sql_number(first_setup + launch->setup->id),
                  sql_number(add_outcome(writer, own, partner)),
                  sql_optional((partner ? partner : own)->counts),
                  sql_number_if(timed, launch->start_ns), sql_number_if(timed, launch->duration_ns),
                  sql_number_if(launch->call, (int64_t)launch->call),
                  sql_number_if(launch->graph_launch, (int64_t)launch->graph_launch),
                  sql_number_if(stamped, launch->warp_ns),
                  sql_number_if(stamped, launch->busy_ns)});
}

static bool has_partners(const Spool *launches) {
    for (size_t i = 0; i < launches->count; i++)
        if (SPOOL_AT(launches, PairedLaunch, i)->partner == WIRE_NONE)
            return false;
    return true;
}

static void add_launches(Database *to, const Pairing *pairing) {
    LaunchWriter writer = {.database = to, .insert_outcome = database_prepare(to, INSERT_OUTCOME)};
    batch_open(&writer.launches, to, "wm_launch", LAUNCH_TABLE_COLUMNS);
    const Spool *timed = &pairing->timed_launches, *counted = &pairing->counted_launches;
    StoredLaunch launch;
    recording_rewind(pairing->timed);
    for (size_t i = 0; i < timed->count && recording_next_launch(pairing->timed, &launch); i++) {
        const PairedLaunch *own = spool_at(timed, i);
        add_launch(&writer, &launch, 0, own,
                   own->partner == WIRE_NONE ? NULL : spool_at(counted, own->partner));
    }
    if (!has_partners(counted)) {
        copy_counted_setups(to, pairing);
        recording_rewind(pairing->counted);
        for (size_t i = 0; i < counted->count && recording_next_launch(pairing->counted, &launch);
             i++) {
            const PairedLaunch *own = spool_at(counted, i);
            if (own->partner == WIRE_NONE)
                add_launch(&writer, &launch, first_counted_setup(pairing), own, NULL);
        }
    }
    if (spool_failed(timed) || spool_failed(counted))
        database_fail(to, "out of memory");
    batch_close(&writer.launches, to);
    interner_clear(&writer.outcomes);
}

static bool fill(Database *to, const Pairing *pairing, const char *views, Status *status) {
    database_run(to, "PRAGMA journal_mode = OFF; BEGIN");
    schema_create(to);
    database_run(to, views);
    copy_tables(to, pairing);
    add_notices(to, pairing);
    add_launches(to, pairing);
    database_run(to, "COMMIT");
    return recording_check(pairing->timed, status) && recording_check(pairing->counted, status) &&
           (!to->failed || status_fail(status,
                                       "cannot write the joined runs (%.200s); free some "
                                       "space",
                                       to->error.message));
}

bool joining_write(const Pairing *pairing, const char *path, const char *views, Status *status) {
    Database database;
    database_open(&database, path, true);
    bool written = fill(&database, pairing, views, status);
    database_close(&database);
    return written;
}

bool joining_open(const Pairing *pairing, Recording *joined, Status *status) {
    *joined = (Recording){.path = pairing->timed->path};
    database_open(&joined->database, NULL, true);
    return fill(&joined->database, pairing, "", status) && recording_load(joined, status);
}
