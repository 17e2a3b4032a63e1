// Warp-wide tensor-core instructions of each precision.
#include "harness.h"

constexpr unsigned BLOCKS = 3, THREADS = 64, ROUNDS = 7;
constexpr uint64_t EXECUTIONS = BLOCKS * THREADS / 32 * ROUNDS;

// Small and finite, whichever type reads the bits.
static __device__ uint32_t operand(const uint32_t *in, unsigned which) {
    return (in[thread_index() + which] & 0x03030303) | 0x30303030;
}

// %0-%3 accumulate, %4-%7 are A and %8-%9 are B.
#define MMA_CASE(name, Sum, constraint, instruction, metric, m, n, k)                              \
    KERNEL name(uint32_t *out, const uint32_t *in) {                                               \
        Sum sum[4] = {};                                                                           \
        _Pragma("unroll 1") for (unsigned round = 0; round < ROUNDS; round++) {                    \
            asm volatile(instruction ";"                                                           \
                         : constraint(sum[0]), constraint(sum[1]), constraint(sum[2]),             \
                           constraint(sum[3])                                                      \
                         : "r"(operand(in, 0)), "r"(operand(in, 1)), "r"(operand(in, 2)),          \
                           "r"(operand(in, 3)), "r"(operand(in, 4)), "r"(operand(in, 5)),          \
                           "d"(double{to_float(in[thread_index()])}));                             \
        }                                                                                          \
        for (unsigned j = 0; j < 4; j++)                                                           \
            out[thread_index() * 4 + j] = fold(sum[j]);                                            \
    }                                                                                              \
    CASE(name) {                                                                                   \
        Buffers data;                                                                              \
        LAUNCH(name, BLOCKS, THREADS, data.out, data.in);                                          \
        expect(metric, EXECUTIONS * 2 * (m) * (n) * (k));                                          \
        data.print();                                                                              \
    }

#define MMA "mma.sync.aligned."
#define FULL " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"
#define SHALLOW " {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3}"

// SASS: HMMA.16816.F32
MMA_CASE(mma_fp16, float, "+f", MMA "m16n8k16.row.col.f32.f16.f16.f32" FULL,
         "flop_count_tensor_fp16", 16, 8, 16)

// SASS: HMMA.1688.F16
MMA_CASE(mma_fp16_half_sum, uint32_t, "+r",
         MMA "m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%4,%5}, {%8}, {%0,%1}",
         "flop_count_tensor_fp16", 16, 8, 8)

// SASS: HMMA.16816.F32.BF16
MMA_CASE(mma_bf16, float, "+f", MMA "m16n8k16.row.col.f32.bf16.bf16.f32" FULL,
         "flop_count_tensor_bf16", 16, 8, 16)

// SASS: HMMA.1688.F32.TF32
MMA_CASE(mma_tf32, float, "+f", MMA "m16n8k8.row.col.f32.tf32.tf32.f32" FULL,
         "flop_count_tensor_tf32", 16, 8, 8)

// SASS: HMMA.1684.F32.TF32
MMA_CASE(mma_tf32_shallow, float, "+f", MMA "m16n8k4.row.col.f32.tf32.tf32.f32" SHALLOW,
         "flop_count_tensor_tf32", 16, 8, 4)

// SASS: DMMA.8x8x4
MMA_CASE(mma_fp64, double, "+d",
         MMA "m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%10}, {%10}, {%0,%1}",
         "flop_count_tensor_fp64", 8, 8, 4)

// SASS: DMMA.16x8x8
MMA_CASE(mma_fp64_large, double, "+d",
         MMA "m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%10,%10,%10,%10}, {%10,%10}, "
             "{%0,%1,%2,%3}",
         "flop_count_tensor_fp64", 16, 8, 8)

// SASS: IMMA.16832
MMA_CASE(mma_int8, int, "+r", MMA "m16n8k32.row.col.s32.s8.s8.s32" FULL, "op_count_tensor_int8", 16,
         8, 32)

// SASS: BMMA.168256
MMA_CASE(mma_int1, int, "+r", MMA "m16n8k256.row.col.s32.b1.b1.s32.and.popc" FULL,
         "op_count_tensor_int1", 16, 8, 256)
