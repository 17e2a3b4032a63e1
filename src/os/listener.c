#include "os/listener.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/file.h"
#include "os/shared_pipe.h"

enum {
    WAKE,
    SOCKET,
    FIRST_CONNECTION,
};

/* Pipes are polled, the more rarely the longer they have been quiet. */
#define MAX_PIPE_WAIT_MS 10

typedef struct {
    void *state;
    bool has_spoken;
    PipeReader pipe; /* once it is open, the socket is closed */
} Connection;

static struct pollfd *watched(Listener *listener) {
    return BUFFER_ITEMS(&listener->watched, struct pollfd);
}

static size_t connection_count(const Listener *listener) {
    return BUFFER_COUNT(&listener->connections, Connection);
}

static Connection *connection_at(const Listener *listener, size_t index) {
    return &BUFFER_ITEMS(&listener->connections, Connection)[index];
}

bool listener_all(const Listener *listener, bool (*holds)(const void *connection)) {
    for (size_t i = 0; i < connection_count(listener); i++)
        if (!holds(connection_at(listener, i)->state))
            return false;
    return true;
}

bool listener_open(Listener *listener, const char *path, ListenerCalls calls, Status *status) {
    *listener = (Listener){.calls = calls};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return status_fail(status, "the path '%s' is too long for a socket", path);
    memcpy(address.sun_path, path, strlen(path));
    if (!buffer_extend(&listener->watched, FIRST_CONNECTION * sizeof(struct pollfd)))
        return status_no_memory(status);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    watched(listener)[SOCKET] = (struct pollfd){.fd = descriptor, .events = POLLIN};
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(descriptor, SOMAXCONN) != 0)
        return status_fail(status, "cannot listen on '%s': %s; set TMPDIR to a local folder", path,
                           strerror(errno));
    return true;
}

static bool accept_connection(Listener *listener, Status *status) {
    int descriptor =
        accept4(watched(listener)[SOCKET].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (descriptor < 0)
        return errno == EAGAIN || errno == ECONNABORTED || errno == EINTR ||
               status_fail(status, "cannot accept a connection: %s", strerror(errno));
    BUFFER_PUSH(&listener->watched, struct pollfd, .fd = descriptor, .events = POLLIN);
    Connection *added =
        listener->watched.failed ? NULL : buffer_extend(&listener->connections, sizeof *added);
    if (added && (added->state = listener->calls.opened(listener->calls.context)))
        return true;
    if (added)
        listener->connections.size -= sizeof *added;
    listener->watched.size =
        (FIRST_CONNECTION + connection_count(listener)) * sizeof(struct pollfd);
    close(descriptor);
    return status_no_memory(status);
}

/* The last connection takes its place. */
static void drop_connection(Listener *listener, size_t index, bool by_peer) {
    Connection *connection = connection_at(listener, index);
    size_t last = connection_count(listener) - 1;
    listener->calls.closed(listener->calls.context, connection->state, by_peer);
    descriptor_close(&watched(listener)[FIRST_CONNECTION + index].fd);
    pipe_close_reader(&connection->pipe);
    *connection = *connection_at(listener, last);
    watched(listener)[FIRST_CONNECTION + index] = watched(listener)[FIRST_CONNECTION + last];
    listener->connections.size -= sizeof *connection;
    listener->watched.size -= sizeof(struct pollfd);
}

/* These two return whether anything happened. */
static bool read_socket(Listener *listener, size_t index) {
    Connection *connection = connection_at(listener, index);
    struct pollfd *socket = &watched(listener)[FIRST_CONNECTION + index];
    if (!socket->revents)
        return false;
    uint8_t bytes[1 << 17];
    ssize_t size = read(socket->fd, bytes, sizeof bytes);
    if (size <= 0) {
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            drop_connection(listener, index, true);
        return true;
    }
    Span received = {bytes, (size_t)size};
    if (connection->has_spoken || !pipe_answer_offer(&connection->pipe, socket->fd, received))
        listener->calls.received(listener->calls.context, connection->state, received);
    connection->has_spoken = true;
    if (connection->pipe.pages)
        descriptor_close(&socket->fd);
    return true;
}

static bool read_pipe(Listener *listener, size_t index) {
    Connection *connection = connection_at(listener, index);
    Span bytes;
    if (!pipe_peek(&connection->pipe, &bytes)) {
        drop_connection(listener, index, true);
        return true;
    }
    if (!bytes.size)
        return false;
    listener->calls.received(listener->calls.context, connection->state, bytes);
    if (pipe_consume(&connection->pipe, bytes.size))
        listener->pipe_wait_ms = 0;
    else if (listener->pipe_wait_ms)
        listener->pipe_wait_ms = 1;
    return true;
}

bool listener_serve(Listener *listener, int wake, int timeout_ms, bool *active, Status *status) {
    *active = false;
    for (size_t i = 0; i < connection_count(listener); i++)
        if (connection_at(listener, i)->pipe.pages && timeout_ms > listener->pipe_wait_ms)
            timeout_ms = listener->pipe_wait_ms;
    listener->pipe_wait_ms += listener->pipe_wait_ms < MAX_PIPE_WAIT_MS;
    watched(listener)[WAKE] = (struct pollfd){.fd = wake, .events = POLLIN};
    if (poll(watched(listener), FIRST_CONNECTION + connection_count(listener), timeout_ms) < 0)
        return errno == EINTR || status_fail(status, "cannot wait for events: %s", strerror(errno));
    for (size_t i = connection_count(listener); i--;)
        *active |= (connection_at(listener, i)->pipe.pages ? read_pipe : read_socket)(listener, i);
    if (!watched(listener)[SOCKET].revents)
        return true;
    *active = true;
    return accept_connection(listener, status);
}

void listener_close(Listener *listener) {
    while (connection_count(listener))
        drop_connection(listener, connection_count(listener) - 1, false);
    if (listener->watched.size && watched(listener)[SOCKET].fd >= 0)
        close(watched(listener)[SOCKET].fd);
    buffer_clear(&listener->watched);
    buffer_clear(&listener->connections);
}
