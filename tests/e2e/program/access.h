/* The ways in which a program can reach the driver. */
#ifndef WARPMETER_E2E_ACCESS_H
#define WARPMETER_E2E_ACCESS_H

#include "api.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators */
typedef struct {
#define X(symbol, ...) __typeof__(symbol) *symbol;
    DRIVER_HOOKS(X)
    DRIVER_CALLS(X)
    PROGRAM_CALLS(X)
    PRIVATE_CALLS(X)
#undef X
} Cuda;
/* NOLINTEND(bugprone-macro-parentheses) */

/* `way` is linked, dlsym, dlsym-default, proc-address or proc-address-v2. */
bool access_driver(const char *way, Cuda *cuda);

#endif
