#include "store/writer.h"

#include <stdlib.h>
#include <time.h>

#include "base/demangle.h"
#include "base/text.h"
#include "store/journal.h"
#include "store/schema.h"
#include "store/splits.h"
#include "store/terms.h"
#include "store/writer_state.h"

/* Past this, a table forgets the rows that it has seen, and merely shares fewer. */
#define MAX_REMEMBERED_BYTES ((size_t)32 << 20)
#define MAX_PARTIAL_SIZE 240
/* What the file says until it is closed. */
#define UNFINISHED "warpmeter was killed, or could write no more, before the program ended"
#define CUT_SHORT "the rest could not be written"

static const char *const insertions[TABLE_COUNT] = {
    [TABLE_NOTICE] = "INSERT INTO wm_notice VALUES(?, 0, ?)",
    [TABLE_PROCESS] = "INSERT INTO wm_process VALUES(?, 0, ?, ?, ?, ?, NULL, NULL, NULL)",
    [TABLE_DEVICE] = ("INSERT INTO wm_device VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
                      "NULL, NULL, NULL, NULL, NULL, NULL, NULL)"),
    [TABLE_KERNEL] = "INSERT INTO wm_kernel VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
    [TABLE_SETUP] = "INSERT INTO wm_setup VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [TABLE_OUTCOME] = INSERT_OUTCOME,
    [TABLE_ROUTE] = "INSERT INTO wm_route VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [TABLE_API] = "INSERT INTO wm_api VALUES(?, ?, ?, ?, 0, 0, NULL, NULL)",
    [TABLE_LABEL] = "INSERT INTO wm_label VALUES(?, ?, ?)",
    [TABLE_CODE] = "INSERT INTO wm_code VALUES(?, ?, ?, ?)",
    [TABLE_FUNCTION] = "INSERT INTO wm_function VALUES(?, ?, ?)",
    [TABLE_OPCODE] = "INSERT INTO wm_opcode VALUES(?, ?)",
    [TABLE_STRETCH] = "INSERT INTO wm_stretch VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
#define X(id, name) ", ?"
    [TABLE_COUNTS] = ("INSERT INTO wm_counts VALUES(?, ?" TALLY_TABLE(X) ", ?)"),
#undef X
};

static const struct {
    const char *table;
    size_t columns;
} batched[BATCH_COUNT] = {
    [BATCH_LAUNCH] = {"wm_launch", LAUNCH_TABLE_COLUMNS},
    [BATCH_TRANSFER] = {"wm_transfer", 6},
    [BATCH_CALL] = {"wm_call", 6},
    [BATCH_RANGE] = {"wm_range", 9},
    [BATCH_ALLOCATION] = {"wm_allocation", 8},
};

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool recorder_is_new_row(Recorder *recorder, TableId table_id, uint32_t *id) {
    Table *table = &recorder->tables[table_id];
    if (table->seen.bytes.size + 2 * table->seen.entries.size > MAX_REMEMBERED_BYTES) {
        table->forgotten += interner_count(&table->seen);
        interner_clear(&table->seen);
    }
    bool added = false;
    *id = 0;
    if (recorder->key.failed || recorder->text.failed ||
        !interner_add(&table->seen, buffer_span(&recorder->key), id, &added))
        recorder_fail(recorder, "out of memory");
    *id += table->forgotten;
    recorder->key.size = 0;
    return added && !recorder->database.failed;
}

Recorder *recorder_open(const char *path, const RunStart *run, OccupancyRule occupancy,
                        Status *status) {
    Recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) {
        status_set(status, "out of memory");
        return NULL;
    }
    recorder->occupancy = occupancy;
    recorder->awaits_residence = run->residence;
    recorder->start_time_ns = read_clock_ns(CLOCK_MONOTONIC);
    uint64_t start_unix_ns = read_clock_ns(CLOCK_REALTIME);

    Database *database = &recorder->database;
    /* Blocks of accesses are written much faster in large pages. */
    journal_open(database, path, run->trace ? 16384 : 0);
    buffer_append_string(&recorder->path, path);
    schema_create(database);
    database_run(database, run->views ? run->views : "");
    if (run->trace)
        recorder_begin_tracing(recorder, run->trace);
    for (int i = 0; i < TABLE_COUNT; i++)
        if (insertions[i])
            recorder->tables[i].insert = database_prepare(database, insertions[i]);
    for (int i = 0; i < BATCH_COUNT; i++)
        batch_open(&recorder->batches[i], database, batched[i].table, batched[i].columns);
    DATABASE_WRITE(database,
                   database_prepare(database,
                                    "INSERT INTO wm_run VALUES(0, ?, ?, ?, ?, "
                                    "strftime('%Y-%m-%dT%H:%M:%SZ', 'now'), ?, NULL, NULL, ?, ?)"),
                   sql_text(run->mode), sql_text(WARPMETER_VERSION), sql_text(run->command),
                   sql_text(run->host), sql_text(run->metrics), sql_text(UNFINISHED),
                   sql_number((int64_t)start_unix_ns));
    if (!database->failed)
        return recorder;
    recorder_close(recorder, (RunEnd){0}, status);
    return NULL;
}

/* Launches of several processes arrive in batches, but their ids must follow the clock. */
static void sort_launches(Recorder *recorder) {
    Database *database = &recorder->database;
    if (recorder->traces)
        database_run(
            database,
            "CREATE TEMP TABLE moved(old INTEGER UNIQUE);"
            "INSERT INTO moved SELECT id FROM wm_launch ORDER BY host_time_ns, id;"
            "UPDATE wm_trace SET launch = (SELECT rowid - 1 FROM moved WHERE old = launch)");
    database_run(database,
                 "CREATE TEMP TABLE sorted AS SELECT host_time_ns, setup, outcome, counts,"
                 " start_ns, duration_ns, call, graph_launch, warp_ns, busy_ns"
                 " FROM wm_launch ORDER BY host_time_ns, id;"
                 "DELETE FROM wm_launch;"
                 "INSERT INTO wm_launch SELECT rowid - 1, * FROM sorted");
}

bool recorder_save(Recorder *recorder) {
    Database *database = &recorder->database;
    if (recorder->text.failed || recorder->path.failed)
        recorder_fail(recorder, "out of memory");
    for (int i = 0; i < BATCH_COUNT; i++)
        batch_flush(&recorder->batches[i], database);
    recorder_write_api_sums(recorder);
    journal_commit(database);
    if (!database->failed)
        recorder->saved_work = recorder->ended_launch_count || recorder->transfer_count;
    return !database->failed;
}

bool recorder_has_saved_work(const Recorder *recorder) {
    return recorder->saved_work;
}

static void write_end(Database *database, RunEnd end, const char *partial) {
    DATABASE_WRITE(
        database,
        database_prepare(database, "UPDATE wm_run SET exit_code = ?, exit_signal = ?, partial = ?"),
        sql_number_if(!end.exit_signal, end.exit_code),
        sql_number_if(end.exit_signal != 0, end.exit_signal), sql_text(partial));
}

/* Should this fail too, the file goes on saying that it is unfinished. */
static void explain_cut(Recorder *recorder, RunEnd end) {
    Status reason;
    status_set(&reason, CUT_SHORT " (%.100s)", recorder->database.error.message);
    Database database;
    journal_reopen(&database, text_string(&recorder->path));
    write_end(&database, end, reason.message);
    database_close(&database);
}

bool recorder_close(Recorder *recorder, RunEnd end, Status *status) {
    Database *database = &recorder->database;
    recorder_save(recorder);
    for (int i = 0; i < BATCH_COUNT; i++)
        batch_close(&recorder->batches[i], database);
    if (recorder->out_of_order)
        sort_launches(recorder);
    if (recorder->traces)
        recorder_end_tracing(recorder);
    write_end(database, end, recorder->partial.message);
    journal_close(database);
    bool written = !database->failed || status_fail(status, "%s", database->error.message);
    if (!written)
        explain_cut(recorder, end);
    buffer_clear(&recorder->path);
    buffer_clear(&recorder->apis);
    for (int i = 0; i < TABLE_COUNT; i++)
        interner_clear(&recorder->tables[i].seen);
    buffer_clear(&recorder->devices);
    buffer_clear(&recorder->kernels);
    buffer_clear(&recorder->key);
    buffer_clear(&recorder->text);
    free(recorder);
    return written;
}

void recorder_mark_partial(Recorder *recorder, const char *reason) {
    Status *partial = &recorder->partial;
    if (!*partial->message)
        status_set(partial, "%s", reason);
    else if (strlen(partial->message) + strlen(reason) < MAX_PARTIAL_SIZE)
        status_set(partial, "%s; %s", partial->message, reason);
}

void recorder_fail(Recorder *recorder, const char *message) {
    database_fail(&recorder->database, message);
}

bool recorder_has_work(const Recorder *recorder) {
    return recorder->launch_count || recorder->transfer_count;
}

void recorder_add_notice(Recorder *recorder, const char *text) {
    uint32_t id;
    key_add(recorder, key_of_string(text));
    if (recorder_is_new_row(recorder, TABLE_NOTICE, &id))
        INSERT(recorder, TABLE_NOTICE, sql_number(id), sql_text(text));
}

uint32_t recorder_add_process(Recorder *recorder, const WireHello *hello, const char *program) {
    INSERT(recorder, TABLE_PROCESS, sql_number(recorder->process_count), sql_number(hello->pid),
           sql_text(program), sql_number_if(hello->driver_version > 0, hello->driver_version),
           sql_number(hello->init_result));
    return recorder->process_count++;
}

uint32_t recorder_add_device(Recorder *recorder, const WireDevice *device, const char *name) {
    uint32_t id;
    key_add(recorder, KEY_OF(*device));
    key_add(recorder, key_of_string(name));
    if (!recorder_is_new_row(recorder, TABLE_DEVICE, &id))
        return id;
    INSERT(recorder, TABLE_DEVICE, sql_number(id), sql_number(device->ordinal), sql_text(name),
           sql_number(device->sm), sql_number(device->sm_count),
           sql_number(device->max_threads_per_sm), sql_number(device->max_blocks_per_sm),
           sql_number(device->registers_per_sm), sql_number(device->shared_bytes_per_sm),
           sql_number(device->reserved_shared_bytes_per_block));
    buffer_append(&recorder->devices, device, sizeof *device);
    return id;
}

uint32_t recorder_add_kernel(Recorder *recorder, const WireKernel *kernel, const char *name,
                             const char *library) {
    uint32_t id;
    WireKernel anonymous = *kernel;
    anonymous.kernel = 0;
    key_add(recorder, KEY_OF(anonymous));
    key_add(recorder, key_of_string(name));
    key_add(recorder, key_of_string(library));
    if (!recorder_is_new_row(recorder, TABLE_KERNEL, &id))
        return id;
    DemangledName demangled;
    if (!demangled_name_init(&demangled, name))
        recorder_fail(recorder, "out of memory");
    INSERT(recorder, TABLE_KERNEL, sql_number(id), sql_optional(kernel->device), sql_text(name),
           sql_text(demangled.full), sql_text(library), sql_optional(kernel->registers),
           sql_optional(kernel->static_shared_bytes), sql_optional(kernel->local_bytes));
    demangled_name_clear(&demangled);
    buffer_append(&recorder->kernels, kernel, sizeof *kernel);
    return id;
}

static uint32_t add_opcode(Recorder *recorder, const char *name) {
    uint32_t id;
    key_add(recorder, key_of_string(name));
    if (recorder_is_new_row(recorder, TABLE_OPCODE, &id))
        INSERT(recorder, TABLE_OPCODE, sql_number(id), sql_text(name));
    return id;
}

/* Writes the run of instructions from `first` on that share their slots; returns where it ends. */
static uint32_t add_stretch(Recorder *recorder, uint32_t code_id, const CodeEvent *code,
                            uint32_t first) {
    WireInstruction head = code_event_instruction(code, first);
    Buffer *opcodes = &recorder->text;
    opcodes->size = 0;
    uint32_t end = first;
    for (; end < code->header.instruction_count; end++) {
        WireInstruction next = code_event_instruction(code, end);
        if (next.function != head.function || next.warps_slot != head.warps_slot ||
            next.threads_slot != head.threads_slot ||
            next.threads_on_slot != head.threads_on_slot ||
            next.offset != head.offset + (uint64_t)(end - first) * STRETCH_STRIDE)
            break;
        text_add(opcodes, end == first ? "[" : ",");
        text_add_count(opcodes, add_opcode(recorder, next.opcode));
    }
    text_add(opcodes, "]");
    INSERT(recorder, TABLE_STRETCH, sql_number(code_id), sql_number(first),
           sql_number(head.function), sql_number(head.offset), sql_optional(head.warps_slot),
           sql_optional(head.threads_slot), sql_optional(head.threads_on_slot),
           sql_text(text_string(opcodes)));
    return end;
}

uint32_t recorder_add_code(Recorder *recorder, const CodeEvent *code) {
    uint32_t id;
    WireCode anonymous = code->header;
    anonymous.kernel = 0;
    key_add(recorder, KEY_OF(anonymous));
    key_add(recorder, code->instructions);
    key_add(recorder, code->terms);
    key_add(recorder, code->function_names);
    if (!recorder_is_new_row(recorder, TABLE_CODE, &id))
        return id;
    INSERT(recorder, TABLE_CODE, sql_number(id), sql_number(code->header.sm),
           sql_number(code->header.slot_count), sql_number(STRETCH_STRIDE));
    const char *name = (const char *)code->function_names.data;
    for (uint32_t i = 0; i < code->header.function_count; i++, name += strlen(name) + 1)
        INSERT(recorder, TABLE_FUNCTION, sql_number(id), sql_number(i), sql_text(name));
    for (uint32_t i = 0; i < code->header.instruction_count;)
        i = add_stretch(recorder, id, code, i);
    terms_write(&recorder->database, id, code);
    splits_write(&recorder->database, id, code);
    source_lines_write(&recorder->database, id, &code->lines);
    return id;
}

static StoredOccupancy occupancy_of(const Recorder *recorder, const WireLaunch *launch) {
    if (launch->kernel >= BUFFER_COUNT(&recorder->kernels, WireKernel))
        return (StoredOccupancy){0};
    const WireKernel *kernel = &BUFFER_ITEMS(&recorder->kernels, WireKernel)[launch->kernel];
    if (kernel->device >= BUFFER_COUNT(&recorder->devices, WireDevice))
        return (StoredOccupancy){0};
    return recorder->occupancy(&BUFFER_ITEMS(&recorder->devices, WireDevice)[kernel->device],
                               kernel, launch);
}

static uint32_t add_setup(Recorder *recorder, uint32_t process, const WireLaunch *launch) {
    uint32_t id;
    WireLaunch timeless = *launch;
    timeless.launch = timeless.host_time_ns = timeless.call = timeless.graph_launch = 0;
    key_add(recorder, KEY_OF(timeless));
    key_add(recorder, KEY_OF(process));
    if (!recorder_is_new_row(recorder, TABLE_SETUP, &id))
        return id;
    bool sized = launch->outcome != WIRE_GRAPH;
    StoredOccupancy occupancy = sized ? occupancy_of(recorder, launch) : (StoredOccupancy){0};
    INSERT(recorder, TABLE_SETUP, sql_number(id), sql_number(process), sql_number(launch->kernel),
           sql_number((int64_t)launch->stream), sql_number_if(sized, launch->grid[0]),
           sql_number_if(sized, launch->grid[1]), sql_number_if(sized, launch->grid[2]),
           sql_number_if(sized, launch->block[0]), sql_number_if(sized, launch->block[1]),
           sql_number_if(sized, launch->block[2]),
           sql_number_if(sized, launch->dynamic_shared_bytes),
           sql_number_if(sized && launch->shared_carveout >= 0, launch->shared_carveout),
           sql_number_if(occupancy.known, occupancy.blocks_per_sm),
           sql_number_if(occupancy.known, occupancy.warps_per_sm), sql_text(occupancy.limiter));
    return id;
}

LaunchRow recorder_begin_launch(Recorder *recorder, uint32_t process, const WireLaunch *launch) {
    int64_t time_ns = since_start(recorder, launch->host_time_ns);
    if (recorder->launch_count && time_ns < recorder->latest_time_ns)
        recorder->out_of_order = true;
    recorder->latest_time_ns = time_ns;
    return (LaunchRow){recorder->launch_count++, time_ns, launch->call, launch->graph_launch,
                       add_setup(recorder, process, launch)};
}

/* `time` is NULL unless it was timed; then the reason is why it fell back to events. */
static void end_launch(Recorder *recorder, LaunchRow launch, const char *status, const char *reason,
                       uint32_t counts, const WireTime *time, const WireResidence *residence) {
    const char *timed_by = !time ? "" : time->method == WIRE_BY_STAMPS ? "stamps" : "events";
    uint32_t outcome;
    key_add(recorder, key_of_string(status));
    key_add(recorder, key_of_string(reason));
    key_add(recorder, key_of_string(timed_by));
    if (recorder_is_new_row(recorder, TABLE_OUTCOME, &outcome))
        INSERT(recorder, TABLE_OUTCOME, sql_number(outcome), sql_text(status),
               sql_text(time ? NULL : reason), sql_text(timed_by), sql_text(time ? reason : NULL),
               sql_text(NULL), sql_number(0));
    recorder->ended_launch_count++;
    INSERT_BATCHED(recorder, BATCH_LAUNCH, sql_number(launch.id), sql_number(launch.host_time_ns),
                   sql_number(launch.setup), sql_number(outcome), sql_optional(counts),
                   time ? sql_number(since_start(recorder, time->start_ns)) : (SqlValue){0},
                   time ? sql_number((int64_t)time->duration_ns) : (SqlValue){0},
                   sql_serial(launch.call), sql_serial(launch.graph_launch),
                   residence ? sql_number((int64_t)residence->warp_ns) : (SqlValue){0},
                   residence ? sql_number((int64_t)residence->busy_ns) : (SqlValue){0});
}

void recorder_end_timed(Recorder *recorder, LaunchRow launch, const WireTime *time,
                        const WireResidence *residence, const char *fallback) {
    end_launch(recorder, launch, "timed", time->method == WIRE_BY_EVENTS ? fallback : "", WIRE_NONE,
               time, residence);
}

bool recorder_awaits_residence(const Recorder *recorder) {
    return recorder->awaits_residence;
}

void recorder_end_traced_launch(Recorder *recorder, LaunchRow launch) {
    end_launch(recorder, launch, "traced", "", WIRE_NONE, NULL, NULL);
}

void recorder_end_uncounted(Recorder *recorder, LaunchRow launch, const char *status,
                            const char *reason) {
    end_launch(recorder, launch, status, *reason ? reason : "no reason was given", WIRE_NONE, NULL,
               NULL);
}

static const char *slots_as_json(Buffer *json, Span slots) {
    json->size = 0;
    text_add(json, "{");
    uint64_t value = 0;
    for (size_t slot = 0; span_read(slots, slot * sizeof value, &value, sizeof value); slot++) {
        if (!value)
            continue;
        text_add(json, json->size > 1 ? ",\"" : "\"");
        text_add_count(json, slot);
        text_add(json, "\":");
        text_add_count(json, value);
    }
    text_add(json, "}");
    return text_string(json);
}

void recorder_end_counted(Recorder *recorder, LaunchRow launch, uint32_t code,
                          const TallyRule *rule, Span slots) {
    uint32_t id;
    key_add(recorder, KEY_OF(code));
    key_add(recorder, slots);
    Table *table = &recorder->tables[TABLE_COUNTS];
    if (interner_find(&table->seen, buffer_span(&recorder->key), &id)) {
        recorder->key.size = 0;
        end_launch(recorder, launch, "counted", "", table->forgotten + id, NULL, NULL);
        return;
    }
    int64_t tallies[TALLY_COUNT];
    if (!tally_rule_apply(rule, slots, tallies)) {
        recorder->key.size = 0;
        recorder_end_uncounted(recorder, launch, "lost", "a count passed 2^63");
        return;
    }
    if (recorder_is_new_row(recorder, TABLE_COUNTS, &id)) {
        SqlValue row[TALLY_COUNT + 3] = {sql_number(id), sql_number(code)};
        for (int i = 0; i < TALLY_COUNT; i++)
            row[2 + i] = sql_number_if(rule->tallies & TALLY_BIT(i), tallies[i]);
        row[2 + TALLY_COUNT] = sql_text(slots_as_json(&recorder->text, slots));
        database_write(&recorder->database, table->insert, row, COUNT_OF(row));
    }
    end_launch(recorder, launch, "counted", "", id, NULL, NULL);
}
