/* Runs a program under the agent, into a recording. It prints no report. */
#ifndef WARPMETER_CLI_RUN_H
#define WARPMETER_CLI_RUN_H

#include "cli/command.h"
#include "cli/destination.h"
#include "os/child.h"
#include "wire/settings.h"

/* All is borrowed. */
typedef struct {
    char *const *program; /* its words, then NULL */
    Settings settings;    /* max_launches is UINT64_MAX for no limit */
    const char *metrics;  /* as the user listed them, or NULL */
    const char *output;   /* as -o takes it; NULL for a free name after the program's */
    bool replace;
    bool temporary;      /* in place of those two: a private file, which run_clear removes */
    uint64_t timeout_ms; /* then SIGTERM, and SIGKILL 5 s later; 0 for none */
    /* If set, called when a process initialises CUDA. */
    void (*connected)(void *context, uint32_t pid, const char *program);
    void *context;
    Target *target; /* NULL for this machine */
} RunPlan;

/* Start with {.plan = ...}, and clear it in any case. */
typedef struct {
    RunPlan plan;
    Buffer command; /* as a shell would read it */
    Destination destination;
    Child child;    /* child_exit_alike passes its end on */
    int second_pid; /* where the program ran twice; `child` then has the first's id and the last's
                       end */
    bool timed_out;
    bool lacks_driver; /* on the target, if there is one */
    bool worked;       /* the program launched a kernel, or made a copy or a memset */
    Status failure;    /* not "" if events were dropped; the recording is then partial */
    char folder[PATH_SIZE];
} Run;

/* Another machine, which runs programs in place of this one. */
struct Target {
    int (*record)(Target *target, Run *run, Status *status); /* as run_record */
    void (*describe)(Target *target, void (*print)(const char *label, const char *value));
};

/* Returns 0 once there is a recording, whatever became of the program. Otherwise it returns
 * EXIT_OWN_FAILURE, EXIT_CANNOT_EXECUTE or EXIT_NOT_FOUND with a message. Signals stay held until
 * child_stop_holding_signals. */
int run_record(Run *run, Status *status);
/* For a target: the empty file that its recording goes to. */
bool run_create_draft(Run *run, Status *status);
/* Gives a recording that is not temporary its name. Without this, run_clear removes it. */
bool run_publish(Run *run, Status *status);
/* Where the recording is now, for recording_open. */
const char *run_recording_path(const Run *run);
/* Keeps `child`. */
void run_clear(Run *run);

/* The command as text, valid until run_clear. */
const char *run_command(Run *run);

#endif
