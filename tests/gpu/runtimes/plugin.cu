// Compiled twice, to libraries that hold a kernel of the same name and may take each other's place.
#include "units.h"

static __device__ float offset = VARIANT;

static __global__ void shift(float *values) {
    values[thread_number()] = fmaf(values[thread_number()], 0.25f * VARIANT, offset);
}

extern "C" void run_plugin(float *values) {
    const float changed = 10 * VARIANT;
    shift<<<BLOCKS, THREADS>>>(values);
    CHECK(cudaMemcpyToSymbol(offset, &changed, sizeof changed));
    shift<<<BLOCKS, THREADS>>>(values);
}
