// Times the benchmark's plain CUDA kernels. Usage: kernels WARM_UPS BATCHES LAUNCHES [NAME...]
// Prints "time NAME MILLISECONDS", the median over batches of the GPU time for one launch.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

#define CHECK(call) check(call, #call)

constexpr unsigned ELEMENTS = 1 << 26, THREADS = 256, BLOCKS = ELEMENTS / THREADS;
constexpr unsigned SIDE = 2048, TILE = 32, BINS = 256;

static void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        exit(1);
    }
}

static __device__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Marks the ends of the timed launches in a recording. PyTorch's marker has the same name.
__global__ void spin_kernel() {
}

__global__ void fill_randomly(float *values, uint32_t seed) {
    uint32_t x = (thread_index() + seed) * 0x9e3779b9;
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    values[thread_index()] = (x >> 8) / float(1 << 24);
}

__global__ void vector_add(float *out, const float *a, const float *b) {
    unsigned i = thread_index();
    out[i] = a[i] + b[i];
}

__global__ void sine(float *out, const float *a) {
    unsigned i = thread_index();
    out[i] = sinf(a[i] * 100);
}

__global__ void mandelbrot(float *out) {
    unsigned i = thread_index();
    float real = i % SIDE * (3.0f / SIDE) - 2, imaginary = i / SIDE * (3.0f / SIDE) - 1.5f;
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 512 && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    out[i] = steps;
}

__global__ void tiled_product(float *out, const float *a, const float *b, unsigned side) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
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

__global__ void shared_reduction(float *out, const float *a) {
    __shared__ float sums[THREADS];
    sums[threadIdx.x] = a[thread_index()];
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

__global__ void divergent_switch(float *out, const float *a) {
    unsigned i = thread_index();
    float x = a[i];
    unsigned ways = __float_as_uint(x + 1);
#pragma unroll 1
    for (int round = 0; round < 7; round++, ways /= 8) {
        switch (ways % 8) {
        case 0:
            x = x * x + 0.25f;
            break;
        case 1:
            x = sqrtf(fabsf(x));
            break;
        case 2:
            x = __expf(-x);
            break;
        case 3:
            x = 1 / (x * x + 1);
            break;
        case 4:
            x = __sinf(x) * 0.5f;
            break;
        case 5:
            x = __logf(x * x + 2);
            break;
        case 6:
            x -= floorf(x * 3);
            break;
        default:
            x = tanhf(x);
        }
    }
    out[i] = x;
}

__global__ void histogram(float *out, const float *a) {
    __shared__ unsigned bins[BINS];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = thread_index(); i < ELEMENTS; i += gridDim.x * blockDim.x)
        atomicAdd(bins + unsigned(a[i] * BINS), 1);
    __syncthreads();
    atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
}

struct Repeats {
    int warm_ups, batches, launches;
};

static float time_launch(const std::function<void()> &launch, Repeats repeats) {
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    spin_kernel<<<1, 1>>>();
    CHECK(cudaProfilerStart());
    for (int i = 0; i < repeats.warm_ups; i++)
        launch();
    std::vector<float> times(repeats.batches);
    for (float &milliseconds : times) {
        CHECK(cudaEventRecord(start));
        for (int i = 0; i < repeats.launches; i++)
            launch();
        CHECK(cudaGetLastError());
        CHECK(cudaEventRecord(stop));
        CHECK(cudaEventSynchronize(stop));
        CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    }
    CHECK(cudaProfilerStop());
    spin_kernel<<<1, 1>>>();
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    std::sort(times.begin(), times.end());
    return times[times.size() / 2] / repeats.launches;
}

int main(int argc, char **argv) {
    if (argc < 4 || atoi(argv[2]) < 1 || atoi(argv[3]) < 1) {
        fprintf(stderr, "usage: %s WARM_UPS BATCHES LAUNCHES [NAME...]\n", argv[0]);
        return 2;
    }
    Repeats repeats = {atoi(argv[1]), atoi(argv[2]), atoi(argv[3])};
    std::vector<std::string> wanted(argv + 4, argv + argc);

    float *a, *b, *out;
    uint32_t seed = 0;
    for (float **values : {&a, &b, &out}) {
        CHECK(cudaMalloc(values, ELEMENTS * sizeof(float)));
        fill_randomly<<<BLOCKS, THREADS>>>(*values, seed += ELEMENTS);
    }

    const dim3 tiles(SIDE / TILE, SIDE / TILE), tile(TILE, TILE);
    const std::pair<std::string, std::function<void()>> workloads[] = {
        {"vector_add", [=] { vector_add<<<BLOCKS, THREADS>>>(out, a, b); }},
        {"sine", [=] { sine<<<BLOCKS, THREADS>>>(out, a); }},
        {"mandelbrot", [=] { mandelbrot<<<SIDE * SIDE / THREADS, THREADS>>>(out); }},
        {"tiled_product", [=] { tiled_product<<<tiles, tile>>>(out, a, b, SIDE); }},
        {"shared_reduction", [=] { shared_reduction<<<BLOCKS / 4, THREADS>>>(out, a); }},
        {"divergent_switch", [=] { divergent_switch<<<BLOCKS / 16, THREADS>>>(out, a); }},
        {"histogram", [=] { histogram<<<2048, BINS>>>(out, a); }},
    };
    for (const auto &[name, launch] : workloads) {
        if (wanted.empty() || std::count(wanted.begin(), wanted.end(), name)) {
            printf("time %s %.6f\n", name.c_str(), time_launch(launch, repeats));
            fflush(stdout);
        }
    }
    CHECK(cudaDeviceSynchronize());
    return 0;
}
