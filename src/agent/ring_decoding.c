#include "agent/ring_decoding.h"

#include "agent/allocations.h"
#include "agent/ring_reader.h"

#define SM_BITS 10

_Static_assert(sizeof(Access) == sizeof(RingAccess), "each takes the place of the other");

/* Field by field: copying a struct that was just built stalls the CPU. */
static void decode(const RingAccess *record, const Ticket *ticket, Access *access) {
    uint32_t x = record->thread & 0xffff, y = record->thread >> 16 & 0x3ff;
    uint32_t thread = x + ticket->block[0] * (y + ticket->block[1] * (record->thread >> 26));
    uint64_t row = record->block_y + (uint64_t)ticket->grid[1] * record->block_z;
    int64_t highest_lane = WARP_SIZE - 1 - __builtin_clz(record->mask);
    access->time_ns = record->time_ns;
    access->block = (record->block_x & ~RING_MARK_32) + ticket->grid[0] * row;
    access->base = (record->address & ~RING_MARK_64) - (uint64_t)(highest_lane * record->stride);
    access->stride = record->stride;
    access->site = record->what >> 4;
    access->mask = record->mask;
    access->latency = (record->place & ~RING_MARK_32) >> SM_BITS;
    access->sm = record->place & ((1 << SM_BITS) - 1);
    access->warp = (uint8_t)(thread / WARP_SIZE);
    access->space = record->what >> 2 & 3;
    access->listed = ring_form(record->what) == RING_LISTED;
}

static bool is_kept(const Buffer *kept, uint64_t address) {
    const AddressSpan *spans = BUFFER_ITEMS(kept, AddressSpan);
    for (size_t i = 0; i < BUFFER_COUNT(kept, AddressSpan); i++)
        if (address - spans[i].address < spans[i].bytes)
            return true;
    return false;
}

/* Leaves only the lanes that fall in a chosen allocation, and returns how many are listed. */
static unsigned filter(const Buffer *kept, Access *access, uint64_t *addresses) {
    uint32_t lanes = access->space == ACCESS_GLOBAL ? access->mask : 0;
    unsigned listed = 0;
    access->mask = 0;
    for (const uint64_t *next = addresses; lanes; lanes &= lanes - 1) {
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

void ring_decode(AccessBatch *batch, const Ticket *ticket) {
    Access *access = BUFFER_ITEMS(&batch->accesses, Access);
    const uint64_t *marked = BUFFER_ITEMS(&batch->addresses, uint64_t);
    uint64_t *addresses = BUFFER_ITEMS(&batch->addresses, uint64_t);
    for (size_t at = 0, size = batch->accesses.size; at < size; at += sizeof(RingAccess)) {
        RingAccess record;
        memcpy(&record, batch->accesses.data + at, sizeof record);
        decode(&record, ticket, access);
        unsigned listed = access->listed ? access_lane_count(access) : 0;
        for (unsigned i = 0; i < listed; i++)
            addresses[i] = *marked++ & ~RING_MARK_64;
        addresses += ticket->filtered ? filter(&ticket->kept, access, addresses) : listed;
        access += access->mask != 0;
    }
    batch->accesses.size = (size_t)((uint8_t *)access - batch->accesses.data);
    batch->addresses.size = (size_t)((uint8_t *)addresses - batch->addresses.data);
}
