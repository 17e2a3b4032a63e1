#include <sys/statvfs.h>

#include "base/text.h"
#include "store/writer_state.h"

/* A full disk would cost the whole recording, so a trace leaves this much, or half of what it
 * found if that is less. */
#define DISK_RESERVE ((uint64_t)64 << 20)
#define DISK_CHECK_STEP (DISK_RESERVE / 4)

#define REACHED_LIMIT "the trace reached --max-size"
#define FILLED_DISK "the disk was nearly full"

/* Only recordings of `trace` have these; docs/trace.md describes them. */
static const char schema[] =
    "CREATE TABLE wm_tracing(sample INTEGER, spaces INTEGER, allocations TEXT, latency INTEGER,\n"
    "  max_bytes INTEGER, stopped TEXT);\n"
    "CREATE TABLE wm_site_name(id INTEGER PRIMARY KEY, text TEXT);\n"
    "CREATE TABLE wm_site(sites INTEGER, position INTEGER, function INTEGER, address INTEGER,\n"
    "  opcode INTEGER, file INTEGER, line INTEGER, kind INTEGER, width INTEGER,\n"
    "  PRIMARY KEY(sites, position)) WITHOUT ROWID;\n"
    "CREATE TABLE wm_trace(id INTEGER PRIMARY KEY, launch INTEGER, sites INTEGER,\n"
    "  timer_offset_ns INTEGER, accesses INTEGER, packed_bytes INTEGER, requests INTEGER,\n"
    "  cut_short TEXT, traced_start_ns INTEGER, traced_duration_ns INTEGER,\n"
    "  thread_cycles INTEGER, probe_cycles INTEGER);\n"
    "CREATE TABLE wm_block(id INTEGER PRIMARY KEY, trace INTEGER, accesses INTEGER, data BLOB);\n"
    "CREATE INDEX wm_block_by_trace ON wm_block(trace);\n"
    "CREATE VIEW trace_settings AS SELECT sample,\n"
    "  substr(CASE WHEN spaces & 1 THEN ',global' ELSE '' END\n"
    "    || CASE WHEN spaces & 2 THEN ',local' ELSE '' END\n"
    "    || CASE WHEN spaces & 4 THEN ',shared' ELSE '' END\n"
    "    || CASE WHEN spaces & 8 THEN ',unseen' ELSE '' END, 2) AS spaces,\n"
    "  allocations, latency, max_bytes, stopped FROM wm_tracing;\n"
    "CREATE VIEW traces AS SELECT launch, kernel, name, accesses, packed_bytes, requests,\n"
    "  cut_short, traced_start_ns, traced_duration_ns, thread_cycles, probe_cycles\n"
    "  FROM wm_trace t JOIN wm_launch l ON l.id = t.launch JOIN wm_setup s ON s.id = l.setup\n"
    "  JOIN wm_kernel k ON k.id = s.kernel;\n"
    "CREATE VIEW trace_sites AS SELECT launch, position AS site, f.text AS function, address,\n"
    "  o.text AS opcode, p.text AS file, line, CASE kind WHEN 0 THEN 'load' WHEN 1 THEN 'store'\n"
    "    WHEN 2 THEN 'atomic' ELSE 'reduction' END AS kind, nullif(width, 0) AS width\n"
    "  FROM wm_trace JOIN wm_site s USING (sites) JOIN wm_site_name f ON f.id = s.function\n"
    "  JOIN wm_site_name o ON o.id = s.opcode LEFT JOIN wm_site_name p ON p.id = s.file;\n"
    "CREATE VIEW trace_blocks AS SELECT launch, b.id AS block, b.accesses AS accesses,\n"
    "  timer_offset_ns, data FROM wm_trace t JOIN wm_block b ON b.trace = t.id;\n";
_Static_assert(ACCESS_UNSEEN == 3 && ACCESS_REDUCTION == 3, "recordings hold these numbers");

static SqlValue sql_count_if(bool known, uint64_t count) {
    return sql_number_if(known && count <= INT64_MAX, (int64_t)count);
}

/* UINT64_MAX if the file system does not say. */
static uint64_t disk_free_bytes(const Recorder *recorder) {
    const char *path =
        recorder->database.failed ? NULL : sqlite3_db_filename(recorder->database.handle, "main");
    struct statvfs disk;
    return path && statvfs(path, &disk) == 0 && disk.f_blocks
               ? (uint64_t)disk.f_bavail * disk.f_frsize
               : UINT64_MAX;
}

void recorder_begin_tracing(Recorder *recorder, const TraceSettings *settings) {
    static const char *const insertions[TABLE_COUNT] = {
        [TABLE_SITE_NAME] = "INSERT INTO wm_site_name VALUES(?, ?)",
        [TABLE_SITE] = "INSERT INTO wm_site VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [TABLE_TRACE] = "INSERT INTO wm_trace VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [TABLE_BLOCK] = "INSERT INTO wm_block VALUES(NULL, ?, ?, ?)",
    };
    Database *database = &recorder->database;
    recorder->traces = true;
    recorder->max_trace_bytes = settings->max_bytes;
    uint64_t half_free = disk_free_bytes(recorder) / 2;
    recorder->disk_reserve = half_free < DISK_RESERVE ? half_free : DISK_RESERVE;
    database_run(database, schema);
    for (int i = 0; i < TABLE_COUNT; i++)
        if (insertions[i])
            recorder->tables[i].insert = database_prepare(database, insertions[i]);
    Buffer *allocations = &recorder->text;
    for (uint32_t i = 0; i < settings->allocation_count; i++)
        text_format(allocations, "%s%u", i ? "," : "", settings->allocations[i]);
    DATABASE_WRITE(database,
                   database_prepare(database, "INSERT INTO wm_tracing VALUES(?, ?, ?, ?, ?, NULL)"),
                   sql_number(settings->sample), sql_number(settings->spaces),
                   sql_text(text_string(allocations)), sql_number(settings->latency != 0),
                   sql_count_if(true, settings->max_bytes));
}

void recorder_end_tracing(Recorder *recorder) {
    Database *database = &recorder->database;
    database_run(database, "CREATE INDEX wm_trace_by_launch ON wm_trace(launch)");
    DATABASE_WRITE(database, database_prepare(database, "UPDATE wm_tracing SET stopped = ?"),
                   sql_text(recorder->progress.stopped));
}

bool recorder_traces(const Recorder *recorder) {
    return recorder->traces;
}

TraceProgress recorder_trace_progress(const Recorder *recorder) {
    return recorder->progress;
}

static SqlValue add_name(Recorder *recorder, const char *name) {
    uint32_t id;
    key_add(recorder, key_of_string(name));
    if (recorder_is_new_row(recorder, TABLE_SITE_NAME, &id))
        INSERT(recorder, TABLE_SITE_NAME, sql_number(id), sql_text(name));
    return sql_number(id);
}

uint32_t recorder_add_sites(Recorder *recorder, const SitesEvent *sites) {
    uint32_t id;
    WireSites anonymous = sites->header;
    anonymous.kernel = 0;
    key_add(recorder, KEY_OF(anonymous));
    key_add(recorder, sites->body);
    if (!recorder_is_new_row(recorder, TABLE_SITE, &id))
        return id;
    const char *const *names = BUFFER_ITEMS(&sites->names, const char *);
    for (uint32_t i = 0; i < sites->header.site_count; i++) {
        WireSite site = sites_event_at(sites, i);
        bool located = site.file != WIRE_NONE && site.line != WIRE_NONE;
        SqlValue function = add_name(recorder, names[site.function]);
        SqlValue opcode = add_name(recorder, site.opcode);
        SqlValue file = located
                            ? add_name(recorder, names[sites->header.function_count + site.file])
                            : (SqlValue){0};
        INSERT(recorder, TABLE_SITE, sql_number(id), sql_number(i), function,
               sql_number(site.offset), opcode, file, sql_number_if(located, site.line),
               sql_number(site.kind), sql_number(site.width));
    }
    source_lines_write(&recorder->database, OWNER_OF_SITES(id), &sites->lines);
    return id;
}

TraceRow recorder_begin_trace(Recorder *recorder) {
    return (TraceRow){.id = recorder->trace_count++};
}

/* Others may be filling the disk too, so it is asked again and again. */
static bool disk_has_room(Recorder *recorder, uint64_t size) {
    if (size > recorder->bytes_before_disk_check) {
        uint64_t free_bytes = disk_free_bytes(recorder);
        uint64_t room =
            free_bytes > recorder->disk_reserve ? free_bytes - recorder->disk_reserve : 0;
        if (size > room)
            return false;
        recorder->bytes_before_disk_check =
            size + (room - size < DISK_CHECK_STEP ? 0 : DISK_CHECK_STEP);
    }
    recorder->bytes_before_disk_check -= size;
    return true;
}

void recorder_add_block(Recorder *recorder, TraceRow *trace, uint32_t accesses, Span packed) {
    TraceProgress *progress = &recorder->progress;
    uint64_t total_bytes = progress->bytes + packed.size;
    if (!progress->stopped)
        progress->stopped = total_bytes > recorder->max_trace_bytes ? REACHED_LIMIT
                            : !disk_has_room(recorder, packed.size) ? FILLED_DISK
                                                                    : NULL;
    if (progress->stopped) {
        trace->refused = true;
        return;
    }
    INSERT(recorder, TABLE_BLOCK, sql_number(trace->id), sql_number(accesses), sql_blob(packed));
    trace->accesses += accesses;
    trace->bytes += packed.size;
    progress->accesses += accesses;
    progress->bytes = total_bytes;
}

void recorder_end_traced(Recorder *recorder, LaunchRow launch, const TraceRow *trace,
                         const WireTraceEnd *end, const char *reason) {
    WireTraceEnd facts = end ? *end : (WireTraceEnd){0};
    if (facts.cut_short && !recorder->progress.stopped)
        recorder->progress.stopped = REACHED_LIMIT;
    if (facts.cut_short || trace->refused)
        reason = recorder->progress.stopped;
    INSERT(recorder, TABLE_TRACE, sql_number(trace->id), sql_number(launch.id),
           sql_number(trace->sites),
           sql_number(since_start(recorder, (uint64_t)trace->timer_offset_ns)),
           sql_number((int64_t)trace->accesses), sql_number((int64_t)trace->bytes),
           sql_count_if(end != NULL, facts.requests), sql_text(reason),
           sql_number_if(facts.duration_ns != 0, since_start(recorder, facts.start_ns)),
           sql_count_if(facts.duration_ns != 0, facts.duration_ns),
           sql_count_if(end != NULL, facts.thread_cycles),
           sql_count_if(end != NULL, facts.probe_cycles));
    recorder_end_traced_launch(recorder, launch);
}
