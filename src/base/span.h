/* Borrowed bytes, with bounds-checked access for parsers of foreign input. */
#ifndef WARPMETER_BASE_SPAN_H
#define WARPMETER_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    const uint8_t *data;
    size_t size;
} Span;

static inline bool span_slice(Span span, uint64_t offset, uint64_t size, Span *slice) {
    if (offset > span.size || size > span.size - offset)
        return false;
    *slice = (Span){size ? span.data + offset : span.data, (size_t)size};
    return true;
}

/* Copies, so the source may be unaligned. */
static inline bool span_read(Span span, uint64_t offset, void *value, size_t size) {
    if (offset > span.size || size > span.size - offset)
        return false;
    if (size)
        memcpy(value, span.data + offset, size);
    return true;
}

/* The string at `offset`, or NULL if it does not end inside the span. */
static inline const char *span_string(Span span, uint64_t offset) {
    if (offset >= span.size || !memchr(span.data + offset, 0, span.size - offset))
        return NULL;
    return (const char *)span.data + offset;
}

static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

#endif
