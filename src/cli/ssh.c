#include "cli/ssh.h"

#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/output.h"

/* Takes every --env, as NAME=VALUE. */
static bool read_variables(const Arguments *arguments, Words *variables, Status *status) {
    for (size_t i = 0; i < BUFFER_COUNT(&arguments->options, GivenOption); i++) {
        const GivenOption *given = &BUFFER_ITEMS(&arguments->options, GivenOption)[i];
        if (given->option->id != OPTION_ENV)
            continue;
        const char *text = given->value;
        if (*text == '=')
            return status_fail(status, "--env takes NAME=VALUE, not '%s'", text);
        if (!strchr(text, '=')) {
            text_format(&variables->text, "%s=", text);
            text = getenv(text);
        }
        if (!text)
            return status_fail(status, "--env %s: that variable is not set here; give %s=VALUE",
                               given->value, given->value);
        words_add(variables, text);
    }
    return words_list(variables) || status_no_memory(status);
}

bool ssh_stay_here(const Arguments *arguments, Status *status) {
    bool uploads = arguments_value(arguments, OPTION_UPLOAD);
    if (uploads || arguments_value(arguments, OPTION_REMOTE_DIR))
        return status_fail(status, "--%s needs a host; add --ssh HOST",
                           uploads ? "upload" : "remote-dir");
    Words variables = {0};
    bool set = read_variables(arguments, &variables, status);
    for (char **variable = words_list(&variables); set && *variable; variable++) {
        char *value = *variable;
        const char *name = strsep(&value, "=");
        set = setenv(name, value, 1) == 0 || status_no_memory(status);
    }
    words_clear(&variables);
    return set;
}

static void name_host_in_output(Remote *remote, const Arguments *arguments) {
    const char *pattern = arguments_value(arguments, OPTION_OUTPUT);
    if (!pattern)
        return;
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || at[1] != 'h') {
            buffer_append(&remote->output, at, at[0] == '%' && at[1] ? 2 : 1);
            at += at[0] == '%' && at[1];
            continue;
        }
        for (const char *host = address_host(&remote->address); *host; host++)
            buffer_append(&remote->output, *host == '%' ? "%%" : host, *host == '%' ? 2 : 1);
        at++;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&arguments->options, GivenOption); i++) {
        GivenOption *given = &BUFFER_ITEMS(&arguments->options, GivenOption)[i];
        if (given->value == pattern)
            given->value = text_string(&remote->output);
    }
}

bool remote_init(Remote *remote, const Arguments *arguments, Status *status) {
    const char *directory = arguments_value(arguments, OPTION_CWD);
    *remote = (Remote){.install = {.parent = arguments_value(arguments, OPTION_REMOTE_DIR),
                                   .tell = output_message},
                       .directory = directory ? directory : "",
                       .upload = arguments_value(arguments, OPTION_UPLOAD) != NULL};
    if (!address_parse(&remote->address, arguments_value(arguments, OPTION_SSH), status) ||
        !read_variables(arguments, &remote->variables, status))
        return false;
    name_host_in_output(remote, arguments);
    return !remote->output.failed || status_no_memory(status);
}

bool remote_connect(Remote *remote, Status *status) {
    if (remote->connected)
        return true;
    remote->connected = true;
    return install_and_serve(&remote->connection, &remote->address, &remote->install, status);
}

int remote_finish(Remote *remote, int code, const Status *status) {
    if (remote->connected)
        connection_close(&remote->connection);
    words_clear(&remote->variables);
    buffer_clear(&remote->output);
    int signal = remote->connection.received.number;
    if (!code || !signal)
        return code;
    output_message("%s", status->message);
    child_exit_alike(&(Child){.exit_signal = signal, .exit_code = code});
}

bool remote_offer_fetch(const Remote *remote, Status *status) {
    Buffer command = {0};
    text_add(&command, "warpmeter fetch --ssh ");
    address_add_text(&remote->address, &command);
    if (remote->install.parent) {
        text_add(&command, " --remote-dir ");
        text_add_shell_word(&command, remote->install.parent);
    }
    text_add(&command, " ");
    text_add_shell_word(&command, remote->folder);
    /* Apart, since the command must not be cut short. */
    output_message("%s", status->message);
    status_set(status,
               "the run is kept there, and goes on if it has not ended. For its recording: %s",
               text_string(&command));
    buffer_clear(&command);
    return false;
}
