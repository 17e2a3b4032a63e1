// Every predicate is taken while a barrier's answer is on its way, so probes must borrow one.
extern "C" __global__ void crowded_wait(volatile unsigned *out, unsigned barrier, unsigned rounds) {
    bool stores[6];
    for (int i = 0; i < 6; i++)
        stores[i] = out[threadIdx.x + 32 * i] != 0;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        asm volatile("{ .reg .pred done; again:\n"
                     "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1, 10000000;\n"
                     "@!done bra again; }" ::"r"(barrier),
                     "r"(round & 1));
        for (int i = 0; i < 6; i++)
            if (stores[i])
                out[i] = round;
    }
}
