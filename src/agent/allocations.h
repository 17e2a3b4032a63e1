/* The memory that the program holds. A free names no size, so each allocation is remembered. */
#ifndef WARPMETER_AGENT_ALLOCATIONS_H
#define WARPMETER_AGENT_ALLOCATIONS_H

#include "agent/places.h"
#include "base/buffer.h"

#include <stdbool.h>

/* What names an allocation. */
typedef enum {
    BY_ADDRESS,
    BY_ARRAY,
    BY_HANDLE, /* of cuMemCreate */
    BY_MAPPING,
} Naming;

typedef struct Allocation Allocation;

/* By `time` and `trace`. */
bool allocations_are_watched(void);

/* `context` is the one that it dies with, or NULL. */
void allocations_add(Naming naming, uint64_t name, uint64_t bytes, Place place, CUcontext context);

/* These go around a free, since another thread may be given the same name before it returns.
 * The first gives NULL for a name that is unknown, and the second accepts that. */
Allocation *allocations_take(Naming naming, uint64_t name);
void allocations_settle(Allocation *taken, bool freed);

/* The memory of cuMemCreate lives until its last handle and its last mapping are gone. */
void allocations_retain(uint64_t handle);
void allocations_map(uint64_t handle, CUdeviceptr address, uint64_t bytes);
/* Takes all the mappings that make up this span. */
Allocation *allocations_take_mappings(CUdeviceptr address, uint64_t bytes);

void allocations_drop_context(CUcontext context);

typedef struct {
    uint64_t address, bytes;
} AddressSpan;

/* Appends the live allocations among those that a trace is to keep. False if it keeps all. */
bool allocations_list_chosen(Buffer *spans);

#endif
