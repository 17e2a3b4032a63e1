#include "os/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/span.h"

static const int passed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static sigset_t passed_set(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&set, passed_signals[i]);
    return set;
}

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
    sigset_t watched = passed_set(), original_mask;
    sigaddset(&watched, SIGCHLD);
    /* A closed stderr or a file size limit must be an error to handle, not the end. */
    sigset_t held = watched;
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    /* While SIGCHLD is ignored, the kernel discards the child's exit status. */
    struct sigaction original_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_action);

    int gate[2];
    child->events = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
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
    struct signalfd_siginfo received;
    while (read(child->events, &received, sizeof received) == sizeof received) {
        /* The terminal's keys reach the child by themselves, and so did what it sent its group. */
        bool typed = received.ssi_code == SI_KERNEL && received.ssi_signo != SIGHUP;
        if (!child->ended && !typed && received.ssi_signo != SIGCHLD &&
            (int)received.ssi_pid != child->pid)
            kill(child->pid, (int)received.ssi_signo);
    }
    int result = 0;
    if (child->ended || waitpid(child->pid, &result, WNOHANG) != child->pid)
        return;
    child->ended = true;
    child->exit_signal = WIFSIGNALED(result) ? WTERMSIG(result) : 0;
    child->exit_code = WIFEXITED(result) ? WEXITSTATUS(result) : 128 + child->exit_signal;
}

void child_wait(Child *child) {
    while (!child->ended) {
        poll(&(struct pollfd){.fd = child->events, .events = POLLIN}, 1, -1);
        child_poll(child);
    }
}

void child_stop(const Child *child, bool force) {
    if (!child->ended)
        kill(child->pid, force ? SIGKILL : SIGTERM);
}

void child_stop_holding_signals(void) {
    sigset_t set = passed_set();
    while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_UNBLOCK, &set, NULL);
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
