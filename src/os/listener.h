/* A Unix stream socket and the connections made to it. */
#ifndef WARPMETER_OS_LISTENER_H
#define WARPMETER_OS_LISTENER_H

#include "base/buffer.h"
#include "base/status.h"

typedef struct {
    void *context;
    /* Returns the state that the other two get for this connection, or NULL to refuse it. */
    void *(*opened)(void *context);
    void (*received)(void *context, void *connection, Span bytes);
    void (*closed)(void *context, void *connection, bool by_peer);
} ListenerCalls;

typedef struct {
    ListenerCalls calls;
    Buffer watched;     /* the waking descriptor, the socket, then each connection */
    Buffer connections; /* void *, from `opened` */
} Listener;

/* Close it in either case. */
bool listener_open(Listener *listener, const char *path, ListenerCalls calls, Status *status);

/* Waits until something happens, `wake` is readable or the time (-1: no limit) has passed, and
 * makes the calls. `active` says whether there were any. */
bool listener_serve(Listener *listener, int wake, int timeout_ms, bool *active, Status *status);

void listener_close(Listener *listener);

#endif
