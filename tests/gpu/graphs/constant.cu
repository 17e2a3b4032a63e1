// A module of its own, so that what holds for a module with constants holds for no other kernel.
#include "steps.h"

__constant__ unsigned constant_rounds;

KERNEL by_constant(uint32_t *out, const uint32_t *in, unsigned) {
    unsigned i = thread_index();
    out[i] = scramble_often(out[i] + in[i], constant_rounds);
}

void set_constant_rounds(const unsigned *rounds, cudaStream_t stream) {
    CHECK(cudaMemcpyToSymbolAsync(constant_rounds, rounds, sizeof *rounds, 0,
                                  cudaMemcpyHostToDevice, stream));
}
