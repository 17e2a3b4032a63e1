/* The cause and the remedy of a failed login, from what ssh said. */
#ifndef WARPMETER_REMOTE_FAILURE_H
#define WARPMETER_REMOTE_FAILURE_H

#include "remote/address.h"

void failure_explain_login(const Address *address, const char *said, Status *status);
/* Whether ssh gave up, before it connected, over a RemoteCommand in its config. */
bool failure_is_remote_command(const char *said);

#endif
