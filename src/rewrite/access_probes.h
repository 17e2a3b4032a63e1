/* The instructions of the probes that look at addresses. */
#ifndef WARPMETER_REWRITE_ACCESS_PROBES_H
#define WARPMETER_REWRITE_ACCESS_PROBES_H

#include "rewrite/loans.h"
#include "rewrite/probes.h"
#include "wire/ring.h"

/* What the probes of one twin need besides their plan. */
typedef struct {
    const Probes *probes;
    RingPlace ring;
    const TraceSettings *trace; /* NULL unless it traces */
} AccessProbes;

/* A branch to a detour, and where that comes back to. */
typedef struct {
    uint32_t probe, branch, resume;
} AccessDetour;

void access_write_prologue(const AccessProbes *all, Writer *writer);

/* `probe` is an index into the plan's accesses. */
AccessDetour access_write_test(const AccessProbes *all, uint32_t probe, Writer *writer);
void access_write_detour(const AccessProbes *all, AccessDetour detour, Writer *writer);

#endif
