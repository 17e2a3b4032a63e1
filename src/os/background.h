/* A thread, a clock and pages of memory for use inside someone else's process. */
#ifndef WARPMETER_OS_BACKGROUND_H
#define WARPMETER_OS_BACKGROUND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts a detached thread that takes none of the program's signals. */
bool background_start(void *(*run)(void *), const char *name);
/* How many threads to give to work that can be shared: half of the CPUs, from 2 to `most`. */
unsigned background_worker_count(unsigned most);
void background_sleep(unsigned microseconds);
uint64_t background_now_ns(void);

/* Whole zeroed pages, or NULL. */
void *pages_allocate(size_t size);
void pages_free(void *pages, size_t size);

#endif
