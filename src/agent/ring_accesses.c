#include "agent/ring_accesses.h"

#include "agent/allocations.h"
#include "agent/packers.h"
#include "os/background.h"

#include <stdlib.h>

enum {
    OPEN_BATCHES = 32, /* with more launches running at once, blocks only get smaller */
    BATCH_ACCESSES = ACCESS_BATCH_CAPACITY / 2,
    ADDRESSES_PER_ACCESS = 4, /* of room in a batch */
    IDLE_NS = 2000000,
    OLDEST_NS = 200000000,
    ACCESS_UNITS = sizeof(RingAccess) / sizeof(uint64_t),
    SM_BITS = 10,
    PREFETCH_BYTES = 1024,
};

typedef struct {
    TicketBatch work; /* its ticket is NULL while it is free */
    uint64_t opened_ns, touched_ns;
} OpenBatch;

static OpenBatch open_batches[OPEN_BATCHES];
static size_t accesses_bytes, addresses_bytes; /* of a full batch */

bool ring_accesses_start(uint64_t batch_bytes, uint64_t max_packed_bytes) {
    const size_t address_room = ADDRESSES_PER_ACCESS * sizeof(uint64_t);
    /* A packer's output and working memory count as two more batches. */
    uint64_t count =
        batch_bytes / (OPEN_BATCHES + 3 * PACKERS_MAX_BATCHES) / (sizeof(Access) + address_room);
    count = count < WARP_SIZE ? WARP_SIZE : count > BATCH_ACCESSES ? BATCH_ACCESSES : count;
    accesses_bytes = count * sizeof(Access);
    addresses_bytes = count * address_room;
    return packers_start(max_packed_bytes);
}

/* Accesses are then written in place, with no check for each. */
static bool reserve(Buffer *buffer, size_t size) {
    if (buffer->capacity < size) {
        buffer->data = malloc(size);
        buffer->capacity = buffer->data ? size : 0;
    }
    return buffer->data != NULL;
}

/* NULL if the ticket's records are to be dropped. */
static OpenBatch *batch_for(uint32_t number, uint64_t now_ns) {
    OpenBatch *unused = NULL, *stalest = NULL;
    for (OpenBatch *open = open_batches; open < open_batches + OPEN_BATCHES; open++) {
        if (!open->work.ticket) {
            unused = unused ? unused : open;
        } else if (open->work.ticket->number == number) {
            open->touched_ns = now_ns;
            return open;
        } else if (!stalest || open->touched_ns < stalest->touched_ns) {
            stalest = open;
        }
    }
    Ticket *ticket = ticket_find(number);
    if (!ticket)
        return NULL;
    if (!unused)
        packers_take(&(unused = stalest)->work);
    if (!reserve(&unused->work.batch.accesses, accesses_bytes) ||
        !reserve(&unused->work.batch.addresses, addresses_bytes)) {
        tickets_stop("there was no memory for its accesses");
        ticket_release(ticket);
        return NULL;
    }
    unused->work.ticket = ticket;
    unused->opened_ns = unused->touched_ns = now_ns;
    return unused;
}

/* Without a loop, so that the record stays in registers. */
static inline bool peek_access(const RingReader *reader, RingAccess *record) {
    const volatile uint64_t *at = ring_record(reader);
    const uint64_t units[ACCESS_UNITS] = {at[0], at[1], at[2], at[3], at[4], at[5]};
    memcpy(record, units, sizeof units);
    return units[0] && units[1] && units[2] && units[3] && units[4] && units[5];
}

/* As if it were strided. Field by field: copying a struct that was just built stalls the CPU. */
static inline void decode(const RingAccess *record, const LaunchSizes *sizes, Access *access) {
    uint32_t x = record->thread & 0xffff, y = record->thread >> 16 & 0x3ff;
    uint32_t thread = x + sizes->block[0] * (y + sizes->block[1] * (record->thread >> 26));
    uint64_t row = record->block_y + (uint64_t)sizes->grid[1] * record->block_z;
    int64_t highest_lane = WARP_SIZE - 1 - __builtin_clz(record->mask);
    access->time_ns = record->time_ns;
    access->block = (record->block_x & ~RING_MARK_32) + sizes->grid[0] * row;
    access->base = (record->address & ~RING_MARK_64) - (uint64_t)(highest_lane * record->stride);
    access->stride = record->stride;
    access->site = record->what >> 4;
    access->mask = record->mask;
    access->latency = (record->place & ~RING_MARK_32) >> SM_BITS;
    access->sm = record->place & ((1 << SM_BITS) - 1);
    access->warp = (uint8_t)(thread / WARP_SIZE);
    access->space = record->what >> 2 & 3;
    access->listed = false;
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

static void add(TicketBatch *work, const RingAccess *record, const uint64_t *marked,
                unsigned listed) {
    Buffer *accesses = &work->batch.accesses, *list = &work->batch.addresses;
    Access *access = (Access *)(void *)(accesses->data + accesses->size);
    uint64_t *addresses = (uint64_t *)(void *)(list->data + list->size);
    decode(record, &work->ticket->sizes, access);
    access->listed = listed != 0;
    for (unsigned i = 0; i < listed; i++)
        addresses[i] = marked[i] & ~RING_MARK_64;
    if (work->ticket->filtered)
        listed = filter(&work->ticket->kept, access, addresses);
    accesses->size += access->mask ? sizeof *access : 0;
    list->size += listed * sizeof *addresses;
    work->records++;
}

/* Nearly every record is strided, of the launch before it, and unfiltered. Returns how many were.
 */
static unsigned add_run(TicketBatch *work, RingReader *shared_reader, size_t most) {
    RingReader reader = *shared_reader;
    const LaunchSizes sizes = work->ticket->sizes;
    const uint32_t number = work->ticket->number;
    Buffer *accesses = &work->batch.accesses;
    size_t room = (accesses_bytes - accesses->size) / sizeof(Access);
    Access *first = (Access *)(void *)(accesses->data + accesses->size), *next = first;
    const Access *end = first + (room < most ? room : most);
    for (RingAccess record; next < end && peek_access(&reader, &record) &&
                            record.ticket == number && ring_form(record.what) == RING_STRIDED &&
                            record.mask;) {
        __builtin_prefetch((const char *)ring_record(&reader) + PREFETCH_BYTES, 1);
        __builtin_prefetch((const char *)next + PREFETCH_BYTES, 1);
        ring_skip(&reader, ACCESS_UNITS);
        decode(&record, &sizes, next++);
    }
    unsigned count = (unsigned)(next - first);
    accesses->size += count * sizeof(Access);
    work->records += count;
    *shared_reader = reader;
    return count;
}

static bool is_full(const AccessBatch *batch) {
    return batch->accesses.size == accesses_bytes ||
           batch->addresses.size + WARP_SIZE * sizeof(uint64_t) > addresses_bytes;
}

unsigned ring_accesses_read(RingReader *reader) {
    uint64_t now_ns = background_now_ns();
    OpenBatch *open = NULL;
    uint32_t number = 0;
    unsigned records = 0;
    for (RingAccess record; records < RING_PASS_RECORDS && peek_access(reader, &record);
         records++) {
        RingForm form = ring_form(record.what);
        uint64_t addresses[WARP_SIZE];
        unsigned listed = form == RING_LISTED ? (unsigned)__builtin_popcount(record.mask) : 0;
        if ((form != RING_STRIDED && form != RING_LISTED) || !record.mask) {
            tickets_stop(RING_DAMAGED);
            break;
        }
        if (!ring_peek(reader, ACCESS_UNITS, listed, addresses))
            break;
        ring_skip(reader, ACCESS_UNITS + listed);
        if (record.ticket != number)
            open = batch_for(number = record.ticket, now_ns);
        if (!open)
            continue;
        add(&open->work, &record, addresses, listed);
        if (!listed && !open->work.ticket->filtered)
            records += add_run(&open->work, reader, RING_PASS_RECORDS - 1 - records);
        if (is_full(&open->work.batch)) {
            packers_take(&open->work);
            open = NULL;
            number = 0;
        }
    }
    return records;
}

bool ring_accesses_flush(void) {
    uint64_t now_ns = background_now_ns();
    bool all_handed_on = true;
    for (OpenBatch *open = open_batches; open < open_batches + OPEN_BATCHES; open++) {
        if (open->work.ticket &&
            (now_ns > open->touched_ns + IDLE_NS || now_ns > open->opened_ns + OLDEST_NS))
            packers_take(&open->work);
        all_handed_on &= !open->work.ticket;
    }
    return all_handed_on && packers_are_idle();
}
