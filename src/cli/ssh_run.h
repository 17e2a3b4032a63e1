/* The host's part of a run on another machine. */
#ifndef WARPMETER_CLI_SSH_RUN_H
#define WARPMETER_CLI_SSH_RUN_H

#include "cli/ssh.h"
#include "cli/ssh_worker.h"

/* For Remote.target. */
extern const Target ssh_target;

/* For a run that has ended in remote->folder; they return as run_record does. The first removes a
 * folder that has no recording. The second brings that into the run's draft, and then removes it.
 */
int remote_read_outcome(Remote *remote, Outcome *outcome, Status *status);
int remote_collect(Remote *remote, const Outcome *outcome, Run *run, Status *status);

#endif
