#include "os/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/signals.h"

static _Noreturn void run_when_released(int gate, char *const *arguments, const Variable *variables,
                                        int count) {
    char go = 0;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    bool ready = true;
    for (int i = 0; i < count; i++)
        ready = ready && setenv(variables[i].name, variables[i].value, 1) == 0;
    if (ready)
        execvp(arguments[0], arguments);
    int error = errno;
    send(gate, &error, sizeof error, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

bool child_prepare(Child *child, char *const *arguments, const Variable *variables, int count,
                   Status *status) {
    *child = (Child){0};
    /* From before the first child, since a later one must not inherit what was held for that. */
    static sigset_t original_mask;
    static struct sigaction original_action;
    static bool remembered;
    if (!remembered) {
        sigprocmask(SIG_BLOCK, NULL, &original_mask);
        sigaction(SIGCHLD, NULL, &original_action);
        remembered = true;
    }

    int gate[2];
    child->events = signals_hold();
    if (child->events < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0 ||
        (child->pid = fork()) < 0)
        return status_fail(status, "cannot start a process: %s", strerror(errno));
    if (child->pid == 0) {
        close(gate[0]);
        sigaction(SIGCHLD, &original_action, NULL);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        run_when_released(gate[1], arguments, variables, count);
    }
    close(gate[1]);
    child->gate = gate[0];
    return true;
}

int child_release(Child *child) {
    /* A successful exec closes the gate with nothing said. */
    int error = 0;
    if (send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
        recv(child->gate, &error, sizeof error, MSG_WAITALL) == sizeof error) {
        child_cancel(child);
        return error;
    }
    close(child->gate);
    return 0;
}

void child_cancel(Child *child) {
    close(child->gate);
    waitpid(child->pid, NULL, 0);
    child->ended = true;
}

void child_poll(Child *child) {
    /* The terminal's keys reach the child by themselves, and so did what it sent its group. */
    for (ReceivedSignal received; signals_next(child->events, &received);) {
        if (received.sender == child->pid)
            continue;
        child->interrupted |= signal_is_ending(received.number);
        if (!child->ended && !received.typed)
            kill(child->pid, received.number);
    }
    int result = 0;
    if (child->ended || waitpid(child->pid, &result, WNOHANG) != child->pid)
        return;
    child->ended = true;
    child->exit_signal = WIFSIGNALED(result) ? WTERMSIG(result) : 0;
    child->exit_code = WIFEXITED(result) ? WEXITSTATUS(result) : 128 + child->exit_signal;
}

void child_wait(Child *child, int timeout_ms) {
    poll(&(struct pollfd){.fd = child->events, .events = POLLIN}, 1, timeout_ms);
    child_poll(child);
}

void child_stop(const Child *child, bool force) {
    if (!child->ended)
        kill(child->pid, force ? SIGKILL : SIGTERM);
}

void child_stop_holding_signals(void) {
    signals_release();
}

void child_exit_alike(const Child *child) {
    if (child->exit_signal) {
        /* A core file of ours would overwrite the program's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, child->exit_signal);
        signal(child->exit_signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &set, NULL);
        raise(child->exit_signal);
    }
    exit(child->exit_code);
}
