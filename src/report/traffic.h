/* Sums over traced requests. */
#ifndef WARPMETER_REPORT_TRAFFIC_H
#define WARPMETER_REPORT_TRAFFIC_H

#include "report/request_shape.h"

typedef struct {
    uint64_t loads, cycles;
    uint32_t min_cycles, max_cycles;
} Latencies;

/* All zero is empty. */
typedef struct {
    uint64_t requests, patterns[PATTERNS];
    uint64_t sectors, requests_with_sectors;
    uint64_t bytes, read_bytes, written_bytes; /* an atomic both reads and writes its bytes */
    Latencies latencies;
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

static inline void latencies_add(Latencies *sum, Latencies more) {
    if (!sum->loads || (more.loads && more.min_cycles < sum->min_cycles))
        sum->min_cycles = more.min_cycles;
    if (more.max_cycles > sum->max_cycles)
        sum->max_cycles = more.max_cycles;
    sum->loads += more.loads;
    sum->cycles += more.cycles;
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
    latencies_add(&sum->latencies, more->latencies);
}

#endif
