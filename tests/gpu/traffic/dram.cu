// Kernels for the cache model. Each case's name ends in the size of its data, in percent of L2.
#include <algorithm>

#include "../kernels/harness.h"

using Input = const uint32_t *;
using Output = uint32_t *;

constexpr unsigned THREADS = 256, TILE = 32, RANDOM_ACCESSES = 1 << 23, PASSES = 8;

static unsigned attribute(cudaDeviceAttr which) {
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

static unsigned words_in(double percent_of_l2) {
    return unsigned(attribute(cudaDevAttrL2CacheSize) * percent_of_l2 / 400) / 16384 * 16384;
}

// Of the largest square of whole tiles.
static unsigned side_of(unsigned words) {
    return unsigned(sqrt(words)) / TILE * TILE;
}

struct Array {
    uint32_t *words;
    size_t count;

    explicit Array(size_t count) : count(count) {
        CHECK(cudaMalloc(&words, count * sizeof *words));
        CHECK(cudaMemset(words, 1, count * sizeof *words));
    }
    ~Array() {
        CHECK(cudaFree(words));
    }
    // Hashing all of it would take too long.
    void print() const {
        size_t part = std::min<size_t>(count, WORDS);
        print_hash(words, part * sizeof *words);
        print_hash(words + count - part, part * sizeof *words);
    }
};

static __device__ unsigned random_below(unsigned limit) {
    return __umulhi(scramble(scramble(scramble(thread_index()))), limit);
}

// Keeps a load alive at the cost of few stores.
static __device__ void keep(Output out, uint32_t value) {
    if (thread_index() < THREADS || value == 0)
        out[threadIdx.x] = value;
}

KERNEL read_words(Output out, Input in, unsigned stride) {
    keep(out, in[thread_index() * stride]);
}

static void read(double percent, unsigned stride) {
    Array in(words_in(percent)), out(THREADS);
    LAUNCH(read_words, in.count / stride / THREADS, THREADS, out.words, in.words, stride);
    out.print();
}

KERNEL write_words(Output out, unsigned stride) {
    out[thread_index() * stride] = thread_index();
}

static void write(double percent, unsigned stride) {
    Array out(words_in(percent));
    LAUNCH(write_words, out.count / stride / THREADS, THREADS, out.words, stride);
    out.print();
}

KERNEL copy_words(Output out, Input in) {
    out[thread_index()] = in[thread_index()] + thread_index();
}

static void copy(double percent) {
    Array in(words_in(percent / 2)), out(in.count);
    LAUNCH(copy_words, in.count / THREADS, THREADS, out.words, in.words);
    out.print();
}

static void update(double percent) {
    Array data(words_in(percent));
    LAUNCH(copy_words, data.count / THREADS, THREADS, data.words, data.words);
    data.print();
}

KERNEL add_words(Output out, Input a, Input b, unsigned count) {
    for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x)
        out[i] = a[i] + b[i] * i;
}

static void add(double percent) {
    Array a(words_in(percent / 3)), b(a.count), out(a.count);
    unsigned blocks = 4 * attribute(cudaDevAttrMultiProcessorCount);
    LAUNCH(add_words, blocks, THREADS, out.words, a.words, b.words, a.count);
    out.print();
}

// Blocks start in order, so the passes follow each other, and a line meets other SMs in each.
KERNEL read_again(Output out, Input in, unsigned count) {
    keep(out, in[thread_index() % count]);
}

static void passes(double percent) {
    Array in(words_in(percent)), out(THREADS);
    LAUNCH(read_again, in.count / THREADS * PASSES, THREADS, out.words, in.words, in.count);
    out.print();
}

KERNEL write_again(Output out, unsigned count) {
    out[thread_index() % count] = thread_index() % count;
}

static void rewrites(double percent) {
    Array out(words_in(percent));
    LAUNCH(write_again, out.count / THREADS * PASSES, THREADS, out.words, out.count);
    out.print();
}

// A line meets the same SM in every pass.
KERNEL read_own_again(Output out, Input in, unsigned count, unsigned passes) {
    uint32_t sum = 0;
    for (unsigned pass = 0; pass < passes; pass++)
        for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x)
            sum = sum * 3 + in[i];
    keep(out, sum | (sum != 7));
}

static void own_passes(double percent) {
    Array in(words_in(percent)), out(THREADS);
    unsigned blocks = 4 * attribute(cudaDevAttrMultiProcessorCount);
    LAUNCH(read_own_again, blocks, THREADS, out.words, in.words, in.count, PASSES);
    out.print();
}

KERNEL gather_words(Output out, Input in, unsigned count) {
    keep(out, in[random_below(count)]);
}

static void gather(double percent) {
    Array in(words_in(percent)), out(THREADS);
    LAUNCH(gather_words, RANDOM_ACCESSES / THREADS, THREADS, out.words, in.words, in.count);
    out.print();
}

KERNEL scatter_words(Output out, unsigned count) {
    unsigned index = random_below(count);
    out[index] = index;
}

static void scatter(double percent) {
    Array out(words_in(percent));
    LAUNCH(scatter_words, RANDOM_ACCESSES / THREADS, THREADS, out.words, out.count);
    out.print();
}

KERNEL count_in_bins(Output out, unsigned count) {
    atomicAdd(&out[random_below(count)], 1);
}

static void histogram(double percent) {
    Array out(words_in(percent));
    LAUNCH(count_in_bins, RANDOM_ACCESSES / THREADS, THREADS, out.words, out.count);
    out.print();
}

// `far` is a row in two dimensions, and a plane in three.
KERNEL sum_neighbours(Output out, Input in, unsigned row, unsigned far) {
    unsigned i = far + thread_index();
    uint32_t sum = in[i - 1] + in[i] + in[i + 1] + in[i - row] + in[i + row];
    out[i] = far == row ? sum : sum + in[i - far] + in[i + far];
}

static void stencil(double percent, unsigned row, unsigned far) {
    Array in(words_in(percent / 2)), out(in.count);
    LAUNCH(sum_neighbours, (in.count - 2 * far) / THREADS, THREADS, out.words, in.words, row, far);
    out.print();
}

KERNEL transpose_directly(Output out, Input in, unsigned side) {
    unsigned x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[x * side + y] = in[y * side + x] + x;
}

KERNEL transpose_by_tiles(Output out, Input in, unsigned side) {
    __shared__ uint32_t tile[TILE][TILE + 1];
    unsigned left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * side + left + threadIdx.x] + left;
    __syncthreads();
    out[(left + threadIdx.y) * side + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

static void transpose(double percent, bool tiled) {
    Array in(words_in(percent / 2)), out(in.count);
    unsigned side = side_of(in.count);
    dim3 grid(side / TILE, side / TILE), block(TILE, TILE);
    if (tiled)
        LAUNCH(transpose_by_tiles, grid, block, out.words, in.words, side);
    else
        LAUNCH(transpose_directly, grid, block, out.words, in.words, side);
    out.print();
}

KERNEL multiply_by_tiles(Output out, Input a, Input b, unsigned side) {
    __shared__ uint32_t left[TILE][TILE], right[TILE][TILE];
    unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    uint32_t sum = row ^ column;
    for (unsigned start = 0; start < side; start += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * side + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * side + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    out[row * side + column] = sum;
}

static void gemm(double percent) {
    Array a(words_in(percent / 3)), b(a.count), out(a.count);
    unsigned side = side_of(a.count);
    dim3 grid(side / TILE, side / TILE), block(TILE, TILE);
    LAUNCH(multiply_by_tiles, grid, block, out.words, a.words, b.words, side);
    out.print();
}

// A warp for each row, and one vector that they all read.
KERNEL multiply_vector(Output out, Input matrix, Input vector, unsigned side) {
    unsigned row = thread_index() / 32;
    uint32_t sum = row;
    for (unsigned k = threadIdx.x % 32; k < side; k += 32)
        sum += matrix[row * side + k] * vector[k];
    sum = __reduce_add_sync(ALL_LANES, sum);
    if (threadIdx.x % 32 == 0)
        out[row] = sum;
}

static void gemv(double percent) {
    Array matrix(words_in(percent));
    unsigned side = side_of(matrix.count);
    Array vector(side), out(side);
    LAUNCH(multiply_vector, side * 32 / THREADS, THREADS, out.words, matrix.words, vector.words,
           side);
    out.print();
}

#define SIZED_CASE(name, percent, function, ...)                                                   \
    CASE(name##_##percent) {                                                                       \
        function(percent, ##__VA_ARGS__);                                                          \
    }

SIZED_CASE(read, 10, read, 1)
SIZED_CASE(read, 2000, read, 1)
SIZED_CASE(read_stride_64B, 400, read, 16)
SIZED_CASE(read_stride_128B, 400, read, 32)
SIZED_CASE(read_stride_256B, 2000, read, 64)
SIZED_CASE(write, 10, write, 1)
SIZED_CASE(write, 40, write, 1)
SIZED_CASE(write, 70, write, 1)
SIZED_CASE(write, 100, write, 1)
SIZED_CASE(write, 200, write, 1)
SIZED_CASE(write, 2000, write, 1)
SIZED_CASE(write_stride_8B, 30, write, 2)
SIZED_CASE(write_stride_8B, 400, write, 2)
SIZED_CASE(write_stride_64B, 400, write, 16)
SIZED_CASE(write_stride_128B, 400, write, 32)
SIZED_CASE(copy, 20, copy)
SIZED_CASE(copy, 100, copy)
SIZED_CASE(copy, 200, copy)
SIZED_CASE(copy, 2000, copy)
SIZED_CASE(update, 50, update)
SIZED_CASE(update, 400, update)
SIZED_CASE(add, 150, add)
SIZED_CASE(add, 1000, add)
SIZED_CASE(passes, 10, passes)
SIZED_CASE(passes, 30, passes)
SIZED_CASE(passes, 40, passes)
SIZED_CASE(passes, 50, passes)
SIZED_CASE(passes, 60, passes)
SIZED_CASE(passes, 75, passes)
SIZED_CASE(passes, 100, passes)
SIZED_CASE(passes, 200, passes)
SIZED_CASE(own_passes, 25, own_passes)
SIZED_CASE(own_passes, 60, own_passes)
SIZED_CASE(own_passes, 150, own_passes)
SIZED_CASE(rewrites, 30, rewrites)
SIZED_CASE(rewrites, 60, rewrites)
SIZED_CASE(rewrites, 100, rewrites)
SIZED_CASE(gather, 10, gather)
SIZED_CASE(gather, 50, gather)
SIZED_CASE(gather, 100, gather)
SIZED_CASE(gather, 200, gather)
SIZED_CASE(gather, 2000, gather)
SIZED_CASE(scatter, 30, scatter)
SIZED_CASE(scatter, 100, scatter)
SIZED_CASE(scatter, 1000, scatter)
SIZED_CASE(histogram, 20, histogram)
SIZED_CASE(histogram, 100, histogram)
SIZED_CASE(histogram, 400, histogram)
SIZED_CASE(stencil_2d, 400, stencil, 4096, 4096)
SIZED_CASE(stencil_3d, 1000, stencil, 1024, 1024 * 1024)
SIZED_CASE(transpose_naive, 50, transpose, false)
SIZED_CASE(transpose_naive, 400, transpose, false)
SIZED_CASE(transpose_tiled, 400, transpose, true)
SIZED_CASE(gemm, 30, gemm)
SIZED_CASE(gemm, 120, gemm)
SIZED_CASE(gemm, 300, gemm)
SIZED_CASE(gemv, 400, gemv)
