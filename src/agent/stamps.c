#include "agent/stamps.h"

#include "agent/outboxes.h"
#include "agent/streams.h"
#include "os/background.h"

/* A program that waits after every kernel should not pay for a collector each time. */
#define LEAST_FETCH_GAP_NS 1000000

void stamps_after_wait(void) {
    outboxes_fetch_stamps(
        &(OutboxFilter){.used_by_this_thread = true,
                        .fetched_before_ns = background_now_ns() - LEAST_FETCH_GAP_NS});
}

void stamps_stream_ending(CUstream stream) {
    uint64_t id = stream_id(stream);
    outboxes_fetch_stamps(&(OutboxFilter){.stream = &id});
}
