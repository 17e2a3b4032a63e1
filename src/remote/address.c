#include "remote/address.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define SCHEME "ssh://"
#define MAX_PORT 65535

static bool is_plain(const char *name) {
    if (!*name || *name == '-')
        return false;
    /* ssh puts names into a ProxyCommand, which a shell reads. */
    for (; *name; name++)
        if ((uint8_t)*name <= ' ' || strchr("'\"`$;&|<>(){}[]/", *name))
            return false;
    return true;
}

bool address_parse(Address *address, const char *text, Status *status) {
    *address = (Address){0};
    const char *user = text + (strncmp(text, SCHEME, strlen(SCHEME)) == 0 ? strlen(SCHEME) : 0);
    const char *at_sign = strrchr(user, '@'), *host = at_sign ? at_sign + 1 : user;
    int user_size = (int)(host - user);
    const char *end = strchr(host, 0), *rest = end, *colon = strchr(host, ':');
    if (*host == '[' && strchr(host, ']')) {
        end = strchr(host++, ']');
        rest = end + 1;
    } else if (colon && colon == strrchr(host, ':')) {
        end = rest = colon;
    }
    int size = snprintf(address->login, sizeof address->login, "%.*s%.*s", user_size, user,
                        (int)(end - host), host);
    bool valid = size < (int)sizeof address->login && at_sign != user && is_plain(address->login) &&
                 is_plain(address_host(address));
    if (*rest) {
        unsigned long port = strtoul(rest + 1, NULL, 10);
        valid = valid && *rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")] && port &&
                port <= MAX_PORT;
        address->port = (unsigned)port;
    }
    return valid || status_fail(status,
                                "'%.200s' is not a host; --ssh takes [USER@]HOST[:PORT], or a name "
                                "from your ssh config",
                                text);
}

const char *address_host(const Address *address) {
    const char *at_sign = strrchr(address->login, '@');
    return at_sign ? at_sign + 1 : address->login;
}

void address_add_text(const Address *address, Buffer *text) {
    const char *host = address_host(address);
    Buffer word = {0};
    buffer_append(&word, address->login, (size_t)(host - address->login));
    text_format(&word, address->port && strchr(host, ':') ? "[%s]" : "%s", host);
    if (address->port)
        text_format(&word, ":%u", address->port);
    text_add_shell_word(text, text_string(&word));
    buffer_clear(&word);
}

bool address_add_command(const Address *address, bool overrides_command, Words *command,
                         Status *status) {
    const char *chosen = getenv(SSH_VARIABLE);
    if (chosen && !words_add_split(command, chosen))
        return status_fail(status, SSH_VARIABLE " has an open quote: %.300s", chosen);
    if (!command->text.size)
        words_add(command, "ssh");
    /* A terminal would mangle the frames, and a link that is silently dead must be noticed. */
    words_add_split(command, "-T -o ServerAliveInterval=15");
    if (overrides_command)
        words_add_split(command, "-o RemoteCommand=none");
    if (address->port) {
        char port[32];
        snprintf(port, sizeof port, "-p %u", address->port);
        words_add_split(command, port);
    }
    if (address->identity) {
        words_add(command, "-i");
        words_add(command, address->identity);
    }
    words_add(command, address->login);
    /* All that the login shell sees, and the same in sh, csh and fish. */
    words_add(command, "exec /bin/sh");
    return words_list(command) || status_no_memory(status);
}
