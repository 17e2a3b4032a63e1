// What the test programs share. Each prints these lines, which the runner reads:
//
//   case NAME              a case begins
//   launch KERNEL          in launch order
//   expect METRIC N        the last launch's count, by arithmetic
//   extrapolate STEPS      the last launch's counts are first + STEPS * (second - first)
//   hash HEX               of a kernel's output
//   done NAME              the case ran to its end
//
// A comment "SASS: A; B" above a kernel lists patterns that its machine code must match.
#ifndef WARPMETER_TESTS_GPU_HARNESS_H
#define WARPMETER_TESTS_GPU_HARNESS_H

#include <cstddef>
#include <cstdint>

#include <cuda_runtime.h>

#define KERNEL extern "C" __global__ void

#define CHECK(call) check(call, #call)
void check(cudaError_t error, const char *call);

void announce_launch(const char *kernel);
void expect(const char *metric, uint64_t count);
void extrapolate(uint64_t steps);
void print_hash(const void *device_memory, size_t bytes);

// Nsight Compute runs kernels one at a time and far slower, so some launches are left out for it.
bool under_oracle();

struct Case {
    Case(const char *name, void (*run)());
};

#define CASE(name)                                                                                 \
    static void run_##name();                                                                      \
    static const Case case_##name(#name, run_##name);                                              \
    static void run_##name()

#define LAUNCH_WITH(kernel, grid, block, shared_bytes, stream, ...)                                \
    do {                                                                                           \
        announce_launch(#kernel);                                                                  \
        kernel<<<grid, block, shared_bytes, stream>>>(__VA_ARGS__);                                \
        CHECK(cudaGetLastError());                                                                 \
    } while (0)

#define LAUNCH(kernel, grid, block, ...) LAUNCH_WITH(kernel, grid, block, 0, 0, __VA_ARGS__)

constexpr unsigned WORDS = 1 << 16;
constexpr unsigned ALL_LANES = 0xffffffff;

// Fixed pseudo-random input, and zeroed output.
struct Buffers {
    uint32_t *in;
    uint32_t *out;

    Buffers();
    ~Buffers();
    Buffers(const Buffers &) = delete;
    void print() const;
};

// A case that launches kernel(out, in) once.
#define SIMPLE_CASE(kernel, grid, block)                                                           \
    CASE(kernel) {                                                                                 \
        Buffers data;                                                                              \
        LAUNCH(kernel, grid, block, data.out, data.in);                                            \
        data.print();                                                                              \
    }

// A square of floats, seen both as a texture and as a surface.
struct Image {
    static constexpr int SIDE = 64;
    cudaArray_t array;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;

    Image();
    ~Image();
    Image(const Image &) = delete;
    void print() const;
};

#ifdef __CUDACC__
static __device__ __forceinline__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ uint32_t scramble(uint32_t x) {
    return (x ^ x >> 15) * 0x2c1b3c6d + 1;
}

// In [1, 2).
static __device__ __forceinline__ float to_float(uint32_t bits) {
    return __uint_as_float(0x3f800000 | bits >> 9);
}

static __device__ __forceinline__ uint32_t fold(double value) {
    return __double2hiint(value) ^ __double2loint(value);
}

static __device__ __forceinline__ uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}
#endif

#endif
