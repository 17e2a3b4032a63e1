#include "agent/batches.h"

#include "agent/streams.h"
#include "os/background.h"

enum {
    /* A program that dies loses the launches of no more than this long. */
    LONGEST_BATCH_NS = 20000000,
    /* A timed program that waits after every kernel should not pay for a collector each time,
     * once it has shown itself to be more than a few launches. */
    SHORT_RUN = 64,
    LEAST_FETCH_GAP_NS = 1000000,
    /* A batch of counts holds at most this part of the run so far, so a short run risks nothing. */
    RUN_DIVISOR = 4,
};

/* The latest launches of the process that all went to one stream. Threads may race to count. */
static _Atomic uint64_t run_stream, run_length;

/* A collector that came after a kernel of another stream could hold its own stream up for ever: the
 * kernel may fill the GPU and wait for that stream's copies, and the legacy stream waits for it. */
void batches_before_launch(uint64_t stream_id) {
    static _Thread_local uint64_t last_stream;
    if (stream_id != last_stream) {
        OutboxFilter others = {.used_by_this_thread = true, .but_stream = &stream_id};
        outboxes_fetch(&others);
        outboxes_await_loose_collectors(&others);
    }
    last_stream = stream_id;
    atomic_store_explicit(&run_length, run_stream == stream_id ? run_length + 1 : 0,
                          memory_order_relaxed);
    atomic_store_explicit(&run_stream, stream_id, memory_order_relaxed);
}

/* A fault takes its whole batch with it, and is likeliest in a kernel's first launch. A thread's
 * own stream cannot be reached once the thread has ended. */
bool batches_leave_out(const Kernel *kernel, CUstream stream, bool is_first_launch) {
    return is_first_launch || stream_launches_block() || kernel->traces ||
           (stream == CU_STREAM_PER_THREAD && !kernel->stamps);
}

bool batches_is_due(const Outbox *outbox, const Kernel *kernel, uint64_t time_ns) {
    return time_ns > outbox_fetched_at_ns(outbox) + LONGEST_BATCH_NS ||
           (!kernel->stamps && outbox_unfetched(outbox) >= run_length / RUN_DIVISOR);
}

/* Counts are then in host memory when the wait returns, whatever the program does next. */
void batches_before_wait(const Hook *hook) {
    if (hook->active && !hook->timing)
        outboxes_fetch(&(OutboxFilter){.used_by_this_thread = true});
}

void batches_after_wait(void) {
    uint64_t gap_ns = run_length < SHORT_RUN ? 0 : LEAST_FETCH_GAP_NS;
    outboxes_fetch(&(OutboxFilter){.used_by_this_thread = true,
                                   .fetched_before_ns = background_now_ns() - gap_ns});
}

/* During a capture nothing can be fetched, and even asking for the stream's id would spoil it. */
bool batches_stream_ending(CUstream stream) {
    if (!stream_runs_now(stream))
        return !outboxes_need_stream(stream);
    uint64_t id = stream_id(stream);
    outboxes_fetch(&(OutboxFilter){.stream = &id});
    return true;
}
