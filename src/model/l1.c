#include "model/l1.h"

/* The sample's own way, or else the one that was used longest ago. */
static L1Line *choose_way(L1Line *ways, LineSample sample) {
    L1Line *oldest = ways;
    for (L1Line *way = ways; way < ways + L1_WAYS; way++) {
        if (way->line == sample.line && way->sm == sample.sm)
            return way;
        oldest = way->used < oldest->used ? way : oldest;
    }
    *oldest = (L1Line){.line = sample.line, .sm = sample.sm};
    return oldest;
}

unsigned l1_load(L1 *l1, LineSample sample, double weight) {
    if (!l1->sm_seen[sample.sm % L1_MOST_SMS]) {
        l1->sm_seen[sample.sm % L1_MOST_SMS] = true;
        l1->pool.size += l1->lines_each;
    }
    uint64_t scrambled = scramble_line((uint64_t)sample.sm << 32 | sample.line);
    L1Line *line = choose_way(l1->buckets[(scrambled >> 24) % L1_BUCKETS], sample);
    unsigned held = pool_has_dropped(&l1->pool, line->used, scrambled) ? 0 : line->held;
    pool_use(&l1->pool, &line->used, held, weight);
    line->held = (uint8_t)(held | sample.sectors);
    return sample.sectors & ~held;
}
