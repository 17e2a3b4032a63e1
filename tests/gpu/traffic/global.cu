// Patterns in global memory, for the exact metrics.
#include "../kernels/harness.h"

// Thread i reaches element offset + stride * i, if its lane is in the mask.
struct Pattern {
    unsigned offset, stride, lanes;
};

template <typename T> static __device__ void move(uint32_t *out, const uint32_t *in, Pattern p) {
    unsigned element = p.offset + p.stride * thread_index();
    if (p.lanes >> threadIdx.x % 32 & 1)
        reinterpret_cast<T *>(out)[element] = reinterpret_cast<const T *>(in)[element];
}

#define MOVE_KERNEL(name, T)                                                                       \
    KERNEL name(uint32_t *out, const uint32_t *in, Pattern pattern) {                              \
        move<T>(out, in, pattern);                                                                 \
    }

// SASS: LDG.E.U8; STG.E.U8
MOVE_KERNEL(move_1, uint8_t)
// SASS: LDG.E.U16; STG.E.U16
MOVE_KERNEL(move_2, uint16_t)
MOVE_KERNEL(move_4, uint32_t)
// SASS: LDG.E.64; STG.E.64
MOVE_KERNEL(move_8, uint2)
// SASS: LDG.E.128; STG.E.128
MOVE_KERNEL(move_16, uint4)

#define MOVE_CASE(name, kernel, block, ...)                                                        \
    CASE(name) {                                                                                   \
        Buffers data;                                                                              \
        LAUNCH(kernel, 8, block, data.out, data.in, (Pattern{__VA_ARGS__}));                       \
        data.print();                                                                              \
    }

MOVE_CASE(coalesced_1, move_1, 128, 0, 1, ALL_LANES)
MOVE_CASE(coalesced_2, move_2, 128, 0, 1, ALL_LANES)
MOVE_CASE(coalesced_4, move_4, 128, 0, 1, ALL_LANES)
MOVE_CASE(coalesced_8, move_8, 128, 0, 1, ALL_LANES)
MOVE_CASE(coalesced_16, move_16, 128, 0, 1, ALL_LANES)
MOVE_CASE(misaligned_1, move_1, 128, 5, 1, ALL_LANES)
MOVE_CASE(misaligned_4, move_4, 128, 1, 1, ALL_LANES)
MOVE_CASE(misaligned_8, move_8, 128, 3, 1, ALL_LANES)
MOVE_CASE(misaligned_16, move_16, 128, 1, 1, ALL_LANES)
MOVE_CASE(stride_2, move_4, 128, 0, 2, ALL_LANES)
MOVE_CASE(stride_3, move_4, 128, 0, 3, ALL_LANES)
MOVE_CASE(stride_33, move_4, 128, 0, 33, ALL_LANES)
MOVE_CASE(stride_7_of_2_bytes, move_2, 128, 0, 7, ALL_LANES)
MOVE_CASE(stride_3_of_16_bytes, move_16, 128, 0, 3, ALL_LANES)
MOVE_CASE(backwards, move_4, 128, 2000, -1u, ALL_LANES)
MOVE_CASE(broadcast_4, move_4, 128, 9, 0, ALL_LANES)
MOVE_CASE(broadcast_16, move_16, 128, 9, 0, ALL_LANES)
MOVE_CASE(partial_warp, move_4, 45, 0, 1, ALL_LANES)
MOVE_CASE(some_lanes, move_8, 128, 0, 1, 0x8100f0a6)

// SASS: @!?P\d +LDG; @!?P\d +STG
KERNEL predicated(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    // No lane of the first warp passes.
    unsigned passes = threadIdx.x >= 32 && i % 5 < 2;
    uint32_t x = in[i];
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1]; }"
                 : "+r"(x)
                 : "l"(in + 2 * i), "r"(passes));
    out[8192 + i] = x;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.u32 [%1], %0; }" ::"r"(x),
                 "l"(out + 3 * i), "r"(passes)
                 : "memory");
    out[16384 + i] = i;
}
SIMPLE_CASE(predicated, 8, 128)

KERNEL gather(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    out[thread_index()] =
        in[x % WORDS] + in[x % 200] + reinterpret_cast<const uint8_t *>(in)[x % 99];
}
SIMPLE_CASE(gather, 32, 128)

KERNEL scatter(uint32_t *out, const uint32_t *in) {
    unsigned near = in[thread_index()] % 300, far = 300 + in[thread_index()] % 60000;
    out[near] = near;
    out[far] = far;
}
SIMPLE_CASE(scatter, 32, 128)

// SASS: LDG.E.CONSTANT; LDG.E.STRONG.GPU; LDG.E.STRONG.SYS
KERNEL cache_hints(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t sum = __ldg(in + i) + __ldcg(in + 2 * i + 1) + __ldcs(in + 3 * i + 2);
    __stcs(out + i, sum + static_cast<const volatile uint32_t *>(in)[5 * i]);
}
SIMPLE_CASE(cache_hints, 8, 128)

KERNEL pointer_chase(uint32_t *out, const uint32_t *in) {
    uint32_t x = thread_index();
#pragma unroll 1
    for (unsigned step = 0; step < 8; step++)
        x = in[x % WORDS];
    out[thread_index()] = x;
}
SIMPLE_CASE(pointer_chase, 8, 128)

KERNEL divergent_loop(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t sum = 0;
#pragma unroll 1
    for (unsigned k = in[i] % 13; k > 0; k--) {
        sum += in[k * 1024 + i];
        out[k * 1024 + i] = sum;
    }
}
SIMPLE_CASE(divergent_loop, 8, 128)

static __device__ __noinline__ uint32_t add_into(uint32_t *to, const uint32_t *from) {
    return *to += *from;
}

// SASS: CALL
KERNEL accesses_in_calls(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t sum = add_into(out + i, in + 3 * i);
    if (sum % 3 == 0)
        add_into(out + 2048 + 2 * i, in + i);
}
SIMPLE_CASE(accesses_in_calls, 8, 128)

template <unsigned COUNT> static __device__ void hold_many(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t words[COUNT];
#pragma unroll
    for (unsigned k = 0; k < COUNT; k++)
        words[k] = in[k * 129 + i];
#pragma unroll 1
    for (unsigned round = 0; round < 3; round++) {
#pragma unroll
        for (unsigned k = 0; k < COUNT; k++)
            words[k] = words[k] * words[(k + 1) % COUNT] + (k % 16 ? 1 : in[words[k] % 512]);
    }
#pragma unroll
    for (unsigned k = 0; k < COUNT; k++)
        out[k * 256 + i] = words[k];
}

// SASS: REG:25\d
KERNEL most_registers(uint32_t *out, const uint32_t *in) {
    hold_many<250>(out, in);
}
SIMPLE_CASE(most_registers, 2, 128)

// SASS: REG:32; STL; LDL
KERNEL __launch_bounds__(1024, 2) spills(uint32_t *out, const uint32_t *in) {
    hold_many<40>(out, in);
}
SIMPLE_CASE(spills, 2, 128)

// SASS: REDG.E.ADD; REDG.E.ADD.64; ATOMG.E.ADD; ATOMG.E.EXCH.64
KERNEL atomic_patterns(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    auto *wide = reinterpret_cast<unsigned long long *>(out);
    atomicAdd(out + i, i);
    atomicAdd(out + 1024 + 3 * i, i);
    atomicAdd(wide + 2048 + i, 1ull << i % 64);
    out[16384 + i] = atomicAdd(out + 8192 + 5 * i, in[i]) + atomicExch(wide + 16384 + i, i);
}
SIMPLE_CASE(atomic_patterns, 8, 128)
