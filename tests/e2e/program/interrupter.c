/* Preloaded, it plays a signal that comes at the worst time: once `arm` has been called, the
 * calling thread gets one just after it has taken the agent's `nth` lock. The handler ends the
 * process. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define EXIT_INTERRUPTED 5

static _Thread_local int locks_left;
static void (*end)(int);

static void handle(int number) {
    (void)number;
    end(EXIT_INTERRUPTED); /* NOLINT(bugprone-signal-handler): programs do */
}

EXPORT void arm(int nth, void (*ending)(int)) {
    end = ending;
    signal(SIGINT, handle);
    locks_left = nth;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    static __typeof__(pthread_mutex_lock) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    int result = next(mutex);
    Dl_info caller;
    if (locks_left && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "warpmeter-agent") && !--locks_left)
        raise(SIGINT);
    return result;
}
