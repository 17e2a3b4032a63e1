/* The profiled program. From child_prepare on, the signals that would end this process are held
 * back and passed to the child, so that the recording is always finished. */
#ifndef WARPMETER_OS_CHILD_H
#define WARPMETER_OS_CHILD_H

#include "base/status.h"

typedef struct {
    const char *name, *value;
} Variable;

typedef struct {
    int pid;
    int events; /* readable when child_poll has work */
    int gate;
    bool ended;
    bool interrupted; /* asked to end, whatever it made of that */
    int exit_code, exit_signal;
} Child;

/* Creates the process, which waits, so that its id can go into a file name before it runs. */
bool child_prepare(Child *child, char *const *arguments, const Variable *variables, int count,
                   Status *status);
/* One of these two follows. Returns 0 once the program runs, or the errno of its exec. */
int child_release(Child *child);
void child_cancel(Child *child);

/* Passes signals on and notes the child's end, without waiting. */
void child_poll(Child *child);
/* The same, after waiting at most this long for either. */
void child_wait(Child *child, int timeout_ms);

/* Sends SIGTERM, or with `force` SIGKILL, unless it has ended. */
void child_stop(const Child *child, bool force);

/* Lets signals end this process again, once nothing is left to lose. */
void child_stop_holding_signals(void);

/* Ends this process the way that the child ended. */
_Noreturn void child_exit_alike(const Child *child);

#endif
