/* A hash table of what the cache model knows about each sampled line. */
#ifndef WARPMETER_MODEL_CACHED_LINES_H
#define WARPMETER_MODEL_CACHED_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_L2_PARTITIONS 2

/* The masks have a bit for each sector. An L1 uses only the first copy. */
typedef struct {
    uint32_t line;
    uint16_t sm; /* whose L1 this is about; 0 for L2 */
    bool taken;
    uint8_t touched;
    uint8_t held[MOST_L2_PARTITIONS]; /* by each copy; 0 if there is no such copy */
    uint8_t dirty;
    uint8_t bytes_written; /* since it was last clean, up to LINE_BYTES */
    uint32_t writer;
    double used[MOST_L2_PARTITIONS]; /* its cache's clock at each copy's last use */
} CachedLine;

/* Empty when all 0. */
typedef struct {
    CachedLine *slots;
    size_t capacity, count;
} CachedLines;

typedef bool CachedLineFilter(void *context, CachedLine *line);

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
