/* Rewriting with no GPU at hand, to tell what a run would do with a cubin's kernels. */
#ifndef WARPMETER_REWRITE_INSPECT_H
#define WARPMETER_REWRITE_INSPECT_H

#include "rewrite/twin.h"

typedef enum {
    PROBES_COUNT,  /* for the metrics that need no addresses */
    PROBES_MEMORY, /* for all */
    PROBES_TRACE,
} ProbeChoice;

/* What a run would ask for, with made-up addresses. */
TwinRequest inspect_request(ProbeChoice probes);

/* Valid only during the visit. */
typedef struct {
    const char *name; /* mangled */
    unsigned sm, registers, instructions, static_shared_bytes;
    const char *skipped; /* why it cannot be counted, or NULL */
    Span twin;           /* a cubin; empty if skipped */
} InspectedKernel;

/* Returns false, with the status set, to stop the walk. */
typedef bool (*KernelVisitor)(const InspectedKernel *kernel, void *context, Status *status);

/* Fails if the bytes are no cubin. Kernels for an architecture that cannot be rewritten are
 * visited, as skipped. */
bool inspect_cubin(Span bytes, ProbeChoice probes, KernelVisitor visit, void *context,
                   Status *status);

#endif
