#include "agent/ring_accesses.h"

#include "agent/packers.h"
#include "agent/ring_runs.h"
#include "os/background.h"

#include <stdlib.h>

enum {
    OPEN_BATCHES = 16, /* with more launches running at once, blocks only get smaller */
    BATCH_ACCESSES = ACCESS_BATCH_CAPACITY / 2,
    ADDRESSES_PER_ACCESS = 4, /* of room in a batch */
    IDLE_NS = 2000000,
    OLDEST_NS = 200000000,
};

typedef struct {
    TicketBatch work; /* its ticket is NULL while it is free */
    uint64_t opened_ns, touched_ns;
} OpenBatch;

static OpenBatch open_batches[OPEN_BATCHES];
static size_t records_bytes, addresses_bytes; /* of a full batch */

bool ring_accesses_start(uint64_t batch_bytes, uint64_t max_packed_bytes) {
    const size_t address_room = ADDRESSES_PER_ACCESS * sizeof(uint64_t);
    /* A packer's output and working memory count as two more batches. */
    uint64_t count = batch_bytes / (OPEN_BATCHES + 3 * PACKERS_MAX_BATCHES) /
                     (sizeof(RingAccess) + address_room);
    count = count < WARP_SIZE ? WARP_SIZE : count > BATCH_ACCESSES ? BATCH_ACCESSES : count;
    records_bytes = count * sizeof(RingAccess);
    addresses_bytes = count * address_room;
    return packers_start(max_packed_bytes);
}

/* Records are then written in place, with no check for each. */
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
    if (!reserve(&unused->work.batch.accesses, records_bytes) ||
        !reserve(&unused->work.batch.addresses, addresses_bytes)) {
        tickets_stop("there was no memory for its accesses");
        ticket_release(ticket);
        return NULL;
    }
    unused->work.ticket = ticket;
    unused->opened_ns = unused->touched_ns = now_ns;
    return unused;
}

/* Nearly every record is strided, and of the launch before it. Returns how many it took. */
static size_t take_run(TicketBatch *work, RingReader *reader) {
    Buffer *records = &work->batch.accesses;
    size_t count = ring_take_run(reader, work->ticket->number, records->data + records->size,
                                 (records_bytes - records->size) / sizeof(RingAccess));
    records->size += count * sizeof(RingAccess);
    return count;
}

static bool is_full(const AccessBatch *batch) {
    return batch->accesses.size == records_bytes ||
           batch->addresses.size + WARP_SIZE * sizeof(uint64_t) > addresses_bytes;
}

unsigned ring_accesses_read(RingReader *reader) {
    uint64_t now_ns = background_now_ns();
    OpenBatch *open = NULL;
    uint32_t number = 0;
    unsigned count = 0;
    for (RingAccess record;
         count < RING_PASS_RECORDS && ring_peek(reader, 0, RING_ACCESS_UNITS, &record);) {
        RingForm form = ring_form(record.what);
        uint64_t addresses[WARP_SIZE];
        unsigned listed = form == RING_LISTED ? (unsigned)__builtin_popcount(record.mask) : 0;
        if ((form != RING_STRIDED && form != RING_LISTED) || !record.mask) {
            tickets_stop(RING_DAMAGED);
            break;
        }
        if (!ring_peek(reader, RING_ACCESS_UNITS, listed, addresses))
            break;
        ring_skip(reader, RING_ACCESS_UNITS + listed);
        count++;
        if (record.ticket != number)
            open = batch_for(number = record.ticket, now_ns);
        if (!open)
            continue;
        buffer_append(&open->work.batch.accesses, &record, sizeof record);
        buffer_append(&open->work.batch.addresses, addresses, listed * sizeof *addresses);
        count += (unsigned)take_run(&open->work, reader);
        if (is_full(&open->work.batch)) {
            packers_take(&open->work);
            open = NULL;
            number = 0;
        }
    }
    return count;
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
