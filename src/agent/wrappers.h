/* Libraries other than the driver that define its entry points: a user's own LD_PRELOAD, or stubs
 * that load the driver at their first call. The agent's exports hide them, so it passes their calls
 * on to them, and waits between them and the driver. */
#ifndef WARPMETER_AGENT_WRAPPERS_H
#define WARPMETER_AGENT_WRAPPERS_H

#include <stdbool.h>

/* What a search of the whole process finds without us: in the global libraries, or, if there is a
 * `caller`, in its own. */
void *wrappers_look_behind_us(const char *symbol, const void *caller);

/* While there is no driver: an address in a library that stands in for it, or NULL. */
const void *wrappers_find_stubs(void);

/* The definition that our export hides, global or among the `stubs`, unless it is the driver's,
 * which is `drivers` if known. Its library then stays loaded. */
void *wrappers_find(const char *symbol, const void *stubs, const void *drivers);

/* What the caller's dlsym(RTLD_NEXT) would give without us. False if the real one is to answer:
 * that would give neither our export nor the driver's. */
bool wrappers_find_next(const char *symbol, const void *caller, void **answer);

#endif
