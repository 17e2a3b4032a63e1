/* The probes of a twin that times its kernel. The first block writes the GPU's timer as it starts.
 * Every warp writes it as it exits, to its SM's row: plain stores, of which the last one stays. */
#ifndef WARPMETER_REWRITE_STAMPS_H
#define WARPMETER_REWRITE_STAMPS_H

#include "rewrite/probes.h"

/* A launch owns one 64-bit column of a block of rows; the row after the SMs' holds its start. */
enum {
    STAMP_ROWS = MAX_COUNTER_ROWS,
    STAMP_COLUMNS = 16,
    STAMP_ROW_BYTES = STAMP_COLUMNS * 8,
    STAMP_BLOCK_BYTES = (STAMP_ROWS + 1) * STAMP_ROW_BYTES,
};

/* For residence a launch owns four columns: two for the even SM of each row, and two for the odd
 * one. The first of two is the SM's end. To the second, each warp's first lane adds its own end
 * less its start. */
enum {
    RESIDENCE_COLUMNS = 4
};

/* Two atomics for every warp would slow a large grid of short ones, so there warps time themselves
 * only in the blocks where x + y + z is a multiple of this. */
static inline unsigned residence_step(uint64_t warps) {
    unsigned step = 1;
    while (step < 16 && warps / step > 12288)
        step *= 2;
    return step;
}

static inline unsigned stamp_columns(bool residence) {
    return residence ? RESIDENCE_COLUMNS : 1;
}

static inline uint64_t stamp_column_offset(uint64_t column) {
    return column / STAMP_COLUMNS * STAMP_BLOCK_BYTES + column % STAMP_COLUMNS * 8;
}

/* The first block branches away at the returned position, to a stamp after the function. */
uint32_t stamps_write_start_test(const Probes *probes, Writer *writer);
void stamps_write_start(const Probes *probes, uint32_t test, Writer *writer);

void stamps_write_end(const Probes *probes, const EndStamp *stamp, Writer *writer);

#endif
