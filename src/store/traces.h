/* Reads what `trace` recorded. After the last row, or an error, ask recording_check. */
#ifndef WARPMETER_STORE_TRACES_H
#define WARPMETER_STORE_TRACES_H

#include "store/reader.h"
#include "wire/accesses.h"

typedef struct {
    uint32_t sample, spaces;
    bool latency;
    const char *allocations; /* as 0,3; "" for all */
    const char *stopped;     /* why later accesses were not kept, or "" */
} StoredTracing;

/* Equal texts of one recording have equal pointers. */
typedef struct {
    const char *function, *opcode;
    const char *file; /* "" without line information, and then the line is WIRE_NONE */
    uint32_t offset, line, width;
    AccessKind kind;
    Recording *recording;
    uint32_t set, position; /* where the recording keeps it */
} StoredSite;

typedef struct {
    int64_t id;
    uint32_t first_site, site_count; /* among the reader's */
    uint64_t timer_offset_ns;        /* from an access's time to the run's, modulo 2^64 */
    uint64_t accesses, packed_bytes;
    bool ended; /* if not, the next three are unknown */
    uint64_t requests, thread_cycles, probe_cycles;
    int64_t start_ns, duration_ns; /* of the traced run; the duration is negative if unknown */
    const char *cut_short;         /* why accesses are missing, or ""; valid until the next trace */
} StoredTrace;

typedef struct {
    Recording *recording;
    StoredTracing tracing;
    Buffer sites; /* StoredSite, of every kernel */
    /* Private to the store. */
    Buffer names, site_sets;
    sqlite3_stmt *trace, *blocks;
} TraceReader;

bool recording_is_traced(const Recording *recording);

/* Clear it before the recording is closed. */
void trace_reader_init(TraceReader *reader, Recording *recording);
void trace_reader_clear(TraceReader *reader);

/* False for a launch that was not traced. */
bool trace_reader_find(TraceReader *reader, const StoredLaunch *launch, StoredTrace *trace);
/* The blocks of the trace that was found last, each valid until the next. */
bool trace_reader_next_block(TraceReader *reader, Span *packed);

#endif
