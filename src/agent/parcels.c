#include "agent/parcels.h"

#include "agent/clock.h"
#include "agent/session.h"

static uint64_t volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

Parcel parcel_unwanted(Kernel *kernel) {
    Parcel parcel = {.launch = session_launch_count() - 1,
                     .counted = kernel && !kernel->stamps ? kernel : NULL};
    if (parcel.counted)
        kernel_retain(kernel);
    return parcel;
}

Parcel parcel_announce(Kernel *kernel, WireLaunch event) {
    Parcel parcel = parcel_unwanted(kernel);
    event.outcome = kernel->stamps ? WIRE_TIMED : WIRE_COUNTED;
    parcel.launch = session_announce_launch(event, "");
    parcel.wanted = true;
    parcel.blocks = volume(event.grid);
    parcel.threads_per_block = volume(event.block);
    return parcel;
}

static bool send_counts(const Parcel *parcel, const uint64_t *words, Status *status) {
    static Buffer event;
    const Formula *formula = &parcel->counted->formula;
    event.size = 0;
    BUFFER_PUSH(&event, WireCounts, parcel->launch);
    uint64_t *values = buffer_extend(&event, formula->slot_count * sizeof *values);
    if (!values)
        return status_no_memory(status);
    if (!formula_evaluate(formula, words, parcel->blocks, parcel->threads_per_block, values,
                          status))
        return false;
    session_send(WIRE_COUNTS, buffer_span(&event), NULL);
    return true;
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
    return true;
}

void parcel_lose(const Parcel *parcel, const char *reason) {
    WireLost lost = {parcel->launch};
    if (parcel->wanted)
        session_send(WIRE_LOST, SESSION_SPAN(lost), reason);
    if (parcel->counted)
        kernel_release(parcel->counted);
}

void parcel_deliver(const Parcel *parcel, CUcontext context, bool context_lives,
                    const uint64_t *words) {
    Status status;
    if (parcel->wanted &&
        !(parcel->counted ? send_counts(parcel, words, &status)
                          : send_time(parcel, context, context_lives, words, &status)))
        parcel_lose(parcel, status.message);
    else if (parcel->counted)
        kernel_release(parcel->counted);
}
