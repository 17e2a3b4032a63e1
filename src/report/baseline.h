/* How long traced launches took in a timed run of the same program. */
#ifndef WARPMETER_REPORT_BASELINE_H
#define WARPMETER_REPORT_BASELINE_H

#include "report/report.h"

/* Launches match if they share a kernel name, a grid and a block. Where both sides have equally
 * many, they pair off in order; otherwise each takes the mean. `durations` gets a Spool for each
 * recording. False if out of memory. */
bool baseline_match(const ReportRequest *request, Buffer *durations);
/* Negative if the launch has no match. */
int64_t baseline_duration_ns(const Spool *durations, uint64_t launch);

#endif
