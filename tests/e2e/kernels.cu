// The fake driver imitates these, in tests/fake_driver/kernels.c. All but wait_for_flag are
// straight-line code, so their counts follow from the grid.

__device__ int total = 100;
__constant__ int factor = 7;

// The last parameter ends off an 8-byte boundary, where a twin's own cannot start.
#define PARAMETERS int *out, float scale, char offset

extern "C" __global__ void fill(PARAMETERS) {
    out[threadIdx.x] = (int)fmaf(scale, (float)threadIdx.x, (float)offset);
}

extern "C" __global__ void add_to_total(PARAMETERS) {
    total += offset;
}

extern "C" __global__ void add_factor(PARAMETERS) {
    out[0] += factor;
}

extern "C" __global__ void raise_flag(PARAMETERS) {
    *(volatile int *)&out[1] = 1;
}

extern "C" __global__ void wait_for_flag(PARAMETERS) {
    while (*(volatile int *)&out[1] != 1) {
    }
}

namespace quiet {
__global__ void nothing() {
}
} // namespace quiet

// For variants of this module.
#ifdef MORE
MORE
#endif
