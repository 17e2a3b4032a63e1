/* The signals that would end this process, and that are meant for the profiled program. */
#ifndef WARPMETER_OS_SIGNALS_H
#define WARPMETER_OS_SIGNALS_H

#include <stdint.h>

#include "base/status.h"

typedef struct {
    int32_t number;
    int32_t typed;  /* so it went to the whole process group */
    int32_t sender; /* a process id, or 0 */
} ReceivedSignal;

/* Holds them back, and returns a descriptor that is readable when one has come or a child has
 * changed state, or -1. Also turns a closed pipe or a file size limit into an error to handle. */
int signals_hold(void);
/* Without waiting. */
bool signals_next(int descriptor, ReceivedSignal *received);
/* Whether it asks a program to end. */
bool signal_is_ending(int number);
/* Whether one that does is being held back. */
bool signals_end_is_waiting(void);
/* Drops those that are waiting, and lets the next one end this process. */
void signals_release(void);

/* What that process sends with kill() counts as typed: it stands in for a terminal. */
void signals_take_as_typed(int sender);

#endif
