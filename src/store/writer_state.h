/* What the files of the writer share. */
#ifndef WARPMETER_STORE_WRITER_STATE_H
#define WARPMETER_STORE_WRITER_STATE_H

#include "base/intern.h"
#include "store/database.h"
#include "store/writer_trace.h"

typedef enum {
    TABLE_NOTICE,
    TABLE_PROCESS,
    TABLE_DEVICE,
    TABLE_KERNEL,
    TABLE_SETUP,
    TABLE_OUTCOME,
    TABLE_CODE,
    TABLE_FUNCTION,
    TABLE_OPCODE,
    TABLE_STRETCH,
    TABLE_COUNTS,
    TABLE_ROUTE,
    TABLE_API,
    TABLE_LABEL,
    /* Only in a trace. */
    TABLE_SITE_NAME,
    TABLE_SITE,
    TABLE_TRACE,
    TABLE_BLOCK,
    TABLE_COUNT
} TableId;

/* The tables that take millions of rows. */
typedef enum {
    BATCH_LAUNCH,
    BATCH_TRANSFER,
    BATCH_CALL,
    BATCH_RANGE,
    BATCH_ALLOCATION,
    BATCH_COUNT
} BatchId;

typedef struct {
    sqlite3_stmt *insert;
    Interner seen;
    uint32_t forgotten;
} Table;

typedef struct {
    uint64_t calls, total_ns, min_ns, max_ns;
    uint64_t written_calls;
} ApiSums;

struct Recorder {
    Database database;
    Table tables[TABLE_COUNT];
    Batch batches[BATCH_COUNT];
    OccupancyRule occupancy;
    Buffer devices, kernels; /* WireDevice and WireKernel, by id */
    Buffer apis;             /* ApiSums, by id */
    Buffer path;
    Buffer key, text; /* scratch */
    uint32_t process_count;
    int64_t ended_launch_count;
    int64_t launch_count, transfer_count, range_count, allocation_count, latest_time_ns;
    uint64_t start_time_ns;
    bool out_of_order, awaits_residence, saved_work;
    Status partial;
    bool traces;
    TraceProgress progress;
    uint64_t max_trace_bytes, disk_reserve, bytes_before_disk_check;
    int64_t trace_count;
};

#define INSERT(recorder, table, ...)                                                               \
    DATABASE_WRITE(&(recorder)->database, (recorder)->tables[table].insert, __VA_ARGS__)

#define INSERT_BATCHED(recorder, batch, ...)                                                       \
    batch_add(&(recorder)->batches[batch], &(recorder)->database, (const SqlValue[]){__VA_ARGS__})

static inline void key_add(Recorder *recorder, Span part) {
    buffer_append(&recorder->key, part.data, part.size);
}

/* Takes the key built so far, gives its id, and says whether its row is yet to be written. */
bool recorder_is_new_row(Recorder *recorder, TableId table_id, uint32_t *id);

void recorder_write_api_sums(Recorder *recorder);

/* Adds the tables of a trace, and closes them. */
void recorder_begin_tracing(Recorder *recorder, const TraceSettings *settings);
void recorder_end_tracing(Recorder *recorder);
/* Writes the launch's own row. */
void recorder_end_traced_launch(Recorder *recorder, LaunchRow launch);

static inline int64_t since_start(const Recorder *recorder, uint64_t time_ns) {
    return (int64_t)(time_ns - recorder->start_time_ns);
}

/* Of calls and graph launches, which count from 1. */
static inline SqlValue sql_serial(uint64_t number) {
    return sql_number_if(number != 0, (int64_t)number);
}

#endif
