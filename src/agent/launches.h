/* Running a launch as its twin where that can be done, and unchanged where not. */
#ifndef WARPMETER_AGENT_LAUNCHES_H
#define WARPMETER_AGENT_LAUNCHES_H

#include "cuda/types.h"

#include <stdbool.h>

typedef enum {
    LAUNCH_PLAIN,
    LAUNCH_EXTENDED,
    LAUNCH_COOPERATIVE
} LaunchForm;

typedef struct {
    LaunchForm form;
    bool per_thread_stream; /* what a NULL stream means */
    CUlaunchConfig config;
    CUfunction function;
    void **arguments, **extra;
} Launch;

/* Calls the driver with exactly this. */
CUresult launch_unchanged(const Launch *launch);
CUresult launch_measuring(const Launch *launch);

/* Lists a launch that a deprecated call has made. Its sizes are 0 if that call does not tell. */
void launch_note_deprecated(CUfunction function, CUlaunchConfig config);

#endif
