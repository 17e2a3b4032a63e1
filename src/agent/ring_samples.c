#include "agent/ring_samples.h"

#include "agent/tickets.h"

#define PREFETCH_UNITS 128
#define MAX_LINES 63
_Static_assert(1 + MAX_LINES <= RING_SLACK_UNITS, "whatever its count says, a record is in bounds");

static void add_lines(Ticket *ticket, uint32_t what, const RingLine *lines, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        simulation_add(&ticket->simulation, (LineSample){.line = lines[i].line,
                                                         .site = lines[i].what >> 10,
                                                         .sm = (uint16_t)(what >> 16),
                                                         .level = (uint8_t)(what >> 8),
                                                         .sectors = lines[i].what & 0xf,
                                                         .lanes = lines[i].what >> 4 & 0x3f});
}

/* Once for many records: an atomic addition waits until all earlier stores have reached the cache.
 */
static void settle(Ticket *ticket, unsigned records) {
    if (!ticket)
        return;
    ticket->settled += records;
    ticket_release(ticket);
}

unsigned ring_samples_read(RingReader *reader) {
    Ticket *ticket = NULL;
    uint32_t number = 0;
    unsigned records = 0, first_of_ticket = 0;
    for (RingSamples samples; records < RING_PASS_RECORDS && ring_peek(reader, 0, 1, &samples);
         records++) {
        RingLine lines[MAX_LINES];
        unsigned count = samples.what >> 2 & MAX_LINES;
        if (ring_form(samples.what) != RING_SAMPLES) {
            tickets_stop(RING_DAMAGED);
            break;
        }
        if (!ring_peek(reader, 1, count, lines))
            break;
        ring_skip(reader, 1 + count);
        __builtin_prefetch(ring_record(reader) + PREFETCH_UNITS);
        if (samples.ticket != number) {
            settle(ticket, records - first_of_ticket);
            first_of_ticket = records;
            ticket = ticket_find(number = samples.ticket);
        }
        if (ticket)
            add_lines(ticket, samples.what, lines, count);
    }
    settle(ticket, records - first_of_ticket);
    return records;
}
