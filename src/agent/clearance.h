/* Whether twins may run on a GPU: warpmeter has been run on its architecture, or it has passed the
 * self-test. The command runs that test, so that the program sees no child process of ours. */
#ifndef WARPMETER_AGENT_CLEARANCE_H
#define WARPMETER_AGENT_CLEARANCE_H

#include "base/status.h"
#include "cuda/types.h"

/* The first call for a device may wait for the self-test. */
bool clearance_for_device(CUdevice device, Status *status);
bool clearance_for_all_devices(void);

/* Whether that first call is still to come. */
bool clearance_is_pending(CUdevice device);

#endif
