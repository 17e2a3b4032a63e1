/* Why an operation failed, in words for the user. Libraries fill one in and never print or exit. */
#ifndef WARPMETER_BASE_STATUS_H
#define WARPMETER_BASE_STATUS_H

#include <stdbool.h>

typedef struct {
    char message[512];
} Status;

void status_set(Status *status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and yields false, for `return status_fail(...)`. */
#define status_fail(status, ...) (status_set(status, __VA_ARGS__), false)
#define status_no_memory(status) status_fail(status, "out of memory")

#endif
