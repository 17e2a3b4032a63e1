// Patterns in shared and local memory, and kernels that use several spaces, for the exact metrics.
#include "../kernels/harness.h"

constexpr unsigned SHARED_WORDS = 4096, SIDE = 128, TILE = 32;

// Lane l reaches element stride * (l / group), or a random one if the stride is RANDOM.
struct Banks {
    unsigned stride, group, lanes;
};
constexpr unsigned RANDOM = ~0u;

template <typename T>
static __device__ void through_banks(uint32_t *out, const uint32_t *in, Banks banks) {
    __shared__ uint4 storage[SHARED_WORDS / 4];
    constexpr unsigned COUNT = sizeof storage / sizeof(T);
    T *elements = reinterpret_cast<T *>(storage);
    unsigned lane = threadIdx.x % 32;
    unsigned index =
        (banks.stride == RANDOM ? in[thread_index()] : banks.stride * (lane / banks.group)) % COUNT;
    bool active = banks.lanes >> lane & 1;
    if (active)
        elements[index] = reinterpret_cast<const T *>(in)[index];
    __syncthreads();
    if (active)
        reinterpret_cast<T *>(out)[thread_index()] = elements[index];
}

#define BANKS_KERNEL(name, T)                                                                      \
    KERNEL name(uint32_t *out, const uint32_t *in, Banks banks) {                                  \
        through_banks<T>(out, in, banks);                                                          \
    }

// SASS: LDS.U8; STS.U8
BANKS_KERNEL(banks_1, uint8_t)
// SASS: LDS.U16; STS.U16
BANKS_KERNEL(banks_2, uint16_t)
BANKS_KERNEL(banks_4, uint32_t)
// SASS: LDS.64; STS.64
BANKS_KERNEL(banks_8, uint2)
// SASS: LDS.128; STS.128
BANKS_KERNEL(banks_16, uint4)

#define BANKS_CASE(name, kernel, ...)                                                              \
    CASE(name) {                                                                                   \
        Buffers data;                                                                              \
        LAUNCH(kernel, 8, 128, data.out, data.in, (Banks{__VA_ARGS__}));                           \
        data.print();                                                                              \
    }

BANKS_CASE(banks_1_packed, banks_1, 1, 1, ALL_LANES)
BANKS_CASE(banks_1_stride_16, banks_1, 16, 1, ALL_LANES)
BANKS_CASE(banks_2_random, banks_2, RANDOM, 1, ALL_LANES)
BANKS_CASE(banks_4_packed, banks_4, 1, 1, ALL_LANES)
BANKS_CASE(banks_4_stride_2, banks_4, 2, 1, ALL_LANES)
BANKS_CASE(banks_4_stride_32, banks_4, 32, 1, ALL_LANES)
BANKS_CASE(banks_4_stride_33, banks_4, 33, 1, ALL_LANES)
BANKS_CASE(banks_4_broadcast, banks_4, 0, 1, ALL_LANES)
BANKS_CASE(banks_4_random, banks_4, RANDOM, 1, ALL_LANES)
BANKS_CASE(banks_4_some_lanes, banks_4, 8, 1, 0x8100f0a6)
BANKS_CASE(banks_8_packed, banks_8, 1, 1, ALL_LANES)
BANKS_CASE(banks_8_stride_4, banks_8, 4, 1, ALL_LANES)
BANKS_CASE(banks_8_pairs, banks_8, 1, 2, ALL_LANES)
BANKS_CASE(banks_8_broadcast, banks_8, 0, 1, ALL_LANES)
BANKS_CASE(banks_8_random, banks_8, RANDOM, 1, ALL_LANES)
BANKS_CASE(banks_8_half_warp, banks_8, 1, 1, 0xffff)
BANKS_CASE(banks_16_packed, banks_16, 1, 1, ALL_LANES)
BANKS_CASE(banks_16_stride_2, banks_16, 2, 1, ALL_LANES)
BANKS_CASE(banks_16_fours, banks_16, 1, 4, ALL_LANES)
BANKS_CASE(banks_16_broadcast, banks_16, 0, 1, ALL_LANES)
BANKS_CASE(banks_16_random, banks_16, RANDOM, 1, ALL_LANES)
BANKS_CASE(banks_16_some_lanes, banks_16, 3, 1, 0x8100f0a6)

#define SQUARE_CASE(kernel)                                                                        \
    CASE(kernel) {                                                                                 \
        Buffers data;                                                                              \
        LAUNCH(kernel, dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE), data.out, data.in);       \
        data.print();                                                                              \
    }

KERNEL transpose_naive(uint32_t *out, const uint32_t *in) {
    unsigned x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[x * SIDE + y] = in[y * SIDE + x];
}
SQUARE_CASE(transpose_naive)

template <unsigned PITCH> static __device__ void transpose(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t tile[TILE][PITCH];
    unsigned left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * SIDE + left + threadIdx.x];
    __syncthreads();
    out[(left + threadIdx.y) * SIDE + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

KERNEL transpose_tiled(uint32_t *out, const uint32_t *in) {
    transpose<TILE>(out, in);
}
SQUARE_CASE(transpose_tiled)

KERNEL transpose_padded(uint32_t *out, const uint32_t *in) {
    transpose<TILE + 1>(out, in);
}
SQUARE_CASE(transpose_padded)

// SASS: FFMA; LDS.128
KERNEL tiled_gemm(uint32_t *out, const uint32_t *in) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (unsigned start = 0; start < SIDE; start += TILE) {
        left[threadIdx.y][threadIdx.x] = to_float(in[row * SIDE + start + threadIdx.x]);
        right[threadIdx.y][threadIdx.x] =
            to_float(in[(SIDE + start + threadIdx.y) * SIDE + column]);
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    out[row * SIDE + column] = __float_as_uint(sum);
}
SQUARE_CASE(tiled_gemm)

KERNEL tree_reduction(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t sums[256];
    sums[threadIdx.x] = in[thread_index()];
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        unsigned index = 2 * step * threadIdx.x;
        if (index < blockDim.x)
            sums[index] += sums[index + step];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}
SIMPLE_CASE(tree_reduction, 8, 256)

// SASS: ATOMS.ADD; ATOMS.MAX
KERNEL shared_atomic_strides(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t bins[512];
    for (unsigned k = threadIdx.x; k < 512; k += blockDim.x)
        bins[k] = 0;
    __syncthreads();
    atomicAdd(bins + threadIdx.x, in[thread_index()]);
    __syncthreads();
    atomicMax(bins + 4 * threadIdx.x, in[threadIdx.x]);
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x];
}
SIMPLE_CASE(shared_atomic_strides, 8, 128)

template <typename T>
static __device__ void through_local(uint32_t *out, const uint32_t *in, unsigned spread) {
    constexpr unsigned COUNT = 24;
    T elements[COUNT];
    unsigned i = thread_index(), first = in[i] % spread;
#pragma unroll 1
    for (unsigned k = 0; k < COUNT; k++)
        elements[(first + k) % COUNT] = reinterpret_cast<const T *>(in)[k * 32 + i];
    reinterpret_cast<T *>(out)[i] = elements[in[i + 1] % spread];
}

#define LOCAL_KERNEL(name, T)                                                                      \
    KERNEL name(uint32_t *out, const uint32_t *in, unsigned spread) {                              \
        through_local<T>(out, in, spread);                                                         \
    }

// SASS: LDL.U8; STL.U8
LOCAL_KERNEL(local_1, uint8_t)
// SASS: LDL; STL
LOCAL_KERNEL(local_4, uint32_t)
// SASS: LDL.64; STL.64
LOCAL_KERNEL(local_8, uint2)
// SASS: LDL.128; STL.128
LOCAL_KERNEL(local_16, uint4)

// The lanes of a warp use up to `spread` different indices at a time.
#define LOCAL_CASE(name, kernel, spread)                                                           \
    CASE(name) {                                                                                   \
        Buffers data;                                                                              \
        LAUNCH(kernel, 8, 128, data.out, data.in, spread);                                         \
        data.print();                                                                              \
    }

LOCAL_CASE(local_1_by_lane, local_1, 24)
LOCAL_CASE(local_4_uniform, local_4, 1)
LOCAL_CASE(local_4_by_lane, local_4, 24)
LOCAL_CASE(local_8_by_lane, local_8, 3)
LOCAL_CASE(local_16_uniform, local_16, 1)

template <unsigned BYTES, bool PAST_L1>
static __device__ void copy_async(uint32_t *out, const uint32_t *in, unsigned stride) {
    __shared__ uint4 storage[SHARED_WORDS / 4];
    uint32_t *slot = reinterpret_cast<uint32_t *>(storage) + threadIdx.x * stride * BYTES / 4;
    const uint32_t *from = in + thread_index() * stride * BYTES / 4;
    if (PAST_L1)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(slot)),
                     "l"(from));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(slot)),
                     "l"(from), "n"(BYTES));
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[thread_index()] = slot[BYTES / 4 - 1];
}

#define ASYNC_CASE(name, bytes, past_l1, stride)                                                   \
    KERNEL name(uint32_t *out, const uint32_t *in) {                                               \
        copy_async<bytes, past_l1>(out, in, stride);                                               \
    }                                                                                              \
    SIMPLE_CASE(name, 8, 128)

// SASS: LDGSTS
ASYNC_CASE(async_4, 4, false, 1)
// SASS: LDGSTS.E.64
ASYNC_CASE(async_8_stride_2, 8, false, 2)
// SASS: LDGSTS.E.BYPASS.128
ASYNC_CASE(async_16, 16, true, 1)

// SASS: LDSM.16.M88 ; LDSM.16.M88.2; LDSM.16.M88.4
KERNEL load_matrices(uint32_t *out, const uint32_t *in, unsigned pitch) {
    __shared__ uint4 rows[256];
    rows[threadIdx.x] = reinterpret_cast<const uint4 *>(in)[thread_index()];
    __syncthreads();
    uint32_t row = shared_address(rows + threadIdx.x % 32 * pitch), a, b, c, d, e, f, g;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%7];\n"
                 "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%1, %2}, [%7];\n"
                 "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%3, %4, %5, %6}, [%7];"
                 : "=&r"(a), "=&r"(b), "=&r"(c), "=&r"(d), "=&r"(e), "=&r"(f), "=&r"(g)
                 : "r"(row)
                 : "memory");
    out[thread_index()] = a + b * c + d * e + f * g;
}

CASE(load_matrices) {
    Buffers data;
    for (unsigned pitch : {1, 4}) {
        LAUNCH(load_matrices, 8, 256, data.out, data.in, pitch);
        data.print();
    }
}
