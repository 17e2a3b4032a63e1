/* A model of L1, L2 and DRAM for one launch, which starts with empty caches. It simulates only the
 * lines that the twin's probes sample: at level n, one in 2^n, chosen by a hash of the address. */
#ifndef WARPMETER_MODEL_CACHES_H
#define WARPMETER_MODEL_CACHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_BYTES 128
#define SECTOR_BYTES 32
/* 2^32 over the golden ratio, which spreads any run of lines evenly. */
#define LINE_HASH_FACTOR 0x9e3779b1U
/* Twins raise the level by one for each 2^this samples, but never beyond the samples' logarithm
 * less the lag. So a launch's samples grow with the root of its traffic. */
#define SAMPLES_PER_LEVEL_LOG2 8
#define LEVEL_LAG 3

static inline bool line_is_sampled(uint32_t line, unsigned level) {
    return line * LINE_HASH_FACTOR <= UINT32_MAX >> level;
}

/* The level at which a launch of this many warps starts. */
unsigned caches_first_level(uint64_t warps);

typedef struct {
    uint64_t l2_bytes, l1_bytes; /* L1 is what shared memory leaves of it, on each SM */
    unsigned sm_count, sm;
} CacheShape;

typedef enum {
    MODEL_LOAD,
    MODEL_LOAD_PAST_L1, /* volatile, ld.cg, cp.async.cg and the like */
    MODEL_STORE,
    MODEL_ATOMIC,
} ModelKind;

/* An instruction that reaches global memory. */
typedef struct {
    uint8_t kind, width;
    uint32_t first_slot; /* its ModelResults are the launch's values from here on */
} ModelSite;

/* In sectors. */
typedef enum {
    MODEL_LOADED, /* what loads asked of L1 */
    MODEL_L2_READ,
    MODEL_L2_READ_HIT,
    MODEL_L2_WRITTEN,
    MODEL_L2_WRITE_HIT,
    MODEL_L2_ATOMIC,
    MODEL_DRAM_READ,
    MODEL_DRAM_WRITTEN, /* evicted before the launch ended; charged to the site that wrote it */
    MODEL_FOOTPRINT,    /* first touched here */
    MODEL_RESULTS
} ModelResult;

/* What one request did to one line. Warps learn of a higher level at different times. */
typedef struct {
    uint32_t line, site;
    uint16_t sm;
    uint8_t level;
    uint8_t sectors; /* a bit for each */
    uint8_t lanes;   /* how many touched the line */
} LineSample;

typedef struct Caches Caches;

/* Borrows the sites. NULL if out of memory. */
Caches *caches_new(CacheShape shape, const ModelSite *sites, size_t site_count);
/* Ignores a sample whose site is out of range. */
void caches_add(Caches *caches, LineSample sample);
/* Writes each site's results into `values`. False if memory ran out on the way. */
bool caches_finish(Caches *caches, uint64_t *values);
void caches_free(Caches *caches);

#endif
