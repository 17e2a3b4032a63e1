/* What the CLI tells its agents. The CLI makes a private folder that holds the encoded settings
 * and its listening Unix stream socket, and names the folder in the environment. */
#ifndef WARPMETER_WIRE_SETTINGS_H
#define WARPMETER_WIRE_SETTINGS_H

#include "base/buffer.h"
#include "base/status.h"
#include "wire/accesses.h"
#include "wire/tally.h"

#define WIRE_SESSION_VARIABLE "WARPMETER_SESSION"
#define WIRE_SETTINGS_FILE "settings"
#define WIRE_SOCKET_FILE "events"
#define WIRE_MAX_PATTERNS 64

typedef enum {
    MODE_COUNT,
    MODE_TIME,
    MODE_TRACE,
    MODE_ANALYZE /* never sent: its agents count or time */
} Mode;

/* Of its command, and in recordings. */
static inline const char *mode_name(Mode mode) {
    static const char *const names[] = {"count", "time", "trace", "analyze"};
    return names[mode];
}

/* Plain data, encoded as it is. */
typedef struct {
    uint64_t max_bytes;    /* of packed accesses, in each process */
    uint64_t buffer_bytes; /* of pinned memory, at most, in each process */
    uint32_t spaces;       /* a bit for each AccessSpace */
    uint32_t sample;       /* keeps one request in this many, at random */
    uint32_t latency;
    uint32_t allocation_count;               /* none keeps all */
    uint32_t allocations[WIRE_MAX_PATTERNS]; /* counted from 0 in each process, as they are made */
} TraceSettings;

static inline TraceSettings trace_settings_default(void) {
    return (TraceSettings){.max_bytes = UINT64_C(10000000000),
                           .buffer_bytes = 256000000,
                           .spaces = ACCESS_ALL_SPACES,
                           .sample = 1};
}

typedef struct {
    Mode mode;
    bool await_profiler_start; /* --profile-from-start off */
    bool residence;            /* stamps also measure how long warps and SMs are busy */
    bool once;                 /* in MODE_TIME: some launches are counted instead */
    TallySet tallies;
    uint64_t skip_launches; /* among those that pass the other filters, in each process */
    uint64_t max_launches;  /* UINT64_MAX for no limit */
    /* The strings are borrowed: after settings_decode, from the encoded bytes. */
    const char *kernels[WIRE_MAX_PATTERNS]; /* NAME or regex:RE; none selects every kernel */
    const char *skipped_libraries[WIRE_MAX_PATTERNS]; /* globs */
    const char *nvtx_ranges[WIRE_MAX_PATTERNS];       /* --nvtx-include; none selects all */
    uint32_t kernel_count, skipped_library_count, nvtx_range_count;
    TraceSettings trace;
} Settings;

void settings_encode(const Settings *settings, Buffer *encoded);
bool settings_decode(Span encoded, Settings *settings, Status *status);

#endif
