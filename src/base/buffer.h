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

/* For a buffer whose bytes another thread has read: the next appends would each wait for that core
 * to give a cache line up. Any address may be prefetched. */
static inline void buffer_prefetch_room(const Buffer *buffer) {
    for (uintptr_t ahead = 128; ahead <= 256; ahead += 64) {
        uintptr_t address = (uintptr_t)buffer->data + buffer->size + ahead;
#ifdef __x86_64__ /* where the builtin fetches only for reading, unless told of the processor */
        __asm__("prefetchw (%0)" : : "r"(address));
#else
        __builtin_prefetch((const void *)address, 1);
#endif
    }
}

/* A buffer used as an array of one type. */
#define BUFFER_PUSH(buffer, Type, ...) buffer_append(buffer, &(Type){__VA_ARGS__}, sizeof(Type))
#define BUFFER_ITEMS(buffer, Type) ((Type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, Type) ((buffer)->size / sizeof(Type))

#endif
