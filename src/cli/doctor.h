/* warpmeter doctor */
#ifndef WARPMETER_CLI_DOCTOR_H
#define WARPMETER_CLI_DOCTOR_H

#include "cli/command.h"

extern const Command doctor_command;

#endif
