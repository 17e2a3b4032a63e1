/* The two ends' traffic, as frames over a pair of descriptors. Nothing here blocks. */
#ifndef WARPMETER_REMOTE_LINK_H
#define WARPMETER_REMOTE_LINK_H

#include <poll.h>

#include "base/buffer.h"

/* The most that a frame carries of a stream or a file. */
#define LINK_CHUNK_SIZE 65536
/* How much of stdin may be under way, so that a signal never waits behind unread input. */
#define LINK_INPUT_WINDOW ((size_t)8 * LINK_CHUNK_SIZE)

/* A run has a folder on the target, which outlives the link. Text ends with its terminator. Each
 * request is answered by FRAME_DONE or FRAME_FAILED. */
typedef enum {
    /* Requests of the host. */
    FRAME_CREATE, /* a run's folder; the answer has its path */
    FRAME_RESUME, /* the folder of this path, or for "" the latest; the answer has its path */
    FRAME_PUT,    /* a file of this name, whose FRAME_DATA and FRAME_DONE follow */
    FRAME_GET,    /* a file of this name; FRAME_DATA comes before the answer */
    FRAME_START,  /* a StartHeader, the working folder, the variables, then the arguments */
    FRAME_FOLLOW, /* a resumed run, to its end */
    FRAME_REMOVE, /* the folder */
    /* Between either of FRAME_START and FRAME_FOLLOW and its answer, which has an Ending. */
    FRAME_INPUT,       /* empty at the end of stdin */
    FRAME_INPUT_TAKEN, /* a uint32_t of bytes */
    FRAME_OUTPUT,
    FRAME_ERRORS,
    FRAME_UNREAD, /* a uint32_t, FRAME_OUTPUT or FRAME_ERRORS, whose reader has gone */
    FRAME_SIGNAL, /* a ReceivedSignal */
    FRAME_DATA,
    FRAME_DONE,
    FRAME_FAILED, /* the reason */
    FRAME_KIND_COUNT,
} FrameKind;

typedef struct {
    uint32_t variable_count;
    uint16_t rows, columns;
    bool output_is_terminal, errors_are_terminal;
} StartHeader;

typedef struct {
    int32_t code, signal;
} Ending;

typedef struct {
    FrameKind kind;
    Span payload; /* valid until link_exchange */
} Frame;

typedef struct {
    int in, out;
    Buffer received, unsent;
    size_t taken; /* of `received` */
    bool ended;   /* no more will arrive */
    bool garbled; /* it ended at something that is no frame */
} Link;

/* Takes the descriptors. */
void link_open(Link *link, int in, int out);
void link_close(Link *link);

void link_send(Link *link, FrameKind kind, Span payload);
void link_send_text(Link *link, FrameKind kind, const char *text);
#define LINK_SEND(link, kind, object)                                                              \
    link_send(link, kind, (Span){(const uint8_t *)&(object), sizeof(object)})
/* Sends what one read gives, and returns that read's result. */
long link_send_from(Link *link, FrameKind kind, int descriptor);
/* Whether enough is waiting to be sent. */
bool link_is_busy(const Link *link);

/* False until a whole frame has arrived. */
bool link_next(Link *link, Frame *frame);
/* "" if the payload is no text. */
const char *frame_text(const Frame *frame);

void link_watch(const Link *link, struct pollfd watched[2]);
/* Reads and writes what it can. */
void link_exchange(Link *link);

/* For a buffer that is a queue. */
void buffer_drop_front(Buffer *buffer, size_t size);

#endif
