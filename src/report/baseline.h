/* How long traced launches took in a timed run of the same program. */
#ifndef WARPMETER_REPORT_BASELINE_H
#define WARPMETER_REPORT_BASELINE_H

#include "report/report.h"

/* Launches match if they share a kernel name, a grid and a block. Where both sides have equally
 * many, they pair off in order; otherwise each takes the mean. `durations` gets a Spool for each
 * recording, with an int64_t for each launch: negative if it has no match. False if out of memory.
 */
bool baseline_match(const ReportRequest *request, Buffer *durations);

#endif
