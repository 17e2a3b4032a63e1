// cuBLAS's matrix products in four precisions, which have no fault. Link it with -lcublas.
#include <cublas_v2.h>

#include "example.cuh"

constexpr int N = 4096;

int main() {
    cublasHandle_t handle;
    float *a = device_numbers(2 * N * N), *b = device_numbers(2 * N * N),
          *c = device_numbers(2 * N * N);
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        return 1;
    auto multiply = [&](cudaDataType type, cublasComputeType_t compute, auto one) {
        decltype(one) zero = 0;
        for (int round = 0; round < 2; round++)
            if (cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, type, N, b, type,
                             N, &zero, c, type, N, compute,
                             CUBLAS_GEMM_DEFAULT) != CUBLAS_STATUS_SUCCESS)
                exit(1);
    };
    multiply(CUDA_R_16F, CUBLAS_COMPUTE_32F, 1.0f);
    multiply(CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, 1.0f);
    multiply(CUDA_R_32F, CUBLAS_COMPUTE_32F, 1.0f);
    multiply(CUDA_R_64F, CUBLAS_COMPUTE_64F, 1.0);
    check(cudaDeviceSynchronize());
}
