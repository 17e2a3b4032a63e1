/* A one-way stream of bytes between two processes, through memory that they share. Writing takes no
 * system call, what was published outlasts the writer, and neither end holds a descriptor.
 *
 * It is System V memory: that needs no disk, goes when its last user does, and counts its users,
 * which is how each end knows that the other lives. */
#ifndef WARPMETER_OS_SHARED_PIPE_H
#define WARPMETER_OS_SHARED_PIPE_H

#include "os/channel.h"

typedef struct PipePages PipePages;

typedef struct {
    PipePages *pages; /* NULL while closed */
    int reader_token; /* a segment that exists for as long as the reader reads */
    uint64_t written, limit;
} PipeWriter;

/* Offers a pipe to the listener, as the channel's first bytes. False if there is to be none, as
 * between two IPC namespaces; the channel may then carry the stream itself. */
bool pipe_offer(PipeWriter *writer, const Channel *channel);
/* Waits for room if need be. False once the reader is found to be gone. */
bool pipe_write(PipeWriter *writer, Span bytes);
void pipe_publish(const PipeWriter *writer);
void pipe_close_writer(PipeWriter *writer);

typedef struct {
    PipePages *pages; /* NULL while closed */
    void *token;
    int segment;
    uint64_t read;
} PipeReader;

/* Whether the first bytes from that socket were an offer. If so it is answered, and taken up if
 * possible. */
bool pipe_answer_offer(PipeReader *reader, int socket, Span first_bytes);
/* The next of the published bytes, which stay until pipe_consume. False after the last, once the
 * writer has ended or called exec. */
bool pipe_peek(const PipeReader *reader, Span *bytes);
/* Returns whether to peek again at once. */
bool pipe_consume(PipeReader *reader, size_t size);
void pipe_close_reader(PipeReader *reader);

#endif
