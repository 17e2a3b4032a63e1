/* A line on a terminal that shows how a trace grows. */
#ifndef WARPMETER_CLI_PROGRESS_H
#define WARPMETER_CLI_PROGRESS_H

#include "store/writer_trace.h"

typedef struct {
    const Recorder *recorder; /* NULL if nothing is to be shown */
    uint64_t due_ms, accesses;
    bool shown, stopped;
} ProgressLine;

/* It stays silent unless the run is a trace and stderr is a terminal. */
ProgressLine progress_begin(const Recorder *recorder);
/* Returns `wait_ms`, or less if it must be called again sooner. */
int progress_update(ProgressLine *line, int wait_ms);
/* Takes the line away. After a long trace, it says why the report is yet to come. */
void progress_end(ProgressLine *line);

#endif
