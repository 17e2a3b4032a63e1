/* One process's work in nvprof's terms, read from a recording or from an export. */
#ifndef WARPMETER_STORE_NVPROF_PROFILE_H
#define WARPMETER_STORE_NVPROF_PROFILE_H

#include "base/intern.h"
#include "store/spool.h"
#include "store/timeline.h"

/* In all of these, a name is a string's number and what is unknown is WIRE_NONE. */
typedef struct {
    uint32_t device, context;
} NvprofPlace;

typedef struct {
    int64_t start, duration;
    uint64_t bytes;
    ActivityKind kind;
    uint32_t name; /* mangled, or such as [CUDA memset] */
    uint32_t correlation, stream;
    NvprofPlace place;
    /* Of kernels. */
    uint32_t grid[3], block[3], registers, static_shared, dynamic_shared, local_bytes;
    /* Of the others; a memset has only `from`. */
    uint32_t copy_kind, from, to;
    NvprofPlace source, target; /* of a peer copy */
} NvprofActivity;

#define NVPROF_PEER_COPY 10
#define NVPROF_DEFAULT_STREAM 7

typedef struct {
    int64_t start, duration;
    uint32_t name, thread, correlation;
    int32_t result;
    bool runtime;
} NvprofCall;

typedef struct {
    int64_t start, duration;
    uint32_t name, domain, thread;
    bool mark;
} NvprofRange;

typedef struct {
    uint32_t ordinal, name, sm, sm_count, max_threads_per_sm;
    uint32_t context; /* 0 if the process did no work there */
} NvprofDevice;

/* The user's name for a stream, or with a stream of WIRE_NONE, for a context. */
typedef struct {
    NvprofPlace place;
    uint32_t stream, name;
} NvprofLabel;

/* All zero is empty. Times are nanoseconds of the wall clock. */
typedef struct {
    uint32_t pid, command;
    int64_t run_start;
    Interner strings;
    /* By start. A counted run has no times: its activities are the launches that passed the
     * filters, in order. */
    Spool activities, calls, ranges;
    Buffer devices, labels;
    Buffer notices; /* uint32_t: what the figures lack */
    bool failed;    /* for lack of memory */
} NvprofProfile;

/* The empty string is number 0. A string is stale after the next intern. */
uint32_t nvprof_intern(NvprofProfile *profile, const char *text);
const char *nvprof_string(const NvprofProfile *profile, uint32_t number);
void nvprof_add_notice(NvprofProfile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* CUPTI's number for a direction such as HtoD, or 0; and the name of such a copy. */
uint32_t nvprof_copy_kind(const char *direction);
uint32_t nvprof_copy_name(NvprofProfile *profile, uint32_t copy_kind);

void nvprof_sort(NvprofProfile *profile);
bool nvprof_check(const NvprofProfile *profile, Status *status);
void nvprof_clear(NvprofProfile *profile);

typedef struct {
    bool gpu, runtime_calls, driver_calls;
} NvprofKept;

bool nvprof_is_filtered(const StoredOutcome *outcome);

/* Fills one empty profile for each of the recording's processes. */
bool nvprof_read_recording(NvprofProfile *profiles, Recording *recording, NvprofKept kept,
                           Status *status);

/* Writes into an empty file. */
bool nvprof_export(const NvprofProfile *profile, const char *path, Status *status);
bool nvprof_is_export(const char *path);
bool nvprof_import(NvprofProfile *profile, const char *path, Status *status);

/* An export names an API function by CUPTI's number. These give 0 and NULL if it is unknown. */
uint32_t nvprof_function_id(bool runtime, const char *name);
const char *nvprof_function_name(bool runtime, uint32_t id);

#define NVPROF_ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* qsort, for a buffer that may be empty. */
void nvprof_sort_items(Buffer *items, size_t size, int (*compare)(const void *, const void *));

#endif
