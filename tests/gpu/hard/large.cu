// A kernel of some 50,000 instructions, with 512 divergent loops. As C++ it takes minutes to
// compile.
#include "hard.h"

#define TWICE(code) code code
#define TIMES_8(code) TWICE(TWICE(TWICE(code)))

#define SCRAMBLE "shr.u32 t, %0, 15; xor.b32 t, t, %0; mad.lo.u32 %0, t, 0x2c1b3c6d, 1;"
#define LOAD "and.b32 t, %0, 0xffff; mad.wide.u32 a, t, 4, %2; ld.global.u32 t, [a];"
#define LOOP                                                                                       \
    "{ .reg .b32 t; .reg .b64 a; .reg .pred p; again: .pragma \"nounroll\";" LOAD                  \
    "add.u32 %0, %0, t;" TWICE(TIMES_8(SCRAMBLE))                                                  \
        TIMES_8(SCRAMBLE) "setp.lt.u32 p, %0, 0x20000000; @p bra again; }" TIMES_8(                \
            "fma.rn.f32 %1, %1, %3, %3;")

KERNEL very_large(uint32_t *out, const uint32_t *in) {
    uint32_t x = in[thread_index()];
    float sum = to_float(x), factor = sum / 4;
    asm volatile(TIMES_8(TIMES_8(TIMES_8(LOOP))) : "+r"(x), "+f"(sum) : "l"(in), "f"(factor));
    out[thread_index()] = x + __float_as_uint(sum);
}

CASE(very_large) {
    Buffers data;
    LAUNCH(very_large, 2, 64, data.out, data.in);
    expect("flop_count_sp_fma", 128 * 512 * 8);
    data.print();
}
