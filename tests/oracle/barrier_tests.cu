// Before Hopper, a test of a barrier is a load, which the compiler lists in an attribute.
extern "C" __global__ void barrier_tests(unsigned *out, unsigned barriers, unsigned parity) {
    for (int i = 0; i < 3; i++)
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.test_wait.parity.shared.b64 done, [%1], %2;\n"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(out[i])
                     : "r"(barriers + 8 * i), "r"(parity));
}
