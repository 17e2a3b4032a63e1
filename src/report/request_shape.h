/* What one request touches: its pattern, and its sectors. */
#ifndef WARPMETER_REPORT_REQUEST_SHAPE_H
#define WARPMETER_REPORT_REQUEST_SHAPE_H

#include "store/traces.h"

#define SHAPE_SECTOR_BYTES 32

typedef enum {
    PATTERN_COALESCED,
    PATTERN_STRIDED,
    PATTERN_BROADCAST,
    PATTERN_SCATTERED,
    PATTERN_UNSEEN,
    PATTERNS
} Pattern;

extern const char *const pattern_names[PATTERNS];

/* Bytes without a gap. */
typedef struct {
    uint64_t first, last;
} Piece;

typedef struct {
    Pattern pattern;
    uint32_t sectors; /* 0 in shared memory, and where addresses are unseen */
    /* Of global memory only. */
    uint32_t piece_count;
    Piece pieces[ACCESS_LANES]; /* by address */
} RequestShape;

/* Those of the active lanes, lowest lane first: `listed` itself, or else `room`, filled. */
const uint64_t *request_addresses(const Access *access, const uint64_t *listed,
                                  uint64_t room[ACCESS_LANES]);

/* Of one to 32 lanes, whichever they are. */
void shape_of_addresses(const uint64_t *addresses, unsigned count, uint32_t width,
                        RequestShape *shape);
void shape_of_any_request(const Access *access, const uint64_t *listed, uint32_t width,
                          RequestShape *shape);

/* The same, and quick for the commonest request. */
static inline void shape_of_request(const Access *access, const uint64_t *listed, uint32_t width,
                                    RequestShape *shape) {
    if (access->mask != UINT32_MAX || access->listed || access->stride != (int32_t)width ||
        access->space != ACCESS_GLOBAL || !width) {
        shape_of_any_request(access, listed, width, shape);
        return;
    }
    uint32_t size = ACCESS_LANES * width;
    shape->pattern = PATTERN_COALESCED;
    shape->sectors = (access->base % SHAPE_SECTOR_BYTES + size - 1) / SHAPE_SECTOR_BYTES + 1;
    shape->piece_count = 1;
    shape->pieces[0] = (Piece){access->base, access->base + size - 1};
}

#endif
