// Kernels at the limits of registers, shared memory and counters.
#include "harness.h"

// Keeps LIVE values alive across a loop with a divergent branch and loads in flight.
template <unsigned LIVE>
static __device__ __forceinline__ void hold_values(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    float values[LIVE];
#pragma unroll
    for (unsigned k = 0; k < LIVE; k++)
        values[k] = to_float(in[i + k]);
    unsigned rounds = 3 + in[0] % 2;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        uint32_t x = in[i + round];
        if (x & 1) {
#pragma unroll
            for (unsigned k = 0; k < LIVE; k++)
                values[k] = values[k] * 0.5f + values[(k + 7) % LIVE];
        }
        if (x & 2)
            values[0] += to_float(in[x % WORDS]);
    }
    uint32_t hash = 0;
#pragma unroll
    for (unsigned k = 0; k < LIVE; k++)
        hash = hash * 31 + __float_as_uint(values[k]);
    out[i] = hash;
}

// SASS: REG:255; STL; LDL
KERNEL registers_255(uint32_t *out, const uint32_t *in) {
    hold_values<280>(out, in);
}
SIMPLE_CASE(registers_255, 4, 256)

// SASS: REG:64
KERNEL __launch_bounds__(1024, 1) full_block_64_registers(uint32_t *out, const uint32_t *in) {
    hold_values<64>(out, in);
}
SIMPLE_CASE(full_block_64_registers, 3, 1024)

// SASS: LDS; STS
KERNEL large_shared_memory(uint32_t *out, const uint32_t *in, unsigned words) {
    extern __shared__ uint32_t dynamic_words[];
    for (unsigned k = threadIdx.x; k < words; k += blockDim.x)
        dynamic_words[k] = in[k];
    __syncthreads();
    out[thread_index()] = dynamic_words[words - 1 - in[thread_index()] % 4096];
}

// The limit rises again after the first launch, when the twin exists already.
CASE(large_shared_memory) {
    Buffers data;
    for (unsigned bytes : {64 << 10, 200 << 10}) {
        CHECK(cudaFuncSetAttribute(large_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   bytes));
        LAUNCH_WITH(large_shared_memory, 4, 256, bytes, 0, data.out, data.in, bytes / 4);
        data.print();
    }
}

// A loop with more guards than there are wide counters. Nearly every lane passes each of them.
template <unsigned GUARDS, unsigned ROUNDS>
static __device__ void pass_guards(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    float sum = 0;
#pragma unroll 1
    for (unsigned round = 0; round < ROUNDS; round++) {
        x = scramble(x);
#pragma unroll
        for (unsigned k = 0; k < GUARDS; k++)
            if (x > 100003 * (k + 1))
                sum = __fmaf_rn(sum, 0.5f, k + 1);
    }
    out[thread_index()] = __float_as_uint(sum);
}

// The second warp of each block is not whole.
// SASS: @!?P\d FFMA
KERNEL counters_of_16_bits(uint32_t *out, const uint32_t *in) {
    pass_guards<40, 2200>(out, in);
}
SIMPLE_CASE(counters_of_16_bits, 2, 55)

// SASS: @!?P\d FFMA
KERNEL counters_of_8_bits(uint32_t *out, const uint32_t *in) {
    pass_guards<150, 40>(out, in);
}
SIMPLE_CASE(counters_of_8_bits, 2, 55)

// One lane stays behind, for a short or a long tail.
template <unsigned TAIL> static __device__ void leave_one_lane(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
#pragma unroll 1
    for (unsigned round = 0; round < 3 + in[0] % 4; round++)
        x = x & 1 ? scramble(x) : in[x % WORDS];
    if (threadIdx.x != 0)
        return;
#pragma unroll
    for (unsigned k = 0; k < TAIL; k++)
        x = scramble(x);
    out[blockIdx.x] = x;
}

KERNEL short_tail(uint32_t *out, const uint32_t *in) {
    leave_one_lane<1>(out, in);
}
CASE(short_tail) {
    Buffers data;
    for (unsigned threads : {64, 20})
        LAUNCH(short_tail, 5, threads, data.out + threads, data.in);
    data.print();
}

KERNEL long_tail(uint32_t *out, const uint32_t *in) {
    leave_one_lane<20>(out, in);
}
CASE(long_tail) {
    Buffers data;
    for (unsigned threads : {64, 20})
        LAUNCH(long_tail, 5, threads, data.out + threads, data.in);
    data.print();
}

template <unsigned UNROLLED> static __device__ uint32_t repeat(uint32_t x, unsigned rounds) {
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (unsigned k = 0; k < UNROLLED; k++)
            x = __float_as_uint(__fmaf_rn(__uint_as_float(x), 1.0000001f, 1e-9f));
    }
    return x;
}

// SASS: FFMA
KERNEL beyond_32_bits_grid(uint32_t *out, unsigned rounds) {
    atomicAdd(out + thread_index() % WORDS, repeat<64>(0x3f800000 + thread_index(), rounds));
}

// SASS: FFMA
KERNEL beyond_32_bits_one_warp(uint32_t *out, unsigned rounds) {
    out[threadIdx.x] = repeat<1>(threadIdx.x, rounds);
}

// Nsight Compute would take minutes over the long launches. Their counts are linear in the
// number of rounds, so its counts for one round and for two determine them.
CASE(beyond_32_bits_grid) {
    constexpr unsigned BLOCKS = 1024, THREADS = 256, ROUNDS = 8200;
    static_assert(uint64_t{BLOCKS} * THREADS / 32 * ROUNDS * 64 > UINT32_MAX);
    Buffers data;
    LAUNCH(beyond_32_bits_grid, BLOCKS, THREADS, data.out, 1);
    LAUNCH(beyond_32_bits_grid, BLOCKS, THREADS, data.out, 2);
    if (!under_oracle()) {
        LAUNCH(beyond_32_bits_grid, BLOCKS, THREADS, data.out, ROUNDS);
        extrapolate(ROUNDS - 1);
        expect("flop_count_sp_fma", uint64_t{BLOCKS} * THREADS * ROUNDS * 64);
    }
    data.print();
}

CASE(beyond_32_bits_one_warp) {
    constexpr unsigned ROUNDS = (1 << 27) + 1000;
    Buffers data;
    LAUNCH(beyond_32_bits_one_warp, 1, 32, data.out, 1);
    LAUNCH(beyond_32_bits_one_warp, 1, 32, data.out, 2);
    if (!under_oracle()) {
        LAUNCH(beyond_32_bits_one_warp, 1, 32, data.out, ROUNDS);
        extrapolate(ROUNDS - 1);
        expect("flop_count_sp_fma", uint64_t{32} * ROUNDS);
    }
    data.print();
}
