/* The table of GPU architectures: everything that differs between them is a field here. */
#ifndef WARPMETER_ARCH_ARCH_H
#define WARPMETER_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WARP_SIZE 32

/* The units that do floating-point arithmetic; the tensor cores by the type of their inputs. */
typedef enum {
    PIPE_FP32,
    PIPE_FP64,
    PIPE_FP16,
    PIPE_TENSOR_FP16,
    PIPE_TENSOR_TF32,
    PIPE_TENSOR_FP8,
    PIPE_TENSOR_FP64,
    PIPE_COUNT
} Pipe;

typedef struct {
    unsigned sm; /* 90 for compute capability 9.0 */
    const char *family;
    bool rewritable;      /* the opcode table and the probes cover it */
    bool run_on_hardware; /* warpmeter's tests have run on such a GPU; the rest is checked
                             statically */

    /* Occupancy. */
    unsigned max_warps_per_sm;
    unsigned register_step;           /* registers are given to a thread in multiples of this */
    unsigned schedulers_per_sm;       /* each has its own share of the register file */
    unsigned shared_step;             /* bytes */
    uint16_t shared_carveouts_kb[12]; /* the sizes that shared memory can take, ascending */

    uint16_t fma_per_cycle[PIPE_COUNT]; /* on each SM, dense, at best; 0 if unknown or absent */

    /* Caches. */
    unsigned l1_and_shared_kb;   /* on each SM: what shared memory does not take is L1 */
    unsigned l2_partitions;      /* 1 or 2; a partition keeps its own copy of what its SMs read */
    unsigned dram_fetch_sectors; /* a miss in L2 reads this many, aligned */

    /* Encodings. */
    unsigned uniform_registers;  /* usable ones; 0 where there are none */
    unsigned uniform_field_bits; /* with all of them set, a field names URZ */
    bool scoped_memory_orders;   /* an access gives its scope and strength in two fields */
    bool has_descriptors;        /* an address's uniform register may name one, and add nothing */
    bool moved_address_bits;     /* as Blackwell moved them, in atomics and asynchronous copies */
    bool float_atomic_opcodes;   /* else the integer ones' field of types has floats too */
    bool split_branch_offset;    /* a branch keeps the low byte of its offset in bits 16-23 */
    bool has_elect;              /* one instruction picks a lane */
    unsigned constants_address_offset; /* where bank 0 holds the generic address of bank 3 */
    unsigned call_relocation;          /* the type that fills in a call's absolute target */
    bool has_mercury; /* cubins hold a second form of their code, for the driver to adapt */

    /* Timing, for any GPU that can run this architecture's cubins. */
    bool queued_fp64, queued_fp16; /* such arithmetic may wait in a queue, as loads do */
    /* Cycles after which any probe instruction's result has landed. Probes wait that long after
     * every instruction; 0 where their own stalls have been shown to be enough on hardware. */
    uint8_t register_cycles, predicate_cycles;
} Arch;

/* NULL if the table has no such row. */
const Arch *arch_find(unsigned sm);

/* A twin has no Mercury code, so the driver cannot adapt it to a sibling chip as it would the
 * original. */
static inline bool arch_runs_twins_for(const Arch *gpu, unsigned cubin_sm) {
    return !gpu->has_mercury || gpu->sm == cubin_sm;
}

#endif
