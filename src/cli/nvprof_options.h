/* nvprof's command line. */
#ifndef WARPMETER_CLI_NVPROF_OPTIONS_H
#define WARPMETER_CLI_NVPROF_OPTIONS_H

#include "cli/nvprof_scopes.h"

/* nvprof's exit codes. */
enum {
    NVPROF_NO_PROGRAM = 3,
    NVPROF_FAILURE = 4,
    NVPROF_BAD_OPTION = 5,
    NVPROF_NO_VALUE = 6,
    NVPROF_PROGRAM_FAILED = 9,
    NVPROF_NOT_FOUND = 13,
    NVPROF_SIGNALLED = 15,
    NVPROF_BAD_IMPORT = 20,
    NVPROF_NO_DRIVER = 23,
};

/* The strings are the command line's. */
typedef struct {
    char **program;
    const char *import, *export, *log, *process_name, *context_name, *stream_name;
    NvprofStyle style;
    NvprofKept kept;
    NvprofScopes scopes;
    uint64_t query_devices, timeout_s;
    bool help, version, query_metrics, query_events;
    bool force, quiet, children, await_start;
    bool summary;   /* was asked for, as a trace is in `style` */
    bool counting;  /* metrics or events were asked for, even if none can be given */
    Buffer notices; /* strings, one after the other */
} NvprofOptions;

/* Returns 0, or an exit code with a message. Clear the options in either case. */
int nvprof_options_parse(NvprofOptions *options, char **words, Status *status);
void nvprof_options_clear(NvprofOptions *options);
void nvprof_print_help(void);

/* Expands %p, %h, %q{VAR} and %%, and %i unless `id` is WIRE_NONE. Returns as the above. */
int nvprof_expand(Buffer *text, const char *pattern, uint32_t pid, uint32_t id, Status *status);
bool nvprof_names_process(const char *pattern);

/* --query-metrics and --query-events. Returns as the above. */
int nvprof_query(const NvprofOptions *options, FILE *out, Status *status);

#endif
