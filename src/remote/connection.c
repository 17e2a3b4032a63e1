#include "remote/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/host.h"
#include "remote/failure.h"

#define MAX_SAID_SIZE 16384
/* For ssh to end by itself once its link has. */
#define EXIT_WAIT_MS 2000
/* Nothing wakes a job when it is brought to the foreground, where it may read its terminal. */
#define MAX_WAIT_MS 500

/* In a process group of its own, so that Ctrl-C stops the program and leaves the link. */
static int spawn(int *pid, char **command, const int streams[3]) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(pid, command[0], &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool start(Connection *connection, char **command, Status *status) {
    /* A pipe must not take the number of a standard stream that was closed. */
    for (int i = 0; i < 3; i++)
        if (fcntl(i, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    int input[2], output[2], errors[2];
    connection->signals = signals_hold();
    if (connection->signals < 0 || pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0 ||
        pipe2(errors, O_CLOEXEC) != 0)
        return status_fail(status, "cannot start ssh: %s", strerror(errno));
    int error = spawn(&connection->pid, command, (int[]){input[0], output[1], errors[1]});
    close(input[0]);
    close(output[1]);
    close(errors[1]);
    link_open(&connection->link, output[0], input[1]);
    connection->errors = errors[0];
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    if (!error)
        return true;
    connection->pid = 0;
    return status_fail(
        status, "cannot run '%.200s': %s; install OpenSSH's client, or name yours in " SSH_VARIABLE,
        command[0], strerror(error));
}

bool connection_open(Connection *connection, const Address *address, bool overrides_command,
                     Status *status) {
    *connection = (Connection){.address = address,
                               .link = {.in = -1, .out = -1, .ended = true},
                               .errors = -1,
                               .signals = -1,
                               .terminal = -1};
    Words command = {0};
    bool started = address_add_command(address, overrides_command, &command, status) &&
                   start(connection, words_list(&command), status);
    words_clear(&command);
    return started;
}

/* ssh stops when it reaches for the terminal from the background, to ask for a password or about
 * a new host key. Like a shell, we then make it the foreground. */
static void lend_terminal(Connection *connection) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return;
    /* If we are in the background too, this stops us until we are not. */
    if (tcsetpgrp(terminal, connection->pid) == 0) {
        tcgetattr(terminal, &connection->terminal_mode);
        connection->terminal = terminal;
        return;
    }
    close(terminal);
    kill(-connection->pid, SIGTERM);
}

static void take_terminal_back(Connection *connection) {
    if (connection->terminal < 0)
        return;
    sigset_t stop, original;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    sigprocmask(SIG_BLOCK, &stop, &original);
    tcsetpgrp(connection->terminal, getpgrp());
    /* A prompt that was cut short may have left the echo off. */
    if (!connection->logged_in)
        tcsetattr(connection->terminal, TCSANOW, &connection->terminal_mode);
    sigprocmask(SIG_SETMASK, &original, NULL);
    close(connection->terminal);
    connection->terminal = -1;
}

void connection_note_login(Connection *connection) {
    connection->logged_in = true;
    connection->said.size = 0;
    take_terminal_back(connection);
}

static void check_ssh(Connection *connection) {
    int result = 0;
    if (!connection->pid || waitpid(connection->pid, &result, WNOHANG | WUNTRACED) <= 0)
        return;
    if (WIFSTOPPED(result)) {
        bool prompts = WSTOPSIG(result) == SIGTTIN || WSTOPSIG(result) == SIGTTOU;
        if (prompts && connection->terminal < 0)
            lend_terminal(connection);
        if (connection->terminal >= 0 || prompts)
            kill(-connection->pid, SIGCONT);
        return;
    }
    /* Ctrl-C at a prompt reaches only ssh. */
    if (connection->terminal >= 0 && WIFSIGNALED(result) && WTERMSIG(result) == SIGINT)
        connection->received.number = SIGINT;
    connection->pid = 0;
    take_terminal_back(connection);
}

static void pass_errors_on(Connection *connection) {
    uint8_t bytes[4096];
    ssize_t size = -1;
    while (connection->errors >= 0 && (size = read(connection->errors, bytes, sizeof bytes)) > 0) {
        descriptor_write(STDERR_FILENO, (Span){bytes, (size_t)size});
        if (connection->said.size > MAX_SAID_SIZE)
            buffer_drop_front(&connection->said, MAX_SAID_SIZE / 2);
        buffer_append(&connection->said, bytes, (size_t)size);
    }
    if (size == 0) {
        close(connection->errors);
        connection->errors = -1;
    }
}

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void wait_at_most(Connection *connection, struct pollfd *other, int timeout_ms) {
    struct pollfd watched[5] = {{.fd = connection->errors, .events = POLLIN},
                                {.fd = connection->signals, .events = POLLIN},
                                other ? *other : (struct pollfd){.fd = -1}};
    link_watch(&connection->link, watched + 3);
    poll(watched, COUNT_OF(watched), timeout_ms);
    if (other)
        *other = watched[2];
    link_exchange(&connection->link);
    ReceivedSignal received;
    /* What nohup shields a program from here must not reach it there. */
    if (signals_next(connection->signals, &received) && !is_ignored(received.number))
        connection->received = received;
    check_ssh(connection);
    pass_errors_on(connection);
}

void connection_wait(Connection *connection, struct pollfd *other) {
    /* A master that ssh left in the background may keep its pipes open. */
    bool gone = !connection->pid;
    size_t waiting = connection->link.received.size - connection->link.taken;
    wait_at_most(connection, other, gone || connection->link.ended ? 0 : MAX_WAIT_MS);
    if (gone && connection->link.received.size - connection->link.taken == waiting)
        connection->link.ended = true;
}

static void await_exit(Connection *connection) {
    uint64_t deadline = host_clock_ms() + EXIT_WAIT_MS;
    for (uint64_t now; connection->pid && (now = host_clock_ms()) < deadline;)
        wait_at_most(connection, NULL, (int)(deadline - now));
}

bool connection_advance(Connection *connection, Status *status) {
    if (connection->link.ended)
        return connection_explain(connection, status);
    connection_wait(connection, NULL);
    return !connection->received.number || status_fail(status, "interrupted");
}

bool connection_explain(Connection *connection, Status *status) {
    const Address *address = connection->address;
    if (connection->link.garbled)
        return status_fail(status,
                           "something on %.200s wrote into warpmeter's traffic; keep what its "
                           "shell's start-up files run in the background from printing",
                           address_host(address));
    await_exit(connection);
    if (connection->received.number)
        return status_fail(status, "interrupted");
    if (connection->logged_in)
        return status_fail(status, "the link to %.200s dropped", address_host(address));
    failure_explain_login(address, text_string(&connection->said), status);
    return false;
}

void connection_close(Connection *connection) {
    link_close(&connection->link);
    if (connection->logged_in && !connection->received.number)
        await_exit(connection);
    if (connection->pid) {
        kill(-connection->pid, SIGKILL);
        waitpid(connection->pid, NULL, 0);
        connection->pid = 0;
    }
    take_terminal_back(connection);
    descriptor_close(&connection->errors);
    descriptor_close(&connection->signals);
    buffer_clear(&connection->said);
}
