/* warpmeter nvprof, which has nvprof's command line and not ours. */
#ifndef WARPMETER_CLI_NVPROF_H
#define WARPMETER_CLI_NVPROF_H

#include "cli/command.h"

/* Only its name and summary are of use. */
extern const Command nvprof_command;

/* Takes the words after the command's name, and returns the exit code. */
int nvprof_main(char **words);

#endif
