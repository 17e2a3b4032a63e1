#include "base/intern.h"

#include <stdlib.h>

typedef struct {
    uint64_t hash;
    size_t offset, size;
} Entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

uint64_t hash_of(Span key) {
    uint64_t hash = key.size, word = 0;
    size_t at = 0;
    for (; span_read(key, at, &word, sizeof word); at += sizeof word)
        hash = mix(hash, word);
    word = 0;
    span_read(key, at, &word, key.size - at);
    return mix(mix(hash, word), 0);
}

/* The bucket that holds the key's number plus one, or the empty one where that would go. */
static uint32_t *bucket_for(const Interner *interner, Span key, uint64_t hash) {
    size_t mask = interner->bucket_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint32_t *bucket = &interner->buckets[at];
        if (!*bucket)
            return bucket;
        const Entry *entry = &BUFFER_ITEMS(&interner->entries, Entry)[*bucket - 1];
        if (entry->hash == hash && entry->size == key.size &&
            (!key.size || memcmp(interner->bytes.data + entry->offset, key.data, key.size) == 0))
            return bucket;
    }
}

static bool grow(Interner *interner) {
    size_t count = interner->bucket_count ? 2 * interner->bucket_count : 64;
    uint32_t *buckets = count <= UINT32_MAX ? calloc(count, sizeof *buckets) : NULL;
    if (!buckets)
        return false;
    for (uint32_t i = 0; i < interner_count(interner); i++) {
        size_t at = BUFFER_ITEMS(&interner->entries, Entry)[i].hash & (count - 1);
        while (buckets[at])
            at = (at + 1) & (count - 1);
        buckets[at] = i + 1;
    }
    free(interner->buckets);
    interner->buckets = buckets;
    interner->bucket_count = count;
    return true;
}

bool interner_find(const Interner *interner, Span key, uint32_t *number) {
    uint32_t found = interner->buckets ? *bucket_for(interner, key, hash_of(key)) : 0;
    *number = found - 1;
    return found != 0;
}

bool interner_add(Interner *interner, Span key, uint32_t *number, bool *added) {
    if (interner_count(interner) >= interner->bucket_count / 2 && !grow(interner))
        return false;
    uint64_t hash = hash_of(key);
    uint32_t *bucket = bucket_for(interner, key, hash);
    *added = !*bucket;
    if (*added) {
        size_t offset = interner->bytes.size;
        buffer_append(&interner->bytes, key.data, key.size);
        if (interner->bytes.failed)
            return false;
        BUFFER_PUSH(&interner->entries, Entry, hash, offset, key.size);
        if (interner->entries.failed)
            return false;
        *bucket = interner_count(interner);
    }
    *number = *bucket - 1;
    return true;
}

uint32_t interner_count(const Interner *interner) {
    return (uint32_t)BUFFER_COUNT(&interner->entries, Entry);
}

Span interner_key(const Interner *interner, uint32_t number) {
    const Entry *entry = &BUFFER_ITEMS(&interner->entries, Entry)[number];
    return (Span){interner->bytes.data + entry->offset, entry->size};
}

void interner_clear(Interner *interner) {
    buffer_clear(&interner->bytes);
    buffer_clear(&interner->entries);
    free(interner->buckets);
    *interner = (Interner){0};
}
