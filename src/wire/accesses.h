/* Traced accesses: what the agent packs into blocks, and what reports unpack from a recording. */
#ifndef WARPMETER_WIRE_ACCESSES_H
#define WARPMETER_WIRE_ACCESSES_H

#include "base/buffer.h"
#include "base/status.h"

/* Recordings hold the numbers of both enumerations. */
typedef enum {
    ACCESS_GLOBAL,
    ACCESS_LOCAL,  /* addresses are offsets in the thread's own window */
    ACCESS_SHARED, /* and here in the block's */
    ACCESS_UNSEEN, /* textures, surfaces and bulk copies: a request without addresses */
    ACCESS_SPACES
} AccessSpace;

typedef enum {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,
    ACCESS_REDUCTION,
    ACCESS_KINDS
} AccessKind;

extern const char *const access_space_names[ACCESS_SPACES], *const access_kind_names[ACCESS_KINDS];

#define ACCESS_ALL_SPACES ((1U << ACCESS_SPACES) - 1)
#define ACCESS_NO_LATENCY 0
#define ACCESS_BATCH_CAPACITY 65536
#define ACCESS_LANES 32

/* One warp's execution of one memory instruction, in one space. */
typedef struct {
    uint64_t time_ns; /* on the GPU's timer */
    uint64_t block;   /* x + grid_x * (y + grid_y * z) */
    uint64_t base;    /* unless listed, lane n's address is base + n * stride, modulo 2^64 */
    int32_t stride;
    uint32_t site;    /* among the kernel's WireSites */
    uint32_t mask;    /* the lanes that took part; never 0 */
    uint32_t latency; /* in SM cycles */
    uint16_t sm;
    uint8_t warp; /* within the block */
    uint8_t space;
    bool listed; /* the next addresses of the batch are its lanes', lowest lane first */
} Access;

static inline unsigned access_lane_count(const Access *access) {
    /* Without an instruction for it, the builtin is a call. */
    return access->mask == UINT32_MAX ? ACCESS_LANES : (unsigned)__builtin_popcount(access->mask);
}

/* Accesses of one launch. Those of one warp are in the order in which it made them. */
typedef struct {
    Buffer accesses;  /* Access */
    Buffer addresses; /* uint64_t */
} AccessBatch;

/* Working memory for one thread. */
typedef struct AccessCodec AccessCodec;
AccessCodec *access_codec_new(void);
void access_codec_free(AccessCodec *codec);

/* Appends to `packed`. False if out of memory, or if the batch is over its capacity. */
bool accesses_pack(AccessCodec *codec, const AccessBatch *batch, Buffer *packed);
/* Replaces what the batch holds. A listed access comes back with a base and stride of 0. */
bool accesses_unpack(AccessCodec *codec, Span packed, AccessBatch *batch, Status *status);
/* The highest site in the batch that was unpacked last. */
uint32_t access_codec_last_site(const AccessCodec *codec);

#endif
