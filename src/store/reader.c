#include "store/reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/schema.h"

#define CACHED_COUNTS 4096

/* Offsets in an SQLite file's header. */
enum {
    HEADER_PAGE_SIZE = 16,
    HEADER_PAGE_COUNT = 28,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
    HEADER_SIZE = 100,
};

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* SQLite would take an empty file for an empty database, and notice a cut only halfway through. */
static bool check_header(const char *path, Status *status) {
    static const char magic[] = "SQLite format 3";
    struct stat facts;
    if (stat(path, &facts) != 0)
        return status_fail(status, "cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return status_fail(status, "'%s' is not a regular file; give a recording (.wm)", path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return status_fail(status, "cannot read '%s': %s", path, strerror(errno));
    uint8_t header[HEADER_SIZE] = {0};
    size_t size = fread(header, 1, sizeof header, file);
    fclose(file);
    uint64_t page_size = big_endian(header + HEADER_PAGE_SIZE) >> 16;
    uint64_t needed = (page_size == 1 ? 65536 : page_size) * big_endian(header + HEADER_PAGE_COUNT);
    bool is_database = memcmp(header, magic, sizeof magic) == 0;
    if (is_database && (size < sizeof header || (uint64_t)facts.st_size < needed))
        return status_fail(status, "'%s' is cut short; copy or record it again", path);
    if (!is_database || big_endian(header + HEADER_APPLICATION_ID) != RECORDING_APPLICATION_ID)
        return status_fail(status,
                           "'%s' is not a warpmeter recording; 'warpmeter count -o FILE PROGRAM' "
                           "makes one",
                           path);
    uint32_t version = big_endian(header + HEADER_USER_VERSION);
    if (version > RECORDING_VERSION)
        return status_fail(status,
                           "'%s' has format version %u, and this warpmeter reads up to %d; use a "
                           "newer warpmeter",
                           path, version, RECORDING_VERSION);
    return true;
}

const char *recording_keep_text(Recording *recording, const char *text) {
    if (!*text)
        return "";
    Buffer *strings = &recording->strings;
    uint32_t number = 0;
    bool added = false;
    strings->failed = strings->failed || !interner_add(&recording->string_numbers,
                                                       key_of_string(text), &number, &added);
    char **copy = added ? buffer_extend(strings, sizeof *copy) : NULL;
    if (copy && !(*copy = strdup(text)))
        strings->failed = true;
    if (!strings->failed)
        return BUFFER_ITEMS(strings, char *)[number];
    database_fail(&recording->database, "out of memory");
    return "";
}

void recording_refuse_size(Recording *recording, int64_t limit, const char *what) {
    Buffer message = {0};
    text_add_grouped_count(&message, (uint64_t)limit);
    text_format(&message, " %s", what);
    recording->over_limit |= !recording->database.failed;
    database_fail(&recording->database, text_string(&message));
    buffer_clear(&message);
}

static const char *keep(Recording *recording, sqlite3_stmt *row, int column) {
    return recording_keep_text(recording, column_text(row, column));
}

const void *recording_referred(Recording *recording, const Buffer *rows, size_t size, uint32_t id) {
    if (id < rows->size / size)
        return rows->data + id * size;
    database_fail(&recording->database, "a row refers to one that is missing");
    return NULL;
}

const StoredDevice *recording_column_device(Recording *recording, sqlite3_stmt *row, int column) {
    uint32_t device = column_optional(row, column);
    return device == WIRE_NONE ? NULL : REFERRED(recording, devices, StoredDevice, device);
}

static int64_t column_within(Recording *recording, sqlite3_stmt *row, int column, int64_t least,
                             int64_t most) {
    int64_t number = sqlite3_column_int64(row, column);
    if (number >= least && number <= most)
        return number;
    database_fail(&recording->database, "a number is out of range");
    return 0;
}

uint32_t recording_column_choice(Recording *recording, sqlite3_stmt *row, int column,
                                 uint32_t last) {
    return (uint32_t)column_within(recording, row, column, 0, last);
}

int64_t recording_column_time(Recording *recording, sqlite3_stmt *row, int column) {
    return column_within(recording, row, column, -MAX_TIME_NS, MAX_TIME_NS);
}

int64_t recording_column_duration(Recording *recording, sqlite3_stmt *row, int column) {
    return sqlite3_column_type(row, column) == SQLITE_INTEGER
               ? column_within(recording, row, column, 0, MAX_TIME_NS)
               : -1;
}

static void read_text(Recording *recording, sqlite3_stmt *row, void *item) {
    *(const char **)item = keep(recording, row, 1);
}

static void read_process(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredProcess *)item = (StoredProcess){.id = column_optional(row, 0),
                                             .program = keep(recording, row, 1),
                                             .pid = column_optional(row, 2),
                                             .driver_version = column_optional(row, 3),
                                             .init_result = sqlite3_column_int(row, 4),
                                             .rank = column_optional(row, 5),
                                             .rank_count = column_optional(row, 6),
                                             .launcher = keep(recording, row, 7),
                                             .in_second_run = sqlite3_column_int(row, 8) != 0};
}

static void read_device(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredDevice *)item = (StoredDevice){.id = column_optional(row, 0),
                                           .name = keep(recording, row, 1),
                                           .ordinal = column_optional(row, 2),
                                           .sm = column_optional(row, 3),
                                           .sm_count = column_optional(row, 4),
                                           .max_threads_per_sm = column_optional(row, 5),
                                           .timer_step_ns = column_optional(row, 6),
                                           .clock_khz = column_optional(row, 7),
                                           .memory_clock_khz = column_optional(row, 8),
                                           .memory_bus_bits = column_optional(row, 9),
                                           .l2_bytes = column_optional(row, 10),
                                           .fp64_ratio = column_optional(row, 11),
                                           .integrated = sqlite3_column_int(row, 12) != 0};
}

static void read_function(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredFunction *)item = (StoredFunction){
        .process = REFERRED(recording, processes, StoredProcess, column_optional(row, 1)),
        .name = keep(recording, row, 2),
        .runtime_name = keep(recording, row, 3),
        .calls = (uint64_t)column_within(recording, row, 4, 0, INT64_MAX),
        .total_ns = (uint64_t)column_within(recording, row, 5, 0, INT64_MAX),
        .min_ns = (uint64_t)column_within(recording, row, 6, 0, MAX_TIME_NS),
        .max_ns = (uint64_t)column_within(recording, row, 7, 0, MAX_TIME_NS)};
}

static void read_route(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredRoute *)item = (StoredRoute){
        .id = column_optional(row, 0),
        .process = REFERRED(recording, processes, StoredProcess, column_optional(row, 1)),
        .device = recording_column_device(recording, row, 2),
        .stream = (uint64_t)sqlite3_column_int64(row, 3),
        .kind = keep(recording, row, 4),
        .from = recording_column_choice(recording, row, 5, WIRE_MEMORY_MANAGED),
        .to = recording_column_choice(recording, row, 6, WIRE_MEMORY_MANAGED),
        .from_device = column_optional(row, 7),
        .to_device = column_optional(row, 8)};
}

static void read_kernel(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredKernel *)item = (StoredKernel){.id = column_optional(row, 0),
                                           .name = keep(recording, row, 1),
                                           .demangled = keep(recording, row, 2),
                                           .library = keep(recording, row, 3),
                                           .device = recording_column_device(recording, row, 4),
                                           .registers = column_optional(row, 5),
                                           .static_shared_bytes = column_optional(row, 6),
                                           .local_bytes = column_optional(row, 7)};
}

static void read_setup(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredSetup *)item = (StoredSetup){
        .id = column_optional(row, 0),
        .process = REFERRED(recording, processes, StoredProcess, column_optional(row, 1)),
        .kernel = REFERRED(recording, kernels, StoredKernel, column_optional(row, 2)),
        .stream = (uint64_t)sqlite3_column_int64(row, 3),
        .grid = {column_optional(row, 4), column_optional(row, 5), column_optional(row, 6)},
        .block = {column_optional(row, 7), column_optional(row, 8), column_optional(row, 9)},
        .dynamic_shared_bytes = column_optional(row, 10),
        .blocks_per_sm = column_optional(row, 11),
        .warps_per_sm = column_optional(row, 12),
        .limiter = keep(recording, row, 13)};
}

static void read_outcome(Recording *recording, sqlite3_stmt *row, void *item) {
    *(StoredOutcome *)item = (StoredOutcome){
        keep(recording, row, 1), keep(recording, row, 2), keep(recording, row, 3),
        keep(recording, row, 4), keep(recording, row, 5), sqlite3_column_int(row, 6) != 0};
}

static void read_table(Recording *recording, Buffer *rows, size_t size,
                       void (*read_row)(Recording *, sqlite3_stmt *, void *), const char *sql) {
    Database *database = &recording->database;
    sqlite3_stmt *row = database_prepare(database, sql);
    for (int64_t id = 0; database_step(database, row); id++) {
        void *item = buffer_extend(rows, size);
        if (!item)
            database_fail(database, "out of memory");
        else if (sqlite3_column_int64(row, 0) != id)
            database_fail(database, "a row is missing");
        else
            read_row(recording, row, item);
    }
}

/* The query with the columns that came with the timeline, or NULL for each. */
#define WITH_TIMELINE(columns, added, nulls, rest)                                                 \
    (recording->has_timeline ? "SELECT " columns ", " added " FROM " rest                          \
                             : "SELECT " columns ", " nulls " FROM " rest)

/* Likewise, and then with those that came with rates. */
#define WITH_RATES(columns, added, nulls, later, later_nulls, rest)                                \
    (recording->has_rates                                                                          \
         ? "SELECT " columns ", " added ", " later " FROM " rest                                   \
         : WITH_TIMELINE(columns, added ", " later_nulls, nulls ", " later_nulls, rest))

static bool read_run(Recording *recording, sqlite3_stmt *row, StoredRun *run) {
    if (!database_step(&recording->database, row))
        return false;
    *run = (StoredRun){keep(recording, row, 0), keep(recording, row, 1),
                       keep(recording, row, 2), keep(recording, row, 3),
                       keep(recording, row, 4), keep(recording, row, 5),
                       keep(recording, row, 6), column_optional(row, 7),
                       column_optional(row, 8), column_within(recording, row, 9, 0, INT64_MAX / 2)};
    return true;
}

static void read_runs(Recording *recording) {
    sqlite3_stmt *rows = database_prepare(
        &recording->database, WITH_TIMELINE("mode, warpmeter_version, command, host, started_at, "
                                            "metrics, partial, exit_code, exit_signal",
                                            "start_unix_ns", "NULL", "wm_run ORDER BY id"));
    StoredRun *run = &recording->run, *second = &recording->second_run;
    if (!read_run(recording, rows, run))
        database_fail(&recording->database, "it holds no run");
    if (!read_run(recording, rows, second))
        return;
    run->mode = "analyze";
    run->metrics = second->metrics;
    if (!*second->partial)
        return;
    Buffer both = {0};
    text_format(&both, "%s%sin the counted run, %s", run->partial, *run->partial ? "; " : "",
                second->partial);
    run->partial =
        both.failed ? second->partial : recording_keep_text(recording, text_string(&both));
    buffer_clear(&both);
}

/* By the highest id, which takes no time to find. */
static void check_sizes(Recording *recording) {
    static const struct {
        const char *table, *what;
        int64_t limit;
    } tables[] = {{"wm_launch", "launches", MAX_LAUNCHES},
                  {"wm_process", "processes", MAX_KEPT_ROWS},
                  {"wm_device", "GPUs", MAX_KEPT_ROWS},
                  {"wm_kernel", "kernels", MAX_KEPT_ROWS},
                  {"wm_setup", "shapes of launches", MAX_KEPT_ROWS},
                  {"wm_outcome", "reasons", MAX_KEPT_ROWS},
                  {"wm_notice", "notices", MAX_KEPT_ROWS},
                  {"wm_opcode", "opcodes", MAX_KEPT_ROWS},
                  {"wm_api", "driver functions", MAX_KEPT_ROWS},
                  {"wm_route", "kinds of copies", MAX_KEPT_ROWS},
                  {"wm_site_name", "names of functions and files", MAX_KEPT_ROWS}};
    Database *database = &recording->database;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!database_has_table(database, tables[i].table))
            continue;
        Buffer sql = {0};
        text_format(&sql, "SELECT max(id) FROM %s", tables[i].table);
        sqlite3_stmt *row = database_prepare_built(database, &sql);
        if (database_step(database, row) && sqlite3_column_int64(row, 0) >= tables[i].limit)
            recording_refuse_size(recording, tables[i].limit, tables[i].what);
        sqlite3_finalize(row);
    }
}

static void read_tables(Recording *recording) {
    Database *database = &recording->database;
    check_sizes(recording);
    recording->has_timeline = database_has_table(database, "wm_api");
    recording->has_terms = database_has_table(database, "wm_term");
    recording->has_rates = database_step(
        database, database_prepare(database, "SELECT 1 FROM sqlite_master WHERE name = 'wm_launch' "
                                             "AND instr(sql, 'busy_ns')"));
    read_runs(recording);
    read_table(recording, &recording->notices, sizeof(char *), read_text,
               "SELECT id, text FROM wm_notice ORDER BY id");
    read_table(recording, &recording->opcodes, sizeof(char *), read_text,
               "SELECT id, name FROM wm_opcode ORDER BY id");
    read_table(recording, &recording->processes, sizeof(StoredProcess), read_process,
               WITH_TIMELINE("id, program, pid, driver_version, init_result",
                             "rank, rank_count, launcher, run", "NULL, NULL, NULL, 0",
                             "wm_process ORDER BY id"));
    read_table(
        recording, &recording->devices, sizeof(StoredDevice), read_device,
        WITH_RATES("id, name, ordinal, sm, sm_count, max_threads_per_sm", "timer_step_ns", "NULL",
                   "clock_khz, memory_clock_khz, memory_bus_bits, l2_bytes, fp64_ratio, integrated",
                   "NULL, NULL, NULL, NULL, NULL, NULL", "wm_device ORDER BY id"));
    read_table(recording, &recording->kernels, sizeof(StoredKernel), read_kernel,
               "SELECT id, name, demangled, library, device, registers, static_shared_bytes, "
               "local_bytes FROM wm_kernel ORDER BY id");
    read_table(recording, &recording->setups, sizeof(StoredSetup), read_setup,
               "SELECT id, process, kernel, stream, grid_x, grid_y, grid_z, block_x, block_y, "
               "block_z, dynamic_shared_bytes, blocks_per_sm, warps_per_sm, limiter FROM wm_setup "
               "ORDER BY id");
    read_table(recording, &recording->outcomes, sizeof(StoredOutcome), read_outcome,
               WITH_RATES("id, status, reason", "timed_by, fallback", "NULL, NULL",
                          "unjoined, by_shape", "NULL, NULL", "wm_outcome ORDER BY id"));
    if (!recording->has_timeline)
        return;
    read_table(recording, &recording->functions, sizeof(StoredFunction), read_function,
               "SELECT id, process, name, runtime_name, calls, total_ns, min_ns, max_ns FROM "
               "wm_api ORDER BY id");
    read_table(recording, &recording->routes, sizeof(StoredRoute), read_route,
               "SELECT id, process, device, stream, kind, source, target, source_ordinal, "
               "target_ordinal FROM wm_route ORDER BY id");
}

/* By name, since other versions of warpmeter have other tallies. Column 0 stands for none. */
static void find_tally_columns(Recording *recording) {
    for (int column = 1; column < sqlite3_column_count(recording->counts); column++) {
        const char *name = sqlite3_column_name(recording->counts, column);
        Tally tally = name ? tally_find(name) : TALLY_COUNT;
        if (tally != TALLY_COUNT)
            recording->tally_columns[tally] = column;
    }
}

bool recording_open(Recording *recording, const char *path, Status *status) {
    *recording = (Recording){.path = path};
    if (!check_header(path, status))
        return false;
    database_open(&recording->database, path, false);
    return recording_load(recording, status);
}

bool recording_load(Recording *recording, Status *status) {
    recording->cache = calloc(CACHED_COUNTS, sizeof *recording->cache);
    if (!recording->cache)
        return status_no_memory(status);
    /* Only the first place could be taken for full, and the others' memory stays untouched. */
    recording->cache->id = WIRE_NONE;
    Database *database = &recording->database;
#ifdef SQLITE_DBCONFIG_ENABLE_VIEW
    /* Only tables are read, and a view under a table's name could run for ever. */
    if (!database->failed)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif
    database_run(database, "BEGIN");
    read_tables(recording);
    recording->launches = database_prepare(
        database, WITH_RATES(LAUNCH_COLUMNS, "call, graph_launch", "NULL, NULL", "warp_ns, busy_ns",
                             "NULL, NULL", "wm_launch ORDER BY id"));
    recording->counts = database_prepare(database, "SELECT code, * FROM wm_counts WHERE id = ?");
    recording->slots = database_prepare(database, "SELECT slots FROM wm_counts WHERE id = ?");
    find_tally_columns(recording);
    return recording_check(recording, status);
}

void recording_close(Recording *recording) {
    database_close(&recording->database);
    for (size_t i = 0; i < BUFFER_COUNT(&recording->strings, char *); i++)
        free(BUFFER_ITEMS(&recording->strings, char *)[i]);
    Buffer *buffers[] = {&recording->strings,   &recording->notices,  &recording->opcodes,
                         &recording->processes, &recording->devices,  &recording->kernels,
                         &recording->setups,    &recording->outcomes, &recording->functions,
                         &recording->routes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
    interner_clear(&recording->string_numbers);
    free(recording->cache);
    *recording = (Recording){0};
}

static const StoredCounts *read_counts(Recording *recording, uint32_t id) {
    StoredCounts *counts = &recording->cache[id % CACHED_COUNTS];
    if (counts->id == id)
        return counts;
    sqlite3_stmt *row = recording->counts;
    database_seek(row, id);
    if (!database_step(&recording->database, row)) {
        database_fail(&recording->database, "a launch's counts are missing");
        return NULL;
    }
    *counts = (StoredCounts){.id = id, .code = column_optional(row, 0)};
    for (int tally = 0; tally < TALLY_COUNT; tally++) {
        int column = recording->tally_columns[tally];
        if (!column || sqlite3_column_type(row, column) != SQLITE_INTEGER)
            continue;
        int64_t value = sqlite3_column_int64(row, column);
        if (value < 0)
            database_fail(&recording->database, "a count is negative");
        counts->known |= TALLY_BIT(tally);
        counts->tallies[tally] = (uint64_t)value;
    }
    return counts;
}

void recording_rewind(Recording *recording) {
    sqlite3_reset(recording->launches);
}

void recording_read_launch(Recording *recording, sqlite3_stmt *row, StoredLaunch *launch) {
    uint32_t counts = column_optional(row, 3);
    int64_t duration_ns = recording_column_duration(recording, row, 5);
    bool stamped = duration_ns >= 0 && sqlite3_column_type(row, 10) == SQLITE_INTEGER;
    *launch = (StoredLaunch){
        .id = (uint64_t)sqlite3_column_int64(row, 0),
        .setup = REFERRED(recording, setups, StoredSetup, column_optional(row, 1)),
        .outcome = REFERRED(recording, outcomes, StoredOutcome, column_optional(row, 2)),
        .counts = counts == WIRE_NONE ? NULL : read_counts(recording, counts),
        .start_ns = duration_ns < 0 ? -1 : recording_column_time(recording, row, 4),
        .duration_ns = duration_ns,
        .host_time_ns = sqlite3_column_int64(row, 6),
        .call = (uint64_t)sqlite3_column_int64(row, 7),
        .graph_launch = (uint64_t)sqlite3_column_int64(row, 8),
        .warp_ns = stamped ? column_within(recording, row, 9, 0, INT64_MAX) : -1,
        .busy_ns = stamped ? column_within(recording, row, 10, 0, INT64_MAX) : -1};
}

bool recording_next_launch(Recording *recording, StoredLaunch *launch) {
    if (!database_step(&recording->database, recording->launches))
        return false;
    recording_read_launch(recording, recording->launches, launch);
    return !recording->database.failed;
}

bool recording_is_timed(const Recording *recording) {
    return text_equal(recording->run.mode, "time");
}

bool recording_is_joined(const Recording *recording) {
    return text_equal(recording->run.mode, "analyze");
}

size_t recording_process_count(const Recording *recording) {
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&recording->processes, StoredProcess); i++)
        count += !BUFFER_ITEMS(&recording->processes, StoredProcess)[i].in_second_run;
    return count;
}

bool recording_check(const Recording *recording, Status *status) {
    if (recording->over_limit)
        return status_fail(status, "'%.300s' is over the limit of %.100s; record less of the run",
                           recording->path, recording->database.error.message);
    return !recording->database.failed ||
           status_fail(status, "'%s' is damaged (%s); copy or record it again", recording->path,
                       recording->database.error.message);
}
