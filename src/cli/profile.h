/* What analyze, count, time and trace share: their options, the run and its report. */
#ifndef WARPMETER_CLI_PROFILE_H
#define WARPMETER_CLI_PROFILE_H

#include "cli/output.h"

// clang-format off
#define PROFILE_OPTIONS(verb) \
    {OPTION_OUTPUT, 'o', "output", "FILE", "The recording. %p is the program's process id, %h " \
     "the host, %q{VAR} a variable and %% a percent sign (default: PROGRAM.wm, or the next free " \
     "name)"}, \
    {OPTION_FORCE, 'f', "force", NULL, "Replace the -o file if it exists"}, \
    KERNEL_OPTION(verb), \
    {OPTION_SKIP, 's', "launch-skip", "N", "Leave out the first N launches that match"}, \
    {OPTION_COUNT, 'c', "launch-count", "N", verb " at most N launches after those"}, \
    {OPTION_NVTX_INCLUDE, 0, "nvtx-include", "RANGE", verb " only what is launched inside this " \
     "NVTX range; repeat it for several"}, \
    {OPTION_FROM_START, 0, "profile-from-start", "on|off", "With off, wait until the program " \
     "calls cudaProfilerStart (default: on)"}, \
    {OPTION_TIMEOUT, 0, "timeout", "SECONDS", "Then stop the program with SIGTERM, and 5 s " \
     "later with SIGKILL"}, \
    {OPTION_SKIP_LIBRARY, 0, "skip-library", "GLOB", "Leave the kernels of these libraries " \
     "untouched; repeat it for several"}, \
    {OPTION_DRY_RUN, 0, "dry-run", NULL, "Print what would run, and where"}
// clang-format on

/* Once the program has run, it exits as that did, unless we failed. */
int profile_program(Mode mode, const Arguments *arguments, Status *status);

/* The options of trace alone. */
bool trace_parse_settings(const Arguments *arguments, TraceSettings *trace, Status *status);
void trace_describe(const Arguments *arguments, const TraceSettings *trace,
                    void (*print)(const char *label, const char *value));

#endif
