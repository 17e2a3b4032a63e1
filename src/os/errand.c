#include "os/errand.h"

#include "os/host.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_DESCRIPTOR = 3,
    PATIENCE_MS = 2000, /* for a process to end, and for a request to arrive */
    STEP_MS = 5,
};

static ErrandEnd receive(int from, int cancel, uint64_t limit_ms, void *bytes, size_t size) {
    uint64_t deadline = host_clock_ms() + limit_ms;
    for (size_t done = 0; done < size;) {
        uint64_t now = host_clock_ms();
        if (now >= deadline)
            return ERRAND_LATE;
        struct pollfd watched[] = {{from, POLLIN, 0}, {cancel, POLLIN, 0}};
        if (poll(watched, COUNT_OF(watched),
                 deadline - now < INT32_MAX ? (int)(deadline - now) : -1) <= 0)
            continue;
        ssize_t count = watched[1].revents ? 0 : read(from, (char *)bytes + done, size - done);
        if (count <= 0)
            return ERRAND_UNANSWERED;
        done += (size_t)count;
    }
    return ERRAND_ANSWERED;
}

static int spawn(const Errand *errand, int answers, pid_t *pid) {
    /* Copying a descriptor onto itself would leave it to be closed by the exec. */
    int spare = fcntl(answers, F_DUPFD_CLOEXEC, ANSWER_DESCRIPTOR + 1);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, spare, ANSWER_DESCRIPTOR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = spare < 0 ? EMFILE
                          : posix_spawn(pid, errand->arguments[0], &actions, &attributes,
                                        errand->arguments, errand->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(spare);
    return error;
}

/* A process that is stuck in a driver may never end. */
static bool has_ended(pid_t pid, int patience_ms) {
    for (int waited = 0; waitpid(pid, NULL, WNOHANG) == 0; waited += STEP_MS) {
        if (waited >= patience_ms)
            return false;
        poll(NULL, 0, STEP_MS);
    }
    return true;
}

ErrandEnd errand_run(const Errand *errand, void *answer, size_t size, Status *status) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        status_set(status, "its process could not be started: %s", strerror(errno));
        return ERRAND_UNANSWERED;
    }
    pid_t pid = 0;
    int error = spawn(errand, ends[1], &pid);
    close(ends[1]);
    ErrandEnd end = error ? ERRAND_UNANSWERED
                          : receive(ends[0], errand->cancel, errand->limit_ms, answer, size);
    if (error)
        status_set(status, "its process could not be started: %s", strerror(error));
    else if (end == ERRAND_UNANSWERED)
        status_set(status, "its process ended without an answer");
    bool ended = error || has_ended(pid, end == ERRAND_ANSWERED ? PATIENCE_MS : 0);
    const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; !ended && i < COUNT_OF(signals); i++)
        ended = kill(pid, signals[i]) != 0 || has_ended(pid, PATIENCE_MS);
    close(ends[0]);
    return end;
}

void errand_accept(void) {
    fcntl(ANSWER_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
}

bool errand_answer(Span answer) {
    return write(ANSWER_DESCRIPTOR, answer.data, answer.size) == (ssize_t)answer.size;
}

bool errand_is_cancelled(int cancel, int wait_ms) {
    return poll(&(struct pollfd){cancel, POLLIN, 0}, 1, wait_ms) > 0;
}

static void serve_one(const Desk *desk, int connection) {
    void *request = malloc(desk->request_size), *answer = calloc(1, desk->answer_size);
    /* A process that was stopped in mid-request must not hold up the others for ever. */
    if (request && answer &&
        receive(connection, desk->closing, 10 * (uint64_t)PATIENCE_MS, request,
                desk->request_size) == ERRAND_ANSWERED) {
        desk->answer(request, answer, desk->closing);
        send(connection, answer, desk->answer_size, MSG_NOSIGNAL);
    }
    free(request);
    free(answer);
}

static void *serve(void *argument) {
    const Desk *desk = argument;
    struct pollfd watched[] = {{desk->socket, POLLIN, 0}, {desk->closing, POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), -1) < 0 || !watched[1].revents) {
        int connection = accept4(desk->socket, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0) {
            serve_one(desk, connection);
            close(connection);
        } else if (errno != EAGAIN) {
            errand_is_cancelled(desk->closing, STEP_MS);
        }
    }
    return NULL;
}

static int start_without_signals(Desk *desk) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&desk->thread, NULL, serve, desk);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool desk_open(Desk *desk, const char *path, Status *status) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    desk->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    desk->closing = eventfd(0, EFD_CLOEXEC);
    bool listening = desk->socket >= 0 && desk->closing >= 0 &&
                     bind(desk->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
                     listen(desk->socket, SOMAXCONN) == 0;
    int error = listening ? start_without_signals(desk) : errno;
    desk->is_open = !error;
    if (!error)
        return true;
    close(desk->socket);
    close(desk->closing);
    return status_fail(status, "cannot listen on '%s': %s", path, strerror(error));
}

void desk_close(Desk *desk) {
    if (!desk->is_open)
        return;
    eventfd_write(desk->closing, 1);
    pthread_join(desk->thread, NULL);
    close(desk->socket);
    close(desk->closing);
    desk->is_open = false;
}
