#include "store/traces.h"

#include "base/bisect.h"
#include "base/text.h"
#include "store/writer_trace.h"

typedef struct {
    uint32_t id, first, count;
} SiteSet;

bool recording_is_traced(const Recording *recording) {
    return text_equal(recording->run.mode, "trace");
}

static void read_tracing(TraceReader *reader) {
    Recording *recording = reader->recording;
    sqlite3_stmt *row =
        database_prepare(&recording->database,
                         "SELECT sample, spaces, latency, allocations, stopped FROM wm_tracing");
    if (database_step(&recording->database, row))
        reader->tracing =
            (StoredTracing){recording_column_choice(recording, row, 0, UINT32_MAX),
                            recording_column_choice(recording, row, 1, ACCESS_ALL_SPACES),
                            recording_column_choice(recording, row, 2, true),
                            recording_keep_text(recording, column_text(row, 3)),
                            recording_keep_text(recording, column_text(row, 4))};
    if (!reader->tracing.sample)
        database_fail(&recording->database, "the trace's settings are missing");
    sqlite3_finalize(row);
}

static const char *column_name(TraceReader *reader, sqlite3_stmt *row, int column) {
    const char *const *name = recording_referred(reader->recording, &reader->names, sizeof *name,
                                                 column_optional(row, column));
    return name ? *name : "";
}

static void read_site(TraceReader *reader, sqlite3_stmt *row) {
    Recording *recording = reader->recording;
    size_t set_count = BUFFER_COUNT(&reader->site_sets, SiteSet);
    SiteSet *set = set_count ? &BUFFER_ITEMS(&reader->site_sets, SiteSet)[set_count - 1] : NULL;
    if (!set || set->id != column_optional(row, 0)) {
        if (!(set = buffer_extend(&reader->site_sets, sizeof *set)))
            return;
        *set = (SiteSet){column_optional(row, 0), BUFFER_COUNT(&reader->sites, StoredSite), 0};
    }
    if (column_optional(row, 1) != set->count++)
        database_fail(&recording->database, "a site is missing");
    uint32_t line = column_optional(row, 6);
    BUFFER_PUSH(&reader->sites, StoredSite, .function = column_name(reader, row, 2),
                .offset = recording_column_choice(recording, row, 3, UINT32_MAX),
                .opcode = column_name(reader, row, 4),
                .file = line == WIRE_NONE ? "" : column_name(reader, row, 5), .line = line,
                .kind = recording_column_choice(recording, row, 7, ACCESS_KINDS - 1),
                .width = recording_column_choice(recording, row, 8, MAX_ACCESS_WIDTH),
                .recording = recording, .set = set->id, .position = column_optional(row, 1));
}

static void read_sites(TraceReader *reader) {
    Database *database = &reader->recording->database;
    sqlite3_stmt *row = database_prepare(database, "SELECT id, text FROM wm_site_name ORDER BY id");
    for (int64_t id = 0; database_step(database, row); id++) {
        if (sqlite3_column_int64(row, 0) != id)
            database_fail(database, "a row is missing");
        BUFFER_PUSH(&reader->names, const char *,
                    recording_keep_text(reader->recording, column_text(row, 1)));
    }
    sqlite3_finalize(row);
    row = database_prepare(database, "SELECT sites, position, function, address, opcode, file, "
                                     "line, kind, width FROM wm_site ORDER BY sites, position");
    while (database_step(database, row))
        read_site(reader, row);
    sqlite3_finalize(row);
    if (reader->names.failed || reader->sites.failed || reader->site_sets.failed)
        database_fail(database, "out of memory");
}

void trace_reader_init(TraceReader *reader, Recording *recording) {
    *reader = (TraceReader){.recording = recording};
    read_tracing(reader);
    read_sites(reader);
    reader->trace = database_prepare(
        &recording->database,
        "SELECT id, sites, timer_offset_ns, accesses, packed_bytes, requests, thread_cycles, "
        "probe_cycles, traced_start_ns, traced_duration_ns, cut_short FROM wm_trace WHERE launch = "
        "?");
    reader->blocks = database_prepare(&recording->database,
                                      "SELECT data FROM wm_block WHERE trace = ? ORDER BY id");
}

void trace_reader_clear(TraceReader *reader) {
    sqlite3_finalize(reader->trace);
    sqlite3_finalize(reader->blocks);
    buffer_clear(&reader->sites);
    buffer_clear(&reader->names);
    buffer_clear(&reader->site_sets);
    *reader = (TraceReader){0};
}

/* A kernel without memory instructions has no row. */
static SiteSet find_sites(const TraceReader *reader, uint32_t id) {
    const SiteSet *sets = BUFFER_ITEMS(&reader->site_sets, SiteSet);
    size_t count = BUFFER_COUNT(&reader->site_sets, SiteSet), place = 0;
    BISECT(place, count, sets[place].id < id);
    return place < count && sets[place].id == id ? sets[place] : (SiteSet){0};
}

static uint64_t column_count(Recording *recording, sqlite3_stmt *row, int column) {
    int64_t count = sqlite3_column_int64(row, column);
    if (count < 0)
        database_fail(&recording->database, "a count is negative");
    return (uint64_t)count;
}

bool trace_reader_find(TraceReader *reader, const StoredLaunch *launch, StoredTrace *trace) {
    Recording *recording = reader->recording;
    sqlite3_stmt *row = reader->trace;
    if (!text_equal(launch->outcome->status, "traced"))
        return false;
    database_seek(row, (int64_t)launch->id);
    if (!database_step(&recording->database, row)) {
        database_fail(&recording->database, "a launch's trace is missing");
        return false;
    }
    SiteSet sites = find_sites(reader, column_optional(row, 1));
    *trace = (StoredTrace){.id = sqlite3_column_int64(row, 0),
                           .first_site = sites.first,
                           .site_count = sites.count,
                           .timer_offset_ns = (uint64_t)sqlite3_column_int64(row, 2),
                           .accesses = column_count(recording, row, 3),
                           .packed_bytes = column_count(recording, row, 4),
                           .ended = sqlite3_column_type(row, 5) == SQLITE_INTEGER,
                           .requests = column_count(recording, row, 5),
                           .thread_cycles = column_count(recording, row, 6),
                           .probe_cycles = column_count(recording, row, 7),
                           .start_ns = recording_column_time(recording, row, 8),
                           .duration_ns = recording_column_duration(recording, row, 9),
                           .cut_short = column_text(row, 10)};
    database_seek(reader->blocks, trace->id);
    return !recording->database.failed;
}

bool trace_reader_next_block(TraceReader *reader, Span *packed) {
    if (!database_step(&reader->recording->database, reader->blocks))
        return false;
    packed->data = sqlite3_column_blob(reader->blocks, 0);
    packed->size = (size_t)sqlite3_column_bytes(reader->blocks, 0);
    return true;
}
