#include "remote/failure.h"

#include <stdio.h>

#include "base/text.h"

/* The first that matches wins. In the text, %h is the host, %l the login and %p ssh's -p. */
static const struct {
    const char *said, *text;
} causes[] = {
    {"REVOKED HOST KEY",
     "the host key of %h is marked as revoked; ask its administrator for a new one"},
    {"Host key verification failed",
     "the host key of %h is not known, and was not accepted; run 'ssh %p%l' once, and accept it if "
     "its fingerprint is right"},
    {"UNPROTECTED PRIVATE KEY FILE",
     "%h refused the login, since ssh ignores a key that others can read; run 'chmod 600' on the "
     "key named above"},
    {"Too many authentication failures",
     "%h refused the login after too many keys were tried; set IdentityFile and 'IdentitiesOnly "
     "yes' for it in ~/.ssh/config"},
    {"Permission denied (",
     "%h refused the login; check the user name (--ssh USER@HOST) and the password, or install "
     "your key with 'ssh-copy-id %p%l'. Any ordinary account will do"},
    {"Could not resolve hostname",
     "the name %h, or that of its jump host, is unknown; check it, or give the IP address"},
    {"Connection refused",
     "%h refused the connection; check the port (--ssh HOST:PORT), and that sshd runs there"},
    {"timed out", "%h does not answer; check that it is on, and its address, VPN or jump host"},
    {"No route to host", "%h cannot be reached; check that it is on, and its address"},
    {"Network is unreachable", "%h cannot be reached; check this machine's network or VPN"},
    {"", "no shell started on %h; check that 'ssh %p%l /bin/sh -c true' works, and that the "
         "account has a shell and no forced command"},
};

/* ssh's own line has the file, the port and any alias right. */
static void add_removal(Buffer *text, const Address *address, const char *said) {
    const char *line = strstr(said, "ssh-keygen -f ");
    if (line) {
        buffer_append(text, line, strcspn(line, "\r\n"));
        return;
    }
    /* Only some distributions' ssh prints that line; all print these two. */
    char name[256], file[256] = "";
    const char *named = strstr(said, "ost key for "), *offending = strstr(said, "Offending ");
    if (!named || sscanf(named, "ost key for %255s has changed", name) != 1)
        snprintf(name, sizeof name, "%.255s", address_host(address));
    text_add(text, "ssh-keygen ");
    if (offending && sscanf(offending, "Offending %*s key in %255[^:\n]", file) == 1) {
        text_add(text, "-f ");
        text_add_shell_word(text, file);
        text_add(text, " ");
    }
    text_add(text, "-R ");
    text_add_shell_word(text, name);
}

static void expand(Buffer *text, const char *pattern, const Address *address) {
    for (const char *at = pattern; *at; at++) {
        if (*at != '%')
            buffer_append(text, at, 1);
        else if (*++at != 'p')
            text_add(text, *at == 'h' ? address_host(address) : address->login);
        else if (address->port)
            text_format(text, "-p %u ", address->port);
    }
}

void failure_explain_login(const Address *address, const char *said, Status *status) {
    Buffer text = {0};
    if (strstr(said, "REMOTE HOST IDENTIFICATION HAS CHANGED")) {
        expand(&text,
               "the host key of %h has changed. That is normal after a board is flashed, but it is "
               "also what an attack looks like. If you know why it changed, forget the old key and "
               "try again: ",
               address);
        add_removal(&text, address, said);
    }
    for (size_t i = 0; !text.size && i < COUNT_OF(causes); i++)
        if (strstr(said, causes[i].said))
            expand(&text, causes[i].text, address);
    status_set(status, "%s", text_string(&text));
    buffer_clear(&text);
}

bool failure_is_remote_command(const char *said) {
    return strstr(said, "Cannot execute command-line and remote command") != NULL;
}
