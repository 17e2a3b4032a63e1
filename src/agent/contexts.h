/* The program's CUDA contexts, and the GPUs that they are on. */
#ifndef WARPMETER_AGENT_CONTEXTS_H
#define WARPMETER_AGENT_CONTEXTS_H

#include "cuda/types.h"

#include <stdbool.h>

typedef struct Context {
    CUcontext handle;
    unsigned long long id; /* 0 on drivers that give none */
    CUdevice device;
    unsigned sm;
    CUfunction collector, stamp_collector; /* NULL until loaded */
    struct Context *next;
} Context;

/* The record of the current context, which is `handle`; NULL if memory is short. */
Context *context_get(CUcontext handle);

/* NULL also if no context is current. */
Context *context_current(void);

/* The device's id in events, which this announces; WIRE_NONE if it is no device. */
uint32_t context_device_id(CUdevice device);

/* Changes whenever a record is freed. */
uint64_t contexts_epoch(void);

/* Before the driver destroys a context, waits for its results; afterwards, forgets all about it. */
void context_drain(CUcontext handle);
void context_forget(CUcontext handle);

void context_retained_primary(CUdevice device, CUcontext handle);
/* The device's primary context, if the program is known to hold it. */
CUcontext context_primary(CUdevice device);
/* Returns whether this may be the last reference. */
bool context_releasing_primary(CUdevice device);

void context_add_green(CUgreenCtx green, CUdevice device);
/* Forgets it, and gives its device. False if it was never added. */
bool context_take_green(CUgreenCtx green, CUdevice *device);

#endif
