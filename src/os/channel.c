#include "os/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static uint64_t identity_of(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode) ? facts.st_ino : UINT64_MAX;
}

bool channel_open(Channel *channel, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path, path, strlen(path));
    int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (first < 0)
        return false;
    /* A program that closed its stdout must not find our socket in that place. */
    int descriptor = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    if (descriptor < 0)
        return false;
    if (connect(descriptor, (const struct sockaddr *)&address, sizeof address) != 0) {
        close(descriptor);
        return false;
    }
    *channel = (Channel){descriptor, identity_of(descriptor)};
    return true;
}

bool channel_send(const Channel *channel, Span bytes) {
    if (identity_of(channel->descriptor) != channel->identity)
        return false;
    for (size_t done = 0; done < bytes.size;) {
        ssize_t sent =
            send(channel->descriptor, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent < 0 ? 0 : (size_t)sent;
    }
    return true;
}

bool channel_receive(const Channel *channel, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(channel->descriptor, (char *)bytes + done, size - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += received < 0 ? 0 : (size_t)received;
    }
    return true;
}

void channel_close(const Channel *channel) {
    if (identity_of(channel->descriptor) == channel->identity)
        close(channel->descriptor);
}
