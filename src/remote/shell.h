/* Commands for the target's /bin/sh, which reads them from the link until warpmeter takes over.
 * Nothing is sent before the shell has asked for it, since a shell may read ahead. */
#ifndef WARPMETER_REMOTE_SHELL_H
#define WARPMETER_REMOTE_SHELL_H

#include "remote/connection.h"

typedef struct {
    bool succeeded;
    char output[8192]; /* the start of stdout and stderr, less the last newline */
} Answer;

/* Runs a script in a subshell, in the C locale, with `parameters` (ended by NULL) as $1 and so on.
 * It must read all of `input`. These fail only if the link does. */
bool shell_run(Connection *connection, const char *script, const char *const *parameters,
               Span input, Answer *answer, Status *status);
/* Replaces the shell. From then on the link carries frames. */
bool shell_exec(Connection *connection, const char *const *command, Status *status);

#endif
