/* Writes the SQLite file of `nvprof -o`. nvprof reads columns by position. What was not measured
 * is NULL. */
#include "store/nvprof_profile.h"

#include "base/text.h"
#include "store/nvprof_tables.h"

#define TABLE(name, columns) "CREATE TABLE " CUPTI name "(_id_ INTEGER PRIMARY KEY, " columns ");\n"
#define WHERE_COLUMNS "deviceId INT, contextId INT, streamId INT"
#define COPY_COLUMNS                                                                               \
    "copyKind INT, srcKind INT, dstKind INT, flags INT, bytes INT, start INT, end "                \
    "INT, " WHERE_COLUMNS
#define CALL_COLUMNS                                                                               \
    "cbid INT, start INT, end INT, processId INT, threadId INT, correlationId INT, returnValue "   \
    "INT"
#define KERNEL_COLUMNS                                                                             \
    "cacheConfig BLOB DEFAULT x'00', sharedMemoryConfig INT, registersPerThread INT, "             \
    "partitionedGlobalCacheRequested INT, partitionedGlobalCacheExecuted INT, start INT, "         \
    "end INT, completed INT, " WHERE_COLUMNS ", gridX INT, gridY INT, gridZ INT, blockX INT, "     \
    "blockY INT, blockZ INT, staticSharedMemory INT, dynamicSharedMemory INT, "                    \
    "localMemoryPerThread INT, localMemoryTotal INT, correlationId INT, gridId INT, name INT, "    \
    "queued INT, submitted INT, launchType INT, isSharedMemoryCarveoutRequested INT, "             \
    "sharedMemoryCarveoutRequested INT"

// clang-format off
static const char schema[] =
    "PRAGMA journal_mode = OFF; BEGIN;\n"
    "CREATE TABLE Version(version INTEGER); INSERT INTO Version VALUES(11);\n"
    "CREATE TABLE StringTable(_id_ INTEGER PRIMARY KEY, value TEXT NOT NULL);\n"
    "CREATE TABLE " NOTICE_TABLE "(text TEXT);\n"
    "CREATE TABLE " CALL_NAME_TABLE "(correlationId INT, name INT);\n"
    TABLE("MEMCPY", COPY_COLUMNS ", correlationId INT, runtimeCorrelationId INT")
    TABLE("MEMCPY2", COPY_COLUMNS ", srcDeviceId INT, srcContextId INT, dstDeviceId INT, "
          "dstContextId INT, correlationId INT")
    TABLE("MEMSET", "value INT, bytes INT, start INT, end INT, " WHERE_COLUMNS
          ", correlationId INT, flags INT, memoryKind INT")
    TABLE("KERNEL", KERNEL_COLUMNS)
    TABLE("CONCURRENT_KERNEL", KERNEL_COLUMNS)
    TABLE("DRIVER", CALL_COLUMNS)
    TABLE("RUNTIME", CALL_COLUMNS)
    TABLE("CONTEXT", "contextId INT, deviceId INT, computeApiKind INT, nullStreamId INT")
    TABLE("NAME", "objectKind INT, objectId BLOB, name INT")
    TABLE("MARKER", "flags INT, timestamp INT, id INT, objectKind INT, objectId BLOB, name INT, "
          "domain INT")
    TABLE("MARKER_DATA", "flags INT, id INT, payloadKind INT, payload BLOB, color INT, category INT")
    TABLE("SYNCHRONIZATION", "type INT, start INT, end INT, correlationId INT, contextId INT, "
          "streamId INT, cudaEventId INT")
    TABLE("DEVICE", "flags INT, globalMemoryBandwidth INT, globalMemorySize INT, "
          "constantMemorySize INT, l2CacheSize INT, numThreadsPerWarp INT, coreClockRate INT, "
          "numMemcpyEngines INT, numMultiprocessors INT, maxIPC INT, "
          "maxWarpsPerMultiprocessor INT, maxBlocksPerMultiprocessor INT, "
          "maxSharedMemoryPerMultiprocessor INT, maxRegistersPerMultiprocessor INT, "
          "maxRegistersPerBlock INT, maxSharedMemoryPerBlock INT, maxThreadsPerBlock INT, "
          "maxBlockDimX INT, maxBlockDimY INT, maxBlockDimZ INT, maxGridDimX INT, maxGridDimY INT, "
          "maxGridDimZ INT, computeCapabilityMajor INT, computeCapabilityMinor INT, id INT, "
          "eccEnabled INT, uuid BLOB DEFAULT (zeroblob(16)), name INT");
// clang-format on

#define N sql_number
#define TIMES(item) N((item)->start), N((item)->start + (item)->duration)
#define PLACE(place) sql_optional((place).device), sql_optional((place).context)
#define WHERE(activity) PLACE((activity)->place), N((activity)->stream)
#define COPY(copy)                                                                                 \
    N((copy)->copy_kind), N((copy)->from), N((copy)->to), N((int64_t)(copy)->bytes), TIMES(copy),  \
        WHERE(copy), N((copy)->correlation)
#define COPY_NAMES                                                                                 \
    "copyKind, srcKind, dstKind, bytes, start, end, deviceId, contextId, streamId, correlationId"

static sqlite3_stmt *prepare_insert(Database *database, const char *table, const char *columns) {
    Buffer sql = {0};
    text_format(&sql, "INSERT INTO %s(%s) VALUES(?", table, columns);
    for (const char *comma = columns; (comma = strchr(comma, ',')); comma++)
        text_add(&sql, ", ?");
    text_add(&sql, ")");
    return database_prepare_built(database, &sql);
}

/* As the last parameter, which DATABASE_WRITE then leaves alone. */
static void bind_object(Database *database, sqlite3_stmt *statement, ObjectId id) {
    if (!database->failed && sqlite3_bind_blob(statement, sqlite3_bind_parameter_count(statement),
                                               &id, sizeof id, SQLITE_TRANSIENT) != SQLITE_OK)
        database_fail(database, "out of memory");
}

static void write_texts(Database *database, const NvprofProfile *profile) {
    sqlite3_stmt *string = prepare_insert(database, "StringTable", "_id_, value");
    DATABASE_WRITE(database, string, N(0), sql_text("-- null --"));
    for (uint32_t i = 1; i < interner_count(&profile->strings); i++)
        DATABASE_WRITE(database, string, N(i), sql_text(nvprof_string(profile, i)));
    sqlite3_stmt *notice = prepare_insert(database, NOTICE_TABLE, "text");
    for (size_t i = 0; i < BUFFER_COUNT(&profile->notices, uint32_t); i++)
        DATABASE_WRITE(
            database, notice,
            sql_text(nvprof_string(profile, BUFFER_ITEMS(&profile->notices, uint32_t)[i])));
    sqlite3_stmt *name = prepare_insert(database, CUPTI "NAME", "objectKind, name, objectId");
    bind_object(database, name, (ObjectId){{profile->pid}});
    DATABASE_WRITE(database, name, N(OBJECT_PROCESS), N(profile->command));
    for (size_t i = 0; i < BUFFER_COUNT(&profile->labels, NvprofLabel); i++) {
        const NvprofLabel *label = &BUFFER_ITEMS(&profile->labels, NvprofLabel)[i];
        bool stream = label->stream != WIRE_NONE;
        bind_object(
            database, name,
            (ObjectId){{label->place.device, label->place.context, stream ? label->stream : 0}});
        DATABASE_WRITE(database, name, N(stream ? OBJECT_STREAM : OBJECT_CONTEXT), N(label->name));
    }
}

static void write_devices(Database *database, const NvprofProfile *profile) {
    sqlite3_stmt *device_row = prepare_insert(
        database, CUPTI "DEVICE",
        "id, name, computeCapabilityMajor, computeCapabilityMinor, numMultiprocessors, "
        "numThreadsPerWarp, maxWarpsPerMultiprocessor");
    sqlite3_stmt *context = prepare_insert(database, CUPTI "CONTEXT",
                                           "contextId, deviceId, computeApiKind, nullStreamId");
    enum {
        LANES = 32,
        API_CUDA = 1
    };
    for (uint32_t i = 0; i < BUFFER_COUNT(&profile->devices, NvprofDevice); i++) {
        const NvprofDevice *device = &BUFFER_ITEMS(&profile->devices, NvprofDevice)[i];
        uint32_t sm = device->sm, threads = device->max_threads_per_sm;
        DATABASE_WRITE(database, device_row, N(device->ordinal), N(device->name),
                       sql_number_if(sm != WIRE_NONE, sm / 10),
                       sql_number_if(sm != WIRE_NONE, sm % 10), sql_optional(device->sm_count),
                       N(LANES), sql_number_if(threads != WIRE_NONE, threads / LANES));
        if (device->context)
            DATABASE_WRITE(database, context, N(device->context), N(device->ordinal), N(API_CUDA),
                           N(NVPROF_DEFAULT_STREAM));
    }
}

static void write_activities(Database *database, const NvprofProfile *profile) {
    sqlite3_stmt *kernel = prepare_insert(
        database, CUPTI "CONCURRENT_KERNEL",
        "start, end, completed, deviceId, contextId, streamId, correlationId, gridId, name, gridX, "
        "gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory, "
        "dynamicSharedMemory, localMemoryPerThread");
    sqlite3_stmt *copy = prepare_insert(database, CUPTI "MEMCPY", COPY_NAMES);
    sqlite3_stmt *peer =
        prepare_insert(database, CUPTI "MEMCPY2",
                       COPY_NAMES ", srcDeviceId, srcContextId, dstDeviceId, dstContextId");
    sqlite3_stmt *fill = prepare_insert(
        database, CUPTI "MEMSET",
        "bytes, start, end, deviceId, contextId, streamId, correlationId, memoryKind");
    int64_t grids = 0;
    for (size_t i = 0; i < profile->activities.count; i++) {
        const NvprofActivity *it = SPOOL_AT(&profile->activities, NvprofActivity, i);
        grids += it->kind == ACTIVITY_KERNEL;
        if (it->kind == ACTIVITY_KERNEL)
            DATABASE_WRITE(database, kernel, TIMES(it), N(it->start + it->duration), WHERE(it),
                           N(it->correlation), N(grids), N(it->name), N(it->grid[0]),
                           N(it->grid[1]), N(it->grid[2]), N(it->block[0]), N(it->block[1]),
                           N(it->block[2]), sql_optional(it->registers),
                           sql_optional(it->static_shared), sql_optional(it->dynamic_shared),
                           sql_optional(it->local_bytes));
        else if (it->kind == ACTIVITY_MEMSET)
            DATABASE_WRITE(database, fill, N((int64_t)it->bytes), TIMES(it), WHERE(it),
                           N(it->correlation), N(it->from));
        else if (it->copy_kind == NVPROF_PEER_COPY)
            DATABASE_WRITE(database, peer, COPY(it), PLACE(it->source), PLACE(it->target));
        else
            DATABASE_WRITE(database, copy, COPY(it));
    }
}

static void write_calls(Database *database, const NvprofProfile *profile) {
    static const char columns[] =
        "cbid, start, end, processId, threadId, correlationId, returnValue";
    sqlite3_stmt *driver = prepare_insert(database, CUPTI "DRIVER", columns);
    sqlite3_stmt *runtime = prepare_insert(database, CUPTI "RUNTIME", columns);
    sqlite3_stmt *named = prepare_insert(database, CALL_NAME_TABLE, "correlationId, name");
    Buffer known = {0};
    uint32_t *ids = buffer_extend(&known, (interner_count(&profile->strings) + 1) * sizeof *ids);
    if (!ids)
        database_fail(database, "out of memory");
    for (size_t i = 0; ids && i < profile->calls.count; i++) {
        const NvprofCall *call = SPOOL_AT(&profile->calls, NvprofCall, i);
        uint32_t *id = &ids[call->name];
        if (!*id)
            *id = nvprof_function_id(call->runtime, nvprof_string(profile, call->name));
        if (!*id)
            DATABASE_WRITE(database, named, N(call->correlation), N(call->name));
        DATABASE_WRITE(database, call->runtime ? runtime : driver, N(*id), TIMES(call),
                       N(profile->pid), N(call->thread), N(call->correlation), N(call->result));
    }
    buffer_clear(&known);
}

static void write_ranges(Database *database, const NvprofProfile *profile) {
    sqlite3_stmt *marker = prepare_insert(
        database, CUPTI "MARKER", "flags, timestamp, id, objectKind, name, domain, objectId");
    for (size_t i = 0; i < profile->ranges.count; i++) {
        const NvprofRange *range = SPOOL_AT(&profile->ranges, NvprofRange, i);
        bind_object(database, marker, (ObjectId){{profile->pid, range->thread}});
        DATABASE_WRITE(database, marker, N(range->mark ? MARKER_INSTANT : MARKER_START),
                       N(range->start), N((int64_t)i + 1), N(OBJECT_THREAD), N(range->name),
                       N(range->domain));
        if (!range->mark)
            DATABASE_WRITE(database, marker, N(MARKER_END), N(range->start + range->duration),
                           N((int64_t)i + 1), N(OBJECT_THREAD), N(0), N(range->domain));
    }
}

bool nvprof_export(const NvprofProfile *profile, const char *path, Status *status) {
    Database database;
    database_open(&database, path, true);
    database_run(&database, schema);
    write_texts(&database, profile);
    write_devices(&database, profile);
    write_activities(&database, profile);
    write_calls(&database, profile);
    write_ranges(&database, profile);
    database_run(&database, "COMMIT");
    database_close(&database);
    return !database.failed ||
           status_fail(status, "cannot write the profile: %s", database.error.message);
}
