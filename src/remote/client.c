#include "remote/client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/host.h"

/* A second Ctrl-C that was meant for the program must not cancel the fetching of its recording. */
#define SIGNAL_GRACE_MS 2000

static bool is_answer(const Frame *frame) {
    return frame->kind == FRAME_DONE || frame->kind == FRAME_FAILED;
}

static bool check_answer(const Connection *connection, const Frame *frame, Status *status) {
    return frame->kind == FRAME_DONE ||
           status_fail(status, "on %.100s: %.400s", address_host(connection->address),
                       frame_text(frame));
}

static bool next_frame(Connection *connection, uint64_t deaf_until, Frame *frame, Status *status) {
    while (!link_next(&connection->link, frame)) {
        if (connection_advance(connection, status))
            continue;
        if (connection->link.ended || host_clock_ms() >= deaf_until)
            return false;
        connection->received.number = 0;
    }
    return true;
}

static bool await_answer(Connection *connection, uint64_t deaf_until, Frame *frame,
                         Status *status) {
    do {
        if (!next_frame(connection, deaf_until, frame, status))
            return false;
    } while (!is_answer(frame));
    return check_answer(connection, frame, status);
}

static bool ask_for_folder(Connection *connection, FrameKind kind, const char *wanted,
                           char folder[PATH_SIZE], Status *status) {
    link_send_text(&connection->link, kind, wanted);
    Frame frame;
    if (!await_answer(connection, 0, &frame, status))
        return false;
    path_format(folder, "%s", frame_text(&frame));
    return true;
}

bool client_create_run(Connection *connection, char folder[PATH_SIZE], Status *status) {
    return ask_for_folder(connection, FRAME_CREATE, "", folder, status);
}

bool client_resume_run(Connection *connection, const char *wanted, char folder[PATH_SIZE],
                       Status *status) {
    return ask_for_folder(connection, FRAME_RESUME, wanted, folder, status);
}

bool client_remove_run(Connection *connection, Status *status) {
    link_send(&connection->link, FRAME_REMOVE, (Span){0});
    Frame frame;
    return await_answer(connection, host_clock_ms() + SIGNAL_GRACE_MS, &frame, status);
}

bool client_put(Connection *connection, const char *name, Span contents, Status *status) {
    Link *link = &connection->link;
    link_send_text(link, FRAME_PUT, name);
    for (size_t sent = 0; sent < contents.size; sent += LINK_CHUNK_SIZE) {
        size_t left = contents.size - sent;
        link_send(link, FRAME_DATA,
                  (Span){contents.data + sent, left < LINK_CHUNK_SIZE ? left : LINK_CHUNK_SIZE});
        while (link_is_busy(link))
            if (!connection_advance(connection, status))
                return false;
    }
    link_send(link, FRAME_DONE, (Span){0});
    Frame frame;
    return await_answer(connection, 0, &frame, status);
}

/* Into `bytes`, or if that is NULL, `file`. */
static bool get(Connection *connection, const char *name, Buffer *bytes, int file, Status *status) {
    link_send_text(&connection->link, FRAME_GET, name);
    uint64_t deaf_until = host_clock_ms() + SIGNAL_GRACE_MS;
    for (Frame frame; next_frame(connection, deaf_until, &frame, status);) {
        if (is_answer(&frame))
            return check_answer(connection, &frame, status);
        if (bytes)
            buffer_append(bytes, frame.payload.data, frame.payload.size);
        else if (!descriptor_write(file, frame.payload))
            return status_fail(status, "cannot write the recording here: %s", strerror(errno));
    }
    return false;
}

bool client_get_file(Connection *connection, const char *name, const char *path, Status *status) {
    int file = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (file < 0)
        return status_fail(status, "cannot write '%.300s': %s", path, strerror(errno));
    bool whole = get(connection, name, NULL, file, status);
    /* The target's copy is removed next. */
    return (close(file) == 0 && whole) ||
           (whole && status_fail(status, "cannot write the recording here: %s", strerror(errno)));
}

bool client_get_bytes(Connection *connection, const char *name, Buffer *bytes, Status *status) {
    return get(connection, name, bytes, -1, status) && (!bytes->failed || status_no_memory(status));
}

typedef struct {
    bool open;
    size_t under_way;
} Input;

/* A job in the background that reads its terminal is stopped, though the program may never ask. */
static bool wants_input(const Input *input) {
    int foreground = tcgetpgrp(STDIN_FILENO);
    return input->open && input->under_way < LINK_INPUT_WINDOW &&
           (foreground <= 0 || foreground == getpgrp());
}

static void pass_input(Link *link, Input *input) {
    long size = link_send_from(link, FRAME_INPUT, STDIN_FILENO);
    if (size > 0) {
        input->under_way += (size_t)size;
    } else if (size == 0 || errno != EAGAIN) {
        input->open = false;
        link_send(link, FRAME_INPUT, (Span){0});
    }
}

static void take_frame(Link *link, const Frame *frame, Input *input) {
    uint32_t kind = frame->kind, taken = 0;
    if (kind == FRAME_INPUT_TAKEN && span_read(frame->payload, 0, &taken, sizeof taken))
        input->under_way -= taken;
    if ((kind == FRAME_OUTPUT || kind == FRAME_ERRORS) &&
        !descriptor_write(kind == FRAME_OUTPUT ? STDOUT_FILENO : STDERR_FILENO, frame->payload))
        LINK_SEND(link, FRAME_UNREAD, kind);
}

static bool relay(Connection *connection, bool takes_input, Ending *ending, Status *status) {
    Link *link = &connection->link;
    Input input = {.open = takes_input};
    if (!takes_input)
        link_send(link, FRAME_INPUT, (Span){0});
    for (;;) {
        for (Frame frame; link_next(link, &frame); take_frame(link, &frame, &input)) {
            if (is_answer(&frame)) {
                span_read(frame.payload, 0, ending, sizeof *ending);
                return check_answer(connection, &frame, status);
            }
        }
        if (link->ended)
            return connection_explain(connection, status);
        struct pollfd watched = {.fd = wants_input(&input) ? STDIN_FILENO : -1, .events = POLLIN};
        connection_wait(connection, &watched);
        if (watched.revents && wants_input(&input))
            pass_input(link, &input);
        if (connection->received.number)
            LINK_SEND(link, FRAME_SIGNAL, connection->received);
        connection->received.number = 0;
    }
}

bool client_start(Connection *connection, const Launch *launch, Ending *ending, Status *status) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    StartHeader header;
    memset(&header, 0, sizeof header);
    header.rows = size.ws_row;
    header.columns = size.ws_col;
    header.output_is_terminal = isatty(STDOUT_FILENO);
    header.errors_are_terminal = isatty(STDERR_FILENO);
    while (launch->variables[header.variable_count])
        header.variable_count++;
    Buffer payload = {0};
    buffer_append(&payload, &header, sizeof header);
    buffer_append_string(&payload, launch->directory);
    for (char *const *word = launch->variables; *word; word++)
        buffer_append_string(&payload, *word);
    for (char *const *word = launch->arguments; *word; word++)
        buffer_append_string(&payload, *word);
    bool whole = !payload.failed || status_no_memory(status);
    if (whole)
        link_send(&connection->link, FRAME_START, buffer_span(&payload));
    buffer_clear(&payload);
    return whole && relay(connection, launch->takes_input, ending, status);
}

bool client_follow(Connection *connection, Status *status) {
    link_send(&connection->link, FRAME_FOLLOW, (Span){0});
    Ending ending;
    return relay(connection, false, &ending, status);
}
