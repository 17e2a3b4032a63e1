/* A Unix stream socket and the connections made to it. Each may move on to a shared pipe. */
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
    Buffer watched; /* the waking descriptor, the socket, then each connection */
    Buffer connections;
    int pipe_wait_ms;
} Listener;

/* Close it in either case. */
bool listener_open(Listener *listener, const char *path, ListenerCalls calls, Status *status);

/* Waits until something happens, `wake` is readable or the time has passed, and
 * makes the calls. `active` says whether there were any. */
bool listener_serve(Listener *listener, int wake, int timeout_ms, bool *active, Status *status);

/* Whether that holds for the state of every connection. */
bool listener_all(const Listener *listener, bool (*holds)(const void *connection));

void listener_close(Listener *listener);

#endif
