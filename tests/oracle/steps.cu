// Volta's tensor instruction, which takes four steps with sums in single precision and two in half.
extern "C" __global__ void steps(float *sums, unsigned *halves, int rounds) {
    float *s = sums + 8 * threadIdx.x;
    unsigned *h = halves + 8 * threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0,%1,%2,%3,%4,%5,%6,%7}, "
                     "{%8,%9}, {%10,%11}, {%0,%1,%2,%3,%4,%5,%6,%7};"
                     : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3]), "+f"(s[4]), "+f"(s[5]),
                       "+f"(s[6]), "+f"(s[7])
                     : "r"(h[0]), "r"(h[1]), "r"(h[2]), "r"(h[3]));
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {%0,%1,%2,%3}, {%4,%5}, "
                     "{%6,%7}, {%0,%1,%2,%3};"
                     : "+r"(h[4]), "+r"(h[5]), "+r"(h[6]), "+r"(h[7])
                     : "r"(h[0]), "r"(h[1]), "r"(h[2]), "r"(h[3]));
    }
}
