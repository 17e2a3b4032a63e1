/* The machine that --ssh names. */
#ifndef WARPMETER_CLI_SSH_H
#define WARPMETER_CLI_SSH_H

#include "cli/run.h"
#include "remote/client.h"
#include "remote/install.h"

// clang-format off
#define SSH_OPTIONS(what) \
    {OPTION_SSH, 0, "ssh", "HOST", what " [USER@]HOST[:PORT], through your ssh. Nothing has to " \
     "be installed there"}, \
    {OPTION_REMOTE_DIR, 0, "remote-dir", "DIR", "Where warpmeter keeps its files on that machine " \
     "(default: ~/.cache)"}
#define ENV_OPTION \
    {OPTION_ENV, 0, "env", "NAME=VALUE", "Set a variable; NAME alone passes on its value here. " \
     "Repeat it for several"}
// clang-format on

typedef struct {
    Target target; /* first, so that its functions find the rest */
    Address address;
    Install install;
    const char *directory; /* "" for the home */
    bool upload;
    Words variables;
    Buffer output; /* -o, with the host's name for %h */
    Connection connection;
    bool connected;
    char folder[PATH_SIZE]; /* the run's, there */
} Remote;

/* Without --ssh: sets every --env in this process, and refuses the options that need a host. */
bool ssh_stay_here(const Arguments *arguments, Status *status);

/* Needs --ssh, and changes the value of -o. Finish it in either case; it must not move. */
bool remote_init(Remote *remote, const Arguments *arguments, Status *status);
/* Unless it is connected. */
bool remote_connect(Remote *remote, Status *status);
/* Returns `code`, unless a signal cancelled the work: then it ends this process by that. */
int remote_finish(Remote *remote, int code, const Status *status);

/* Adds to a failure that the run's folder is still there, and how to fetch it. Returns false. */
bool remote_offer_fetch(const Remote *remote, Status *status);

#endif
