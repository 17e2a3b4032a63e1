#include "remote/link.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Above any command line. */
#define MAX_PAYLOAD_SIZE (16u << 20)
#define BUSY_SIZE ((size_t)4 * LINK_CHUNK_SIZE)

/* Every CPU that warpmeter runs on is little-endian, with the same layout of structures. */
typedef struct {
    uint32_t kind, size;
} Header;

void link_open(Link *link, int in, int out) {
    *link = (Link){.in = in, .out = out};
    fcntl(in, F_SETFL, O_NONBLOCK);
    fcntl(out, F_SETFL, O_NONBLOCK);
}

void link_close(Link *link) {
    if (link->in >= 0) {
        close(link->in);
        close(link->out);
    }
    buffer_clear(&link->received);
    buffer_clear(&link->unsent);
    *link = (Link){.in = -1, .out = -1, .ended = true};
}

void link_send(Link *link, FrameKind kind, Span payload) {
    if (link->ended)
        return;
    BUFFER_PUSH(&link->unsent, Header, kind, (uint32_t)payload.size);
    buffer_append(&link->unsent, payload.data, payload.size);
}

void link_send_text(Link *link, FrameKind kind, const char *text) {
    link_send(link, kind, (Span){(const uint8_t *)text, strlen(text) + 1});
}

long link_send_from(Link *link, FrameKind kind, int descriptor) {
    uint8_t bytes[LINK_CHUNK_SIZE];
    ssize_t size = read(descriptor, bytes, sizeof bytes);
    if (size > 0)
        link_send(link, kind, (Span){bytes, (size_t)size});
    return size;
}

bool link_is_busy(const Link *link) {
    return link->unsent.size >= BUSY_SIZE;
}

bool link_next(Link *link, Frame *frame) {
    Span received = buffer_span(&link->received);
    Header header;
    if (!span_read(received, link->taken, &header, sizeof header))
        return false;
    if (header.kind >= FRAME_KIND_COUNT || header.size > MAX_PAYLOAD_SIZE) {
        link->garbled = link->ended = true;
        return false;
    }
    if (!span_slice(received, link->taken + sizeof header, header.size, &frame->payload))
        return false;
    frame->kind = (FrameKind)header.kind;
    link->taken += sizeof header + header.size;
    return true;
}

const char *frame_text(const Frame *frame) {
    const char *text = span_string(frame->payload, 0);
    return text ? text : "";
}

void link_watch(const Link *link, struct pollfd watched[2]) {
    watched[0] = (struct pollfd){.fd = link->ended ? -1 : link->in, .events = POLLIN};
    watched[1] = (struct pollfd){.fd = link->ended || !link->unsent.size ? -1 : link->out,
                                 .events = POLLOUT};
}

void buffer_drop_front(Buffer *buffer, size_t size) {
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size;
}

void link_exchange(Link *link) {
    if (link->ended)
        return;
    if (link->unsent.size) {
        ssize_t size = write(link->out, link->unsent.data, link->unsent.size);
        /* After a failure, the other end's last words are still to be read. */
        if (size >= 0 || errno != EAGAIN)
            buffer_drop_front(&link->unsent, size < 0 ? link->unsent.size : (size_t)size);
    }
    buffer_drop_front(&link->received, link->taken);
    link->taken = 0;
    uint8_t bytes[LINK_CHUNK_SIZE];
    ssize_t size = read(link->in, bytes, sizeof bytes);
    if (size > 0)
        buffer_append(&link->received, bytes, (size_t)size);
    link->ended =
        size == 0 || (size < 0 && errno != EAGAIN) || link->received.failed || link->unsent.failed;
}
