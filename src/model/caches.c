/* Nothing is ever evicted as such. A pool of lines has a clock, which tells how far lines have been
 * pushed down its order of use, and a line is gone once the clock has moved on by the pool's size
 * since its last use. That needs no lists, and holds when the level changes. */
#include "model/caches.h"

#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "model/cached_lines.h"

enum {
    ALL_SECTORS = (1 << LINE_BYTES / SECTOR_BYTES) - 1,
    HIGHEST_LEVEL = 31,
    MOST_SMS = 1024
};

/* Fitted to an H200; docs/memory.md says how. */
#define LIFETIME_SPREAD 0.2 /* some sets get more lines than others, so lifetimes vary this much   \
                             */
#define DIRTY_SHARE 0.466   /* of L2; beyond it, the oldest are written back */
#define PARTIAL_SHARE 0.115 /* of L2; beyond it, the oldest are filled and written back */

/* Both in lines, whether sampled or not. */
typedef struct {
    double clock, size;
} Pool;

struct Caches {
    const ModelSite *sites;
    size_t site_count;
    unsigned partitions, fetch_sectors;
    unsigned level;
    bool failed;

    /* One clock serves every L1, since too few lines of each are sampled to drive its own. */
    Pool l1, l2[L2_POOLS];
    double lines_per_l1;
    bool sm_seen[MOST_SMS];
    CachedLines in_l1, in_l2;
    uint64_t results[][MODEL_RESULTS]; /* by site */
};

static unsigned count_sectors(unsigned mask) {
    return UINT64_C(0x4332322132212110) >> 4 * mask & 0xf;
}

static void tally(Caches *caches, uint32_t site, ModelResult result, unsigned sectors) {
    caches->results[site][result] += (uint64_t)count_sectors(sectors) << caches->level;
}

static unsigned home_of(const Caches *caches, const CachedLine *line) {
    return (unsigned)(scramble_line(line->line) >> 63) & (caches->partitions - 1);
}

/* The two SMs of a TPC are on the same side. */
static unsigned partition_of_sm(const Caches *caches, unsigned sm) {
    return sm / 2 & (caches->partitions - 1);
}

static bool has_left(const Pool *pools, unsigned index, const CachedLine *line) {
    if (!line->held[index])
        return false;
    uint64_t random = scramble_line(line->line);
    double luck = (double)((random >> 40 & 0xff) + (random >> 48 & 0xff)) / 0xff - 1;
    return pools[index].clock - line->used[index] >=
           pools[index].size * (1 + LIFETIME_SPREAD * luck);
}

/* A new line pushes all the others down, and an old one only those that were used after it. */
static void use(const Caches *caches, Pool *pools, unsigned index, CachedLine *line,
                unsigned sectors) {
    Pool *pool = &pools[index];
    double age = pool->clock - line->used[index];
    double share = line->held[index] && age < pool->size ? age / pool->size : 1;
    pool->clock += share * (double)(UINT64_C(1) << caches->level);
    line->used[index] = pool->clock;
    line->held[index] |= sectors;
}

static void forget_partial(CachedLine *line) {
    line->held[POOL_PARTIAL] = line->partial_bytes = 0;
}

static void write_back(Caches *caches, CachedLine *line) {
    tally(caches, line->writer, MODEL_DRAM_READ, line->held[POOL_PARTIAL]);
    tally(caches, line->writer, MODEL_DRAM_WRITTEN, line->held[POOL_DIRTY]);
    line->held[POOL_DIRTY] = 0;
    forget_partial(line);
}

static void expire(Caches *caches, CachedLine *line) {
    for (unsigned partition = 0; partition < caches->partitions; partition++)
        if (has_left(caches->l2, partition, line))
            line->held[partition] = 0;
    if (line->held[POOL_DIRTY] &&
        (!line->held[home_of(caches, line)] || has_left(caches->l2, POOL_DIRTY, line) ||
         has_left(caches->l2, POOL_PARTIAL, line)))
        write_back(caches, line);
}

/* Writes back what has left L2, at this level's weight. Of the rest, the lines that the next level
 * samples will stand for the others. */
static void end_level(Caches *caches, unsigned next_level) {
    for (size_t i = 0; i < caches->in_l2.capacity; i++) {
        CachedLine *line = &caches->in_l2.slots[i];
        if (line->held[POOL_DIRTY]) {
            expire(caches, line);
            if (!line_is_sampled(line->line, next_level))
                line->held[POOL_DIRTY] = 0;
        }
    }
    caches->level = next_level;
}

static bool stays_in_l1(void *context, const CachedLine *line) {
    const Caches *caches = context;
    return line_is_sampled(line->line, caches->level) && !has_left(&caches->l1, POOL_L1, line);
}

/* Lines that have left are remembered, for the footprint. */
static bool stays_in_l2(void *context, const CachedLine *line) {
    return line_is_sampled(line->line, ((const Caches *)context)->level);
}

static CachedLine *find(Caches *caches, CachedLines *lines, CachedLineFilter *stays, uint32_t line,
                        uint16_t sm) {
    if (cached_lines_full(lines) && !cached_lines_sift(lines, stays, caches)) {
        caches->failed = true;
        return NULL;
    }
    return cached_lines_find(lines, line, sm);
}

/* Gives the sectors that missed. */
static unsigned pass_through_l1(Caches *caches, LineSample sample) {
    uint16_t sm = sample.sm % MOST_SMS;
    if (!caches->sm_seen[sm]) {
        caches->sm_seen[sm] = true;
        caches->l1.size += caches->lines_per_l1;
    }
    CachedLine *line = find(caches, &caches->in_l1, stays_in_l1, sample.line, sm);
    if (!line)
        return 0;
    if (has_left(&caches->l1, POOL_L1, line))
        line->held[POOL_L1] = 0;
    unsigned missed = sample.sectors & ~line->held[POOL_L1];
    use(caches, &caches->l1, POOL_L1, line, sample.sectors);
    return missed;
}

static unsigned widen_to_fetches(const Caches *caches, unsigned sectors) {
    unsigned widened = 0;
    for (unsigned fetch = (1U << caches->fetch_sectors) - 1; fetch & ALL_SECTORS;
         fetch <<= caches->fetch_sectors)
        widened |= sectors & fetch ? fetch : 0;
    return widened;
}

static unsigned whole_sectors(const CachedLine *line, unsigned partition) {
    return line->held[partition] & ~line->held[POOL_PARTIAL];
}

/* Brings the sectors into the line's home partition. */
static void fetch(Caches *caches, CachedLine *line, uint32_t site, unsigned sectors, bool widened) {
    unsigned home = home_of(caches, line), whole = whole_sectors(line, home);
    unsigned fetched = (widened ? widen_to_fetches(caches, sectors & ~whole) : sectors) & ~whole;
    tally(caches, site, MODEL_DRAM_READ, fetched);
    use(caches, caches->l2, home, line, fetched);
    line->held[POOL_PARTIAL] &= ~fetched;
    if (!line->held[POOL_PARTIAL])
        forget_partial(line);
}

/* An SM asks its own partition, which on a miss asks the line's home and keeps a copy. */
static void read_l2(Caches *caches, CachedLine *line, LineSample sample, unsigned sectors) {
    unsigned home = home_of(caches, line), near = partition_of_sm(caches, sample.sm);
    unsigned missed = sectors & ~whole_sectors(line, near);
    tally(caches, sample.site, MODEL_L2_READ, sectors);
    tally(caches, sample.site, MODEL_L2_READ_HIT, sectors & ~missed);
    if (near == home || missed)
        fetch(caches, line, sample.site, missed, true);
    if (near != home)
        use(caches, caches->l2, near, line, widen_to_fetches(caches, missed) & line->held[home]);
}

static void make_dirty(Caches *caches, CachedLine *line, LineSample sample) {
    use(caches, caches->l2, POOL_DIRTY, line, sample.sectors);
    line->writer = sample.site;
}

/* Samples do not say which bytes were written, so partial sectors are taken to be complete once as
 * many bytes as they hold have been written to them. */
static void track_partial(Caches *caches, CachedLine *line, LineSample sample, unsigned unknown) {
    unsigned written = sample.lanes * caches->sites[sample.site].width;
    unsigned bytes =
        line->partial_bytes + written * count_sectors(unknown) / count_sectors(sample.sectors);
    if (bytes < SECTOR_BYTES * count_sectors(line->held[POOL_PARTIAL] | unknown)) {
        use(caches, caches->l2, POOL_PARTIAL, line, unknown);
        line->partial_bytes = (uint8_t)bytes;
    } else if (line->held[POOL_PARTIAL]) {
        /* It gives its place back. */
        caches->l2[POOL_PARTIAL].clock -= (double)(UINT64_C(1) << caches->level);
        forget_partial(line);
    }
}

/* A write needs nothing from DRAM at the time, so the hardware counts it as a hit. */
static void write_l2(Caches *caches, CachedLine *line, LineSample sample) {
    unsigned home = home_of(caches, line), near = partition_of_sm(caches, sample.sm);
    tally(caches, sample.site, MODEL_L2_WRITTEN, sample.sectors);
    tally(caches, sample.site, MODEL_L2_WRITE_HIT, sample.sectors);
    unsigned unknown = sample.sectors & ~whole_sectors(line, home);
    if (unknown)
        track_partial(caches, line, sample, unknown);
    use(caches, caches->l2, home, line, sample.sectors);
    if (near != home)
        use(caches, caches->l2, near, line, sample.sectors);
    make_dirty(caches, line, sample);
}

/* An atomic is done at the line's home. From the far side, it fetches only its own sectors. */
static void update_l2(Caches *caches, CachedLine *line, LineSample sample) {
    bool near = partition_of_sm(caches, sample.sm) == home_of(caches, line);
    tally(caches, sample.site, MODEL_L2_ATOMIC, sample.sectors);
    fetch(caches, line, sample.site, sample.sectors, near);
    make_dirty(caches, line, sample);
}

static void reach_l2(Caches *caches, LineSample sample, ModelKind kind, unsigned missed_l1) {
    CachedLine *line = find(caches, &caches->in_l2, stays_in_l2, sample.line, 0);
    if (!line)
        return;
    tally(caches, sample.site, MODEL_FOOTPRINT, sample.sectors & ~line->touched);
    line->touched |= sample.sectors;
    expire(caches, line);
    if (kind == MODEL_STORE) {
        write_l2(caches, line, sample);
    } else if (kind == MODEL_ATOMIC) {
        update_l2(caches, line, sample);
    } else {
        read_l2(caches, line, sample, missed_l1);
    }
}

Caches *caches_new(CacheShape shape, const ModelSite *sites, size_t site_count) {
    Caches *caches = calloc(1, sizeof *caches + site_count * sizeof caches->results[0]);
    if (!caches)
        return NULL;
    const Arch *arch = arch_find(shape.sm);
    caches->sites = sites;
    caches->site_count = site_count;
    caches->partitions = arch ? arch->l2_partitions : 1;
    caches->fetch_sectors = arch ? arch->dram_fetch_sectors : 1;
    caches->lines_per_l1 = (double)shape.l1_bytes / LINE_BYTES;
    double l2_lines = (double)shape.l2_bytes / LINE_BYTES;
    for (unsigned partition = 0; partition < caches->partitions; partition++)
        caches->l2[partition].size = l2_lines / caches->partitions;
    caches->l2[POOL_DIRTY].size = l2_lines * DIRTY_SHARE;
    caches->l2[POOL_PARTIAL].size = l2_lines * PARTIAL_SHARE;
    return caches;
}

void caches_add(Caches *caches, LineSample sample) {
    sample.sectors &= ALL_SECTORS;
    if (caches->failed || sample.site >= caches->site_count || sample.level > HIGHEST_LEVEL)
        return;
    if (sample.level > caches->level)
        end_level(caches, sample.level);
    if (!sample.sectors || !line_is_sampled(sample.line, caches->level))
        return;

    ModelKind kind = caches->sites[sample.site].kind;
    unsigned missed_l1 = sample.sectors;
    if (kind == MODEL_LOAD || kind == MODEL_LOAD_PAST_L1)
        tally(caches, sample.site, MODEL_LOADED, sample.sectors);
    if (kind == MODEL_LOAD)
        missed_l1 = pass_through_l1(caches, sample);
    if (missed_l1)
        reach_l2(caches, sample, kind, missed_l1);
}

bool caches_finish(Caches *caches, uint64_t *values) {
    end_level(caches, caches->level);
    for (size_t i = 0; i < caches->site_count; i++)
        memcpy(values + caches->sites[i].first_slot, caches->results[i], sizeof caches->results[i]);
    return !caches->failed;
}

void caches_free(Caches *caches) {
    if (caches) {
        cached_lines_free(&caches->in_l1);
        cached_lines_free(&caches->in_l2);
        free(caches);
    }
}
