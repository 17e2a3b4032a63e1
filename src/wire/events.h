/* What an agent tells the CLI. Each process that uses CUDA connects once to the session's socket
 * and sends frames: a WireFrame, then `size` bytes. A payload is the event's struct, then the
 * arrays and the NUL-terminated strings that its comment lists, with no padding between them.
 * Ids count from 0 within one connection, and an id is announced before it is used. */
#ifndef WARPMETER_WIRE_EVENTS_H
#define WARPMETER_WIRE_EVENTS_H

#include "wire/tally.h"

#define WIRE_VERSION 1
#define WIRE_MAX_FRAME (256u << 20)
#define WIRE_NONE UINT32_MAX

typedef enum {
    WIRE_HELLO = 1,
    WIRE_DEVICE,
    WIRE_KERNEL,
    WIRE_CODE,
    WIRE_LAUNCH,
    WIRE_COUNTS,
    WIRE_LOST,
    WIRE_NOTICE,
    WIRE_GOODBYE, /* no payload; without it, the process ended abruptly */
} WireEvent;

typedef struct {
    uint32_t event, size;
} WireFrame;

/* First, when the process initialises CUDA. Then: the program's path. */
typedef struct {
    uint32_t version, pid;
    int32_t driver_version; /* 13000 for 13.0; 0 if unknown */
    int32_t init_result;    /* of cuInit: 0, or for example 100 when there is no device */
} WireHello;

/* Then: the device's name. */
typedef struct {
    uint32_t ordinal; /* its id */
    uint32_t sm;      /* 90 for compute capability 9.0 */
    uint32_t sm_count, max_threads_per_sm, max_blocks_per_sm, registers_per_sm;
    uint32_t shared_bytes_per_sm, reserved_shared_bytes_per_block;
} WireDevice;

/* A kernel as loaded in one context; all figures are the original's, not the twin's.
 * Then: the mangled name, and the path of the library or program that holds it ("" if unknown). */
typedef struct {
    uint32_t kernel;
    uint32_t device;                                      /* WIRE_NONE if unknown */
    uint32_t registers, static_shared_bytes, local_bytes; /* WIRE_NONE if unknown */
} WireKernel;

/* A counted launch yields a vector of 64-bit values, and instructions refer to its slots.
 * A slot is WIRE_NONE when the chosen metrics did not need it. */
typedef struct {
    uint32_t function; /* index among the code's function names; 0 is the kernel */
    uint32_t offset;   /* in bytes, within the function's section in the original cubin */
    uint32_t warps_slot, threads_slot, threads_on_slot; /* the first three tallies */
    uint32_t thread_class; /* the TALLY_CLASS_* that threads_on_slot adds to, or WIRE_NONE */
    char opcode[16];       /* the bare mnemonic, NUL-terminated */
} WireInstruction;

/* The instruction adds weight * value[slot] to one of the tallies after the classes. */
typedef struct {
    uint32_t instruction, tally, slot, weight;
} WireTerm;

/* Sent once, before a kernel's first WIRE_COUNTS.
 * Then: WireInstruction[instruction_count], WireTerm[term_count], function_count names. */
typedef struct {
    TallySet tallies; /* those that this kernel's counts determine; all others are unknown */
    uint32_t kernel, slot_count, instruction_count, term_count, function_count;
    uint32_t sm; /* of the cubin */
} WireCode;

typedef enum {
    WIRE_COUNTED,      /* a WIRE_COUNTS or WIRE_LOST follows, unless the process dies first */
    WIRE_NOT_SELECTED, /* the user's filters left it out */
    WIRE_SKIPPED,      /* it could not be counted */
    WIRE_GRAPH,        /* a whole CUDA graph, under a placeholder kernel; its sizes are 0 */
} WireOutcome;

/* Then: why it was not counted ("" if it was). */
typedef struct {
    uint64_t launch;
    uint64_t host_time_ns; /* CLOCK_MONOTONIC: orders the launches of several processes */
    uint64_t stream;       /* the driver's unique id where it has one, else the handle */
    uint32_t kernel, outcome;
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    int32_t shared_carveout; /* the preferred percentage, or -1 for the driver's choice */
} WireLaunch;

/* Not necessarily in launch order. Then: uint64_t[slot_count of the kernel's code]. */
typedef struct {
    uint64_t launch;
} WireCounts;

/* A launch announced as counted has no counts after all. Then: the reason. */
typedef struct {
    uint64_t launch;
} WireLost;

/* WIRE_NOTICE holds only a string: something that the user should read in the report. */

#endif
