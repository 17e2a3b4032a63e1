/* Which of a trace's accesses a report takes. */
#ifndef WARPMETER_REPORT_ACCESS_FILTER_H
#define WARPMETER_REPORT_ACCESS_FILTER_H

#include "report/regions.h"
#include "store/traces.h"

typedef struct {
    uint64_t first, last;
} NumberRange;

/* All zero takes all. */
typedef struct {
    Buffer launches, allocations; /* NumberRange; none takes all */
    uint32_t spaces;              /* a bit for each AccessSpace; none takes all */
} AccessFilter;

/* True of every number if there is no range. */
bool ranges_hold(const Buffer *ranges, uint64_t number);

/* Whether it can take some of a launch's accesses and leave others. */
static inline bool access_filter_splits_launches(const AccessFilter *filter) {
    return filter->spaces || filter->allocations.size;
}

/* A request is taken whole if any of its lanes falls in a chosen allocation. */
bool access_filter_takes(const AccessFilter *filter, const Buffer *regions, const Access *access,
                         const uint64_t *listed);
void access_filter_clear(AccessFilter *filter);

#endif
