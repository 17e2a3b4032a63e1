/* Logs in, puts this warpmeter in the user's cache on the target unless it is there, and starts
 * its server. */
#ifndef WARPMETER_REMOTE_INSTALL_H
#define WARPMETER_REMOTE_INSTALL_H

#include "remote/connection.h"

typedef struct {
    const char *parent; /* the user's choice in place of the cache, or NULL */
    void (*tell)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    char cpu[64]; /* the target's, on return */
} Install;

/* Close the connection in either case. */
bool install_and_serve(Connection *connection, const Address *address, Install *install,
                       Status *status);

#endif
