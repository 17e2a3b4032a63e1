#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void status_set(Status *status, const char *format, ...) {
    /* Formatted aside, so that the old message can be an argument. */
    char message[sizeof status->message] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(status->message, message, sizeof message);
}
