/* Facts about this machine and this process. */
#ifndef WARPMETER_OS_HOST_H
#define WARPMETER_OS_HOST_H

#include <stdio.h>

#include "os/file.h"

const char *host_name(void);
bool host_executable_path(char path[PATH_SIZE]);
bool host_can_load_library(const char *name);
uint64_t host_clock_ms(void);

bool stream_is_terminal(FILE *stream);
/* 0 if it is no terminal, or one that does not say. */
unsigned stream_columns(FILE *stream);

/* Whether the program of that name, sought as a shell would, gets other rights than ours by its
 * set-uid or set-gid bit, or by capabilities. The loader then ignores LD_PRELOAD. */
bool host_program_is_privileged(const char *name);

#endif
