/* The connecting end of a local stream socket, for use inside someone else's process. */
#ifndef WARPMETER_OS_CHANNEL_H
#define WARPMETER_OS_CHANNEL_H

#include "base/span.h"

typedef struct {
    int descriptor;
    uint64_t identity; /* tells the socket from whatever the program opens after closing it */
} Channel;

bool channel_open(Channel *channel, const char *path);
/* Raises no signal. False if the other end is gone, or the descriptor is no longer ours. */
bool channel_send(const Channel *channel, Span bytes);
/* Waits for exactly this many bytes. */
bool channel_receive(const Channel *channel, void *bytes, size_t size);
void channel_close(const Channel *channel);

#endif
