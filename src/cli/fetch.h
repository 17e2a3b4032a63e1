/* warpmeter fetch */
#ifndef WARPMETER_CLI_FETCH_H
#define WARPMETER_CLI_FETCH_H

#include "cli/command.h"

extern const Command fetch_command;

#endif
