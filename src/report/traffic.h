/* Sums over traced requests. */
#ifndef WARPMETER_REPORT_TRAFFIC_H
#define WARPMETER_REPORT_TRAFFIC_H

#include "report/request_shape.h"

/* All zero is empty. */
typedef struct {
    uint64_t requests, patterns[PATTERNS];
    uint64_t sectors, requests_with_sectors;
    uint64_t bytes, read_bytes, written_bytes; /* an atomic both reads and writes its bytes */
    uint64_t timed_loads, cycles;
    uint32_t min_cycles, max_cycles;
} Traffic;

static inline bool kind_reads(AccessKind kind) {
    return kind == ACCESS_LOAD || kind == ACCESS_ATOMIC;
}

static inline bool kind_writes(AccessKind kind) {
    return kind != ACCESS_LOAD;
}

static inline bool traffic_has_bytes(const Traffic *traffic) {
    return !traffic->requests || traffic->requests > traffic->patterns[PATTERN_UNSEEN];
}

static inline bool traffic_has_sectors(const Traffic *traffic) {
    return !traffic->requests || traffic->requests_with_sectors;
}

static inline void traffic_add_latencies(Traffic *sum, uint64_t loads, uint64_t cycles,
                                         uint32_t min_cycles, uint32_t max_cycles) {
    sum->min_cycles =
        sum->timed_loads && sum->min_cycles < min_cycles ? sum->min_cycles : min_cycles;
    sum->max_cycles = sum->max_cycles > max_cycles ? sum->max_cycles : max_cycles;
    sum->timed_loads += loads;
    sum->cycles += cycles;
}

static inline void traffic_add(Traffic *sum, const Traffic *more) {
    sum->requests += more->requests;
    for (int i = 0; i < PATTERNS; i++)
        sum->patterns[i] += more->patterns[i];
    sum->sectors += more->sectors;
    sum->requests_with_sectors += more->requests_with_sectors;
    sum->bytes += more->bytes;
    sum->read_bytes += more->read_bytes;
    sum->written_bytes += more->written_bytes;
    if (more->timed_loads)
        traffic_add_latencies(sum, more->timed_loads, more->cycles, more->min_cycles,
                              more->max_cycles);
}

#endif
