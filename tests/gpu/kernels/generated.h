// What generated kernels are made of; generator.py writes them. No result depends on timing: a
// thread writes only its own words, or adds to sums that are read after a barrier or the launch.
#ifndef WARPMETER_TESTS_GPU_GENERATED_H
#define WARPMETER_TESTS_GPU_GENERATED_H

#include "harness.h"

#define INLINE static __device__ __forceinline__
#define CALLEE static __device__ __noinline__

constexpr unsigned MOST_THREADS = 2048, LARGEST_BLOCK = 1024;

// Where each part of the output starts. A thread has OWN_WORDS in each space.
constexpr unsigned OWN_WORDS = 4, SUM_WORDS = 64;
constexpr unsigned OWN_START = MOST_THREADS, SUMS_START = OWN_START + MOST_THREADS * OWN_WORDS;

struct Uniforms {
    uint32_t word[16];
};

struct Shared {
    uint32_t own[LARGEST_BLOCK * OWN_WORDS];
    uint32_t exchange[LARGEST_BLOCK];
    uint32_t sums[SUM_WORDS];
};

static __constant__ uint32_t constants[8] = {3, 141, 59265, 35, 8979323, 846, 2643383, 279};
static __device__ uint32_t variables[8] = {27, 1828, 182845, 9, 45235, 360287, 471, 35266};

template <typename T> INLINE T &as(uint32_t *words) {
    return *reinterpret_cast<T *>(words);
}

template <typename T> INLINE const T &as(const uint32_t *words) {
    return *reinterpret_cast<const T *>(words);
}

INLINE uint32_t fold(uint2 words) {
    return words.x + 3 * words.y;
}

INLINE uint32_t fold(uint4 words) {
    return (words.x ^ words.y) + (words.z ^ words.w);
}

INLINE uint32_t half_fma(uint32_t x, uint32_t y) {
    asm("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y & 0x3fff3fff));
    return x;
}

INLINE void copy_async(uint32_t *shared, const uint32_t *global) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;"
                 :
                 : "r"(shared_address(shared)), "l"(global)
                 : "memory");
}

INLINE uint32_t matrix_product(uint32_t a, uint32_t b) {
    uint2 sum = {a, b};
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(sum.x), "+r"(sum.y)
                 : "r"(a), "r"(b));
    return fold(sum);
}

INLINE uint32_t exchange(Shared &shared, uint32_t value, unsigned distance) {
    shared.exchange[threadIdx.x] = value;
    __syncthreads();
    value = shared.exchange[(threadIdx.x + distance) % blockDim.x];
    __syncthreads();
    return value;
}

CALLEE uint32_t recurse(uint32_t x, unsigned depth) {
    if (depth == 0)
        return x;
    uint32_t left = recurse(scramble(x), depth - 1);
    return x & 4 ? left * 3 : left ^ recurse(left + x, depth / 2);
}

// Made once, since allocating would take longer than all the kernels.
static inline Buffers &cleared_buffers() {
    static Buffers *data = new Buffers;
    CHECK(cudaMemset(data->out, 0, WORDS * sizeof *data->out));
    return *data;
}

#define GENERATED_CASE(kernel, grid, block, ...)                                                   \
    CASE(kernel) {                                                                                 \
        Buffers &data = cleared_buffers();                                                         \
        LAUNCH(kernel, grid, block, data.out, data.in, Uniforms{{__VA_ARGS__}});                   \
        print_hash(data.out, (SUMS_START + 2 * SUM_WORDS) * sizeof *data.out);                     \
    }

#endif
