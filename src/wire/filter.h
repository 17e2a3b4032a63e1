/* The meaning of -k and --skip-library: the CLI checks the patterns and the agent applies them. */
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

#endif
