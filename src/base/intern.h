/* Numbers byte strings from 0 in order of first sight: the hash table of this project. */
#ifndef WARPMETER_BASE_INTERN_H
#define WARPMETER_BASE_INTERN_H

#include "base/buffer.h"

/* All zero is empty. */
typedef struct {
    Buffer bytes, entries;
    uint32_t *buckets;
    size_t bucket_count;
} Interner;

bool interner_find(const Interner *interner, Span key, uint32_t *number);
/* Copies a new key and sets `added`. Fails only for lack of memory. */
bool interner_add(Interner *interner, Span key, uint32_t *number, bool *added);
uint32_t interner_count(const Interner *interner);
/* Stale after the next add. */
Span interner_key(const Interner *interner, uint32_t number);
void interner_clear(Interner *interner);

uint64_t hash_of(Span key);

/* The key for an object without padding, and for a string with its terminator. */
#define KEY_OF(object) ((Span){(const uint8_t *)&(object), sizeof(object)})
static inline Span key_of_string(const char *text) {
    return (Span){(const uint8_t *)text, strlen(text) + 1};
}

#endif
