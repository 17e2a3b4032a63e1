/* The driver calls that the program makes, with their host times. */
#ifndef WARPMETER_AGENT_CALLS_H
#define WARPMETER_AGENT_CALLS_H

#include <stdint.h>

/* The id of the call that this thread is in, or 0 if it is not being recorded. */
uint64_t calls_current(void);

#endif
