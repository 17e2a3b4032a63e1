/* Reuse distances: how many other lines were touched between two touches of one line. A large
 * trace is sampled by a hash of the line, as in Waldspurger and others' SHARDS. */
#ifndef WARPMETER_REPORT_REUSE_H
#define WARPMETER_REPORT_REUSE_H

#include "base/span.h"

#define REUSE_LINE_BYTES 128
#define REUSE_BUCKETS 64

/* Scaled up to the whole trace. */
typedef struct {
    unsigned level; /* at the end, one line in 2^level was followed */
    uint64_t first_touches;
    uint64_t
        touches[REUSE_BUCKETS]; /* at a distance below 2^index lines, and in no earlier bucket */
} ReuseSum;

/* Differs for each line of one address space. */
static inline uint64_t reuse_key(uint64_t line, uint32_t address_space) {
    uint64_t key = (line + ((uint64_t)address_space + 1) * UINT64_C(0x2545f4914f6cdd1d)) *
                   UINT64_C(0x9e3779b97f4a7c15);
    return (key ^ key >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
}

static inline bool reuse_follows(uint64_t key, unsigned level) {
    return key <= UINT64_MAX >> level;
}

/* The lines of one GPU. It has a fixed size. */
typedef struct ReuseStack ReuseStack;
/* NULL for lack of memory; free() it. */
ReuseStack *reuse_stack_new(void);
/* It only rises. Keys that it does not follow need not be given. */
unsigned reuse_stack_level(const ReuseStack *stack);
void reuse_stack_touch(ReuseStack *stack, const uint64_t *keys, size_t count, ReuseSum *sum);

/* Joins the buckets that the sample cannot tell apart. */
void reuse_sum_finish(ReuseSum *sum);

#endif
