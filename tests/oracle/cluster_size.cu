// Blackwell reads these into uniform registers through a register whose value it parks meanwhile.
extern "C" __global__ void cluster_size(unsigned *out) {
    unsigned sum = out[threadIdx.x], x, y;
    asm volatile("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(x));
    asm volatile("mov.u32 %0, %%cluster_nctaid.y;" : "=r"(y));
    for (unsigned i = 0; i < x * y; i++)
        sum += out[sum];
    out[threadIdx.x] = sum;
    // And this takes a form of CCTL that only it has.
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(out));
}
