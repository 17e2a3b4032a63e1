/* Reads the timeline of a timed recording. Times are nanoseconds from the run's start. */
#ifndef WARPMETER_STORE_TIMELINE_H
#define WARPMETER_STORE_TIMELINE_H

#include "store/reader.h"

/* One walk over one kind of row: start with {.recording = recording}. Walks can run side by side.
 * After the last row, or an error, ask recording_check. Closing the recording ends them all. */
typedef struct {
    Recording *recording;
    bool unordered; /* as they were written, which is faster */
    /* Private to the store. */
    bool started;
    sqlite3_stmt *rows;
} TimelineCursor;

typedef enum {
    ACTIVITY_KERNEL,
    ACTIVITY_COPY,
    ACTIVITY_MEMSET,
} ActivityKind;

/* Work on a GPU. */
typedef struct {
    ActivityKind kind;
    const StoredProcess *process;
    const StoredDevice *device; /* or NULL */
    uint64_t stream;
    uint64_t call; /* the number of the process's call that started it, or 0 */
    int64_t start_ns, duration_ns;
    const char *timed_by; /* stamps or events */
    /* Of kernels only. */
    StoredLaunch launch;
    /* Of copies and memsets only. */
    const char
        *direction; /* HtoD, DtoH, DtoD, PtoP, HtoH, HtoA and so on; memset; copy if unknown */
    uint64_t bytes;
    WireMemory from, to;
    uint32_t from_device, to_device; /* ordinals; WIRE_NONE on the host */
} StoredActivity;

/* The kernels, copies and memsets that have a time, by start. */
bool timeline_next_activity(TimelineCursor *cursor, StoredActivity *activity);
/* The copies and memsets by start. Where the time was lost, the duration is negative and the start
 * is the call's. */
bool timeline_next_transfer(TimelineCursor *cursor, StoredActivity *transfer);
/* The setups of the launches that have no time. */
bool timeline_next_untimed_setup(TimelineCursor *cursor, const StoredSetup **setup);

typedef struct {
    const StoredFunction *function; /* with its names and process */
    uint64_t call;
    uint32_t thread;
    int32_t result;
    int64_t start_ns, duration_ns;
} StoredCall;

/* By start. For sums alone, the recording's `functions` are much faster. */
bool timeline_next_call(TimelineCursor *cursor, StoredCall *call);
/* False if it is not there: the process may have died inside it. */
bool timeline_find_call(Recording *recording, const StoredProcess *process, uint64_t number,
                        StoredCall *call);

typedef struct {
    const StoredProcess *process;
    const char *domain, *text; /* valid until the next range; the default domain is "" */
    WireRangeKind kind;
    uint32_t thread, depth;
    bool unfinished; /* so it ends where the process did */
    int64_t start_ns, duration_ns;
} StoredRange;

/* NVTX ranges and marks by start, outer before inner. */
bool timeline_next_range(TimelineCursor *cursor, StoredRange *range);
bool timeline_has_ranges(Recording *recording);

typedef struct {
    const StoredProcess *process;
    const StoredDevice *device; /* NULL for pinned host memory */
    WireMemory memory;
    uint64_t call, address;
    int64_t time_ns;
    int64_t bytes; /* negative when it is freed */
} StoredAllocation;

/* By time. */
bool timeline_next_allocation(TimelineCursor *cursor, StoredAllocation *allocation);

/* Their names in SQL, JSON and CSV: "pinned" and the like; "mark", "push" or "start". */
const char *timeline_memory_name(WireMemory memory);
const char *timeline_range_kind_name(WireRangeKind kind);

#endif
