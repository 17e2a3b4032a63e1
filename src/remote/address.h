/* Whom to log in as, and where. */
#ifndef WARPMETER_REMOTE_ADDRESS_H
#define WARPMETER_REMOTE_ADDRESS_H

#include "base/status.h"
#include "remote/words.h"

/* Holds the command that takes the place of plain `ssh`. */
#define SSH_VARIABLE "WARPMETER_SSH"

typedef struct {
    char login[512];      /* [USER@]HOST */
    unsigned port;        /* 0 leaves it to ssh */
    const char *identity; /* a key file, or NULL; borrowed */
} Address;

/* Takes [ssh://][USER@]HOST[:PORT], where an IPv6 address before a port is in brackets. */
bool address_parse(Address *address, const char *text, Status *status);
const char *address_host(const Address *address);
/* As address_parse takes it, quoted for a shell. */
void address_add_text(const Address *address, Buffer *text);

/* The ssh command that starts a POSIX shell there. With `overrides_command`, it does so in spite
 * of a RemoteCommand in the user's config, by an option that ssh has only from version 7.6. */
bool address_add_command(const Address *address, bool overrides_command, Words *command,
                         Status *status);

#endif
