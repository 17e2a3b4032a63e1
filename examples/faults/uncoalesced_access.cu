// Scales a matrix. With threadIdx.x on the row, a warp's 32 addresses lie a whole row apart.
#include "example.cuh"

constexpr int N = 4096;

__device__ void scale(float *matrix, int row, int column) {
    matrix[row * N + column] *= 0.5f; // fault
}

__global__ void scale_by_column(float *matrix) {
    scale(matrix, blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y);
}

__global__ void scale_by_row(float *matrix) {
    scale(matrix, blockIdx.y, blockIdx.x * blockDim.x + threadIdx.x);
}

int main(int argc, char **argv) {
    auto kernel = wants_fix(argc, argv) ? scale_by_row : scale_by_column;
    float *matrix = device_numbers(N * N);
    return measure(matrix, N * N, [=] { kernel<<<dim3(N / 256, N), 256>>>(matrix); });
}
