/* The builds of warpmeter on this machine that another one could run. */
#ifndef WARPMETER_REMOTE_BUILDS_H
#define WARPMETER_REMOTE_BUILDS_H

#include "os/file.h"

#define BUILD_PROGRAM "bin/warpmeter"
#define BUILD_AGENT "lib/libwarpmeter-agent.so"
#define MAX_BUILDS 2

typedef struct {
    Span program, agent;
    char name[64]; /* from the version and the contents */
    bool stale;    /* this warpmeter was built again after it */
} Build;

/* For a CPU as `uname -m` names it: this very build if it suits, then the portable one that
 * `make dist` puts beside it. Clear the `count` that were found, in either case. */
bool builds_find(const char *cpu, Build builds[MAX_BUILDS], size_t *count, Status *status);
void builds_clear(Build *builds, size_t count);

/* The CPU of an ELF file, or NULL if it is none, or one for a CPU that CUDA lacks. */
const char *build_cpu(Span file);

#endif
