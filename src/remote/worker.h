/* The second warpmeter on the target, which the server starts for one command. Having the user's
 * variables and working folder, it runs the program just as a local one would. */
#ifndef WARPMETER_REMOTE_WORKER_H
#define WARPMETER_REMOTE_WORKER_H

#include "os/signals.h"
#include "remote/link.h"

/* A descriptor is -1 once it is closed. None of them blocks. */
typedef struct {
    int pid; /* 0 while there is none */
    int input;
    int outputs[2]; /* stdout and stderr */
} Worker;

#define WORKER_ABSENT ((Worker){.input = -1, .outputs = {-1, -1}})

/* From the payload of FRAME_START. */
bool worker_start(Worker *worker, Span request, Status *status);
/* What was typed goes to its whole process group, as a terminal would send it. */
void worker_signal(const Worker *worker, ReceivedSignal signal);
/* True once, when it has ended. */
bool worker_poll(Worker *worker, Ending *ending);
void worker_close(Worker *worker);

#endif
