#include "agent/ending.h"

#include "agent/event_timers.h"
#include "agent/outboxes.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "agent/thunks.h"
#include "os/background.h"
#include "os/interpose.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HASTY_PATIENCE_NS UINT64_C(2000000000)
#define POLL_MICROSECONDS 200

static sem_t asked;
static _Atomic pid_t served_process; /* the child of a vfork shares all this */
static void (*next_exit)(int);
static uint64_t collected_launches;

static void collect(void) {
    outboxes_drain(NULL);
    event_timers_drain(NULL);
    outboxes_close(NULL);
    event_timers_close(NULL);
}

static void *end_when_asked(void *unused) {
    while (sem_wait(&asked) != 0) {
    }
    collect();
    ranges_finish();
    session_end();
    return unused;
}

/* Safe in a signal handler: another thread takes the locks, and may well never get them. */
static void end_in_haste(void) {
    if (served_process != getpid() || !session_settings())
        return;
    sem_post(&asked);
    uint64_t deadline = background_now_ns() + HASTY_PATIENCE_NS;
    while (session_settings() && background_now_ns() < deadline)
        background_sleep(POLL_MICROSECONDS);
}

static void start_waiting(void) {
    if (sem_init(&asked, 0, 0) == 0 && background_start(end_when_asked, "warpmeter-end")) {
        served_process = getpid();
        at_quick_exit(end_in_haste);
    }
}

void ending_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (session_settings())
        pthread_once(&once, start_waiting);
}

void ending_check_interruption(void) {
    if (!thunk_is_running() && !ranges_are_locked_here())
        return;
    end_in_haste();
    session_abandon();
}

static void end_after_destructors(int code, void *unused) {
    (void)code;
    (void)unused;
    if (!session_settings())
        return;
    ranges_finish();
    if (session_launch_count() != collected_launches)
        collect();
    session_end();
}

/* This runs after the program's own destructors, but before those of its libraries and of the
 * driver. A handler that is registered now runs after them all. */
__attribute__((destructor)) static void end_with_destructors(void) {
    ending_check_interruption();
    if (!session_settings())
        return;
    collected_launches = session_launch_count();
    collect();
    if (on_exit(end_after_destructors, NULL) != 0)
        end_after_destructors(0, NULL);
}

/* Now, since dlsym is not safe where _exit is. */
__attribute__((constructor)) static void find_next_exit(void) {
    next_exit = (void (*)(int))interpose_real_dlsym(RTLD_NEXT, "_exit");
}

/* Python's worker processes end so, with no exit handler. */
__attribute__((visibility("default"))) void _exit(int status) {
    end_in_haste();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void _Exit(int status) {
    _exit(status);
}
