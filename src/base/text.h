/* Building text in a Buffer, and making foreign text safe to show. */
#ifndef WARPMETER_BASE_TEXT_H
#define WARPMETER_BASE_TEXT_H

#include "base/buffer.h"

/* Sums over launches: an H100 passes 2^64 tensor operations in five hours. */
__extension__ typedef unsigned __int128 WideCount;

/* These add no terminator; text_string does. */
void text_add(Buffer *text, const char *more);
void text_format(Buffer *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_count(Buffer *text, WideCount count);
/* With commas between the thousands. */
void text_add_grouped_count(Buffer *text, WideCount count);
/* Control characters, and bytes that are not UTF-8, become \xNN. */
void text_add_printable(Buffer *text, const char *foreign);
/* Quoted, if need be, as a shell would read it. */
void text_add_shell_word(Buffer *text, const char *word);

/* The text so far, valid until the next change; "" if memory ran out. */
const char *text_string(Buffer *text);

/* The length of the valid UTF-8 sequence at `text`, or 0. */
size_t text_decode_character(const char *text, uint32_t *character);
/* In characters. */
size_t text_width(const char *text);
/* The bytes in the first `width` characters. */
size_t text_prefix_size(const char *text, size_t width);

/* Finds the likeliest meaning of a mistyped word among the candidates offered. */
typedef struct {
    const char *typed;
    char best[128]; /* "" until a candidate is near enough */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

static inline bool text_equal(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

static inline const char *plural(uint64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

#endif
