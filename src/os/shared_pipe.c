#include "os/shared_pipe.h"

#include <stdatomic.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "os/background.h"

#define OFFER_MAGIC UINT64_C(0x657069702d6d77ff) /* no stream of events starts with it */

enum {
    CAPACITY = 4 << 20,
    STEP = 256 << 10, /* of reading, and between the writer's checks on the reader */
    FULL_POLL_MICROSECONDS = 100,
    REFUSED = -1,
};

struct PipePages {
    uint64_t made_at_ns; /* in another namespace, the same id is another segment */
    _Alignas(128) _Atomic uint64_t written;
    _Alignas(128) _Atomic uint64_t read;
    _Alignas(128) uint8_t bytes[CAPACITY];
};

typedef struct {
    uint64_t magic, made_at_ns;
    int64_t segment;
} Offer;

static uint64_t least(uint64_t one, uint64_t other) {
    return one < other ? one : other;
}

static void *attach(int segment) {
    void *pages = shmat(segment, NULL, 0);
    return (intptr_t)pages == -1 ? NULL : pages;
}

/* Linux lets others attach a segment that is marked for removal. */
static void *create_segment(size_t size, int *segment) {
    *segment = shmget(IPC_PRIVATE, size, S_IRUSR | S_IWUSR);
    if (*segment < 0)
        return NULL;
    void *pages = attach(*segment);
    shmctl(*segment, IPC_RMID, NULL);
    return pages;
}

static struct shmid_ds facts_of(int segment) {
    struct shmid_ds facts;
    return shmctl(segment, IPC_STAT, &facts) == 0 ? facts : (struct shmid_ds){0};
}

bool pipe_offer(PipeWriter *writer, const Channel *channel) {
    int segment;
    *writer = (PipeWriter){.pages = create_segment(sizeof(PipePages), &segment)};
    if (!writer->pages)
        return false;
    Offer offer = {OFFER_MAGIC, background_now_ns(), segment};
    memset(writer->pages, 0, sizeof(PipePages)); /* so that no launch pays for a page fault */
    writer->pages->made_at_ns = offer.made_at_ns;
    /* A kernel that only imitates Linux may count users otherwise. */
    bool taken = facts_of(segment).shm_nattch == 1 &&
                 channel_send(channel, (Span){(const uint8_t *)&offer, sizeof offer}) &&
                 channel_receive(channel, &writer->reader_token, sizeof writer->reader_token) &&
                 writer->reader_token != REFUSED;
    if (!taken)
        pipe_close_writer(writer);
    return taken;
}

static bool await_room(PipeWriter *writer) {
    for (; facts_of(writer->reader_token).shm_nattch; background_sleep(FULL_POLL_MICROSECONDS)) {
        writer->limit = least(writer->pages->read + CAPACITY, round_up(writer->written + 1, STEP));
        if (writer->limit > writer->written)
            return true;
        pipe_publish(writer);
    }
    return false;
}

/* No step crosses the end of the pages. */
bool pipe_write(PipeWriter *writer, Span bytes) {
    for (size_t done = 0; done < bytes.size;) {
        if (writer->written >= writer->limit && !await_room(writer))
            return false;
        size_t size = least(bytes.size - done, writer->limit - writer->written);
        memcpy(writer->pages->bytes + writer->written % CAPACITY, bytes.data + done, size);
        writer->written += size;
        done += size;
    }
    return true;
}

void pipe_publish(const PipeWriter *writer) {
    atomic_store_explicit(&writer->pages->written, writer->written, memory_order_release);
    buffer_prefetch_room(
        &(Buffer){.data = writer->pages->bytes, .size = writer->written % CAPACITY});
}

void pipe_close_writer(PipeWriter *writer) {
    if (writer->pages)
        shmdt(writer->pages);
    writer->pages = NULL;
}

bool pipe_answer_offer(PipeReader *reader, int socket, Span first_bytes) {
    Offer offer;
    if (first_bytes.size != sizeof offer || !span_read(first_bytes, 0, &offer, sizeof offer) ||
        offer.magic != OFFER_MAGIC)
        return false;
    int token = REFUSED;
    *reader = (PipeReader){.segment = (int)offer.segment};
    if (facts_of(reader->segment).shm_segsz == sizeof(PipePages))
        reader->pages = attach(reader->segment);
    if (reader->pages && reader->pages->made_at_ns == offer.made_at_ns)
        reader->token = create_segment(1, &token);
    if (!reader->token) {
        token = REFUSED;
        pipe_close_reader(reader);
    }
    send(socket, &token, sizeof token, MSG_NOSIGNAL);
    return true;
}

bool pipe_peek(const PipeReader *reader, Span *bytes) {
    bool ended = reader->pages->written == reader->read && facts_of(reader->segment).shm_nattch < 2;
    uint64_t waiting = reader->pages->written - reader->read;
    *bytes = (Span){reader->pages->bytes + reader->read % CAPACITY,
                    least(waiting, STEP - reader->read % STEP)};
    return waiting ? waiting <= CAPACITY : !ended;
}

bool pipe_consume(PipeReader *reader, size_t size) {
    reader->pages->read = reader->read += size;
    return size && reader->read % STEP == 0;
}

void pipe_close_reader(PipeReader *reader) {
    if (reader->pages)
        shmdt(reader->pages);
    if (reader->token)
        shmdt(reader->token);
    *reader = (PipeReader){0};
}
