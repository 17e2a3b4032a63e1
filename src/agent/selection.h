/* Which launches the user's filters leave in. */
#ifndef WARPMETER_AGENT_SELECTION_H
#define WARPMETER_AGENT_SELECTION_H

#include "agent/kernels.h"
#include "wire/settings.h"

/* NULL if this launch is to be measured, or else why not. Counts it for -s and -c. */
const char *selection_take(const Settings *settings, const Kernel *kernel);

/* Whether -c leaves no more launches to measure. */
bool selection_is_over(const Settings *settings);

#endif
