/* The table of GPU architectures: everything that differs between them is a field here. */
#ifndef WARPMETER_ARCH_ARCH_H
#define WARPMETER_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WARP_SIZE 32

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

    /* Caches. */
    unsigned l1_and_shared_kb;   /* on each SM: what shared memory does not take is L1 */
    unsigned l2_partitions;      /* 1 or 2; a partition keeps its own copy of what its SMs read */
    unsigned dram_fetch_sectors; /* a miss in L2 reads this many, aligned */

    /* Encodings. */
    unsigned uniform_registers;        /* usable ones; 0 where there are none */
    bool split_branch_offset;          /* a branch keeps the low byte of its offset in bits 16-23 */
    bool has_elect;                    /* one instruction picks a lane */
    unsigned constants_address_offset; /* where bank 0 holds the generic address of bank 3 */
} Arch;

/* NULL if the table has no such row. */
const Arch *arch_find(unsigned sm);

#endif
