/* The events of a trace. */
#include <inttypes.h>

#include "base/bisect.h"
#include "base/text.h"
#include "store/stream_state.h"

typedef struct {
    uint32_t number;
    bool announced, ended;
    TraceRow row;
} Ticket;

static bool skip_strings(Span payload, size_t *at, uint32_t count, Buffer *strings) {
    for (uint32_t i = 0; i < count; i++) {
        const char *text = span_string(payload, *at);
        if (!text)
            return false;
        BUFFER_PUSH(strings, const char *, text);
        *at += strlen(text) + 1;
    }
    return true;
}

static bool check_site(const WireSites *header, WireSite site, Status *status) {
    if (site.function >= header->function_count || site.kind >= ACCESS_KINDS ||
        site.width > MAX_ACCESS_WIDTH ||
        (site.file != WIRE_NONE && site.file >= header->file_count))
        return status_fail(status,
                           "a site is out of range: function %u, file %u, kind %u, width %u",
                           site.function, site.file, site.kind, site.width);
    return memchr(site.opcode, 0, sizeof site.opcode) ||
           status_fail(status, "an opcode has no end");
}

static bool parse_sites(Span payload, SitesEvent *sites, Status *status) {
    WireSites *header = &sites->header;
    if (!span_read(payload, 0, header, sizeof *header) ||
        !span_slice(payload, sizeof *header, payload.size - sizeof *header, &sites->body))
        return status_fail(status, "a kernel's sites are cut short");
    size_t at = header->site_count * sizeof(WireSite);
    if (at > sites->body.size ||
        !skip_strings(sites->body, &at, header->function_count, &sites->names) ||
        !skip_strings(sites->body, &at, header->file_count, &sites->names))
        return status_fail(status, "a kernel's sites are cut short");
    for (uint32_t i = 0; i < header->site_count; i++)
        if (!check_site(header, sites_event_at(sites, i), status))
            return false;
    return lines_event_parse(sites->body, at, header->site_count, &sites->lines, status) &&
           (!sites->names.failed || status_no_memory(status));
}

bool stream_on_sites(EventStream *stream, Span payload, Status *status) {
    SitesEvent sites = {0};
    uint32_t index;
    bool valid =
        parse_sites(payload, &sites, status) &&
        stream_find_kernel(stream, sites.header.kernel, &index, status) &&
        (kernel_at(stream, index)->sites == WIRE_NONE ||
         status_fail(status, "the sites of kernel %u were sent twice", sites.header.kernel));
    if (valid)
        kernel_at(stream, index)->sites = recorder_add_sites(stream->recorder, &sites);
    buffer_clear(&sites.names);
    return valid;
}

/* Opens the ticket if it is not open. NULL for lack of memory. */
static Ticket *ticket_for(EventStream *stream, uint32_t number) {
    size_t count = BUFFER_COUNT(&stream->tickets, Ticket), place = 0;
    Ticket *tickets = BUFFER_ITEMS(&stream->tickets, Ticket);
    BISECT(place, count, tickets[place].number < number);
    if (place == count || tickets[place].number != number) {
        if (!buffer_extend(&stream->tickets, sizeof *tickets))
            return NULL;
        tickets = BUFFER_ITEMS(&stream->tickets, Ticket);
        memmove(tickets + place + 1, tickets + place, (count - place) * sizeof *tickets);
    } else if (tickets[place].ended) {
        stream->ended_ticket_count--;
    } else {
        return &tickets[place];
    }
    tickets[place] = (Ticket){.number = number, .row = recorder_begin_trace(stream->recorder)};
    return &tickets[place];
}

static TraceRow end_ticket(EventStream *stream, uint32_t number) {
    Ticket *ticket = ticket_for(stream, number), *tickets = BUFFER_ITEMS(&stream->tickets, Ticket);
    TraceRow row = ticket->row;
    ticket->ended = true;
    size_t count = BUFFER_COUNT(&stream->tickets, Ticket), kept = 0;
    if (++stream->ended_ticket_count <= count / 2)
        return row;
    for (size_t i = 0; i < count; i++)
        if (!tickets[i].ended)
            tickets[kept++] = tickets[i];
    stream->tickets.size = kept * sizeof *tickets;
    stream->ended_ticket_count = 0;
    return row;
}

bool stream_on_ticket(EventStream *stream, Span payload, Status *status) {
    WireTicket event;
    if (!event_unpack(payload, &event, sizeof event, NULL, 0, status))
        return false;
    Waiting *waiting = stream_find_waiting(stream, event.launch, status);
    if (!waiting)
        return false;
    if (waiting->outcome != WIRE_TRACED || waiting->ticket != WIRE_NONE ||
        event.ticket == WIRE_NONE)
        return status_fail(status, "launch %" PRIu64 " expects no such ticket", event.launch);
    uint32_t sites = kernel_at(stream, waiting->kernel)->sites;
    if (sites == WIRE_NONE)
        return status_fail(status, "a ticket came before its kernel's sites");
    Ticket *ticket = ticket_for(stream, event.ticket);
    if (!ticket)
        return status_no_memory(status);
    if (ticket->announced)
        return status_fail(status, "ticket %u is in use", event.ticket);
    ticket->announced = true;
    ticket->row.sites = sites;
    ticket->row.timer_offset_ns = event.timer_offset_ns;
    waiting->ticket = event.ticket;
    return true;
}

bool stream_on_accesses(EventStream *stream, Span payload, Status *status) {
    WireAccesses event;
    if (payload.size <= sizeof event || !span_read(payload, 0, &event, sizeof event))
        return status_fail(status, "a block of accesses is cut short");
    if (event.access_count > ACCESS_BATCH_CAPACITY)
        return status_fail(status, "a block claims %u accesses", event.access_count);
    Ticket *ticket = ticket_for(stream, event.ticket);
    if (!ticket)
        return status_no_memory(status);
    recorder_add_block(stream->recorder, &ticket->row, event.access_count,
                       (Span){payload.data + sizeof event, payload.size - sizeof event});
    return true;
}

bool stream_on_trace_end(EventStream *stream, Span payload, Status *status) {
    WireTraceEnd end;
    if (!event_unpack(payload, &end, sizeof end, NULL, 0, status) ||
        (end.duration_ns && !stream_check_time(stream, end.start_ns, end.duration_ns, status)))
        return false;
    Waiting *waiting = stream_find_waiting(stream, end.launch, status);
    if (!waiting)
        return false;
    if (waiting->ticket == WIRE_NONE)
        return status_fail(status, "the trace of launch %" PRIu64 " ended before its ticket came",
                           end.launch);
    TraceRow row = end_ticket(stream, waiting->ticket);
    recorder_end_traced(stream->recorder, waiting->row, &row, &end, "");
    stream_end_waiting(stream, waiting);
    return true;
}

bool stream_salvage_trace(EventStream *stream, const Waiting *waiting, const char *reason) {
    if (waiting->ticket == WIRE_NONE)
        return false;
    TraceRow row = end_ticket(stream, waiting->ticket);
    if (row.accesses)
        recorder_end_traced(stream->recorder, waiting->row, &row, NULL,
                            *reason ? reason : "no reason was given");
    return row.accesses != 0;
}

void stream_close_tickets(EventStream *stream) {
    uint64_t orphans = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&stream->tickets, Ticket); i++) {
        const Ticket *ticket = &BUFFER_ITEMS(&stream->tickets, Ticket)[i];
        orphans += ticket->ended ? 0 : ticket->row.accesses;
    }
    buffer_clear(&stream->tickets);
    if (!orphans)
        return;
    Status notice;
    status_set(
        &notice, "process %u sent %" PRIu64 " %s without naming the launch, so no report shows %s",
        stream->pid, orphans, plural(orphans, "access", "accesses"), plural(orphans, "it", "them"));
    recorder_add_notice(stream->recorder, notice.message);
}
