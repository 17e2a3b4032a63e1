// The module that the driver programs load. ROUNDS tells two builds of it apart.
#include <cstdint>

__device__ uint32_t offset = 17;
__constant__ uint32_t factor = 3;

extern "C" __global__ void transform(uint32_t *out, uint32_t salt) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t x = i + salt;
    for (int round = 0; round < ROUNDS; round++)
        x = (x ^ x >> 7) * factor + offset;
    if (i % 3 != 0)
        out[i] = x;
}
