/* Reads a recording: the small tables at once, launches one by one. Every reference between rows
 * is checked. A number that is unknown is WIRE_NONE, and a text that is unknown is "". */
#ifndef WARPMETER_STORE_READER_H
#define WARPMETER_STORE_READER_H

#include "base/intern.h"
#include "store/database.h"

typedef struct {
    const char *mode, *version, *command, *host, *started_at, *metrics;
    const char *partial; /* why launches may be missing */
    uint32_t exit_code, exit_signal;
    int64_t start_unix_ns; /* the wall clock when the run's times are 0; 0 if unknown */
} StoredRun;

typedef struct {
    const char *program;
    uint32_t pid, driver_version;
    int init_result;
    uint32_t id, rank, rank_count;
    bool in_second_run;
    const char *launcher; /* of a rank: mpirun, srun or torchrun */
} StoredProcess;

/* An entry point of the driver, with the sums of one process's calls of it. */
typedef struct {
    const StoredProcess *process;
    const char *name, *runtime_name; /* cuMemAlloc; cudaMalloc if they were made on its behalf */
    uint64_t calls, total_ns, min_ns, max_ns;
} StoredFunction;

typedef struct {
    const char *name;
    uint32_t ordinal, sm, sm_count, max_threads_per_sm;
    uint32_t id, timer_step_ns;
    uint32_t clock_khz, memory_clock_khz, memory_bus_bits, l2_bytes,
        fp64_ratio; /* as in WireSpeeds */
    bool integrated;
} StoredDevice;

typedef struct {
    uint32_t id;
    const char *name, *demangled, *library;
    const StoredDevice *device; /* or NULL */
    uint32_t registers, static_shared_bytes, local_bytes;
} StoredKernel;

typedef struct {
    uint32_t id;
    const StoredProcess *process;
    const StoredKernel *kernel;
    uint64_t stream;
    uint32_t grid[3], block[3], dynamic_shared_bytes, blocks_per_sm, warps_per_sm;
    const char *limiter;
} StoredSetup;

typedef struct {
    const char *status;              /* counted, timed, joined, filtered, skipped, graph or lost */
    const char *reason;              /* why a run did not count or time it */
    const char *timed_by, *fallback; /* stamps or events; why it took events */
    const char *unjoined;            /* why it was paired with no launch of the other run */
    bool by_shape; /* it has a partner among those of its shape, but which is unknown */
} StoredOutcome;

/* What copies or memsets have in common. */
typedef struct {
    uint32_t id;
    const StoredProcess *process;
    const StoredDevice *device; /* or NULL */
    uint64_t stream;
    const char *kind;
    WireMemory from, to;
    uint32_t from_device, to_device;
} StoredRoute;

typedef struct {
    uint32_t id, code;
    TallySet known;
    uint64_t tallies[TALLY_COUNT];
} StoredCounts;

typedef struct {
    uint64_t id;
    const StoredSetup *setup;
    const StoredOutcome *outcome;
    const StoredCounts *counts;     /* NULL if not counted; valid until the next launch */
    int64_t duration_ns;            /* negative if unknown, and then so is the start */
    int64_t start_ns, host_time_ns; /* from the run's start: on the GPU, and of the launch */
    uint64_t call, graph_launch;    /* numbers within the process, or 0 */
    int64_t warp_ns, busy_ns;       /* as in a WireResidence; negative if unknown */
} StoredLaunch;

typedef struct {
    const char *path; /* borrowed */
    /* Of two runs, the first stands for both: its mode is analyze, and it has the other's metrics
     * and reason to be partial. The second's mode is NULL if there is none. */
    StoredRun run, second_run;
    /* Arrays by id: of strings for notices and opcodes, and of the types above for the others. */
    Buffer notices, opcodes, processes, devices, kernels, setups, outcomes, functions, routes;

    /* Private to the store. */
    Database database;
    Interner string_numbers;
    Buffer strings;
    bool over_limit;
    sqlite3_stmt *launches, *counts, *slots, *call;
    bool has_timeline;         /* the earliest recordings lack its tables and columns */
    bool has_terms, has_rates; /* likewise */
    int tally_columns[TALLY_COUNT];
    StoredCounts *cache;
} Recording;

/* Refuses a file that is foreign, cut short or of a newer format. Close it in either case. */
bool recording_open(Recording *recording, const char *path, Status *status);
void recording_close(Recording *recording);

/* Whether the run timed its work, and so counted nothing. */
bool recording_is_timed(const Recording *recording);

/* Whether it has both times and counts: from two runs, or from one that did some of each. */
bool recording_is_joined(const Recording *recording);
/* Those of the first run. */
size_t recording_process_count(const Recording *recording);

/* Launches come in launch order. After the last, or an error, ask recording_check. */
void recording_rewind(Recording *recording);
bool recording_next_launch(Recording *recording, StoredLaunch *launch);

/* Whether all reading so far went well. */
bool recording_check(const Recording *recording, Status *status);

/* A copy that lives as long as the recording. Equal texts share one. */
const char *recording_keep_text(Recording *recording, const char *text);

/* The rest of recording_open, for a database that is open already. */
bool recording_load(Recording *recording, Status *status);

/* For the store's other readers. Each marks the recording as damaged if its check fails. */
const void *recording_referred(Recording *recording, const Buffer *rows, size_t size, uint32_t id);
#define REFERRED(recording, rows, Type, id)                                                        \
    ((const Type *)recording_referred(recording, &(recording)->rows, sizeof(Type), id))
/* For a recording that holds more than `limit` of `what`. */
void recording_refuse_size(Recording *recording, int64_t limit, const char *what);
/* NULL for NULL. */
const StoredDevice *recording_column_device(Recording *recording, sqlite3_stmt *row, int column);
/* An enumeration's value, or 0. */
uint32_t recording_column_choice(Recording *recording, sqlite3_stmt *row, int column,
                                 uint32_t last);
int64_t recording_column_time(Recording *recording, sqlite3_stmt *row, int column);
/* -1 for NULL. */
int64_t recording_column_duration(Recording *recording, sqlite3_stmt *row, int column);
#define LAUNCH_COLUMNS "id, setup, outcome, counts, start_ns, duration_ns, host_time_ns"
/* From those columns, then call, graph_launch, warp_ns and busy_ns. */
void recording_read_launch(Recording *recording, sqlite3_stmt *row, StoredLaunch *launch);

#endif
