// The tensor memory accelerator, and stores into another block's shared memory.
#include <cstdio>
#include <cstdlib>

#include <cuda.h>
#include <cudaTypedefs.h>

#include "harness.h"

constexpr unsigned TILE_WORDS = 256, TILE_BYTES = TILE_WORDS * sizeof(uint32_t);

// Each instruction runs a different number of times, so a wrong count names its cause.
#define REPEAT(times) _Pragma("unroll 1") for (unsigned round = 0; round < (times); round++)

static __device__ void start_barrier(uint32_t barrier) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;\n"
                 "fence.proxy.async;" ::"r"(barrier)
                 : "memory");
}

static __device__ void wait_for_bytes(uint32_t barrier, unsigned bytes) {
    asm volatile("{ .reg .pred ready;\n"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;\n"
                 "again: mbarrier.try_wait.parity.shared.b64 ready, [%0], 0;\n"
                 "@!ready bra again; }" ::"r"(barrier),
                 "r"(bytes)
                 : "memory");
}

static __device__ void wait_for_stores() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

// SASS: UBLKCP.S.G; UBLKCP.G.S; UBLKRED; UBLKPF; SYNCS
KERNEL bulk_copy(uint32_t *out, const uint32_t *in) {
    __shared__ alignas(128) uint32_t words[TILE_WORDS];
    __shared__ uint64_t barrier_word;
    uint32_t tile = shared_address(words), barrier = shared_address(&barrier_word);
    start_barrier(barrier);
    REPEAT(113) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(in), "n"(TILE_BYTES));
    }
    REPEAT(3) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];" ::"r"(tile),
                     "l"(in), "n"(TILE_BYTES), "r"(barrier)
                     : "memory");
    }
    wait_for_bytes(barrier, 3 * TILE_BYTES);
    REPEAT(11) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(out),
                     "r"(tile), "n"(TILE_BYTES)
                     : "memory");
    }
    REPEAT(37) {
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], %2;"
                     :
                     : "l"(out + TILE_WORDS), "r"(tile), "n"(TILE_BYTES)
                     : "memory");
    }
    wait_for_stores();
}
SIMPLE_CASE(bulk_copy, 1, 1)

// SASS: UTMALDG; UTMASTG; UTMAREDG; UTMAPF
KERNEL tensor_copy(const __grid_constant__ CUtensorMap out,
                   const __grid_constant__ CUtensorMap in) {
    __shared__ alignas(128) uint32_t words[TILE_WORDS];
    __shared__ uint64_t barrier_word;
    uint32_t tile = shared_address(words), barrier = shared_address(&barrier_word);
    start_barrier(barrier);
    REPEAT(347) {
        asm volatile("prefetch.tensormap [%0];" ::"l"(&in));
    }
    REPEAT(113) {
        asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {0, 0}];" ::"l"(&in));
    }
    REPEAT(3) {
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {16, 32}], [%2];" ::"r"(tile),
                     "l"(&in), "r"(barrier)
                     : "memory");
    }
    wait_for_bytes(barrier, 3 * TILE_BYTES);
    REPEAT(11) {
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
                     :
                     : "l"(&out), "r"(tile)
                     : "memory");
    }
    REPEAT(37) {
        asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group "
                     "[%0, {64, 64}], [%1];" ::"l"(&out),
                     "r"(tile)
                     : "memory");
    }
    wait_for_stores();
}

static CUtensorMap map_tiles(uint32_t *words) {
    void *encode;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000,
                                           cudaEnableDefault));
    const cuuint64_t sizes[] = {256, WORDS / 256}, row_bytes[] = {256 * sizeof *words};
    const cuuint32_t tile[] = {16, TILE_WORDS / 16}, steps[] = {1, 1};
    CUtensorMap map;
    CUresult result = reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
        &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, words, sizes, row_bytes, tile, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "cuTensorMapEncodeTiled: error %d\n", result);
        exit(1);
    }
    return map;
}

CASE(tensor_copy) {
    Buffers data;
    LAUNCH(tensor_copy, 1, 1, map_tiles(data.out), map_tiles(data.in));
    data.print();
}

static __device__ uint32_t in_other_block(uint32_t address) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(blockIdx.x ^ 1));
    return address;
}

static __device__ void meet_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// SASS: STAS; REDAS
KERNEL __cluster_dims__(2, 1, 1) remote_stores(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t words[2];
    __shared__ uint64_t barrier_word;
    uint32_t barrier = shared_address(&barrier_word);
    words[0] = words[1] = 0;
    start_barrier(barrier);
    meet_cluster();
    uint32_t remote = in_other_block(shared_address(words));
    REPEAT(5) {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
                     :
                     : "r"(remote), "r"(in[blockIdx.x]), "r"(in_other_block(barrier))
                     : "memory");
    }
    REPEAT(17) {
        asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes"
                     ".add.u32 [%0], %1, [%2];"
                     :
                     : "r"(remote + 4), "r"(in[round]), "r"(in_other_block(barrier))
                     : "memory");
    }
    wait_for_bytes(barrier, (5 + 17) * sizeof *words);
    meet_cluster();
    out[blockIdx.x] = words[0] ^ words[1];
}
SIMPLE_CASE(remote_stores, 2, 1)
