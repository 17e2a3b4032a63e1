/* Least-recently-used replacement without lists. A pool's clock tells how far its lines have been
 * pushed down the order of use, and a line has left once the clock has moved on by the pool's size
 * since its last use. Nothing needs rebuilding when the level changes. */
#ifndef WARPMETER_MODEL_POOL_H
#define WARPMETER_MODEL_POOL_H

#include <stdbool.h>
#include <stdint.h>

/* Both in lines, whether sampled or not. */
typedef struct {
    double clock, size;
} Pool;

/* Unlike the hash that samples lines, this one looks random on any run of them. */
static inline uint64_t scramble_line(uint64_t key) {
    key *= UINT64_C(0xbf58476d1ce4e5b9);
    return (key ^ key >> 31) * UINT64_C(0x94d049bb133111eb);
}

/* Some sets of a real cache get more lines than others, so lifetimes vary by up to a fifth. */
static inline bool pool_has_dropped(const Pool *pool, double used, uint64_t scrambled) {
    double luck = (double)((scrambled >> 40 & 0xff) + (scrambled >> 48 & 0xff));
    return pool->clock - used >= pool->size * (0.8 + luck * (0.2 / 0xff));
}

/* A new line pushes all the others down, and one that is held only those used after it. */
static inline void pool_use(Pool *pool, double *used, bool held, double weight) {
    double age = pool->clock - *used;
    pool->clock += held && age < pool->size ? weight * age / pool->size : weight;
    *used = pool->clock;
}

#endif
