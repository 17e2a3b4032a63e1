#include "agent/ring_decoding.h"

#include "agent/allocations.h"
#include "agent/ring_reader.h"

#define SM_BITS 10
#define PREFETCH_RECORDS 64

_Static_assert(sizeof(Access) == sizeof(RingAccess), "each takes the place of the other");

typedef struct {
    uint32_t block_x, block_y;
    uint64_t grid_x, grid_y;
} Sizes;

/* Field by field: copying a struct just before or after its fields are used stalls the CPU. */
static inline void decode(const uint8_t *record, Sizes sizes, Access *access) {
    uint32_t what, mask, block_x, thread, place;
    uint64_t time_ns, address;
    uint16_t block_y, block_z;
    int32_t stride;
#define READ(field) memcpy(&(field), record + offsetof(RingAccess, field), sizeof(field))
    READ(what);
    READ(time_ns);
    READ(mask);
    READ(stride);
    READ(block_x);
    READ(block_y);
    READ(block_z);
    READ(address);
    READ(thread);
    READ(place);
#undef READ
    uint32_t x = thread & 0xffff, y = thread >> 16 & 0x3ff, z = thread >> 26;
    int64_t highest_lane = WARP_SIZE - 1 - __builtin_clz(mask);
    access->time_ns = time_ns;
    access->block = (block_x & ~RING_MARK_32) + sizes.grid_x * (block_y + sizes.grid_y * block_z);
    access->base = (address & ~RING_MARK_64) - (uint64_t)(highest_lane * stride);
    access->stride = stride;
    access->site = what >> 4;
    access->mask = mask;
    access->latency = (place & ~RING_MARK_32) >> SM_BITS;
    access->sm = place & ((1 << SM_BITS) - 1);
    access->warp = (uint8_t)((x + sizes.block_x * (y + sizes.block_y * z)) / WARP_SIZE);
    access->space = what >> 2 & 3;
    access->listed = ring_form(what) == RING_LISTED;
}

static bool is_kept(const Buffer *kept, uint64_t address) {
    const AddressSpan *spans = BUFFER_ITEMS(kept, AddressSpan);
    for (size_t i = 0; i < BUFFER_COUNT(kept, AddressSpan); i++)
        if (address - spans[i].address < spans[i].bytes)
            return true;
    return false;
}

/* Leaves only the lanes that fall in a chosen allocation, and returns how many of those it
 * has listed in `addresses`. */
static unsigned filter(const Buffer *kept, Access *access, const uint64_t *next,
                       uint64_t *addresses) {
    uint32_t lanes = access->space == ACCESS_GLOBAL ? access->mask : 0;
    unsigned listed = 0;
    access->mask = 0;
    for (; lanes; lanes &= lanes - 1) {
        int64_t lane = __builtin_ctz(lanes);
        uint64_t address =
            access->listed ? *next++ : access->base + (uint64_t)(lane * access->stride);
        if (!is_kept(kept, address))
            continue;
        access->mask |= UINT32_C(1) << lane;
        if (access->listed)
            addresses[listed++] = address;
    }
    return listed;
}

static void filter_batch(const Buffer *kept, AccessBatch *batch) {
    Access *accesses = BUFFER_ITEMS(&batch->accesses, Access), *to = accesses;
    uint64_t *lanes = BUFFER_ITEMS(&batch->addresses, uint64_t), *kept_lanes = lanes;
    for (size_t i = 0, count = BUFFER_COUNT(&batch->accesses, Access); i < count; i++) {
        *to = accesses[i];
        unsigned listed = to->listed ? access_lane_count(to) : 0;
        kept_lanes += filter(kept, to, lanes, kept_lanes);
        lanes += listed;
        to += to->mask != 0;
    }
    batch->accesses.size = (size_t)((uint8_t *)to - batch->accesses.data);
    batch->addresses.size = (size_t)((uint8_t *)kept_lanes - batch->addresses.data);
}

void ring_decode(AccessBatch *batch, const Ticket *ticket) {
    const Sizes sizes = {ticket->block[0], ticket->block[1], ticket->grid[0], ticket->grid[1]};
    Access *accesses = BUFFER_ITEMS(&batch->accesses, Access);
    for (size_t i = 0, count = BUFFER_COUNT(&batch->accesses, Access); i < count; i++) {
        __builtin_prefetch(accesses + i + PREFETCH_RECORDS, 0, 2); /* another core wrote them */
        decode((const uint8_t *)&accesses[i], sizes, &accesses[i]);
    }
    uint64_t *addresses = BUFFER_ITEMS(&batch->addresses, uint64_t);
    for (size_t i = 0, count = BUFFER_COUNT(&batch->addresses, uint64_t); i < count; i++)
        addresses[i] &= ~RING_MARK_64;
    if (ticket->filtered)
        filter_batch(&ticket->kept, batch);
}
