/* Growable bytes. A failed allocation sticks, so a run of appends needs one check at its end. */
#ifndef WARPMETER_BASE_BUFFER_H
#define WARPMETER_BASE_BUFFER_H

#include "base/span.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} Buffer;

/* Adds `size` zero bytes and returns them, or NULL. Earlier pointers into the buffer go stale. */
void *buffer_extend(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
/* Appends the text and its terminator. */
void buffer_append_string(Buffer *buffer, const char *text);
void buffer_align(Buffer *buffer, size_t alignment);
void buffer_clear(Buffer *buffer);

static inline Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data, buffer->size};
}

/* A buffer used as an array of one type. */
#define BUFFER_PUSH(buffer, Type, ...) buffer_append(buffer, &(Type){__VA_ARGS__}, sizeof(Type))
#define BUFFER_ITEMS(buffer, Type) ((Type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, Type) ((buffer)->size / sizeof(Type))

#endif
