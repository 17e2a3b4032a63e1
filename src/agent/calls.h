/* The driver calls that the program makes, with their host times. */
#ifndef WARPMETER_AGENT_CALLS_H
#define WARPMETER_AGENT_CALLS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The id of the call that this thread is in, or 0 if it is not being recorded. */
uint64_t calls_current(void);

/* When that call began, which spares a look at the clock; or else the time now. */
uint64_t calls_time_ns(void);

/* A hook leaves its own work out of the call's time by putting these around the driver's. */
void calls_restart_clock(void);
void calls_stop_clock(void);

/* Where the call that this thread is in will return to. */
const void *calls_caller(void);

typedef struct {
    const char *name;        /* without version suffix */
    bool by_runtime;         /* a CUDA runtime looked it up for its own use */
    _Atomic uint32_t number; /* private; 0 at first */
} Callee;

/* False for a call within a call. Otherwise calls_end must follow. */
bool calls_begin(Callee *callee, const void *caller);
void calls_end(int result);

/* The call that this thread is in has just connected the session, so it began unrecorded. */
void calls_record_late(uint64_t start_ns, uint64_t end_ns);

/* The kernel's id of this thread. */
uint32_t calls_thread(void);

#endif
