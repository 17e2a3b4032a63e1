// Floating point of each width, special functions, and the compiler's division routines.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "harness.h"

constexpr unsigned BLOCKS = 6, THREADS = 96, ROUNDS = 10;
constexpr uint64_t STEPS = uint64_t{BLOCKS} * THREADS * ROUNDS;

// SASS: FADD; FMUL; FFMA
KERNEL single_precision(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float x = to_float(in[i]), y = to_float(in[i + 1]);
    for (unsigned round = 0; round < ROUNDS; round++)
        x = __fmaf_rn(__fmul_rn(__fadd_rn(x, y), 0.25f), y, __fadd_rn(x, -1.0f));
    out[i] = __float_as_uint(x);
}

CASE(single_precision) {
    Buffers data;
    LAUNCH(single_precision, BLOCKS, THREADS, data.out, data.in);
    expect("flop_count_sp", 5 * STEPS);
    data.print();
}

// SASS: DADD; DMUL; DFMA
KERNEL double_precision(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    double x = to_float(in[i]), y = to_float(in[i + 1]);
    for (unsigned round = 0; round < ROUNDS; round++)
        x = __fma_rn(__dmul_rn(__dadd_rn(x, y), 0.3), y, __dadd_rn(x, -1.0));
    out[i] = fold(x);
}

CASE(double_precision) {
    Buffers data;
    LAUNCH(double_precision, BLOCKS, THREADS, data.out, data.in);
    expect("flop_count_dp", 5 * STEPS);
    data.print();
}

template <class Number> static __device__ Number iterate(Number x, Number y) {
    for (unsigned round = 0; round < ROUNDS; round++)
        x = __hfma(__hmul_rn(__hadd_rn(x, y), y), y, y);
    return x;
}

template <class Pair> static __device__ uint32_t iterate_pair(Pair x, Pair y) {
    for (unsigned round = 0; round < ROUNDS; round++)
        x = __hfma2(__hmul2_rn(__hadd2_rn(x, y), y), y, y);
    x = __hmax2(x, y);
    return *reinterpret_cast<uint32_t *>(&x);
}

// In [0, 1), which keeps the iterations finite.
static __device__ float fraction(uint32_t bits) {
    return to_float(bits) - 1;
}

// SASS: HADD2; HMUL2; HFMA2
KERNEL half_scalar(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = __float_as_uint(iterate<__half>(fraction(in[i]), fraction(in[i + 1])));
}
SIMPLE_CASE(half_scalar, BLOCKS, THREADS)

// SASS: HFMA2; HMNMX2
KERNEL half_packed(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float x = fraction(in[i]), y = fraction(in[i + 1]);
    out[i] = iterate_pair(__floats2half2_rn(x, y), __floats2half2_rn(y, x));
}
SIMPLE_CASE(half_packed, BLOCKS, THREADS)

// SASS: HFMA2\S*BF16
KERNEL bfloat16(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float x = fraction(in[i]), y = fraction(in[i + 1]);
    out[i] = iterate_pair(__floats2bfloat162_rn(x, y), __floats2bfloat162_rn(y, x)) ^
             __float_as_uint(iterate<__nv_bfloat16>(x, y));
}
SIMPLE_CASE(bfloat16, BLOCKS, THREADS)

// SASS: MUFU.SIN; MUFU.COS; MUFU.EX2; MUFU.LG2; MUFU.RSQ
KERNEL special_functions(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float x = to_float(in[i]);
    out[i] = __float_as_uint(__sinf(x) + __cosf(x) + __expf(x) + __log2f(x) + rsqrtf(x));
}

CASE(special_functions) {
    Buffers data;
    LAUNCH(special_functions, BLOCKS, THREADS, data.out, data.in);
    expect("flop_count_sp_special", 5 * BLOCKS * THREADS);
    data.print();
}

// Huge arguments take the long range reduction, which has a table and a local array.
// SASS: CALL; DFMA
KERNEL math_library(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float x = to_float(in[i]) * (in[i] & 1 ? 1e20f : 1);
    out[i] = __float_as_uint(sinf(x) + powf(x, 0.3f)) ^ fold(cos(double{x}) + log(double{x}));
}
SIMPLE_CASE(math_library, BLOCKS, THREADS)

// Raw bits give denormals, infinities and NaNs, which take the slow paths.
// SASS: FCHK; MUFU.RCP64H; CALL
KERNEL division_slow_paths(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t a = in[i] >> (i % 3 * 5), b = in[i + 1];
    float single = __uint_as_float(a) / __uint_as_float(b) + sqrtf(__uint_as_float(a));
    double wide = __hiloint2double(a, b) / __hiloint2double(b, a);
    uint64_t quotient = (uint64_t{i % 2 * a} << 32 | b) / (a | 1);
    out[i] = __float_as_uint(single) ^ fold(wide) ^ quotient ^ b % (a | 1);
}
SIMPLE_CASE(division_slow_paths, BLOCKS, THREADS)

// SASS: POPC; FLO; BREV; PRMT; I2F; F2I
KERNEL bits_and_conversions(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
    uint32_t bits = __popc(x) + __clz(x) + __brev(x) + __byte_perm(x, i, 0x4162);
    out[i] = bits + __float2int_rd(__int2float_rz(x) * 0.3f) + __double2uint_rn(x * 0.7);
}
SIMPLE_CASE(bits_and_conversions, BLOCKS, THREADS)
