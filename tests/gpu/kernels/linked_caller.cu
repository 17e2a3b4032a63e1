// Kernels whose callees and data come from another file.
#include "linked.h"

__device__ __noinline__ uint32_t linked_odd(unsigned depth, uint32_t x) {
    return depth == 0 ? ~x : 3 * linked_even(depth - 1, x ^ 1);
}

// SASS: CALL.ABS
KERNEL call_across_files(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = linked_exchange(linked_weigh(in[i])) + linked_weights[i % 4];
}

CASE(call_across_files) {
    Buffers data;
    LAUNCH(call_across_files, 4, 128, data.out, data.in);
    data.print();
    void *total;
    CHECK(cudaGetSymbolAddress(&total, linked_total));
    print_hash(total, sizeof(uint32_t));
}

// SASS: CALL.ABS
KERNEL recursion_across_files(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = linked_even(in[i] % 8, in[i]);
}
SIMPLE_CASE(recursion_across_files, 4, 64)
