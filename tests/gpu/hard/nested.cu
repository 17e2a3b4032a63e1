// Kernels that launch kernels.
#include "hard.h"

KERNEL child_kernel(uint32_t *out) {
    out[thread_index()] += scramble(thread_index());
}

KERNEL parent_kernel(uint32_t *out) {
    child_kernel<<<2, 32>>>(out + 64 * threadIdx.x);
}

CASE(dynamic_parallelism) {
    Buffers data;
    LAUNCH(parent_kernel, 1, 4, data.out);
    LAUNCH(child_kernel, 1, 32, data.out);
    LAUNCH(parent_kernel, 1, 4, data.out);
    data.print();
}
