/* A project of Nsight Compute, as the command line that means the same. */
#ifndef WARPMETER_CLI_NCU_PROJECT_H
#define WARPMETER_CLI_NCU_PROJECT_H

#include "base/status.h"
#include "remote/words.h"

typedef struct {
    Words options;   /* each as --NAME=VALUE */
    Words program;   /* with its arguments; empty if the project names none */
    Buffer identity; /* the path of the key to log in with, or empty */
} NcuProject;

/* Of several platforms that have a program, it takes the one on `host`, unless that is NULL. Clear
 * it in either case. */
bool ncu_project_read(NcuProject *project, const char *path, const char *host, Status *status);
void ncu_project_clear(NcuProject *project);

#endif
