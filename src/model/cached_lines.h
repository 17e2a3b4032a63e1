/* A hash table of what the cache model knows about each sampled line in L2. */
#ifndef WARPMETER_MODEL_CACHED_LINES_H
#define WARPMETER_MODEL_CACHED_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a line can be in, each with a size of its own. L2's partitions come first. */
typedef enum {
    POOL_DIRTY = 2,
    POOL_PARTIAL, /* sectors of which only some bytes are known */
    L2_POOLS
} PoolIndex;

/* The masks have a bit for each sector. */
typedef struct {
    uint32_t line;
    uint32_t writer;
    bool taken;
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

/* Adds the line if it is new, and may forget any that the level does not sample. NULL if out of
 * memory. */
CachedLine *cached_lines_find(CachedLines *lines, uint32_t line, unsigned level);
void cached_lines_free(CachedLines *lines);

#endif
