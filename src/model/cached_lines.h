/* A hash table of what the cache model knows about each sampled line. */
#ifndef WARPMETER_MODEL_CACHED_LINES_H
#define WARPMETER_MODEL_CACHED_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a line can be in, each with a size of its own. L2's partitions come first. */
typedef enum {
    POOL_DIRTY = 2,
    POOL_PARTIAL, /* sectors of which only some bytes are known */
    L2_POOLS,
    POOL_L1 = 0
} PoolIndex;

/* The masks have a bit for each sector. */
typedef struct {
    uint32_t line;
    uint32_t writer;
    unsigned sm : 15; /* whose L1 this is about; 0 for L2 */
    unsigned taken : 1;
    uint8_t touched;
    uint8_t partial_bytes;  /* written to the sectors in POOL_PARTIAL */
    uint8_t held[L2_POOLS]; /* 0 if the line is not in that pool */
    double used[L2_POOLS];  /* the pool's clock at the line's last use */
} CachedLine;

/* Empty when all 0. */
typedef struct {
    CachedLine *slots;
    size_t capacity, count;
} CachedLines;

typedef bool CachedLineFilter(void *context, const CachedLine *line);

static inline bool cached_lines_full(const CachedLines *lines) {
    return 2 * lines->count >= lines->capacity;
}

/* Adds the line if it is new. The table must not be full. */
CachedLine *cached_lines_find(CachedLines *lines, uint32_t line, uint16_t sm);
/* Drops the lines that `keep` refuses, and leaves room for more. False if out of memory. */
bool cached_lines_sift(CachedLines *lines, CachedLineFilter *keep, void *context);
void cached_lines_free(CachedLines *lines);

/* Unlike the hash that samples lines, this one looks random on any run of them. */
static inline uint64_t scramble_line(uint64_t key) {
    key *= UINT64_C(0xbf58476d1ce4e5b9);
    return (key ^ key >> 31) * UINT64_C(0x94d049bb133111eb);
}

#endif
