/* Whether the user wants this moment profiled: --profile-from-start off and --nvtx-include. */
#ifndef WARPMETER_AGENT_GATE_H
#define WARPMETER_AGENT_GATE_H

#include <stdbool.h>
#include <stdint.h>

/* NULL if work that this thread starts now is wanted, or else why it is not. */
const char *gate_why_closed(void);

/* For cuProfilerStart and cuProfilerStop, which hold for the whole process. */
void gate_set_profiling(bool on);

/* Whether profiling has been on at any time since gate_moment() gave `moment`. */
uint64_t gate_moment(void);
bool gate_profiled_since(uint64_t moment);

#endif
