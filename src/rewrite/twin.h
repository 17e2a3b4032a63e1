/* A twin: a cubin that holds one kernel and its callees, with probes. */
#ifndef WARPMETER_REWRITE_TWIN_H
#define WARPMETER_REWRITE_TWIN_H

#include "rewrite/parameters.h"
#include "rewrite/probes.h"
#include "rewrite/sharing.h"

/* No twin's counters take more. */
#define TWIN_COUNTER_BYTES (1U << 20)

typedef struct {
    TallySet tallies;
    PlacementStyle style;
    Original original;
    bool stamps; /* to time the kernel instead of counting */
} TwinRequest;

typedef struct {
    Buffer cubin;
    Buffer description;    /* the payload of a WIRE_CODE, whose `kernel` is still to be set */
    Buffer constant_names; /* NUL-terminated, one after the other */
    Formula formula;
    CounterTable table;
    Parameters parameters;
} Twin;

/* The status says why not, as a clause that starts with "it". Clear the twin either way. */
bool twin_build(const Cubin *cubin, uint32_t kernel_symbol, const TwinRequest *request, Twin *twin,
                Status *status);
void twin_clear(Twin *twin);

#endif
