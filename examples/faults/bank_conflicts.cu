// Multiplies each 32 x 32 tile by its own transpose. A column of 32 words lies in one bank.
#include "example.cuh"

constexpr int TILES = 4096;

template <int PADDING> __global__ void gram(const float *in, float *out) {
    __shared__ float tile[32][32 + PADDING];
    int x = threadIdx.x, y = threadIdx.y, at = blockIdx.x * 1024 + y * 32 + x;
    tile[y][x] = in[at];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 32; k++)
        sum += tile[y][k] * tile[x][k]; // fault
    out[at] = sum;
}

int main(int argc, char **argv) {
    auto kernel = wants_fix(argc, argv) ? gram<1> : gram<0>;
    float *in = device_numbers(TILES * 1024), *out = device_numbers(TILES * 1024);
    return measure(out, TILES * 1024, [=] { kernel<<<TILES, dim3(32, 32)>>>(in, out); });
}
