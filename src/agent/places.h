/* What kind of memory an address or an array is, and on which device. */
#ifndef WARPMETER_AGENT_PLACES_H
#define WARPMETER_AGENT_PLACES_H

#include "cuda/types.h"
#include "wire/events.h"

typedef struct {
    WireMemory memory;
    uint32_t device; /* WIRE_NONE on the host, or if unknown */
} Place;

Place place_of_address(CUdeviceptr address);

/* `context` is the array's, or NULL for the current one. */
Place place_of_array(CUcontext context);

/* 0 for the formats of video and compressed textures, which have no whole number. */
size_t array_element_bytes(const ArrayShape *shape);

#endif
