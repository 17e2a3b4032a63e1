/* Where nvprof's text goes: stderr, or the --log-file of each process. */
#ifndef WARPMETER_CLI_NVPROF_LOG_H
#define WARPMETER_CLI_NVPROF_LOG_H

#include "cli/nvprof_options.h"

/* Start with {.options = options}. */
typedef struct {
    const NvprofOptions *options;
    FILE *out;
    char prefix[24];
    Interner opened; /* paths: a file is emptied only the first time */
    bool is_file;
    Status failure; /* the first failure to write, if any */
} NvprofLog;

/* Turns to the log of a process. Lines start with its id, or if `anonymous`, with ========.
 * With a `pid` of 0, a log that is named after its process gives way to stderr. */
void nvprof_log_select(NvprofLog *log, uint32_t pid, bool anonymous);
void nvprof_log_line(NvprofLog *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
void nvprof_log_warning(NvprofLog *log, const char *text);
void nvprof_log_error(NvprofLog *log, const char *text);
void nvprof_log_close(NvprofLog *log);

#endif
