/* Rewriting with no GPU at hand, to tell what a run would do with a cubin's kernels. */
#ifndef WARPMETER_REWRITE_INSPECT_H
#define WARPMETER_REWRITE_INSPECT_H

#include "base/span.h"
#include "base/status.h"

/* Valid only during the visit. */
typedef struct {
    const char *name; /* mangled */
    unsigned sm, registers, instructions, static_shared_bytes;
    const char *skipped; /* why it cannot be counted, or NULL */
    Span twin;           /* a cubin with probes for every metric; empty if skipped */
} InspectedKernel;

/* Returns false, with the status set, to stop the walk. */
typedef bool (*KernelVisitor)(const InspectedKernel *kernel, void *context, Status *status);

/* Fails if the bytes are no cubin. Kernels for an architecture that cannot be rewritten are
 * visited, as skipped. */
bool inspect_cubin(Span bytes, KernelVisitor visit, void *context, Status *status);

#endif
