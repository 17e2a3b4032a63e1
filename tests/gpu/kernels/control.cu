// Divergence, jump tables, predication and barriers.
#include "harness.h"

// SASS: FADD
KERNEL straight_line(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = __float_as_uint(to_float(in[i]) + to_float(in[i + 1]));
}
SIMPLE_CASE(straight_line, 200, 256)

// A loop keeps a branch from becoming a predicate.
static __device__ __forceinline__ uint32_t churn(uint32_t x, unsigned rounds, uint32_t salt) {
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        x = scramble(x + salt);
    return x;
}

// SASS: BSSY B1; BSYNC
KERNEL nested_divergence(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    unsigned rounds = 2 + in[0] % 2;
    uint32_t bits = in[i], x = bits;
    if (bits & 1) {
        if (bits & 2) {
            x = churn(x, rounds, 3);
            if (bits & 4)
                x = churn(x, rounds + 1, 5) * 7;
            x ^= in[x % WORDS];
        } else {
            x = churn(x ^ 9, rounds + 2, 11);
        }
        x += in[x % WORDS];
    } else if (bits & 8) {
        x = churn(~x, rounds, 13) >> 1;
    }
    out[i] = scramble(x);
}
SIMPLE_CASE(nested_divergence, 24, 128)

// SASS: BSSY; @!?P\d BRA
KERNEL uneven_loops(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = scramble(churn(in[i], in[i] % 37, i));
}
SIMPLE_CASE(uneven_loops, 24, 128)

// SASS: BREAK
KERNEL loop_exits(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
#pragma unroll 1
    for (int row = 0; row < 6; row++) {
#pragma unroll 1
        for (int column = 0; column < 5; column++) {
            x = scramble(x);
            if (x % 7 == 0)
                break;
            if (x % 31 == 0)
                goto finished;
            if (x & 64)
                continue;
            x += in[x % WORDS];
        }
        x ^= in[x % WORDS];
    }
    x = ~x;
finished:
    out[i] = x + in[x % WORDS];
}
SIMPLE_CASE(loop_exits, 8, 128)

// SASS: @!?P\d EXIT
KERNEL early_exit(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    if (i >= 1000)
        return;
    uint32_t x = in[i];
    if (x % 3 == 0)
        return;
    out[i] = x = scramble(x);
    if (x % 5 < 2)
        return;
    out[i + 1024] = in[x % WORDS];
}
SIMPLE_CASE(early_exit, 9, 128)

// SASS: SR_TID.Z
KERNEL partial_warps(uint32_t *out, const uint32_t *in) {
    unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
    unsigned i = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x;
    i += threadIdx.x;
    out[i] = churn(in[i], 1 + threadIdx.z, i);
}

CASE(partial_warps) {
    Buffers data;
    LAUNCH(partial_warps, dim3(3, 2), dim3(5, 3, 3), data.out, data.in);
    data.print();
    LAUNCH(partial_warps, 1, 1, data.out, data.in);
    data.print();
}

// Written in PTX, since the compiler may turn a switch into a tree of comparisons.
static __device__ __forceinline__ uint32_t jump(unsigned way, uint32_t x) {
    asm volatile("{ ways: .branchtargets w0, w1, w2, w3, w4, w5, w6, w7;\n"
                 "brx.idx %1, ways;\n"
                 "w0: mad.lo.u32 %0, %0, 3, 1; bra joined;\n"
                 "w1: xor.b32 %0, %0, 0x5a5a; brev.b32 %0, %0; bra joined;\n"
                 "w2: mul.hi.u32 %0, %0, 0x9e3779b9;\n"
                 "w3: add.u32 %0, %0, 77; bra joined;\n"
                 "w4: prmt.b32 %0, %0, %0, 0x1032; bra joined;\n"
                 "w5: mad.lo.u32 %0, %0, %0, 5; not.b32 %0, %0; bra joined;\n"
                 "w6: shf.l.wrap.b32 %0, %0, %0, 7; bra joined;\n"
                 "w7: sub.u32 %0, 12345, %0;\n"
                 "joined: }"
                 : "+r"(x)
                 : "r"(way));
    return x;
}

// SASS: BRX
KERNEL jump_table_divergent(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
#pragma unroll 1
    for (int round = 0; round < 5; round++)
        x = scramble(jump(x >> 29, x));
    out[i] = x;
}
SIMPLE_CASE(jump_table_divergent, 8, 128)

// SASS: BRX
KERNEL jump_table_uniform(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = jump(blockIdx.x % 8, in[i]);
}
SIMPLE_CASE(jump_table_uniform, 19, 64)

// SASS: BSSY
KERNEL dense_switch(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
#define WAY(n)                                                                                     \
    case n:                                                                                        \
        x = churn(x * (2 * n + 3), 2 + n % 3, n) ^ in[i + n];                                      \
        break;
    switch (x >> 28) {
        WAY(0) WAY(1) WAY(2) WAY(3) WAY(4) WAY(5) WAY(6) WAY(7) WAY(8) WAY(9) WAY(10) WAY(11)
    }
#undef WAY
    out[i] = x;
}
SIMPLE_CASE(dense_switch, 8, 128)

static __device__ __forceinline__ void guarded_work(uint32_t *out, const uint32_t *in, bool on) {
    __shared__ uint32_t slots[128];
    unsigned i = thread_index();
    slots[threadIdx.x] = i;
    __syncthreads();
    float f = to_float(in[i]);
    double d = f;
    uint32_t x = in[i + 1];
#define GUARDED(instruction)                                                                       \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p " instruction "; }"                     \
                 : "+f"(f), "+d"(d), "+r"(x)                                                       \
                 : "r"(uint32_t(on)), "l"(out + i + 4096),                                         \
                   "r"(shared_address(slots + threadIdx.x))                                        \
                 : "memory");                                                                      \
    __syncthreads()
    GUARDED("fma.rn.f32 %0, %0, %0, %0");
    GUARDED("mul.rn.f32 %0, %0, %0");
    GUARDED("add.rn.f64 %1, %1, %1");
    GUARDED("st.global.u32 [%4], %2");
    GUARDED("ld.volatile.shared.u32 %2, [%5]");
    GUARDED("st.shared.f32 [%5], %0");
    GUARDED("red.global.add.u32 [%4], %2");
    GUARDED("ld.volatile.global.u32 %2, [%4]");
#undef GUARDED
    out[i] = __float_as_uint(f) ^ fold(d) ^ x ^ slots[threadIdx.x ^ 1];
}

// SASS: @!?P\d FFMA; @!?P\d STG; @!?P\d LDS
KERNEL predication(uint32_t *out, const uint32_t *in) {
    guarded_work(out, in, in[thread_index()] % 3 == 0);
}
SIMPLE_CASE(predication, 8, 128)

// SASS: @!?P\d FFMA; @!?P\d STG; @!?P\d LDS
KERNEL guards_all_false(uint32_t *out, const uint32_t *in) {
    guarded_work(out, in, in[thread_index()] == 0);
}
SIMPLE_CASE(guards_all_false, 8, 128)

// SASS: BAR.SYNC; BAR.RED
KERNEL barriers(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t sums[256];
    sums[threadIdx.x] = in[thread_index()];
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    out[thread_index()] = sums[0] + __syncthreads_count(sums[threadIdx.x] & 1);
}
SIMPLE_CASE(barriers, 12, 256)

// The halves of a warp reach different barrier instructions, and meet there.
// SASS: BAR.SYNC
KERNEL barrier_in_branches(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t slots[64];
    unsigned i = thread_index();
    unsigned rounds = 2 + in[0] % 2;
    if (in[i] & 1) {
        slots[threadIdx.x] = churn(in[i], rounds, 1);
        asm volatile("barrier.sync 0;" ::: "memory");
        out[i] = churn(slots[threadIdx.x ^ 33], rounds, 2);
    } else {
        slots[threadIdx.x] = in[i] / 3;
        asm volatile("barrier.sync 0;" ::: "memory");
        out[i] = slots[threadIdx.x ^ 7] + 1;
    }
}
SIMPLE_CASE(barrier_in_branches, 4, 64)

// SASS: NANOSLEEP
KERNEL sleep_in_branch(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
    if (x & 1) {
        x = churn(x, 2 + in[0] % 2, 1);
        __nanosleep(x % 256);
        x += in[x % WORDS];
    }
    out[i] = scramble(x);
}
SIMPLE_CASE(sleep_in_branch, 4, 64)
