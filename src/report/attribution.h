/* How much GPU time the work launched inside an NVTX range took. */
#ifndef WARPMETER_REPORT_ATTRIBUTION_H
#define WARPMETER_REPORT_ATTRIBUTION_H

#include "report/groups.h"
#include "store/timeline.h"

/* Of one recording. All zero is empty. */
typedef struct {
    Groups threads;
} Attribution;

/* Add every activity, then finish it. A failure for lack of memory shows in `threads`. */
void attribution_add(Attribution *attribution, Recording *recording,
                     const StoredActivity *activity);
void attribution_finish(Attribution *attribution);
/* A pushed range holds the work of its own thread, and a started one that of the whole process. */
uint64_t attribution_gpu_ns(const Attribution *attribution, const StoredRange *range);
void attribution_clear(Attribution *attribution);

#endif
