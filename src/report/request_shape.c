#include "report/request_shape.h"

#include <stdlib.h>

/* Local memory interleaves its lanes word by word, so one sector holds a word of each of eight. */
#define LOCAL_WORD_BYTES 4
#define LANES_IN_SECTOR (SHAPE_SECTOR_BYTES / LOCAL_WORD_BYTES)

const char *const pattern_names[PATTERNS] = {"coalesced", "strided", "broadcast", "scattered",
                                             "unseen"};

static uint64_t lane_address(const Access *access, unsigned lane) {
    return access->base + (uint64_t)((int64_t)access->stride * lane);
}

const uint64_t *request_addresses(const Access *access, const uint64_t *listed,
                                  uint64_t room[ACCESS_LANES]) {
    if (access->listed)
        return listed;
    uint64_t *next = room;
    for (uint32_t lanes = access->mask; lanes; lanes &= lanes - 1)
        *next++ = lane_address(access, (unsigned)__builtin_ctz(lanes));
    return room;
}

static void sort_addresses(const uint64_t *addresses, unsigned count, uint64_t *sorted) {
    bool falling = addresses[0] > addresses[count - 1];
    sorted[0] = addresses[falling ? count - 1 : 0];
    for (unsigned i = 1; i < count; i++) {
        uint64_t address = addresses[falling ? count - 1 - i : i];
        unsigned place = i;
        for (; place && sorted[place - 1] > address; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = address;
    }
}

/* False if the addresses do not rise, as most do. */
static bool find_pieces(const uint64_t *addresses, unsigned count, uint64_t reach,
                        RequestShape *shape) {
    Piece *piece = shape->pieces;
    uint64_t previous = piece->first = addresses[0];
    for (unsigned i = 1; i < count; previous = addresses[i++]) {
        if (addresses[i] < previous)
            return false;
        if (addresses[i] - previous <= reach + 1)
            continue;
        piece->last = previous + reach;
        (++piece)->first = addresses[i];
    }
    piece->last = previous + reach;
    shape->piece_count = (uint32_t)(piece - shape->pieces) + 1;
    return true;
}

static bool evenly_spaced(const Piece *pieces, unsigned count) {
    for (unsigned i = 1; i < count; i++)
        if (pieces[i].last - pieces[i].first != pieces[0].last - pieces[0].first ||
            pieces[i].first - pieces[i - 1].first != pieces[1].first - pieces[0].first)
            return false;
    return true;
}

void shape_of_addresses(const uint64_t *addresses, unsigned count, uint32_t width,
                        RequestShape *shape) {
    uint64_t sorted[ACCESS_LANES], reach = width ? width - 1 : 0, bytes = 0;
    if (!find_pieces(addresses, count, reach, shape)) {
        sort_addresses(addresses, count, sorted);
        find_pieces(addresses = sorted, count, reach, shape);
    }
    const Piece *pieces = shape->pieces;
    shape->sectors = 0;
    for (uint64_t i = 0, counted = UINT64_MAX; i < shape->piece_count; i++) {
        uint64_t first = pieces[i].first / SHAPE_SECTOR_BYTES,
                 last = pieces[i].last / SHAPE_SECTOR_BYTES;
        shape->sectors += (uint32_t)(last - first) + (first != counted);
        counted = last;
        bytes += pieces[i].last - pieces[i].first + 1;
    }
    if (count > 1 && addresses[0] == addresses[count - 1])
        shape->pattern = PATTERN_BROADCAST;
    else if (shape->piece_count == 1 || bytes == (uint64_t)shape->sectors * SHAPE_SECTOR_BYTES)
        shape->pattern = PATTERN_COALESCED;
    else
        shape->pattern =
            evenly_spaced(pieces, shape->piece_count) ? PATTERN_STRIDED : PATTERN_SCATTERED;
}

static void shape_of_local(const Access *access, const uint64_t *listed, uint32_t width,
                           RequestShape *shape) {
    uint64_t room[ACCESS_LANES], words[ACCESS_LANES];
    const uint64_t *offsets = request_addresses(access, listed, room);
    unsigned index = 0, distinct = 0, group_start = 0, group = 0;
    bool uniform = true;
    for (uint32_t lanes = access->mask; lanes; lanes &= lanes - 1, index++) {
        unsigned own_group = (unsigned)__builtin_ctz(lanes) / LANES_IN_SECTOR;
        group_start = own_group == group ? group_start : distinct;
        group = own_group;
        unsigned at = group_start;
        words[distinct] = offsets[index] / LOCAL_WORD_BYTES;
        while (words[at] != words[distinct])
            at++;
        distinct += at == distinct;
        uniform = uniform && offsets[index] == offsets[0];
    }
    shape->sectors = distinct * ((width + LOCAL_WORD_BYTES - 1) / LOCAL_WORD_BYTES);
    shape->pattern = uniform          ? PATTERN_COALESCED
                     : access->listed ? PATTERN_SCATTERED
                                      : PATTERN_STRIDED;
}

/* Idle lanes leave gaps, which do not change how the addresses were made. */
static Pattern pattern_of_stride(const Access *access, uint32_t width) {
    uint64_t step = (uint64_t)llabs(access->stride);
    if (!(access->mask & (access->mask - 1)))
        return PATTERN_COALESCED;
    return !step ? PATTERN_BROADCAST : step <= width ? PATTERN_COALESCED : PATTERN_STRIDED;
}

static void shape_of_strided(const Access *access, uint32_t width, RequestShape *shape) {
    uint64_t addresses[ACCESS_LANES];
    unsigned count = 0;
    uint32_t lanes = access->mask;
    do
        addresses[count++] = lane_address(access, (unsigned)__builtin_ctz(lanes));
    while (access->stride && (lanes &= lanes - 1));
    shape_of_addresses(addresses, count, width, shape);
}

void shape_of_any_request(const Access *access, const uint64_t *listed, uint32_t width,
                          RequestShape *shape) {
    shape->sectors = shape->piece_count = 0;
    if (access->space == ACCESS_UNSEEN) {
        shape->pattern = PATTERN_UNSEEN;
    } else if (access->space == ACCESS_LOCAL) {
        shape_of_local(access, listed, width, shape);
    } else if (access->listed) {
        shape_of_addresses(listed, access_lane_count(access), width, shape);
    } else {
        if (access->space == ACCESS_GLOBAL)
            shape_of_strided(access, width, shape);
        shape->pattern = pattern_of_stride(access, width);
    }
    if (access->space == ACCESS_SHARED)
        shape->sectors = shape->piece_count = 0;
}
