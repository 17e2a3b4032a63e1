// Warpgroup tensor-core instructions and register reallocation, which need sm_90a.
#include "harness.h"

constexpr unsigned BLOCKS = 3, WARPGROUP = 128, ROUNDS = 5, TILE_WORDS = 1024, SUMS = 8;

// Small and finite, whichever type reads the bits.
static __device__ void fill_tile(uint32_t *tile, const uint32_t *in) {
    for (unsigned k = threadIdx.x % WARPGROUP; k < TILE_WORDS; k += WARPGROUP)
        tile[k] = (in[k] & 0x03030303) | 0x30303030;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Unswizzled 128-byte core matrices, two to a row.
static __device__ uint64_t describe(const uint32_t *tile) {
    return (shared_address(tile) & 0x3ffff) >> 4 | uint64_t{128 >> 4} << 16 |
           uint64_t{256 >> 4} << 32;
}

// Two in a row, so that one is in flight while the next is issued.
#define MULTIPLY_TWICE(constraint, shape, operands, sum, tile, word)                               \
    asm volatile(                                                                                  \
        "wgmma.fence.sync.aligned;\n"                                                              \
        "wgmma.mma_async.sync.aligned." shape " {%0,%1,%2,%3,%4,%5,%6,%7}, " operands ";\n"        \
        "wgmma.mma_async.sync.aligned." shape " {%0,%1,%2,%3,%4,%5,%6,%7}, " operands ";\n"        \
        "wgmma.commit_group.sync.aligned;\n"                                                       \
        "wgmma.wait_group.sync.aligned 0;"                                                         \
        : constraint(sum[0]), constraint(sum[1]), constraint(sum[2]), constraint(sum[3]),          \
          constraint(sum[4]), constraint(sum[5]), constraint(sum[6]), constraint(sum[7])           \
        : "l"(describe(tile)), "l"(describe(tile + TILE_WORDS / 2)), "r"(word)                     \
        : "memory")

constexpr uint64_t operations(unsigned warpgroups, unsigned k) {
    return uint64_t{BLOCKS} * warpgroups * ROUNDS * 2 * (2 * 64 * 16 * k);
}

#define WGMMA_CASE(name, Sum, constraint, shape, operands, metric, k)                              \
    KERNEL name(uint32_t *out, const uint32_t *in) {                                               \
        __shared__ alignas(128) uint32_t tile[TILE_WORDS];                                         \
        fill_tile(tile, in);                                                                       \
        __syncthreads();                                                                           \
        Sum sum[SUMS] = {};                                                                        \
        _Pragma("unroll 1") for (unsigned round = 0; round < ROUNDS; round++) {                    \
            MULTIPLY_TWICE(constraint, shape, operands, sum, tile, tile[threadIdx.x]);             \
        }                                                                                          \
        for (unsigned j = 0; j < SUMS; j++)                                                        \
            out[thread_index() * SUMS + j] = fold(sum[j]);                                         \
    }                                                                                              \
    CASE(name) {                                                                                   \
        Buffers data;                                                                              \
        LAUNCH(name, BLOCKS, WARPGROUP, data.out, data.in);                                        \
        expect(metric, operations(1, k));                                                          \
        data.print();                                                                              \
    }

// SASS: HGMMA.64x16x16.F32 R\d+, R\d+
WGMMA_CASE(wgmma_fp16_from_registers, float, "+f", "m64n16k16.f32.f16.f16",
           "{%10,%10,%10,%10}, %9, 1, 1, 1, 0", "flop_count_tensor_fp16", 16)

// SASS: HGMMA.64x16x16.F32.BF16
WGMMA_CASE(wgmma_bf16, float, "+f", "m64n16k16.f32.bf16.bf16", "%8, %9, 1, 1, 1, 0, 0",
           "flop_count_tensor_bf16", 16)

// SASS: HGMMA.64x16x8.F32.TF32
WGMMA_CASE(wgmma_tf32, float, "+f", "m64n16k8.f32.tf32.tf32", "%8, %9, 1, 1, 1",
           "flop_count_tensor_tf32", 8)

// SASS: QGMMA.64x16x32
WGMMA_CASE(wgmma_fp8, float, "+f", "m64n16k32.f32.e4m3.e4m3", "%8, %9, 1, 1, 1",
           "flop_count_tensor_fp8", 32)

// SASS: IGMMA.64x16x32
WGMMA_CASE(wgmma_int8, int, "+r", "m64n16k32.s32.s8.s8", "%8, %9, 1", "op_count_tensor_int8", 32)

// SASS: BGMMA.64x16x256
WGMMA_CASE(wgmma_int1, int, "+r", "m64n16k256.s32.b1.b1.and.popc", "%8, %9, 1",
           "op_count_tensor_int1", 256)

static __device__ void meet_other_warpgroups() {
    asm volatile("bar.sync 1, 384;" ::: "memory");
}

// One warpgroup gives up registers and fills the tile; two take them and multiply. They meet at
// barriers and never poll, so the counts do not vary.
// SASS: USETMAXREG.DEALLOC; USETMAXREG.TRY_ALLOC; HGMMA
KERNEL __launch_bounds__(3 * WARPGROUP, 1) wgmma_setmaxnreg(uint32_t *out, const uint32_t *in) {
    __shared__ alignas(128) uint32_t tile[TILE_WORDS];
    if (threadIdx.x < WARPGROUP) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        meet_other_warpgroups();
#pragma unroll 1
        for (unsigned round = 0; round < ROUNDS; round++) {
            fill_tile(tile, in + round * TILE_WORDS);
            meet_other_warpgroups();
            meet_other_warpgroups();
        }
    } else {
        meet_other_warpgroups();
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        constexpr unsigned KEPT = 200;
        float kept[KEPT], sum[SUMS] = {};
#pragma unroll
        for (unsigned j = 0; j < KEPT; j++)
            kept[j] = to_float(in[threadIdx.x + j]);
#pragma unroll 1
        for (unsigned round = 0; round < ROUNDS; round++) {
            meet_other_warpgroups();
            MULTIPLY_TWICE("+f", "m64n16k16.f32.f16.f16", "%8, %9, 1, 1, 1, 0, 0", sum, tile, 0);
            meet_other_warpgroups();
#pragma unroll
            for (unsigned j = 0; j < KEPT; j++)
                kept[j] = kept[j] * 0.5f + sum[j % SUMS];
        }
        uint32_t hash = 0;
#pragma unroll
        for (unsigned j = 0; j < KEPT; j++)
            hash = hash * 31 + __float_as_uint(kept[j]);
        out[thread_index()] = hash;
    }
}

CASE(wgmma_setmaxnreg) {
    Buffers data;
    LAUNCH(wgmma_setmaxnreg, BLOCKS, 3 * WARPGROUP, data.out, data.in);
    expect("flop_count_tensor_fp16", operations(2, 16));
    data.print();
}
