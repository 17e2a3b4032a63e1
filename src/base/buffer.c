#include "base/buffer.h"

#include <stdlib.h>

static void *grow(Buffer *buffer, size_t size) {
    if (buffer->failed || size > SIZE_MAX / 4 - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->size + size;
    if (needed > buffer->capacity || !buffer->data) {
        size_t capacity = buffer->capacity ? 2 * buffer->capacity : 256;
        if (capacity < needed)
            capacity = needed;
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    void *added = buffer->data + buffer->size;
    buffer->size = needed;
    return added;
}

void *buffer_extend(Buffer *buffer, size_t size) {
    void *added = grow(buffer, size);
    if (added)
        memset(added, 0, size);
    return added;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    void *added = grow(buffer, size);
    if (added && size)
        memcpy(added, bytes, size);
}

void buffer_append_string(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text) + 1);
}

void buffer_align(Buffer *buffer, size_t alignment) {
    if (alignment > 1)
        buffer_extend(buffer, round_up(buffer->size, alignment) - buffer->size);
}

void buffer_clear(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
