/* The slices of the page's timeline, merged as far as a budget of bytes demands.
 *
 * A lane is packed as numbers, for each slice: 4 * label + 2 * (its value changes) + (it is
 * merged); the signed gap since the last one's end; the duration; and then, if it is merged, how
 * many it stands for and their summed duration, or else the signed change of value. A signed number
 * is doubled, and a negative one then complemented. */
#ifndef WARPMETER_REPORT_HTML_SLICES_H
#define WARPMETER_REPORT_HTML_SLICES_H

#include "base/buffer.h"

/* Of slices that were merged though their labels differ. */
#define MIXED_LABEL 0

typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t value; /* a launch's number, a copy's bytes or a range's GPU time */
    uint32_t label;
    uint64_t merged, busy_ns; /* 0 unless it stands for several */
} PageSlice;

/* Set the budget, and leave the rest zero. */
typedef struct {
    size_t budget;
    int64_t resolution_ns; /* neighbours that fit in this time are merged */
    uint64_t left_out;     /* for lack of a lane */
    size_t size;
    Buffer lanes; /* a Spool of PageSlice for each */
    Buffer scratch;
    bool failed;
} SliceStore;

/* A track is a Buffer of uint32_t: the numbers of its lanes, as many as keep its slices from
 * overlapping. They should come by start. */
void slices_add(SliceStore *store, Buffer *track, PageSlice slice);
/* Afterwards the packed lanes fit the budget. */
void slices_finish(SliceStore *store);
/* Adds {"count", "data"} to the open array. */
void slices_add_lane_json(Buffer *json, SliceStore *store, uint32_t lane);
void slices_clear(SliceStore *store);

#endif
