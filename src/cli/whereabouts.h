/* Where a program runs: the options that every command that runs one has for that. */
#ifndef WARPMETER_CLI_WHEREABOUTS_H
#define WARPMETER_CLI_WHEREABOUTS_H

#include "cli/command.h"

/* Adds them to a copy of such a command, whose options then live in `storage`. */
bool whereabouts_add_options(Command *command, Buffer *storage, Status *status);
/* Runs that command, with arguments->target set if its program runs elsewhere. */
int whereabouts_run(const Command *command, Arguments *arguments, Status *status);

#endif
