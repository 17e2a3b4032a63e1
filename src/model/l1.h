/* The L1 caches of all SMs, which only loads fill. */
#ifndef WARPMETER_MODEL_L1_H
#define WARPMETER_MODEL_L1_H

#include "model/caches.h"
#include "model/pool.h"

#define L1_MOST_SMS 1024
/* Few samples come at low levels, and few fit at high ones: at most about half of this is live. */
#define L1_BUCKETS 4096
#define L1_WAYS 4

typedef struct {
    uint32_t line;
    uint16_t sm;
    uint8_t held; /* a bit for each sector */
    double used;
} L1Line;

/* Empty when all but `lines_each` is 0. */
typedef struct {
    double lines_each;
    Pool pool; /* one for all, since too few lines of each SM are sampled to drive its own */
    bool sm_seen[L1_MOST_SMS];
    L1Line buckets[L1_BUCKETS][L1_WAYS];
} L1;

/* Gives the sectors that missed. The sample stands for `weight` lines. */
unsigned l1_load(L1 *l1, LineSample sample, double weight);

#endif
