// Kernels whose occupancy, balance and rates are known. Each is launched six times.
#include "../kernels/harness.h"

constexpr uint64_t SPIN_NS = 400000;
constexpr int LAUNCHES = 6, CHAINS = 8, ROUNDS = 4096;
constexpr size_t COPIED_VECTORS = size_t{1} << 24;

static __device__ __forceinline__ void spin_for(uint64_t ns) {
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

KERNEL full_sms() {
    spin_for(SPIN_NS);
}

KERNEL one_block() {
    spin_for(SPIN_NS);
}

KERNEL half_leave() {
    if (threadIdx.x < blockDim.x / 2)
        spin_for(SPIN_NS);
}

KERNEL one_straggler() {
    spin_for(blockIdx.x ? SPIN_NS : 4 * SPIN_NS);
}

template <typename Real> static __device__ void multiply_add(uint32_t *out, Real a, Real b) {
    Real sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = static_cast<Real>(threadIdx.x + chain);
#pragma unroll 32
    for (int round = 0; round < ROUNDS; round++)
        for (Real &sum : sums)
            sum = sum * a + b;
    uint32_t folded = 0;
    for (Real sum : sums)
        folded ^= fold(sum);
    if (thread_index() < WORDS)
        out[thread_index()] = folded;
}

KERNEL single_fmas(uint32_t *out, float a, float b) {
    multiply_add(out, a, b);
}

KERNEL double_fmas(uint32_t *out, double a, double b) {
    multiply_add(out, a, b);
}

KERNEL wide_copy(uint4 *out, const uint4 *in) {
    out[thread_index()] = in[thread_index()];
}

// As many blocks as the GPU can start in the time, so that any cost of a warp's stamps shows.
KERNEL short_blocks(float *values) {
    values[thread_index()] += 1;
}

// An SM holds 32 blocks at most, which is half of its warps.
KERNEL many_waves() {
    spin_for(SPIN_NS / 16);
}

CASE(rates) {
    int sms;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    Buffers data;
    uint4 *vectors;
    CHECK(cudaMalloc(&vectors, 2 * COPIED_VECTORS * sizeof *vectors));
    CHECK(cudaMemset(vectors, 1, 2 * COPIED_VECTORS * sizeof *vectors));
    for (int launch = 0; launch < LAUNCHES; launch++) {
        full_sms<<<2 * sms, 1024>>>();
        one_block<<<1, 1024>>>();
        half_leave<<<2 * sms, 1024>>>();
        one_straggler<<<sms, 256>>>();
        single_fmas<<<32 * sms, 256>>>(data.out, 0.999f, 0.5f);
        double_fmas<<<32 * sms, 256>>>(data.out, 0.999, 0.5);
        wide_copy<<<COPIED_VECTORS / 256, 256>>>(vectors, vectors + COPIED_VECTORS);
        short_blocks<<<32768, 256>>>(reinterpret_cast<float *>(vectors));
        many_waves<<<1024 * sms, 32>>>();
        CHECK(cudaGetLastError());
    }
    data.print();
    CHECK(cudaFree(vectors));
}
