/* The target's part of a run: it reads a plan from the run's folder, records, and leaves there the
 * recording and an Outcome. */
#ifndef WARPMETER_CLI_SSH_WORKER_H
#define WARPMETER_CLI_SSH_WORKER_H

#include "cli/run.h"

/* The argument that starts it, before the folder and the program's words. No help lists it. */
#define WORKER_WORD "--ssh-worker"

#define WORKER_PLAN_FILE "plan"
#define WORKER_OUTCOME_FILE "outcome"
#define WORKER_RECORDING_FILE "run.wm"

/* What run_record returned and filled in. Plain data. */
typedef struct {
    bool written; /* the host sends it blank, so that it has room on a disk that fills up */
    bool timed_out, interrupted, worked, lacks_driver;
    int32_t code, pid, exit_code, exit_signal;
    Status status, failure;
    char program[256]; /* its name without the folder */
} Outcome;

void worker_encode_plan(Run *run, Buffer *encoded);
/* False unless the worker wrote it. */
bool worker_decode_outcome(Span encoded, Outcome *outcome);

/* What main does with the arguments after WORKER_WORD. Returns the exit code. */
int worker_main(char **words);

#endif
