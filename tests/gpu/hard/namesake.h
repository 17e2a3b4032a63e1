// Each file that includes this has a static kernel and variable of the same names.
#include "hard.h"

static __device__ float namesake_total = PRODUCTS;

static __global__ void namesake(uint32_t *out) {
    float x = namesake_total;
#pragma unroll
    for (unsigned i = 0; i < PRODUCTS; i++)
        x = fmaf(x, x, 0.25f);
    namesake_total += 1;
    *out = __float_as_uint(x);
}

static void launch_namesake(uint32_t *out) {
    announce_launch("_Z8namesakePj");
    expect("flop_count_sp_fma", PRODUCTS);
    namesake<<<1, 1>>>(out);
    CHECK(cudaGetLastError());
}
