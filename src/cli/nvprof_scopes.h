/* What --metrics and --events ask for, each within the --devices and --kernels before it. */
#ifndef WARPMETER_CLI_NVPROF_SCOPES_H
#define WARPMETER_CLI_NVPROF_SCOPES_H

#include "report/nvprof.h"
#include "wire/settings.h"

#define NVPROF_MAX_SCOPES (WIRE_MAX_PATTERNS / 2)
#define NVPROF_MAX_DEVICES 64
#define NVPROF_ALL_DEVICES UINT64_MAX
#define NVPROF_FIELD_SIZE 2048

/* An empty field selects everything. */
typedef struct {
    uint64_t devices; /* a bit for each */
    char context[64], stream[64], invocation[64];
    char name[NVPROF_FIELD_SIZE], regex[NVPROF_FIELD_SIZE + 8]; /* as two patterns of -k */
} NvprofScope;

/* Start with current.devices = NVPROF_ALL_DEVICES. */
typedef struct {
    NvprofScope current;
    bool current_is_used;
    Buffer used;     /* NvprofScope */
    Buffer counters; /* NvprofCounter, events first */
} NvprofScopes;

typedef struct {
    const char *name, *metric;
} NvprofEvent;

/* Those that can be counted; NULL ends it. */
extern const NvprofEvent nvprof_events[];

bool nvprof_scope_devices(NvprofScopes *scopes, const char *list, Status *status);
bool nvprof_scope_kernels(NvprofScopes *scopes, const char *path, Status *status);
/* A name that cannot be counted adds a string to `notices`. */
bool nvprof_scope_count(NvprofScopes *scopes, const char *list, bool events, Buffer *notices,
                        Status *status);

/* Has the agent count no more than it must. The settings borrow from the scopes. */
void nvprof_scopes_configure(const NvprofScopes *scopes, Settings *settings);
/* Adds, for each launch of the profile, a uint64_t with a bit for each scope that selects it. */
bool nvprof_scopes_select(const NvprofScopes *scopes, const NvprofProfile *profile, Spool *selected,
                          Status *status);
void nvprof_scopes_clear(NvprofScopes *scopes);

void nvprof_notice(Buffer *notices, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
