#include "remote/shell.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"

/* Whatever comes before the first is the login shell's banner. */
#define BEGIN "warpmeter-begins"
#define END "warpmeter-ends"
#define MAX_TEXT_SIZE (1u << 20)

/* Takes the text up to `mark`, and the mark. `before` is valid until the link moves. */
static bool take_through(Connection *connection, const char *mark, Span *before, Status *status) {
    Link *link = &connection->link;
    for (;;) {
        Span rest = {0};
        span_slice(buffer_span(&link->received), link->taken, link->received.size - link->taken,
                   &rest);
        const uint8_t *found = rest.size ? memmem(rest.data, rest.size, mark, strlen(mark)) : NULL;
        if (found) {
            *before = (Span){rest.data, (size_t)(found - rest.data)};
            link->taken += before->size + strlen(mark);
            return true;
        }
        /* It may be the reason, such as nologin's. */
        if (link->ended && !connection->logged_in)
            descriptor_write(STDERR_FILENO, rest);
        if (rest.size > MAX_TEXT_SIZE)
            link->garbled = link->ended = true;
        if (!connection_advance(connection, status))
            return false;
    }
}

static void add_words(Buffer *text, const char *const *words) {
    for (; *words; words++) {
        text_add(text, " ");
        text_add_shell_word(text, *words);
    }
}

bool shell_run(Connection *connection, const char *script, const char *const *parameters,
               Span input, Answer *answer, Status *status) {
    Buffer *unsent = &connection->link.unsent;
    text_add(unsent, "{ echo " BEGIN "; (export LC_ALL=C; umask 077; set --");
    add_words(unsent, parameters);
    text_format(unsent, "\n%s\n) 2>&1 %s; echo " END "$?; }\n", script,
                input.size ? "" : "</dev/null");
    Span text;
    if (!take_through(connection, BEGIN "\n", &text, status))
        return false;
    if (!connection->logged_in)
        connection_note_login(connection);
    buffer_append(unsent, input.data, input.size);
    if (!take_through(connection, END, &text, status))
        return false;
    text.size -= text.size && text.data[text.size - 1] == '\n';
    snprintf(answer->output, sizeof answer->output, "%.*s", (int)text.size,
             (const char *)text.data);
    if (!take_through(connection, "\n", &text, status))
        return false;
    answer->succeeded = text.size == 1 && text.data[0] == '0';
    return true;
}

bool shell_exec(Connection *connection, const char *const *command, Status *status) {
    Buffer *unsent = &connection->link.unsent;
    text_add(unsent, "{ echo " BEGIN "; exec");
    add_words(unsent, command);
    text_add(unsent, "; }\n");
    Span text;
    return take_through(connection, BEGIN "\n", &text, status);
}
