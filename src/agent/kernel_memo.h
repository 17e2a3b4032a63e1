/* Which kernel a launched handle stood for last time. A hit takes no lock, and one cache line. */
#ifndef WARPMETER_AGENT_KERNEL_MEMO_H
#define WARPMETER_AGENT_KERNEL_MEMO_H

#include "agent/kernels.h"

/* `epoch` is handles_epoch(), from before the kernel was looked for. NULL if it is not known. */
Kernel *kernel_memo_find(CUfunction launched, CUcontext context, uint64_t epoch);
void kernel_memo_add(CUfunction launched, CUcontext context, uint64_t epoch, Kernel *kernel);

#endif
