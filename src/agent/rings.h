/* Each context's ring (wire/ring.h), and the one thread that reads them all.
 *
 * Kernels spin until that thread makes room, while the program may sit in the driver waiting for
 * them. So it never calls the driver, nor takes a lock that is held across such a call. */
#ifndef WARPMETER_AGENT_RINGS_H
#define WARPMETER_AGENT_RINGS_H

#include "base/status.h"
#include "cuda/types.h"
#include "wire/ring.h"
#include "wire/settings.h"

/* Makes the ring, the first time. The context must be current, and calls must not overlap. */
bool rings_find(CUcontext context, const Settings *settings, RingPlace *place, Status *status);

/* Before launches are given up on: waits a little for what their kernels did write. */
void rings_await_quiet(void);

/* The context is gone. */
void rings_close(CUcontext context);

#endif
