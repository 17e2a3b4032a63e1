#include "agent/packers.h"

#include "agent/ring_decoding.h"
#include "agent/session.h"
#include "os/background.h"

enum {
    SPARE_BATCHES = 4,
    MAX_THREADS = PACKERS_MAX_BATCHES - SPARE_BATCHES
};

typedef struct {
    TicketBatch work;
    size_t records; /* that it came with */
    Buffer payload;
    bool packed, done;
} Job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_work = PTHREAD_COND_INITIALIZER, one_sent = PTHREAD_COND_INITIALIZER;
static Job queue[PACKERS_MAX_BATCHES];
static unsigned queue_length;
static uint64_t queued, begun, sent; /* batches, ever */
static uint64_t bytes_left;          /* belongs to the thread that is sending */

/* The payload of its WIRE_ACCESSES; empty if it has no access. */
static bool pack(AccessCodec *codec, const TicketBatch *work, Buffer *payload) {
    size_t count = BUFFER_COUNT(&work->batch.accesses, Access);
    payload->size = 0;
    if (count)
        BUFFER_PUSH(payload, WireAccesses, work->ticket->number, (uint32_t)count);
    return !count || (accesses_pack(codec, &work->batch, payload) && !payload->failed);
}

static void keep_first(AccessBatch *batch, size_t count) {
    const Access *accesses = BUFFER_ITEMS(&batch->accesses, Access);
    batch->accesses.size = count * sizeof(Access);
    batch->addresses.size = 0;
    for (size_t i = 0; i < count; i++)
        if (accesses[i].listed)
            batch->addresses.size += access_lane_count(&accesses[i]) * sizeof(uint64_t);
}

/* The batch that crosses the size limit is cut to fit, so that even a small limit keeps some.
 * Returns whether it was sent whole; if not, nothing more is. */
static bool send_in_turn(AccessCodec *codec, TicketBatch *work, Buffer *payload, bool packed) {
    bool whole = payload->size <= bytes_left;
    while (packed && payload->size > bytes_left) {
        size_t count = BUFFER_COUNT(&work->batch.accesses, Access);
        keep_first(&work->batch, count * bytes_left / payload->size * 15 / 16);
        packed = pack(codec, work, payload);
    }
    if (packed && payload->size) {
        ticket_send_block(work->ticket, buffer_span(payload));
        bytes_left -= payload->size;
    }
    if (!packed || !whole)
        tickets_stop(packed ? size_limit_reason : "there was no memory to pack its accesses");
    return packed && whole;
}

/* Under the lock. No thread waits for its turn: the one that finds the oldest batch done sends it.
 */
static void send_those_done(AccessCodec *codec) {
    for (Job *job; (job = &queue[sent % queue_length])->done;) {
        job->done = false;
        pthread_mutex_unlock(&lock);
        if (!tickets_why_stopped() &&
            send_in_turn(codec, &job->work, &job->payload, job->packed && codec))
            job->work.ticket->settled += job->records;
        ticket_release(job->work.ticket);
        pthread_mutex_lock(&lock);
        sent++;
        pthread_cond_signal(&one_sent);
    }
}

static void *keep_packing(void *unused) {
    AccessCodec *codec = access_codec_new();
    pthread_mutex_lock(&lock);
    for (;;) {
        while (begun == queued)
            pthread_cond_wait(&more_work, &lock);
        Job *job = &queue[begun++ % queue_length];
        pthread_mutex_unlock(&lock);
        job->records = BUFFER_COUNT(&job->work.batch.accesses, RingAccess);
        ring_decode(&job->work.batch, job->work.ticket);
        job->packed = codec && !tickets_why_stopped() && pack(codec, &job->work, &job->payload);
        pthread_mutex_lock(&lock);
        job->done = true;
        send_those_done(codec);
    }
    return unused;
}

/* Packing is most of a trace's work, so it gets three cores in four. */
bool packers_start(uint64_t max_bytes) {
    unsigned wanted = background_worker_count(MAX_THREADS * 2 / 3) * 3 / 2;
    bytes_left = max_bytes;
    unsigned threads = 0;
    while (threads < wanted && background_start(keep_packing, "warpmeter-pack"))
        threads++;
    queue_length = threads + SPARE_BATCHES;
    return threads != 0;
}

void packers_take(TicketBatch *full) {
    pthread_mutex_lock(&lock);
    while (queued - sent == queue_length)
        pthread_cond_wait(&one_sent, &lock);
    TicketBatch *place = &queue[queued++ % queue_length].work;
    AccessBatch emptied = place->batch;
    emptied.accesses.size = emptied.addresses.size = 0;
    *place = *full;
    *full = (TicketBatch){.batch = emptied};
    pthread_cond_signal(&more_work);
    pthread_mutex_unlock(&lock);
}

bool packers_are_idle(void) {
    pthread_mutex_lock(&lock);
    bool idle = sent == queued;
    pthread_mutex_unlock(&lock);
    return idle;
}
