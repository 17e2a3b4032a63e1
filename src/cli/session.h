/* One run of a program under the agent: the private folder, the environment and the events. */
#ifndef WARPMETER_CLI_SESSION_H
#define WARPMETER_CLI_SESSION_H

#include "os/child.h"
#include "os/file.h"
#include "os/listener.h"
#include "store/stream.h"
#include "wire/settings.h"

typedef struct {
    char folder[PATH_SIZE];
    Buffer agent, preload, sanitizer_options;
    Variable variables[4]; /* for the program's environment */
    int variable_count;
    Listener listener;
    Recorder *recorder;
    Status failure;      /* the first, if any */
    Status notice;       /* for the recording, if any */
    Greeter greeter;     /* these two may be set once it is open */
    uint64_t timeout_ms; /* 0 for none */
    bool timed_out;
    uint64_t unsaved_bytes, saved_at_ms;
} Session;

bool session_find_agent(char path[PATH_SIZE], Status *status);

/* Close it in either case. It must not move while it is open. */
bool session_open(Session *session, const Settings *settings, Status *status);
/* Records until the child has ended. Fails if events were invalid or could not be received. */
bool session_record(Session *session, Child *child, Recorder *recorder, Status *status);
void session_close(Session *session);

#endif
