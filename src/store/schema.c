#include "store/schema.h"

#include "base/text.h"
#include "store/splits.h"
#include "store/terms.h"

/* What repeats from launch to launch is stored once, so a launch takes about 20 bytes. */
static const char tables[] =
    "CREATE TABLE wm_run(id INTEGER PRIMARY KEY, mode TEXT, warpmeter_version TEXT,\n"
    "  command TEXT, host TEXT, started_at TEXT, metrics TEXT, exit_code INTEGER,\n"
    "  exit_signal INTEGER, partial TEXT, start_unix_ns INTEGER);\n"
    "CREATE TABLE wm_notice(id INTEGER PRIMARY KEY, run INTEGER, text TEXT);\n"
    "CREATE TABLE wm_process(id INTEGER PRIMARY KEY, run INTEGER, pid INTEGER, program TEXT,\n"
    "  driver_version INTEGER, init_result INTEGER, rank INTEGER, rank_count INTEGER,\n"
    "  launcher TEXT);\n"
    "CREATE TABLE wm_device(id INTEGER PRIMARY KEY, ordinal INTEGER, name TEXT, sm INTEGER,\n"
    "  sm_count INTEGER, max_threads_per_sm INTEGER, max_blocks_per_sm INTEGER,\n"
    "  registers_per_sm INTEGER, shared_bytes_per_sm INTEGER,\n"
    "  reserved_shared_bytes_per_block INTEGER, timer_step_ns INTEGER, clock_khz INTEGER,\n"
    "  memory_clock_khz INTEGER, memory_bus_bits INTEGER, l2_bytes INTEGER, fp64_ratio INTEGER,\n"
    "  integrated INTEGER);\n"
    "CREATE TABLE wm_kernel(id INTEGER PRIMARY KEY, device INTEGER, name TEXT, demangled TEXT,\n"
    "  library TEXT, registers INTEGER, static_shared_bytes INTEGER, local_bytes INTEGER);\n"
    "CREATE TABLE wm_setup(id INTEGER PRIMARY KEY, process INTEGER, kernel INTEGER,\n"
    "  stream INTEGER, grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER,\n"
    "  block_y INTEGER, block_z INTEGER, dynamic_shared_bytes INTEGER, shared_carveout INTEGER,\n"
    "  blocks_per_sm INTEGER, warps_per_sm INTEGER, limiter TEXT);\n"
    "CREATE TABLE wm_outcome(id INTEGER PRIMARY KEY, status TEXT, reason TEXT, timed_by TEXT,\n"
    "  fallback TEXT, unjoined TEXT, by_shape INTEGER);\n"
    "CREATE TABLE wm_launch(id INTEGER PRIMARY KEY, host_time_ns INTEGER, setup INTEGER,\n"
    "  outcome INTEGER, counts INTEGER, start_ns INTEGER, duration_ns INTEGER, call INTEGER,\n"
    "  graph_launch INTEGER, warp_ns INTEGER, busy_ns INTEGER);\n"
    "CREATE TABLE wm_code(id INTEGER PRIMARY KEY, sm INTEGER, slot_count INTEGER,\n"
    "  stride INTEGER);\n"
    "CREATE TABLE wm_function(code INTEGER, position INTEGER, name TEXT,\n"
    "  PRIMARY KEY(code, position)) WITHOUT ROWID;\n"
    "CREATE TABLE wm_opcode(id INTEGER PRIMARY KEY, name TEXT);\n"
    "CREATE TABLE wm_stretch(code INTEGER, position INTEGER, function INTEGER, start INTEGER,\n"
    "  warps_slot INTEGER, threads_slot INTEGER, threads_on_slot INTEGER, opcodes TEXT,\n"
    "  PRIMARY KEY(code, position)) WITHOUT ROWID;\n"
#define X(id, name) ",\n  " name " INTEGER"
    "CREATE TABLE wm_counts(id INTEGER PRIMARY KEY, code INTEGER" TALLY_TABLE(X) ", slots TEXT);\n";
#undef X

static const char launch_views[] =
    "CREATE VIEW runs AS SELECT id AS run, mode, warpmeter_version, command, host, started_at,\n"
    "  metrics, exit_code, exit_signal, partial, start_unix_ns FROM wm_run;\n"
    "CREATE VIEW notices AS SELECT run, text FROM wm_notice;\n"
    "CREATE VIEW processes AS SELECT id AS process, run, pid, program, driver_version,\n"
    "  init_result, rank, rank_count, launcher FROM wm_process;\n"
    "CREATE VIEW devices AS SELECT id AS device, ordinal, name, sm, sm_count, max_threads_per_sm,\n"
    "  max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm, reserved_shared_bytes_per_block,\n"
    "  timer_step_ns, clock_khz, memory_clock_khz, memory_bus_bits, l2_bytes, fp64_ratio,\n"
    "  integrated FROM wm_device;\n"
    "CREATE VIEW kernels AS SELECT k.id AS kernel, name, demangled, library, device, registers,\n"
    "  static_shared_bytes, local_bytes, coalesce(launched, 0) AS launches,\n"
    "  coalesce(counted, 0) AS counted\n"
    "  FROM wm_kernel k LEFT JOIN (SELECT kernel, count(*) AS launched, count(counts) AS counted\n"
    "    FROM wm_launch l JOIN wm_setup s ON s.id = l.setup GROUP BY kernel) ON kernel = k.id;\n"
    "CREATE VIEW launches AS SELECT l.id AS launch, kernel, k.name AS name, demangled, process,\n"
    "  device, stream, status, reason AS skipped, grid_x, grid_y, grid_z, block_x, block_y,\n"
    "  block_z, registers, static_shared_bytes, dynamic_shared_bytes, shared_carveout,\n"
    "  blocks_per_sm, warps_per_sm, 100.0 * warps_per_sm / (max_threads_per_sm / 32) AS "
    "occupancy,\n"
    "  limiter, host_time_ns, start_ns, duration_ns, timed_by, fallback, call, graph_launch,\n"
    "  warp_ns, busy_ns, unjoined\n"
    "  FROM wm_launch l JOIN wm_setup s ON s.id = l.setup JOIN wm_outcome o ON o.id = l.outcome\n"
    "  JOIN wm_kernel k ON k.id = s.kernel LEFT JOIN wm_device d ON d.id = k.device;\n"
    "CREATE VIEW launch_tallies AS SELECT l.id AS launch, kernel, k.name AS name,\n"
    "  grid_x * grid_y * grid_z AS blocks,\n"
    "  grid_x * grid_y * grid_z * ((block_x * block_y * block_z + 31) / 32) AS warps,\n"
    "  grid_x * grid_y * grid_z * block_x * block_y * block_z AS threads,\n"
#define X(id, name) ",\n  " name
    "  warps_per_sm AS resident_warps, max_threads_per_sm / 32 AS warp_slots" TALLY_TABLE(
        X) "\n"
#undef X
           "  FROM wm_launch l JOIN wm_counts c ON c.id = l.counts JOIN wm_setup s ON s.id = "
           "l.setup\n"
           "  JOIN wm_kernel k ON k.id = s.kernel LEFT JOIN wm_device d ON d.id = k.device;\n";

static const char timeline_tables[] =
    "CREATE TABLE wm_route(id INTEGER PRIMARY KEY, process INTEGER, device INTEGER,\n"
    "  stream INTEGER, kind TEXT, source INTEGER, target INTEGER, source_ordinal INTEGER,\n"
    "  target_ordinal INTEGER);\n"
    "CREATE TABLE wm_transfer(id INTEGER PRIMARY KEY, route INTEGER, call INTEGER, bytes INTEGER,\n"
    "  start_ns INTEGER, duration_ns INTEGER);\n"
    "CREATE TABLE wm_api(id INTEGER PRIMARY KEY, process INTEGER, name TEXT, runtime_name TEXT,\n"
    "  calls INTEGER, total_ns INTEGER, min_ns INTEGER, max_ns INTEGER);\n"
    "CREATE TABLE wm_call(id INTEGER PRIMARY KEY, api INTEGER, thread INTEGER, result INTEGER,\n"
    "  start_ns INTEGER, duration_ns INTEGER);\n"
    "CREATE TABLE wm_label(id INTEGER PRIMARY KEY, domain TEXT, text TEXT);\n"
    "CREATE TABLE wm_range(id INTEGER PRIMARY KEY, process INTEGER, label INTEGER, kind INTEGER,\n"
    "  thread INTEGER, depth INTEGER, unfinished INTEGER, start_ns INTEGER, duration_ns INTEGER);\n"
    "CREATE TABLE wm_allocation(id INTEGER PRIMARY KEY, process INTEGER, device INTEGER,\n"
    "  memory INTEGER, call INTEGER, address INTEGER, time_ns INTEGER, bytes INTEGER);\n";

// clang-format off
#define MEMORY_NAME(column) \
    "  CASE " column " WHEN 1 THEN 'pageable' WHEN 2 THEN 'pinned' WHEN 3 THEN 'device'\n" \
    "    WHEN 4 THEN 'array' WHEN 5 THEN 'managed' END AS " column ",\n"
_Static_assert(WIRE_MEMORY_PAGEABLE == 1 && WIRE_MEMORY_MANAGED == 5 && WIRE_STARTED_RANGE == 2 &&
               CALL_BITS == 44, "recordings hold these numbers");

static const char timeline_views[] =
    "CREATE VIEW transfers AS SELECT t.id AS transfer, process, device, stream, kind,\n"
    MEMORY_NAME("source") MEMORY_NAME("target")
    "  source_ordinal, target_ordinal, bytes, start_ns, duration_ns, call\n"
    "  FROM wm_transfer t JOIN wm_route r ON r.id = t.route;\n"
    "CREATE VIEW calls AS SELECT process, c.id - (process << 44) AS call, name, runtime_name,\n"
    "  thread, result, start_ns, duration_ns FROM wm_call c JOIN wm_api a ON a.id = c.api;\n"
    "CREATE VIEW call_times AS SELECT process, name, runtime_name, calls, total_ns, min_ns, max_ns\n"
    "  FROM wm_api WHERE calls;\n"
    "CREATE VIEW kernel_times AS SELECT kernel, name, demangled, count(*) AS launches,\n"
    "  sum(duration_ns) AS total_ns, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns\n"
    "  FROM launches WHERE duration_ns IS NOT NULL GROUP BY kernel;\n"
    "CREATE VIEW ranges AS SELECT process, domain, coalesce(text, '') AS text,\n"
    "  CASE kind WHEN 0 THEN 'mark' WHEN 1 THEN 'push' ELSE 'start' END AS kind,\n"
    "  thread, depth, unfinished, start_ns, duration_ns\n"
    "  FROM wm_range r JOIN wm_label l ON l.id = r.label;\n"
    "CREATE VIEW allocations AS SELECT process, device,\n"
    MEMORY_NAME("memory")
    "  address, bytes, time_ns, call FROM wm_allocation;\n";
// clang-format on

/* A slot that is absent from `slots` is 0. An instruction with no slot has no figure. */
// clang-format off
#define SLOT_VALUE(slot, column) \
    "  CASE WHEN " slot " IS NOT NULL THEN\n" \
    "    coalesce(json_extract(slots, '$.\"' || " slot " || '\"'), 0) END AS " column
#define SLOT_SUM(table, slot, column) \
    "  CASE WHEN " slot " IS NOT NULL THEN coalesce(" table ".total, 0) END AS " column
#define SLOT_JOIN(table, slot) \
    "  LEFT JOIN sums " table " ON " table ".kernel = u.kernel AND " table ".code = u.code\n" \
    "    AND " table ".slot = " slot "\n"
#define EXPAND_STRETCH \
    "  CROSS JOIN json_each(t.opcodes) i CROSS JOIN wm_opcode o ON o.id = i.value;\n"
#define OPCODE_VIEW(view, key, source) \
    "CREATE VIEW " view " AS SELECT " key ", opcode,\n" \
    "  CASE WHEN min(all_warps) THEN sum(warps) END AS warps,\n" \
    "  CASE WHEN min(all_threads) THEN sum(threads) END AS threads,\n" \
    "  CASE WHEN min(all_threads_on) THEN sum(threads_on) END AS threads_on\n" \
    "  FROM " source " GROUP BY " key ", opcode;\n"
#define INSTRUCTION_VIEW(view, key, source) \
    "CREATE VIEW " view " AS SELECT " key ", function, address, opcode,\n" \
    "  warps, threads, threads_on FROM " source ";\n"

static const char instruction_views[] =
    "CREATE VIEW wm_launch_instruction AS SELECT l.id AS launch, f.name AS function,\n"
    "  t.start + i.key * stride AS address, o.name AS opcode,\n"
    "  warp_instructions IS NOT NULL AS all_warps, thread_instructions IS NOT NULL AS all_threads,\n"
    "  thread_instructions_on IS NOT NULL AS all_threads_on,\n"
    SLOT_VALUE("warps_slot", "warps") ",\n"
    SLOT_VALUE("threads_slot", "threads") ",\n"
    SLOT_VALUE("threads_on_slot", "threads_on") "\n"
    "  FROM wm_launch l CROSS JOIN wm_counts c ON c.id = l.counts\n"
    "  CROSS JOIN wm_code e ON e.id = c.code CROSS JOIN wm_stretch t ON t.code = c.code\n"
    "  CROSS JOIN wm_function f ON f.code = t.code AND f.position = t.function\n"
    EXPAND_STRETCH
    "CREATE VIEW wm_kernel_instruction AS WITH\n"
    "  uses AS (SELECT kernel, counts, count(*) AS times FROM wm_launch l\n"
    "    JOIN wm_setup s ON s.id = l.setup GROUP BY kernel, counts),\n"
    "  sums AS (SELECT kernel, code, CAST(v.key AS INTEGER) AS slot, sum(v.value * times) AS total\n"
    "    FROM uses JOIN wm_counts c ON c.id = counts, json_each(c.slots) v GROUP BY 1, 2, 3),\n"
    "  used AS (SELECT DISTINCT kernel, code, warp_instructions IS NOT NULL AS all_warps,\n"
    "    thread_instructions IS NOT NULL AS all_threads,\n"
    "    thread_instructions_on IS NOT NULL AS all_threads_on\n"
    "    FROM uses JOIN wm_counts c ON c.id = counts)\n"
    "  SELECT u.kernel AS kernel, u.code AS code, f.name AS function,\n"
    "  t.start + i.key * stride AS address, o.name AS opcode,\n"
    "  all_warps, all_threads, all_threads_on,\n"
    SLOT_SUM("w", "warps_slot", "warps") ",\n"
    SLOT_SUM("a", "threads_slot", "threads") ",\n"
    SLOT_SUM("p", "threads_on_slot", "threads_on") "\n"
    "  FROM used u CROSS JOIN wm_code e ON e.id = u.code\n"
    "  CROSS JOIN wm_stretch t ON t.code = u.code\n"
    "  CROSS JOIN wm_function f ON f.code = t.code AND f.position = t.function\n"
    SLOT_JOIN("w", "warps_slot")
    SLOT_JOIN("a", "threads_slot")
    SLOT_JOIN("p", "threads_on_slot")
    EXPAND_STRETCH
    INSTRUCTION_VIEW("launch_instructions", "launch", "wm_launch_instruction")
    INSTRUCTION_VIEW("kernel_instructions", "kernel, code", "wm_kernel_instruction")
    OPCODE_VIEW("launch_opcodes", "launch", "wm_launch_instruction")
    OPCODE_VIEW("kernel_opcodes", "kernel", "wm_kernel_instruction");
// clang-format on

void schema_create(Database *database) {
    Buffer identity = {0};
    text_format(&identity, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                RECORDING_APPLICATION_ID, RECORDING_VERSION);
    database_run(database, text_string(&identity));
    buffer_clear(&identity);
    database_run(database, tables);
    database_run(database, launch_views);
    database_run(database, instruction_views);
    terms_create_schema(database);
    splits_create_schema(database);
    source_lines_create_schema(database);
    database_run(database, timeline_tables);
    database_run(database, timeline_views);
}
