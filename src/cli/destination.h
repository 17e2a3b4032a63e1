/* Where a run's recording goes. It is written as a hidden draft and named only at the end,
 * so a run that fails never damages an older recording. */
#ifndef WARPMETER_CLI_DESTINATION_H
#define WARPMETER_CLI_DESTINATION_H

#include "os/file.h"

typedef struct {
    char path[PATH_SIZE], draft[PATH_SIZE];
    char stem[PATH_SIZE]; /* for the names to try if the path is taken */
    bool chosen;          /* by the user */
    bool replace;
} Destination;

/* Expands %p, %h, %q{VAR} and %% in `pattern`, or, if that is NULL, picks a free name after the
 * program's and its rank's. With a `pid` of 0, %p stays as it is. Creates nothing. */
bool destination_init(Destination *destination, const char *pattern, bool replace,
                      const char *program, int pid, Status *status);
bool destination_create_draft(Destination *destination, Status *status);
/* Makes it a free name, for a recording that is not worth an older one. */
void destination_spare_older(Destination *destination);
/* If something else took the path meanwhile, the path changes to a free one. */
bool destination_publish(Destination *destination, Status *status);
/* Removes the draft, if it is still there. */
void destination_clear(Destination *destination);

#endif
