/* The ring through which running twins send records to the agent.
 *
 * It is made of 64-bit units in host memory. A warp reserves units by adding to `head`, waits until
 * they end at or before the limit, and writes them in any order. No unit is ever 0, so a record is
 * complete once all of its units are not 0. The agent clears what it has read, and then raises the
 * limit to the units read plus the capacity. A record starts at its position modulo the capacity
 * and never wraps: it runs on into the slack. */
#ifndef WARPMETER_WIRE_RING_H
#define WARPMETER_WIRE_RING_H

#include <stdint.h>

#define RING_SLACK_UNITS 64
/* In the limit: nothing more is read, so warps neither wait nor write. It is never taken back. */
#define RING_STOPPED (UINT64_C(1) << 63)

/* In device memory, and all 0 at first. */
typedef struct {
    uint64_t head, apart[15];
    uint64_t limit; /* the last that a warp saw of the host's */
} RingControl;

typedef struct {
    uint64_t limit, apart[15];
    uint64_t units[]; /* the capacity, and the slack */
} RingPages;

/* Both addresses are the GPU's. */
typedef struct {
    uint64_t control, pages;
    uint32_t capacity; /* in units: a power of two */
} RingPlace;

/* The lowest two bits of every record. Its second 32 bits are the launch's ticket. */
typedef enum {
    RING_STRIDED = 1,
    RING_LISTED,
    RING_SAMPLES
} RingForm;

/* Set in a field that could otherwise leave its unit 0. */
#define RING_MARK_32 (UINT32_C(1) << 31)
#define RING_MARK_64 (UINT64_C(1) << 63)

/* If listed, each lane's address follows, marked, lowest lane first. */
typedef struct {
    uint32_t what; /* form | AccessSpace << 2 | site << 4 */
    uint32_t ticket;
    uint64_t time_ns;
    uint32_t mask;
    int32_t stride;
    uint32_t block_x; /* marked */
    uint16_t block_y, block_z;
    uint64_t address; /* marked; if strided, of the highest lane in the mask */
    uint32_t thread;  /* any of the warp's: x | y << 16 | z << 26 */
    uint32_t place;   /* marked: sm | latency << 10 */
} RingAccess;
#define RING_ACCESS_UNITS (unsigned)(sizeof(RingAccess) / sizeof(uint64_t))

/* The lines of one request that the cache model samples. `count` RingLines follow. */
typedef struct {
    uint32_t what; /* form | count << 2 | level << 8 | sm << 16 */
    uint32_t ticket;
} RingSamples;

typedef struct {
    uint32_t line; /* the low bits of address / 128 */
    uint32_t what; /* a bit for each of its four sectors | lanes << 4 | site << 10 */
} RingLine;

/* A twin that uses the ring has these counters, from its `ring_counter` on. */
enum {
    RING_COUNTER_TICKET,  /* the agent sets its high half in the first row; at most INT32_MAX */
    RING_COUNTER_RECORDS, /* that it wrote, or would have written but for a stop */
    /* Only in a trace. */
    RING_COUNTER_THREAD_CYCLES, /* from start to exit, over all threads */
    RING_COUNTER_PROBE_CYCLES,  /* the part of that which was spent in probes */
    RING_COUNTER_START,         /* on the GPU's timer, with all bits inverted */
    RING_COUNTER_END,
    RING_COUNTERS
};

#endif
