/* Nothing is ever evicted as such. A cache has a clock, which tells how far lines have been pushed
 * down its order of use, and a line is gone once the clock has moved on by the cache's size since
 * its last use. That needs no lists, and holds when the level changes. */
#include "model/caches.h"

#include <stdlib.h>
#include <string.h>

#include "model/cached_lines.h"

enum {
    ALL_SECTORS = (1 << LINE_BYTES / SECTOR_BYTES) - 1,
    HIGHEST_LEVEL = 31,
    MOST_SMS = 1024
};

/* Some of a real cache's sets get more lines than others, so lifetimes vary by up to this share. */
#define LIFETIME_SPREAD 0.5

/* Both in lines, whether sampled or not. */
typedef struct {
    double clock, size;
} Cache;

struct Caches {
    const ModelSite *sites;
    size_t site_count;
    unsigned partitions, fetch_sectors;
    unsigned level;
    bool failed;

    /* One clock serves every L1, since too few lines of each are sampled to drive its own. */
    Cache l1, l2[MOST_L2_PARTITIONS];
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

static bool is_gone(const Cache *cache, const CachedLine *line, unsigned copy) {
    uint64_t random = scramble_line(line->line);
    double luck = (double)((random >> 16 & 0xff) + (random >> 24 & 0xff)) / 0xff - 1;
    return cache->clock - line->used[copy] >= cache->size * (1 + LIFETIME_SPREAD * luck);
}

/* A new line pushes all the others down, and an old one only those that were used after it. */
static void use(const Caches *caches, Cache *cache, CachedLine *line, unsigned copy) {
    double age = cache->clock - line->used[copy];
    double share = line->held[copy] && age < cache->size ? age / cache->size : 1;
    cache->clock += share * (double)(UINT64_C(1) << caches->level);
    line->used[copy] = cache->clock;
}

static void write_back(Caches *caches, CachedLine *line) {
    tally(caches, line->writer, MODEL_DRAM_WRITTEN, line->dirty);
    line->dirty = line->bytes_written = 0;
}

static void expire(Caches *caches, CachedLine *line) {
    for (unsigned copy = 0; copy < caches->partitions; copy++)
        if (line->held[copy] && is_gone(&caches->l2[copy], line, copy))
            line->held[copy] = 0;
    if (line->dirty && !line->held[home_of(caches, line)])
        write_back(caches, line);
}

static bool stays_in_l1(void *context, CachedLine *line) {
    const Caches *caches = context;
    return line_is_sampled(line->line, caches->level) && !is_gone(&caches->l1, line, 0);
}

/* Lines that are gone are remembered, for the footprint. */
static bool stays_in_l2(void *context, CachedLine *line) {
    return line_is_sampled(line->line, ((const Caches *)context)->level);
}

static void expire_all(Caches *caches) {
    for (size_t i = 0; i < caches->in_l2.capacity; i++)
        if (caches->in_l2.slots[i].dirty)
            expire(caches, &caches->in_l2.slots[i]);
}

/* What is gone by now counts at the old weight. From then on, half the lines stand for the rest. */
static void raise_level(Caches *caches, unsigned level) {
    expire_all(caches);
    caches->level = level;
    for (size_t i = 0; i < caches->in_l2.capacity; i++)
        if (!line_is_sampled(caches->in_l2.slots[i].line, level))
            caches->in_l2.slots[i].dirty = 0;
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
    if (!caches->sm_seen[sample.sm % MOST_SMS]) {
        caches->sm_seen[sample.sm % MOST_SMS] = true;
        caches->l1.size += caches->lines_per_l1;
    }
    CachedLine *line = find(caches, &caches->in_l1, stays_in_l1, sample.line, sample.sm);
    if (!line)
        return 0;
    if (is_gone(&caches->l1, line, 0))
        line->held[0] = 0;
    use(caches, &caches->l1, line, 0);
    unsigned missed = sample.sectors & ~line->held[0];
    line->held[0] |= sample.sectors;
    return missed;
}

static unsigned widen_to_fetches(const Caches *caches, unsigned sectors) {
    unsigned widened = 0;
    for (unsigned fetch = (1U << caches->fetch_sectors) - 1; fetch & ALL_SECTORS;
         fetch <<= caches->fetch_sectors)
        widened |= sectors & fetch ? fetch : 0;
    return widened;
}

/* Brings the sectors into the line's home partition. */
static void fetch(Caches *caches, CachedLine *line, uint32_t site, unsigned sectors) {
    unsigned home = home_of(caches, line);
    unsigned fetched = widen_to_fetches(caches, sectors & ~line->held[home]) & ~line->held[home];
    tally(caches, site, MODEL_DRAM_READ, fetched);
    use(caches, &caches->l2[home], line, home);
    line->held[home] |= fetched;
}

static void read_l2(Caches *caches, CachedLine *line, LineSample sample, unsigned sectors) {
    unsigned home = home_of(caches, line), near = partition_of_sm(caches, sample.sm);
    tally(caches, sample.site, MODEL_L2_READ, sectors);
    tally(caches, sample.site, MODEL_L2_READ_HIT, sectors & line->held[near]);
    if (near == home || sectors & ~line->held[near])
        fetch(caches, line, sample.site, near == home ? sectors : sectors & ~line->held[near]);
    if (near != home) {
        use(caches, &caches->l2[near], line, near);
        line->held[near] |= sectors;
    }
}

static void make_dirty(CachedLine *line, LineSample sample) {
    line->dirty |= sample.sectors;
    line->writer = sample.site;
}

static void write_l2(Caches *caches, CachedLine *line, LineSample sample) {
    unsigned home = home_of(caches, line), near = partition_of_sm(caches, sample.sm);
    tally(caches, sample.site, MODEL_L2_WRITTEN, sample.sectors);
    tally(caches, sample.site, MODEL_L2_WRITE_HIT, sample.sectors);
    for (unsigned copy = 0; copy < caches->partitions; copy++) {
        if (copy == home || copy == near) {
            use(caches, &caches->l2[copy], line, copy);
            line->held[copy] |= sample.sectors;
        }
    }
    make_dirty(line, sample);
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
        tally(caches, sample.site, MODEL_L2_ATOMIC, sample.sectors);
        fetch(caches, line, sample.site, sample.sectors);
        make_dirty(line, sample);
    } else {
        read_l2(caches, line, sample, missed_l1);
    }
}

Caches *caches_new(CacheShape shape, const ModelSite *sites, size_t site_count) {
    Caches *caches = calloc(1, sizeof *caches + site_count * sizeof caches->results[0]);
    if (!caches)
        return NULL;
    caches->sites = sites;
    caches->site_count = site_count;
    caches->partitions = shape.sm == 80 || shape.sm == 90 ? 2 : 1;
    caches->fetch_sectors = 2;
    caches->lines_per_l1 = (double)shape.l1_bytes / LINE_BYTES;
    for (unsigned i = 0; i < caches->partitions; i++)
        caches->l2[i].size = (double)shape.l2_bytes / LINE_BYTES / caches->partitions;
    return caches;
}

void caches_add(Caches *caches, LineSample sample) {
    sample.sectors &= ALL_SECTORS;
    if (caches->failed || sample.site >= caches->site_count || sample.level > HIGHEST_LEVEL ||
        !sample.sectors)
        return;
    if (sample.level > caches->level)
        raise_level(caches, sample.level);
    if (!line_is_sampled(sample.line, caches->level))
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
    expire_all(caches);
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
