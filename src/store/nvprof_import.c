/* Reads the timeline in an SQLite file of `nvprof -o`. */
#include "store/nvprof_profile.h"

#include <stdio.h>

#include "base/text.h"
#include "store/nvprof_tables.h"

#define STRING(column) "(SELECT value FROM StringTable s WHERE s._id_ = " column " AND s._id_)"
#define SPAN "start, end, deviceId, contextId, streamId, correlationId"
#define COPY SPAN ", bytes, srcKind, dstKind, copyKind"
#define KERNEL                                                                                     \
    SPAN ", " STRING("name") ", gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, " \
                             "staticSharedMemory, dynamicSharedMemory"
#define CALL "start, end, cbid, threadId, correlationId, returnValue"

typedef struct {
    Database database;
    NvprofProfile *profile;
    Interner function_ids, marker_ids;
    Buffer function_names, marker_ranges; /* uint32_t, by those */
    uint64_t untimed;
    bool counters;
} Import;

static void open_tables(Database *database, const char *path) {
    database_open(database, path, false);
#ifdef SQLITE_DBCONFIG_ENABLE_VIEW
    /* A view under a table's name could run for ever. */
    if (!database->failed)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif
}

static bool has_table(Database *database, const char *table) {
    sqlite3_stmt *row =
        database_prepare(database, "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?");
    if (row)
        sqlite3_bind_text(row, 1, table, -1, SQLITE_STATIC);
    return database_step(database, row);
}

bool nvprof_is_export(const char *path) {
    Database database;
    open_tables(&database, path);
    bool found = has_table(&database, "StringTable");
    database_close(&database);
    return found;
}

static void read_rows(Import *import, const char *table, const char *columns,
                      void (*read_row)(Import *, sqlite3_stmt *)) {
    if (!has_table(&import->database, table))
        return;
    char sql[1024];
    snprintf(sql, sizeof sql, "SELECT %s FROM %s ORDER BY rowid", columns, table);
    sqlite3_stmt *row = database_prepare(&import->database, sql);
    while (database_step(&import->database, row))
        read_row(import, row);
}

static uint32_t string_at(Import *import, sqlite3_stmt *row, int column) {
    return nvprof_intern(import->profile, column_text(row, column));
}

/* nvprof stores some unsigned numbers as negative ones. */
static uint32_t id_at(sqlite3_stmt *row, int column) {
    return (uint32_t)sqlite3_column_int64(row, column);
}

static NvprofPlace place_at(sqlite3_stmt *row, int column) {
    return (NvprofPlace){column_optional(row, column), column_optional(row, column + 1)};
}

static ObjectId object_at(sqlite3_stmt *row, int column) {
    ObjectId id = {0};
    const void *bytes = sqlite3_column_blob(row, column);
    if (bytes && (size_t)sqlite3_column_bytes(row, column) >= sizeof id)
        memcpy(&id, bytes, sizeof id);
    return id;
}

/* From the first two columns. */
static bool read_times(Import *import, sqlite3_stmt *row, int64_t *start, int64_t *duration) {
    int64_t end = sqlite3_column_int64(row, 1);
    *start = sqlite3_column_int64(row, 0);
    bool valid = *start > 0 && end >= *start;
    *duration = valid ? end - *start : 0;
    import->untimed += !valid;
    return valid;
}

static void add_activity(Import *import, sqlite3_stmt *row, NvprofActivity *activity) {
    activity->place = place_at(row, 2);
    activity->stream = id_at(row, 4);
    activity->correlation = id_at(row, 5);
    if (read_times(import, row, &activity->start, &activity->duration))
        spool_append(&import->profile->activities, activity, sizeof *activity);
}

static void read_kernel(Import *import, sqlite3_stmt *row) {
    add_activity(import, row,
                 &(NvprofActivity){.kind = ACTIVITY_KERNEL,
                                   .name = string_at(import, row, 6),
                                   .grid = {id_at(row, 7), id_at(row, 8), id_at(row, 9)},
                                   .block = {id_at(row, 10), id_at(row, 11), id_at(row, 12)},
                                   .registers = column_optional(row, 13),
                                   .static_shared = column_optional(row, 14),
                                   .dynamic_shared = column_optional(row, 15)});
}

static void read_copy(Import *import, sqlite3_stmt *row) {
    bool peers = sqlite3_column_count(row) > 10;
    NvprofPlace unknown = {WIRE_NONE, WIRE_NONE};
    add_activity(import, row,
                 &(NvprofActivity){.kind = ACTIVITY_COPY,
                                   .name = nvprof_copy_name(import->profile, id_at(row, 9)),
                                   .bytes = (uint64_t)sqlite3_column_int64(row, 6),
                                   .from = id_at(row, 7),
                                   .to = id_at(row, 8),
                                   .copy_kind = id_at(row, 9),
                                   .source = peers ? place_at(row, 10) : unknown,
                                   .target = peers ? place_at(row, 12) : unknown});
}

static void read_memset(Import *import, sqlite3_stmt *row) {
    add_activity(import, row,
                 &(NvprofActivity){.kind = ACTIVITY_MEMSET,
                                   .name = nvprof_intern(import->profile, "[CUDA memset]"),
                                   .bytes = (uint64_t)sqlite3_column_int64(row, 6),
                                   .from = id_at(row, 7)});
}

/* The value that a map holds for the key, 0 if it is new; NULL for lack of memory. */
static uint32_t *value_for(Import *import, Interner *keys, Buffer *values, Span key) {
    uint32_t number = 0;
    bool added = false;
    if (values->failed || !interner_add(keys, key, &number, &added) ||
        (added && !buffer_extend(values, sizeof(uint32_t)))) {
        import->profile->failed = true;
        return NULL;
    }
    return &BUFFER_ITEMS(values, uint32_t)[number];
}

/* A function without an id is named for each call. */
static uint32_t *function_name(Import *import, bool runtime, uint32_t id, uint32_t correlation) {
    const uint32_t key[] = {id, id ? runtime : correlation};
    return value_for(import, &import->function_ids, &import->function_names, KEY_OF(key));
}

static void read_call_name(Import *import, sqlite3_stmt *row) {
    uint32_t *name = function_name(import, false, 0, id_at(row, 0));
    if (name)
        *name = string_at(import, row, 1);
}

static void read_call(Import *import, sqlite3_stmt *row, bool runtime) {
    uint32_t id = id_at(row, 2), *name = function_name(import, runtime, id, id_at(row, 4));
    if (!name)
        return;
    if (!*name) {
        char numbered[48];
        snprintf(numbered, sizeof numbered, "[%s call %u]", runtime ? "runtime" : "driver", id);
        const char *known = nvprof_function_name(runtime, id);
        *name = nvprof_intern(import->profile, known ? known : numbered);
    }
    NvprofCall call = {.name = *name,
                       .thread = id_at(row, 3),
                       .correlation = id_at(row, 4),
                       .result = sqlite3_column_int(row, 5),
                       .runtime = runtime};
    if (read_times(import, row, &call.start, &call.duration))
        spool_append(&import->profile->calls, &call, sizeof call);
}

static void read_runtime_call(Import *import, sqlite3_stmt *row) {
    read_call(import, row, true);
}

static void read_driver_call(Import *import, sqlite3_stmt *row) {
    read_call(import, row, false);
}

/* A range's duration is negative until its end is read. */
static void read_marker(Import *import, sqlite3_stmt *row) {
    Spool *ranges = &import->profile->ranges;
    uint32_t flags = id_at(row, 0), id = id_at(row, 2);
    int64_t time = sqlite3_column_int64(row, 1);
    uint32_t *open = value_for(import, &import->marker_ids, &import->marker_ranges, KEY_OF(id));
    if (!open || time <= 0)
        return;
    if (flags & (MARKER_INSTANT | MARKER_START)) {
        bool mark = flags & MARKER_INSTANT;
        uint32_t name = string_at(import, row, 4);
        SPOOL_PUSH(ranges, NvprofRange, time, mark ? 0 : -1, name, string_at(import, row, 5),
                   object_at(row, 3).words[1], mark);
        *open = ranges->count;
    } else if (flags & MARKER_END && *open) {
        NvprofRange *range = spool_change(ranges, *open - 1);
        range->duration = time - range->start;
    }
}

static void drop_open_ranges(Import *import) {
    Spool *ranges = &import->profile->ranges, kept = {0};
    for (size_t i = 0; i < ranges->count; i++)
        if (SPOOL_AT(ranges, NvprofRange, i)->duration >= 0)
            spool_append(&kept, spool_at(ranges, i), sizeof(NvprofRange));
    import->untimed += ranges->count - kept.count;
    import->profile->failed |= spool_failed(ranges);
    spool_clear(ranges);
    *ranges = kept;
}

static void read_device(Import *import, sqlite3_stmt *row) {
    BUFFER_PUSH(&import->profile->devices, NvprofDevice, id_at(row, 0), string_at(import, row, 1),
                WIRE_NONE, WIRE_NONE, WIRE_NONE, 0);
}

static void read_name(Import *import, sqlite3_stmt *row) {
    uint32_t kind = id_at(row, 0);
    ObjectId id = object_at(row, 1);
    if (kind == OBJECT_CONTEXT || kind == OBJECT_STREAM)
        BUFFER_PUSH(&import->profile->labels, NvprofLabel, {id.words[0], id.words[1]},
                    kind == OBJECT_STREAM ? id.words[2] : WIRE_NONE, string_at(import, row, 2));
}

static void read_notice(Import *import, sqlite3_stmt *row) {
    nvprof_add_notice(import->profile, "%s", column_text(row, 0));
}

static void read_counter(Import *import, sqlite3_stmt *row) {
    (void)row;
    import->counters = true;
}

bool nvprof_import(NvprofProfile *profile, const char *path, Status *status) {
    Import import = {.profile = profile};
    open_tables(&import.database, path);
    read_rows(&import, NOTICE_TABLE, "text", read_notice);
    read_rows(&import, CALL_NAME_TABLE, "correlationId, " STRING("name"), read_call_name);
    read_rows(&import, CUPTI "DEVICE", "id, " STRING("name"), read_device);
    read_rows(&import, CUPTI "NAME", "objectKind, objectId, " STRING("name"), read_name);
    read_rows(&import, CUPTI "KERNEL", KERNEL, read_kernel);
    read_rows(&import, CUPTI "CONCURRENT_KERNEL", KERNEL, read_kernel);
    read_rows(&import, CUPTI "MEMCPY", COPY, read_copy);
    read_rows(&import, CUPTI "MEMCPY2",
              COPY ", srcDeviceId, srcContextId, dstDeviceId, dstContextId", read_copy);
    read_rows(&import, CUPTI "MEMSET", SPAN ", bytes, memoryKind", read_memset);
    read_rows(&import, CUPTI "DRIVER", CALL, read_driver_call);
    read_rows(&import, CUPTI "RUNTIME", CALL, read_runtime_call);
    read_rows(&import, CUPTI "MARKER",
              "flags, timestamp, id, objectId, " STRING("name") ", " STRING("domain"), read_marker);
    read_rows(&import, CUPTI "METRIC", "1", read_counter);
    read_rows(&import, CUPTI "EVENT", "1", read_counter);
    drop_open_ranges(&import);
    if (import.untimed)
        nvprof_add_notice(profile, "Records without valid times are left out: %llu",
                          (unsigned long long)import.untimed);
    if (import.counters)
        nvprof_add_notice(profile, "The file's hardware metrics and events are not read");
    nvprof_sort(profile);
    database_close(&import.database);
    interner_clear(&import.function_ids);
    interner_clear(&import.marker_ids);
    buffer_clear(&import.function_names);
    buffer_clear(&import.marker_ranges);
    if (import.database.failed)
        return status_fail(status, "'%s' is damaged (%s)", path, import.database.error.message);
    return nvprof_check(profile, status);
}
