// Kernels whose addresses known_addresses.py computes, from what each launch prints with `expect`.
// It finds an access by the comment on its line.
#include "../kernels/harness.h"

constexpr unsigned ELEMENTS = 1024, LOCAL_ELEMENTS = 16, THREADS = 256;

struct Pattern {
    unsigned offset, stride, curve, lanes;
    unsigned zero; // Hides that a load meets the store before it.
};

struct Notes {
    uint32_t shared, local, visits[ELEMENTS];
};

template <typename T> __global__ void visit(T *out, const T *in, Notes *notes, Pattern pattern) {
    __shared__ T in_shared[ELEMENTS];
    T in_local[LOCAL_ELEMENTS];
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    if (!(pattern.lanes >> thread % 32 & 1))
        return;
    unsigned i = pattern.offset + 64 * block + (pattern.stride + pattern.curve * thread) * thread;
    unsigned same = (i + pattern.zero) % ELEMENTS;
    i %= ELEMENTS;
    const T *any = thread % 3 == 0   ? in + i
                   : thread % 3 == 1 ? in_shared + i
                                     : in_local + i % LOCAL_ELEMENTS;
    asm volatile("" : "+l"(any));
    __syncwarp();

    T value = in[i];                         // traced: global load
    in_shared[i] = value;                    // traced: shared store
    value = in_shared[same];                 // traced: shared load
    in_local[i % LOCAL_ELEMENTS] = value;    // traced: local store
    value = in_local[same % LOCAL_ELEMENTS]; // traced: local load
    T again = *any;                          // traced: generic load
    out[i] = value;                          // traced: global store
    out[ELEMENTS + i] = again;

    uint32_t *visits = notes->visits + i;
    asm volatile("red.global.add.u32 [%0], 1;" ::"l"(visits)); // traced: global reduction
    notes->shared = shared_address(in_shared);
    notes->local = __cvta_generic_to_local(in_local);
}

static void tell(const Buffers &data, unsigned blocks, unsigned threads) {
    expect("in", reinterpret_cast<uintptr_t>(data.in));
    expect("out", reinterpret_cast<uintptr_t>(data.out));
    expect("blocks", blocks);
    expect("threads", threads);
}

template <typename T> static void launch_visit(const Buffers &data, dim3 block, Pattern pattern) {
    Notes *notes, copy;
    CHECK(cudaMalloc(&notes, sizeof *notes));
    CHECK(cudaMemset(notes, 0, sizeof *notes));
    T *out = reinterpret_cast<T *>(data.out);
    LAUNCH(visit, dim3(3, 2, 2), block, out, reinterpret_cast<T *>(data.in), notes, pattern);
    CHECK(cudaMemcpy(&copy, notes, sizeof copy, cudaMemcpyDeviceToHost));
    tell(data, 12, block.x * block.y * block.z);
    expect("visits", reinterpret_cast<uintptr_t>(notes->visits));
    expect("shared", copy.shared);
    expect("local", copy.local);
    expect("width", sizeof(T));
    expect("offset", pattern.offset);
    expect("stride", pattern.stride);
    expect("curve", pattern.curve);
    expect("lanes", pattern.lanes);
    data.print();
    print_hash(notes->visits, sizeof notes->visits);
    CHECK(cudaFree(notes));
}

CASE(patterns) {
    Buffers data;
    launch_visit<uint32_t>(data, 128, {0, 1, 0, ALL_LANES});
    launch_visit<uint32_t>(data, dim3(10, 3, 3), {5, 3, 0, ALL_LANES});
    launch_visit<uint32_t>(data, 64, {900, -2u, 0, 0x7100f0a6});
    launch_visit<uint32_t>(data, 64, {7, 0, 0, ALL_LANES});
    launch_visit<uint32_t>(data, dim3(32, 32), {1, 5, 7, 0xfffefffe});
    launch_visit<uint32_t>(data, 64, {3, 1, 0, 1 << 13});
    launch_visit<uint8_t>(data, 96, {3, 1, 0, ALL_LANES});
    launch_visit<uint16_t>(data, 96, {0, 1, 3, ALL_LANES});
    launch_visit<uint64_t>(data, dim3(2, 1, 64), {1, 2, 0, 0x80000001});
    launch_visit<unsigned __int128>(data, 96, {1, 1, 0, ALL_LANES});
}

KERNEL sweep(uint32_t *out, const uint32_t *in, unsigned rounds) {
    uint32_t sum = 0;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        sum = 3 * sum + in[(thread_index() + 96 * round) % WORDS]; // traced: sweep load
    out[thread_index()] = sum;                                     // traced: sweep store
}

static void launch_sweep(const Buffers &data, unsigned rounds, cudaStream_t stream = nullptr) {
    LAUNCH_WITH(sweep, WORDS / THREADS, THREADS, 0, stream, data.out, data.in, rounds);
    tell(data, WORDS / THREADS, THREADS);
    expect("rounds", rounds);
}

CASE(short_sweep) {
    Buffers data;
    launch_sweep(data, 63);
    data.print();
}

CASE(long_sweeps) {
    Buffers data;
    for (unsigned rounds : {5000, 1}) {
        launch_sweep(data, rounds);
        data.print();
    }
}

CASE(two_streams) {
    Buffers data[2];
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (unsigned i = 0; i < 4; i++)
        launch_sweep(data[i % 2], 20 + i, streams[i % 2]);
    data[0].print();
    data[1].print();
}

// Every word is 0, so each load waits for the last.
KERNEL chase(uint32_t *out, const uint32_t *in) {
    uint32_t next = 0;
#pragma unroll 1
    for (unsigned step = 0; step < 200; step++) {
        next = in[step * 256 + next]; // traced: cold load
        next = in[step * 256 + next]; // traced: warm load
    }
    out[0] = next + 1;
}

CASE(chase) {
    Buffers data;
    int l2_bytes;
    void *other;
    CHECK(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    CHECK(cudaMalloc(&other, 4ul * l2_bytes));
    CHECK(cudaMemset(data.in, 0, WORDS * sizeof *data.in));
    CHECK(cudaMemset(other, 1, 4ul * l2_bytes));
    LAUNCH(chase, 1, 1, data.out, data.in);
    data.print();
    CHECK(cudaFree(other));
}
