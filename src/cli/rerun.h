/* Runs a program for clean times and again for counts, into one recording. */
#ifndef WARPMETER_CLI_RERUN_H
#define WARPMETER_CLI_RERUN_H

#include "cli/run.h"

/* As run_record. The plan's settings are those for counting. If the first run fails, its recording
 * stands alone. It tells the user of each step. */
int run_record_twice(Run *run, Status *status);

#endif
