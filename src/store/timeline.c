#include "store/timeline.h"

#include "base/text.h"
#include "store/schema.h"

/* In the places of a launch's columns, with NULL for the outcome. */
#define TRANSFER_COLUMNS                                                                           \
    "id, route, NULL, NULL, start_ns, duration_ns, bytes, call, NULL, NULL, NULL"
#define CALL_COLUMNS "id, api, thread, result, start_ns, duration_ns"
#define CALL_MASK (((uint64_t)1 << CALL_BITS) - 1)

/* The next row, or NULL. */
static sqlite3_stmt *next_row(TimelineCursor *cursor, const char *query, const char *order) {
    Database *database = &cursor->recording->database;
    if (!cursor->started && cursor->recording->has_timeline) {
        Buffer sql = {0};
        text_add(&sql, query);
        if (!cursor->unordered)
            text_format(&sql, " ORDER BY %s", order);
        cursor->rows = database_prepare_built(database, &sql);
    }
    cursor->started = true;
    if (cursor->rows && !database_step(database, cursor->rows)) {
        sqlite3_finalize(cursor->rows);
        cursor->rows = NULL;
    }
    return cursor->rows;
}

static bool read_transfer(Recording *recording, sqlite3_stmt *row, StoredActivity *transfer) {
    const StoredRoute *route = REFERRED(recording, routes, StoredRoute, column_optional(row, 1));
    if (!route)
        return false;
    *transfer = (StoredActivity){.kind = text_equal(route->kind, "memset") ? ACTIVITY_MEMSET
                                                                           : ACTIVITY_COPY,
                                 .process = route->process,
                                 .device = route->device,
                                 .stream = route->stream,
                                 .call = (uint64_t)sqlite3_column_int64(row, 7),
                                 .start_ns = recording_column_time(recording, row, 4),
                                 .duration_ns = recording_column_duration(recording, row, 5),
                                 .timed_by = "events",
                                 .direction = route->kind,
                                 .bytes = (uint64_t)sqlite3_column_int64(row, 6),
                                 .from = route->from,
                                 .to = route->to,
                                 .from_device = route->from_device,
                                 .to_device = route->to_device};
    return !recording->database.failed;
}

static bool read_kernel(Recording *recording, sqlite3_stmt *row, StoredActivity *activity) {
    StoredLaunch launch;
    recording_read_launch(recording, row, &launch);
    if (recording->database.failed)
        return false;
    *activity = (StoredActivity){.kind = ACTIVITY_KERNEL,
                                 .process = launch.setup->process,
                                 .device = launch.setup->kernel->device,
                                 .stream = launch.setup->stream,
                                 .call = launch.call,
                                 .start_ns = launch.start_ns,
                                 .duration_ns = launch.duration_ns,
                                 .timed_by = launch.outcome->timed_by,
                                 .launch = launch,
                                 .direction = "",
                                 .from_device = WIRE_NONE,
                                 .to_device = WIRE_NONE};
    return true;
}

bool timeline_next_activity(TimelineCursor *cursor, StoredActivity *activity) {
    sqlite3_stmt *row = next_row(
        cursor,
        "SELECT " LAUNCH_COLUMNS
        ", call, graph_launch, NULL, NULL FROM wm_launch WHERE typeof(duration_ns) = 'integer' "
        "UNION ALL SELECT " TRANSFER_COLUMNS
        " FROM wm_transfer WHERE typeof(duration_ns) = 'integer'",
        "start_ns, id");
    if (!row)
        return false;
    return (sqlite3_column_type(row, 2) == SQLITE_NULL ? read_transfer : read_kernel)(
        cursor->recording, row, activity);
}

bool timeline_next_transfer(TimelineCursor *cursor, StoredActivity *transfer) {
    sqlite3_stmt *row =
        next_row(cursor, "SELECT " TRANSFER_COLUMNS " FROM wm_transfer", "start_ns, id");
    return row && read_transfer(cursor->recording, row, transfer);
}

bool timeline_next_untimed_setup(TimelineCursor *cursor, const StoredSetup **setup) {
    sqlite3_stmt *row =
        next_row(cursor, "SELECT DISTINCT setup FROM wm_launch WHERE duration_ns IS NULL", "setup");
    *setup = row ? REFERRED(cursor->recording, setups, StoredSetup, column_optional(row, 0)) : NULL;
    return *setup != NULL;
}

static bool read_call(Recording *recording, sqlite3_stmt *row, StoredCall *call) {
    *call = (StoredCall){
        .function = REFERRED(recording, functions, StoredFunction, column_optional(row, 1)),
        .call = (uint64_t)sqlite3_column_int64(row, 0) & CALL_MASK,
        .thread = column_optional(row, 2),
        .result = sqlite3_column_int(row, 3),
        .start_ns = recording_column_time(recording, row, 4),
        .duration_ns = recording_column_time(recording, row, 5)};
    return !recording->database.failed;
}

bool timeline_next_call(TimelineCursor *cursor, StoredCall *call) {
    sqlite3_stmt *row = next_row(cursor, "SELECT " CALL_COLUMNS " FROM wm_call", "start_ns, id");
    return row && read_call(cursor->recording, row, call);
}

bool timeline_find_call(Recording *recording, const StoredProcess *process, uint64_t number,
                        StoredCall *call) {
    if (!recording->has_timeline || !number || number > CALL_MASK)
        return false;
    if (!recording->call)
        recording->call = database_prepare(&recording->database,
                                           "SELECT " CALL_COLUMNS " FROM wm_call WHERE id = ?");
    database_seek(recording->call, (int64_t)((uint64_t)process->id << CALL_BITS | number));
    return database_step(&recording->database, recording->call) &&
           read_call(recording, recording->call, call);
}

bool timeline_next_range(TimelineCursor *cursor, StoredRange *range) {
    sqlite3_stmt *row = next_row(
        cursor,
        "SELECT process, domain, text, kind, thread, depth, unfinished, start_ns, duration_ns "
        "FROM wm_range r LEFT JOIN wm_label l ON l.id = r.label",
        "start_ns, duration_ns DESC, depth, r.id");
    if (!row)
        return false;
    Recording *recording = cursor->recording;
    *range = (StoredRange){
        .process = REFERRED(recording, processes, StoredProcess, column_optional(row, 0)),
        .domain = column_text(row, 1),
        .text = column_text(row, 2),
        .kind = recording_column_choice(recording, row, 3, WIRE_STARTED_RANGE),
        .thread = column_optional(row, 4),
        .depth = (uint32_t)sqlite3_column_int(row, 5),
        .unfinished = sqlite3_column_int(row, 6) != 0,
        .start_ns = recording_column_time(recording, row, 7),
        .duration_ns = recording_column_time(recording, row, 8)};
    return !recording->database.failed;
}

bool timeline_has_ranges(Recording *recording) {
    TimelineCursor cursor = {.recording = recording, .unordered = true};
    bool found = next_row(&cursor, "SELECT 1 FROM wm_range WHERE kind != 0", "") != NULL;
    sqlite3_finalize(cursor.rows);
    return found;
}

bool timeline_next_allocation(TimelineCursor *cursor, StoredAllocation *allocation) {
    sqlite3_stmt *row = next_row(
        cursor, "SELECT process, device, memory, call, address, time_ns, bytes FROM wm_allocation",
        "time_ns, id");
    if (!row)
        return false;
    Recording *recording = cursor->recording;
    *allocation = (StoredAllocation){
        .process = REFERRED(recording, processes, StoredProcess, column_optional(row, 0)),
        .device = recording_column_device(recording, row, 1),
        .memory = recording_column_choice(recording, row, 2, WIRE_MEMORY_MANAGED),
        .call = (uint64_t)sqlite3_column_int64(row, 3),
        .address = (uint64_t)sqlite3_column_int64(row, 4),
        .time_ns = recording_column_time(recording, row, 5),
        .bytes = sqlite3_column_int64(row, 6)};
    return !recording->database.failed;
}

const char *timeline_memory_name(WireMemory memory) {
    static const char *const names[] = {"", "pageable", "pinned", "device", "array", "managed"};
    return names[memory];
}

const char *timeline_range_kind_name(WireRangeKind kind) {
    static const char *const names[] = {"mark", "push", "start"};
    return names[kind];
}
