#include "agent/calls.h"

#include "agent/call_names.h"
#include "agent/gate.h"
#include "agent/session.h"
#include "base/intern.h"
#include "os/background.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A Callee's number is its id on the wire plus one, or this. */
#define LEFT_OUT UINT32_MAX

static _Thread_local struct {
    Callee *callee; /* NULL between calls */
    const void *caller;
    WireCall call;
    uint64_t end_ns;
    uint32_t thread;
} current;

static void forget_thread(void) {
    current.thread = 0;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_thread);
}

uint32_t calls_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!current.thread) {
        pthread_once(&once, watch_forks);
        current.thread = (uint32_t)syscall(SYS_gettid);
    }
    return current.thread;
}

/* The versions and stream forms of an entry point share one name. */
static uint32_t announce(const Callee *callee) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Interner announced;
    if (call_is_bookkeeping(callee->name))
        return LEFT_OUT;
    const char *runtime_name = callee->by_runtime ? call_runtime_name(callee->name) : "";
    char key[2 * CALL_NAME_SIZE];
    snprintf(key, sizeof key, "%s %s", callee->name, runtime_name);
    WireCallName name;
    bool added;
    pthread_mutex_lock(&lock);
    bool known = interner_add(&announced, key_of_string(key), &name.name, &added);
    if (known && added)
        session_send_texts(WIRE_CALL_NAME, SESSION_SPAN(name), callee->name, runtime_name);
    pthread_mutex_unlock(&lock);
    return known ? name.name + 1 : LEFT_OUT;
}

static bool start_recording(Callee *callee) {
    static _Atomic uint64_t last_id;
    uint32_t number = callee->number;
    if (number == LEFT_OUT || !session_is_timing())
        return false;
    int saved_errno = errno;
    bool wanted = !gate_why_closed();
    if (wanted && !number)
        callee->number = number = announce(callee);
    errno = saved_errno;
    if (!wanted || number == LEFT_OUT)
        return false;
    current.call = (WireCall){.call = ++last_id, .name = number - 1, .thread = calls_thread()};
    current.end_ns = 0;
    return true;
}

bool calls_begin(Callee *callee, const void *caller) {
    if (current.callee)
        return false;
    current.callee = callee;
    current.caller = caller;
    if (start_recording(callee))
        current.call.start_ns = background_now_ns();
    return true;
}

void calls_end(int result) {
    if (current.call.call) {
        uint64_t end_ns = current.end_ns ? current.end_ns : background_now_ns();
        current.call.duration_ns = end_ns - current.call.start_ns;
        current.call.result = result;
        int saved_errno = errno;
        session_send(WIRE_CALL, SESSION_SPAN(current.call), NULL);
        errno = saved_errno;
        current.call.call = 0;
    }
    current.callee = NULL;
}

void calls_record_late(uint64_t start_ns, uint64_t end_ns) {
    if (current.callee && (current.call.call || start_recording(current.callee))) {
        current.call.start_ns = start_ns;
        current.end_ns = end_ns;
    }
}

uint64_t calls_current(void) {
    return current.call.call;
}

uint64_t calls_time_ns(void) {
    return current.call.call ? current.call.start_ns : background_now_ns();
}

const void *calls_caller(void) {
    return current.caller;
}

void calls_restart_clock(void) {
    if (current.call.call) {
        current.call.start_ns = background_now_ns();
        current.end_ns = 0;
    }
}

void calls_stop_clock(void) {
    if (current.call.call)
        current.end_ns = background_now_ns();
}
