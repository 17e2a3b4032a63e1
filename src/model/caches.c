#include "model/caches.h"

#include <string.h>

#include "arch/arch.h"
#include "model/cached_lines.h"
#include "model/l1.h"
#include "model/spares.h"

enum {
    ALL_SECTORS = (1 << LINE_BYTES / SECTOR_BYTES) - 1,
    HIGHEST_LEVEL = 31
};

/* Fitted to an H200; docs/memory.md says how. */
#define DIRTY_SHARE 0.466   /* of L2; beyond it, the oldest are written back */
#define PARTIAL_SHARE 0.115 /* of L2; beyond it, the oldest are filled and written back */

struct Caches {
    const ModelSite *sites;
    size_t site_count;
    unsigned partitions, fetch_sectors;
    unsigned level;
    bool failed;

    Pool l2[L2_POOLS];
    CachedLines lines;
    L1 l1;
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

static double weight_of_sample(const Caches *caches) {
    return (uint32_t)1 << caches->level;
}

static bool has_left(const Caches *caches, unsigned pool, const CachedLine *line) {
    return line->held[pool] &&
           pool_has_dropped(&caches->l2[pool], line->used[pool], scramble_line(line->line));
}

static void use(Caches *caches, unsigned pool, CachedLine *line, unsigned sectors) {
    pool_use(&caches->l2[pool], &line->used[pool], line->held[pool], weight_of_sample(caches));
    line->held[pool] |= sectors;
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
        if (has_left(caches, partition, line))
            line->held[partition] = 0;
    if (line->held[POOL_DIRTY] &&
        (!line->held[home_of(caches, line)] || has_left(caches, POOL_DIRTY, line) ||
         has_left(caches, POOL_PARTIAL, line)))
        write_back(caches, line);
}

/* Writes back what has left L2, at this level's weight. Of the rest, the lines that the next level
 * samples will stand for the others. */
static void end_level(Caches *caches, unsigned next_level) {
    for (size_t i = 0; i < caches->lines.capacity; i++) {
        CachedLine *line = &caches->lines.slots[i];
        if (line->held[POOL_DIRTY]) {
            expire(caches, line);
            if (!line_is_sampled(line->line, next_level))
                line->held[POOL_DIRTY] = 0;
        }
    }
    caches->level = next_level;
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
    use(caches, home, line, fetched);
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
        use(caches, near, line, widen_to_fetches(caches, missed) & line->held[home]);
}

static void make_dirty(Caches *caches, CachedLine *line, LineSample sample) {
    use(caches, POOL_DIRTY, line, sample.sectors);
    line->writer = sample.site;
}

/* Samples do not say which bytes were written, so partial sectors are taken to be complete once as
 * many bytes as they hold have been written to them. */
static void track_partial(Caches *caches, CachedLine *line, LineSample sample, unsigned unknown) {
    unsigned written = sample.lanes * caches->sites[sample.site].width;
    unsigned bytes =
        line->partial_bytes + written * count_sectors(unknown) / count_sectors(sample.sectors);
    if (bytes < SECTOR_BYTES * count_sectors(line->held[POOL_PARTIAL] | unknown)) {
        use(caches, POOL_PARTIAL, line, unknown);
        line->partial_bytes = (uint8_t)bytes;
    } else if (line->held[POOL_PARTIAL]) {
        /* It gives its place back. */
        caches->l2[POOL_PARTIAL].clock -= weight_of_sample(caches);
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
    use(caches, home, line, sample.sectors);
    if (near != home)
        use(caches, near, line, sample.sectors);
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
    CachedLine *line = cached_lines_find(&caches->lines, sample.line, caches->level);
    if (!line) {
        caches->failed = true;
        return;
    }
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

static size_t bytes_for(size_t site_count) {
    return sizeof(Caches) + site_count * MODEL_RESULTS * sizeof(uint64_t);
}

Caches *caches_new(CacheShape shape, const ModelSite *sites, size_t site_count) {
    Caches *caches = spares_take(bytes_for(site_count));
    if (!caches)
        return NULL;
    const Arch *arch = arch_find(shape.sm);
    caches->sites = sites;
    caches->site_count = site_count;
    caches->partitions = arch ? arch->l2_partitions : 1;
    caches->fetch_sectors = arch ? arch->dram_fetch_sectors : 1;
    caches->l1.lines_each = (double)shape.l1_bytes / LINE_BYTES;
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
        missed_l1 = l1_load(&caches->l1, sample, weight_of_sample(caches));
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
        cached_lines_free(&caches->lines);
        spares_give(caches, bytes_for(caches->site_count));
    }
}
