/* The meaning of -k, --skip-library and --nvtx-include: the CLI checks the patterns and the agent
 * applies them. */
#ifndef WARPMETER_WIRE_FILTER_H
#define WARPMETER_WIRE_FILTER_H

#include "wire/settings.h"

/* Fails on a regex: pattern that does not compile. */
bool filter_check_kernel_pattern(const char *pattern, Status *status);

/* NAME equals the mangled name, the demangled one, or the bare function name with or without its
 * namespaces. regex:RE, a POSIX extended expression, is found in the demangled name without its
 * parameters, or in the bare name. With no pattern, every kernel is selected. */
bool filter_selects_kernel(const Settings *settings, const char *mangled);

/* The first glob that matches the path or its last component, or NULL. */
const char *filter_skipping_glob(const Settings *settings, const char *library_path);

/* Fails on an expression in which a name is missing. */
bool filter_check_range_pattern(const char *pattern, Status *status);

typedef struct {
    const char *domain, *text; /* the default domain is "" */
    bool pushed;
} OpenRange;

/* Whether any expression holds, or there is none. `ranges` are the process's started ranges and
 * one thread's pushed ones, the latter innermost first. The forms are Nsight Compute's:
 *
 *   A      within a range A, started or (unlike there) pushed     D@...  in the domain D
 *   A/     within a pushed range A                                A,B    both
 *   A/B    B was pushed directly within A                         [A     A is outermost
 *   A]     A is innermost
 *
 * Between slashes, + stands for one range and * for any number. A backslash escapes. */
bool filter_selects_ranges(const Settings *settings, const OpenRange *ranges, size_t count);

#endif
