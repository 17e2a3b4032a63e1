/* A kernel that traps, fails an assertion or touches what it must not ends its context. The report
 * then names that kernel, or else all that it may have been. */
#ifndef WARPMETER_AGENT_FAULTS_H
#define WARPMETER_AGENT_FAULTS_H

#include "agent/kernels.h"

/* The program is about to get this error, and may end at once. */
void faults_note_error(CUresult result);

/* The driver has failed this launch of the current context. */
void faults_note_failed_launch(CUresult result, Kernel *kernel, WireLaunch event);

/* If the context has failed, gives up on what is outstanding in it, and reports the fault once. */
void faults_check(CUcontext context);

/* The context is gone, and its handle may be reused. */
void faults_close(CUcontext context);

#endif
