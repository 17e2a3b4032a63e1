#include "os/listener.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    WAKE,
    SOCKET,
    FIRST_CONNECTION,
};

static struct pollfd *watched(Listener *listener) {
    return BUFFER_ITEMS(&listener->watched, struct pollfd);
}

static size_t connection_count(const Listener *listener) {
    return BUFFER_COUNT(&listener->connections, void *);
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
    void **state =
        listener->watched.failed ? NULL : buffer_extend(&listener->connections, sizeof *state);
    if (state && (*state = listener->calls.opened(listener->calls.context)))
        return true;
    if (state)
        listener->connections.size -= sizeof *state;
    listener->watched.size =
        (FIRST_CONNECTION + connection_count(listener)) * sizeof(struct pollfd);
    close(descriptor);
    return status_no_memory(status);
}

/* The last connection takes its place. */
static void drop_connection(Listener *listener, size_t index, bool by_peer) {
    void **states = BUFFER_ITEMS(&listener->connections, void *);
    size_t last = connection_count(listener) - 1;
    listener->calls.closed(listener->calls.context, states[index], by_peer);
    close(watched(listener)[FIRST_CONNECTION + index].fd);
    states[index] = states[last];
    watched(listener)[FIRST_CONNECTION + index] = watched(listener)[FIRST_CONNECTION + last];
    listener->connections.size -= sizeof *states;
    listener->watched.size -= sizeof(struct pollfd);
}

bool listener_serve(Listener *listener, int wake, int timeout_ms, bool *active, Status *status) {
    *active = false;
    watched(listener)[WAKE] = (struct pollfd){.fd = wake, .events = POLLIN};
    if (poll(watched(listener), FIRST_CONNECTION + connection_count(listener), timeout_ms) < 0)
        return errno == EINTR || status_fail(status, "cannot wait for events: %s", strerror(errno));
    for (size_t i = connection_count(listener); i--;) {
        struct pollfd connection = watched(listener)[FIRST_CONNECTION + i];
        if (!connection.revents)
            continue;
        *active = true;
        uint8_t bytes[1 << 17];
        ssize_t size = read(connection.fd, bytes, sizeof bytes);
        if (size > 0)
            listener->calls.received(listener->calls.context,
                                     BUFFER_ITEMS(&listener->connections, void *)[i],
                                     (Span){bytes, (size_t)size});
        else if (size == 0 || (errno != EAGAIN && errno != EINTR))
            drop_connection(listener, i, true);
    }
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
