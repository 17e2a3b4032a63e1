#include "agent/parcels.h"

#include "agent/clock.h"
#include "agent/history.h"
#include "agent/session.h"
#include "rewrite/stamps.h"

#define MOST_WARPS_PER_SM 64

Parcel parcel_unwanted(Kernel *kernel) {
    Parcel parcel = {.launch = session_launch_count() - 1,
                     .counted = kernel && !kernel->stamps ? kernel : NULL};
    if (parcel.counted)
        kernel_retain(kernel);
    return parcel;
}

Parcel parcel_announce(Kernel *kernel, WireLaunch event, Ticket *ticket) {
    Parcel parcel = parcel_unwanted(kernel);
    event.outcome = kernel->stamps ? WIRE_TIMED : kernel->traces ? WIRE_TRACED : WIRE_COUNTED;
    parcel.launch = history_announce(kernel, event, "");
    if (kernel->traces) {
        WireTicket named = {parcel.launch, ticket->timer_offset_ns, ticket->number, 0};
        session_send(WIRE_TICKET, SESSION_SPAN(named), NULL);
    }
    parcel.wanted = true;
    parcel.ticket = ticket;
    parcel.blocks = volume(event.grid);
    parcel.threads_per_block = volume(event.block);
    return parcel;
}

static uint64_t ring_word(const Parcel *parcel, const uint64_t *words, unsigned counter) {
    return words[parcel->counted->ring_counter + counter];
}

bool parcel_is_complete(const Parcel *parcel, const uint64_t *words) {
    return !parcel->ticket || tickets_why_stopped() ||
           parcel->ticket->settled >= ring_word(parcel, words, RING_COUNTER_RECORDS);
}

/* Fails unless all its records were read, or the size limit cut them short. */
static bool check_records(const Parcel *parcel, const uint64_t *words, bool *cut_short,
                          Status *status) {
    const Ticket *ticket = parcel->ticket;
    uint64_t settled = ticket->settled, records = ring_word(parcel, words, RING_COUNTER_RECORDS);
    *cut_short = settled < records;
    if (settled > records || ring_word(parcel, words, RING_COUNTER_TICKET) >> 32 != ticket->number)
        return status_fail(status, "its counters contradict its records");
    return !*cut_short || tickets_why_stopped() == size_limit_reason ||
           status_fail(status, "%s", tickets_why_stopped());
}

/* Leaves a WIRE_COUNTS in `event`, and returns its values. */
static uint64_t *evaluate(const Parcel *parcel, const uint64_t *words, Buffer *event,
                          Status *status) {
    const Formula *formula = &parcel->counted->formula;
    event->size = 0;
    BUFFER_PUSH(event, WireCounts, parcel->launch);
    uint64_t *values = buffer_extend(event, formula->slot_count * sizeof *values);
    if (!values)
        status_set(status, "out of memory");
    return values && formula_evaluate(formula, words, parcel->blocks, parcel->threads_per_block,
                                      values, status)
               ? values
               : NULL;
}

void parcels_prepare(const Parcel *parcels, size_t count) {
    Simulation *simulations[PARCELS_AT_ONCE];
    size_t modelled = 0;
    for (size_t i = 0; i < count; i++)
        if (parcels[i].ticket && !parcels[i].counted->traces)
            simulations[modelled++] = &parcels[i].ticket->simulation;
    if (modelled)
        simulations_finish(simulations, modelled);
}

static void send_trace_end(const Parcel *parcel, const uint64_t *words, bool cut_short) {
    uint64_t start = ~ring_word(parcel, words, RING_COUNTER_START);
    uint64_t end = ring_word(parcel, words, RING_COUNTER_END);
    WireTraceEnd event = {.launch = parcel->launch,
                          .start_ns = start + (uint64_t)parcel->ticket->timer_offset_ns,
                          .duration_ns = end > start ? end - start : 0,
                          .requests = ring_word(parcel, words, RING_COUNTER_RECORDS),
                          .thread_cycles = ring_word(parcel, words, RING_COUNTER_THREAD_CYCLES),
                          .probe_cycles = ring_word(parcel, words, RING_COUNTER_PROBE_CYCLES),
                          .cut_short = cut_short};
    session_send(WIRE_TRACE_END, SESSION_SPAN(event), NULL);
}

/* A trace has no counts to send, but they prove that every warp ran its probes. */
static bool send_counted(const Parcel *parcel, const uint64_t *words, Status *status) {
    static Buffer event;
    bool cut_short = false;
    uint64_t *values = evaluate(parcel, words, &event, status);
    if (!values || (parcel->ticket && !check_records(parcel, words, &cut_short, status)))
        return false;
    if (parcel->ticket && parcel->counted->traces) {
        if (!ring_word(parcel, words, RING_COUNTER_START))
            return status_fail(status, "its twin did not stamp its start");
        send_trace_end(parcel, words, cut_short);
        return true;
    }
    if (parcel->ticket && !simulation_write(&parcel->ticket->simulation, values))
        return status_fail(status, "there was no memory for its model of the caches");
    session_send(WIRE_COUNTS, buffer_span(&event), NULL);
    return true;
}

/* Each warp's time is a nanosecond short, and on a coarse timer often nothing. A twin that could
 * not time its warps leaves 0, and a warp that did not exit leaves something huge. */
static void send_residence(const Parcel *parcel, uint64_t warp_ns, uint64_t busy_ns) {
    uint64_t warps = parcel->blocks * (round_up(parcel->threads_per_block, WARP_SIZE) / WARP_SIZE);
    WireResidence residence = {parcel->launch, warp_ns * residence_step(warps) + warps, busy_ns};
    if (warp_ns && busy_ns && warp_ns / MOST_WARPS_PER_SM <= busy_ns)
        session_send(WIRE_RESIDENCE, SESSION_SPAN(residence), NULL);
}

static bool send_time(const Parcel *parcel, CUcontext context, bool context_lives,
                      const uint64_t *words, Status *status) {
    uint64_t start = words[0], end = words[1];
    if (!start || end < start)
        return status_fail(status, "its twin did not stamp both its start and its end");
    WireTime time = {
        .launch = parcel->launch, .duration_ns = end - start, .method = WIRE_BY_STAMPS};
    if (!clock_to_host(context, start, context_lives, &time.start_ns))
        return status_fail(status, "the GPU's timer could not be compared with the host's");
    session_send(WIRE_TIME, SESSION_SPAN(time), NULL);
    if (session_measures_residence())
        send_residence(parcel, words[2], words[3]);
    return true;
}

static void finish(const Parcel *parcel, const char *loss) {
    WireLost lost = {parcel->launch};
    if (parcel->ticket)
        ticket_close(parcel->ticket);
    if (parcel->wanted && loss)
        session_send(WIRE_LOST, SESSION_SPAN(lost), loss);
    if (parcel->counted)
        kernel_release(parcel->counted);
}

void parcel_lose(const Parcel *parcel, const char *reason) {
    finish(parcel, reason);
}

void parcel_deliver(const Parcel *parcel, CUcontext context, bool context_lives,
                    const uint64_t *words) {
    Status status;
    bool sent = !parcel->wanted ||
                (parcel->counted ? send_counted(parcel, words, &status)
                                 : send_time(parcel, context, context_lives, words, &status));
    finish(parcel, sent ? NULL : status.message);
}
