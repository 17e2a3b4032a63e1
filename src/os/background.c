#include "os/background.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

bool background_start(void *(*run)(void *), const char *name) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

unsigned background_worker_count(unsigned most) {
    cpu_set_t allowed;
    unsigned half = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? (unsigned)CPU_COUNT(&allowed) / 2
                        : most;
    return half < 2 ? 2 : half > most ? most : half;
}

void background_sleep(unsigned microseconds) {
    nanosleep(&(struct timespec){microseconds / 1000000, (long)(microseconds % 1000000) * 1000},
              NULL);
}

uint64_t background_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void *pages_allocate(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void pages_free(void *pages, size_t size) {
    if (pages)
        munmap(pages, size);
}
