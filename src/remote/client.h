/* The host's requests to the target's server. A signal cancels those that move files. */
#ifndef WARPMETER_REMOTE_CLIENT_H
#define WARPMETER_REMOTE_CLIENT_H

#include "os/file.h"
#include "remote/connection.h"

/* All is borrowed, and the lists end with NULL. */
typedef struct {
    const char *directory;  /* "" for the home */
    char *const *variables; /* NAME=VALUE */
    char *const *arguments; /* for the target's warpmeter */
    bool takes_input;
} Launch;

/* Each gives the run's folder, to which the names of files below are relative. */
bool client_create_run(Connection *connection, char folder[PATH_SIZE], Status *status);
/* `wanted` is such a folder, or "" for the latest that lost its link. */
bool client_resume_run(Connection *connection, const char *wanted, char folder[PATH_SIZE],
                       Status *status);
bool client_remove_run(Connection *connection, Status *status);

/* The file is executable there. */
bool client_put(Connection *connection, const char *name, Span contents, Status *status);
/* Into an existing file. */
bool client_get_file(Connection *connection, const char *name, const char *path, Status *status);
bool client_get_bytes(Connection *connection, const char *name, Buffer *bytes, Status *status);

/* These lend it this process's streams and signals until it has ended. */
bool client_start(Connection *connection, const Launch *launch, Ending *ending, Status *status);
bool client_follow(Connection *connection, Status *status);

#endif
