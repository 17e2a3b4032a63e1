/* The user's ssh, as a child. One connection does everything, so it asks for a password once. */
#ifndef WARPMETER_REMOTE_CONNECTION_H
#define WARPMETER_REMOTE_CONNECTION_H

#include <termios.h>

#include "os/signals.h"
#include "remote/address.h"
#include "remote/link.h"

typedef struct {
    const Address *address; /* borrowed */
    Link link;
    int pid;      /* 0 once it has ended */
    int errors;   /* its stderr, which is passed on as it comes */
    Buffer said;  /* the latest of that */
    int signals;  /* from signals_hold */
    int terminal; /* while ssh has it, else -1 */
    struct termios terminal_mode;
    bool logged_in;
    ReceivedSignal received; /* the number is 0 until one comes; whoever acts on it resets that */
} Connection;

/* Holds signals back from here on, as child_prepare does. Close it in either case. */
bool connection_open(Connection *connection, const Address *address, bool overrides_command,
                     Status *status);
void connection_close(Connection *connection);

/* For the first sign of life from the target. */
void connection_note_login(Connection *connection);

/* Waits a while, or until the link has moved, a signal has come or `other`, unless NULL, is ready.
 */
void connection_wait(Connection *connection, struct pollfd *other);

/* The same for steps that a signal cancels. Fails with the cause once the link has ended. */
bool connection_advance(Connection *connection, Status *status);

/* Says why the link has ended, and what to do. Returns false. */
bool connection_explain(Connection *connection, Status *status);

#endif
