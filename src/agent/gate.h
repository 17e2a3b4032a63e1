/* Whether the user wants this moment profiled: --profile-from-start off and --nvtx-include. */
#ifndef WARPMETER_AGENT_GATE_H
#define WARPMETER_AGENT_GATE_H

/* NULL if work that this thread starts now is wanted, or else why it is not. */
const char *gate_why_closed(void);

#endif
