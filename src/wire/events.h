/* What an agent tells the CLI. Each process that uses CUDA connects once to the session's socket
 * and sends frames: a WireFrame, then `size` bytes. A payload is the event's struct, then the
 * arrays and the NUL-terminated strings that its comment lists, with no padding between them.
 * Times are the host's CLOCK_MONOTONIC in nanoseconds; the agent converts the GPU's to it.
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
    WIRE_RANK,
    WIRE_CLOCK,
    WIRE_TIME,
    WIRE_TRANSFER,
    WIRE_CALL_NAME,
    WIRE_CALL,
    WIRE_ALLOCATION,
    WIRE_RANGE,
    WIRE_GOODBYE, /* no payload; without it, the process ended abruptly */
    WIRE_SITES,
    WIRE_TICKET,
    WIRE_ACCESSES,
    WIRE_TRACE_END,
    WIRE_SPEEDS,
    WIRE_RESIDENCE,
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

/* After its WireDevice: what its peak rates rest on. Each is 0 if the driver does not say. */
typedef struct {
    uint32_t device;
    uint32_t clock_khz, memory_clock_khz; /* the highest */
    uint32_t memory_bus_bits, l2_bytes;
    uint32_t fp64_ratio; /* of its FP32 rate to its FP64 rate */
    uint32_t integrated; /* it shares the host's memory */
} WireSpeeds;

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
    WIRE_GRAPH,  /* a graph whose nodes cannot be told, under a placeholder kernel; sizes are 0 */
    WIRE_TIMED,  /* a WIRE_TIME or WIRE_LOST follows, unless the process dies first */
    WIRE_TRACED, /* a WIRE_TICKET follows, and later a WIRE_TRACE_END or WIRE_LOST */
} WireOutcome;

/* Then: why it was not counted ("" if it was). */
typedef struct {
    uint64_t launch;
    uint64_t host_time_ns; /* CLOCK_MONOTONIC: orders the launches of several processes */
    uint64_t stream;       /* the driver's unique id where it has one, else the handle */
    uint64_t call;         /* the WireCall that started it, or 0 */
    uint64_t graph_launch; /* counts from 1, shared by the nodes of one replay; 0 outside graphs */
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

/* Right after the hello, in a process of mpirun, srun or torchrun. Then: the launcher's name. */
typedef struct {
    uint32_t rank, rank_count; /* the count is 0 if unknown */
} WireRank;

typedef struct {
    uint32_t device;
    uint32_t step_ns; /* of the timer that stamps read, as measured */
} WireClock;

typedef enum {
    WIRE_BY_STAMPS, /* from the first block's start to the last warp's exit */
    WIRE_BY_EVENTS, /* between two CUDA events, which overstates by some microseconds */
} WireMethod;

/* Not necessarily in launch order. */
typedef struct {
    uint64_t launch;
    uint64_t start_ns, duration_ns;
    uint32_t method, unused;
} WireTime;

/* After a launch's WIRE_TIME by stamps, if the settings ask for it. */
typedef struct {
    uint64_t launch;
    uint64_t warp_ns; /* the sum of all warps' lifetimes */
    uint64_t busy_ns; /* the sum over SMs of the time from the kernel's start to the last exit */
} WireResidence;

typedef enum {
    WIRE_MEMORY_UNKNOWN,
    WIRE_MEMORY_PAGEABLE,
    WIRE_MEMORY_PINNED,
    WIRE_MEMORY_DEVICE,
    WIRE_MEMORY_ARRAY,
    WIRE_MEMORY_MANAGED,
} WireMemory;

#define WIRE_NO_TIME UINT64_MAX

/* A copy or a memset, sent once it has ended. Always timed by events. */
typedef struct {
    uint64_t call, stream, bytes;
    uint64_t start_ns, duration_ns; /* if its time was lost: when it was called, and WIRE_NO_TIME */
    uint32_t device;
    uint32_t is_memset;
    uint32_t from, to;               /* WireMemory; a memset has only `to` */
    uint32_t from_device, to_device; /* WIRE_NONE on the host; they differ in a peer copy */
} WireTransfer;

/* Then: the driver's name without version suffix (cuMemAlloc), and the runtime's (cudaMalloc) if
 * these calls are known to be made on its behalf, or else "". */
typedef struct {
    uint32_t name;
} WireCallName;

/* Sent when the call returns, and so after the launch that names it. */
typedef struct {
    uint64_t call; /* unique in the process, from 1; not every number is used */
    uint64_t start_ns, duration_ns;
    uint32_t name, thread;
    int32_t result;
    uint32_t unused;
} WireCall;

typedef struct {
    uint64_t call, time_ns, address;
    int64_t bytes;   /* negative when it is freed, also with its context */
    uint32_t memory; /* WireMemory */
    uint32_t device; /* WIRE_NONE for pinned host memory */
} WireAllocation;

typedef enum {
    WIRE_MARK,
    WIRE_PUSHED_RANGE,
    WIRE_STARTED_RANGE
} WireRangeKind;

/* An NVTX range, sent when it ends or the process does. Then: its domain ("" for the default one)
 * and its text. */
typedef struct {
    uint64_t start_ns, duration_ns;
    uint32_t kind, thread; /* the thread that began it */
    uint32_t depth;        /* of a pushed range in its thread and domain, from 0 */
    uint32_t unfinished;
} WireRange;

/* A memory instruction. cp.async is two: a load and a store. */
typedef struct {
    uint32_t function, offset; /* as in a WireInstruction */
    uint32_t file, line;       /* WIRE_NONE without line information */
    uint32_t kind;             /* AccessKind */
    uint32_t width;            /* bytes at each lane's address; 0 where addresses are unseen */
    char opcode[16];
} WireSite;

/* Sent once, before a kernel's first WIRE_TICKET.
 * Then: WireSite[site_count], function_count names, file_count paths. */
typedef struct {
    uint32_t kernel, site_count, function_count, file_count;
} WireSites;

/* Blocks name their launch by a ticket, since they can arrive before the launch is announced. */
typedef struct {
    uint64_t launch;
    int64_t timer_offset_ns; /* from the GPU's timer to the host's clock */
    uint32_t ticket, unused;
} WireTicket;

/* A ticket's blocks come in order. Then: what accesses_pack made. */
typedef struct {
    uint32_t ticket, access_count;
} WireAccesses;

/* After the launch's last block. The times are those of the traced run. */
typedef struct {
    uint64_t launch;
    uint64_t start_ns, duration_ns;
    uint64_t requests; /* that the probes sampled, kept or not */
    uint64_t thread_cycles, probe_cycles;
    uint32_t cut_short; /* the size limit was reached before its last access */
    uint32_t unused;
} WireTraceEnd;

/* WIRE_NOTICE holds only a string: something that the user should read in the report. */

#endif
