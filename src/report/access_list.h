/* Every access of one traced recording, streamed. */
#ifndef WARPMETER_REPORT_ACCESS_LIST_H
#define WARPMETER_REPORT_ACCESS_LIST_H

#include "report/trace_cursor.h"

bool report_write_accesses_text(const Report *report, FILE *out, Status *status);
bool report_write_accesses_csv(const Report *report, FILE *out, Status *status);
/* As one structured array in NumPy's .npy format. */
bool report_write_accesses_npy(const Report *report, FILE *out, Status *status);

/* What the three share. Output is written in pieces of this size. */
#define LIST_PIECE_BYTES (1 << 16)
#define NO_ALLOCATION (-1)

/* The active lanes of the cursor's access, lowest first; none if addresses are unseen. */
typedef struct {
    unsigned count;
    const uint64_t *addresses;
    int32_t allocations[ACCESS_LANES];
    bool mixed; /* they fall in several */
    uint64_t room[ACCESS_LANES];
} ListedLanes;

void listed_lanes_init(ListedLanes *lanes, const AccessCursor *cursor);

static inline int64_t listed_time_ns(const AccessCursor *cursor) {
    return (int64_t)(cursor->access->time_ns + cursor->traces.trace.timer_offset_ns);
}

#endif
