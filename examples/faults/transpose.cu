// The tutorial's matrix transpose. Arguments name the versions to run: naive, tiled or padded.
#include "example.cuh"

constexpr int N = 4096, TILE = 32, ROWS = 8;

__global__ void naive(const float *in, float *out) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS) {
        float value = in[(y + j) * N + x];
        out[x * N + y + j] = value;
    }
}

template <int PADDING> __global__ void tiled(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + PADDING];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS)
        tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * N + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS) {
        float value = tile[threadIdx.x][threadIdx.y + j];
        out[(y + j) * N + x] = value;
    }
}

int main(int argc, char **argv) {
    float *in = device_numbers(N * N), *out = device_numbers(N * N);
    for (int i = 1; i < argc; i++) {
        auto kernel = !strcmp(argv[i], "padded")  ? tiled<1>
                      : !strcmp(argv[i], "tiled") ? tiled<0>
                                                  : naive;
        nvtxRangePushA(argv[i]);
        measure(out, N * N,
                [=] { kernel<<<dim3(N / TILE, N / TILE), dim3(TILE, ROWS)>>>(in, out); });
        nvtxRangePop();
    }
}
