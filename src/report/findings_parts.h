/* What the files that gather findings share. */
#ifndef WARPMETER_REPORT_FINDINGS_PARTS_H
#define WARPMETER_REPORT_FINDINGS_PARTS_H

#include "report/findings.h"

/* A kernel's launches that left most SMs without a block. */
typedef struct {
    uint64_t launches, blocks, time_ns, saving_ns;
} SmallGrids;

/* Adds the host's faults, and fills `grids` by the kernels' ids. False for lack of memory. */
bool findings_of_timeline(Findings *findings, const Report *report, SmallGrids *grids);

/* Takes the finding over. */
void findings_add(Findings *findings, Finding *finding);

#endif
