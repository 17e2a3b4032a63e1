// Kernels whose duration is known, because they watch the GPU's own timer. The runner finds a
// launch by its kernel and grid, so within a case those two decide how long it spins.
#ifndef WARPMETER_TESTS_GPU_SPIN_H
#define WARPMETER_TESTS_GPU_SPIN_H

#include "../kernels/harness.h"

constexpr uint64_t MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND;

KERNEL spin(uint64_t ns);

void announce_spin(const char *kernel, unsigned grid, uint64_t ns);
void launch_spin(unsigned grid, uint64_t ns, cudaStream_t stream = nullptr);
cudaStream_t new_stream();

#endif
