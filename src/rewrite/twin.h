/* A twin: a cubin that holds one kernel and its callees, with probes. */
#ifndef WARPMETER_REWRITE_TWIN_H
#define WARPMETER_REWRITE_TWIN_H

#include "rewrite/parameters.h"
#include "rewrite/probes.h"
#include "rewrite/sharing.h"
#include "wire/ring.h"
#include "wire/settings.h"

/* No twin's counters take more. */
#define TWIN_COUNTER_BYTES (1U << 20)

typedef struct {
    TallySet tallies;
    PlacementStyle style;
    Original original;
    bool stamps;                /* to time the kernel instead of counting */
    bool residence;             /* with stamps: to measure occupancy and balance too */
    const TraceSettings *trace; /* to trace it instead; or NULL */
    RingPlace ring;             /* for a trace, and for modelled tallies */
} TwinRequest;

typedef struct {
    Buffer cubin;
    Buffer description; /* the payload of a WIRE_CODE or WIRE_SITES, whose `kernel` is to be set */
    Buffer constant_names; /* NUL-terminated, one after the other */
    Formula formula;
    CounterTable table;
    Parameters parameters;
    bool uses_ring;
    uint32_t ring_counter; /* see wire/ring.h */
    Buffer model_sites;    /* ModelSite */
    const char *gap;       /* why some tallies that were asked for are unknown: "it ..."; or NULL */
    Buffer functions, moves; /* Function, and Move by site: where the instructions went */
} Twin;

/* The status says why not, as a clause that starts with "it". Clear the twin either way. */
bool twin_build(const Cubin *cubin, uint32_t kernel_symbol, const TwinRequest *request, Twin *twin,
                Status *status);
void twin_clear(Twin *twin);

#endif
