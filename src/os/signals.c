#include "os/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/span.h"

static const int passed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
static int typist = -1;

static sigset_t passed_set(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&set, passed_signals[i]);
    return set;
}

int signals_hold(void) {
    sigset_t watched = passed_set();
    sigaddset(&watched, SIGCHLD);
    sigset_t held = watched;
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &held, NULL);
    /* While SIGCHLD is ignored, the kernel discards the child's exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signals_next(int descriptor, ReceivedSignal *received) {
    struct signalfd_siginfo facts;
    while (read(descriptor, &facts, sizeof facts) == sizeof facts) {
        if (facts.ssi_signo == SIGCHLD)
            continue;
        received->number = (int32_t)facts.ssi_signo;
        received->sender = (int32_t)facts.ssi_pid;
        received->typed = (facts.ssi_code == SI_KERNEL && facts.ssi_signo != SIGHUP) ||
                          (facts.ssi_code == SI_USER && received->sender == typist);
        return true;
    }
    return false;
}

bool signal_is_ending(int number) {
    return number != SIGUSR1 && number != SIGUSR2;
}

bool signals_end_is_waiting(void) {
    sigset_t waiting;
    sigpending(&waiting);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        if (signal_is_ending(passed_signals[i]) && sigismember(&waiting, passed_signals[i]))
            return true;
    return false;
}

void signals_release(void) {
    sigset_t set = passed_set();
    while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void signals_take_as_typed(int sender) {
    typist = sender;
}
