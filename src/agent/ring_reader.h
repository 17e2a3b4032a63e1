/* The host's half of the protocol in wire/ring.h. Inline, since it runs for every record. */
#ifndef WARPMETER_AGENT_RING_READER_H
#define WARPMETER_AGENT_RING_READER_H

#include "wire/ring.h"

#include <stdbool.h>
#include <string.h>

/* A pass over a ring ends once it has this many records, and their room is given back. */
#define RING_PASS_RECORDS 4096
#define RING_DAMAGED "something overwrote the buffer that its probes write to"

typedef struct {
    RingPages *pages;
    uint32_t capacity;
    uint64_t read; /* in units */
} RingReader;

static inline RingForm ring_form(uint32_t what) {
    return (RingForm)(what & 3);
}

static inline uint64_t *ring_record(const RingReader *reader) {
    return reader->pages->units + (reader->read & (reader->capacity - 1));
}

/* Of a record that the GPU may be writing. */
static inline uint64_t ring_unit(const uint64_t *record, unsigned index) {
    return __atomic_load_n(&record[index], __ATOMIC_ACQUIRE);
}

/* Copies units of the next record, from its `first` on. False unless all have arrived. */
static inline bool ring_peek(const RingReader *reader, unsigned first, unsigned count, void *to) {
    const uint64_t *record = ring_record(reader);
    for (unsigned i = 0; i < count; i++) {
        uint64_t unit = ring_unit(record, first + i);
        if (!unit)
            return false;
        memcpy((uint8_t *)to + i * sizeof unit, &unit, sizeof unit);
    }
    return true;
}

static inline void ring_skip(RingReader *reader, unsigned count) {
    memset(ring_record(reader), 0, count * sizeof(uint64_t));
    reader->read += count;
}

static inline void ring_give_room(const RingReader *reader, bool stopped) {
#ifdef __aarch64__
    __asm__ volatile("dmb osh" ::: "memory"); /* the GPU is outside the CPUs' own domain */
#endif
    __atomic_store_n(&reader->pages->limit,
                     (reader->read + reader->capacity) | (stopped ? RING_STOPPED : 0),
                     __ATOMIC_RELEASE);
}

#endif
