// The opcode zoo: one warp runs each PTX statement in a loop of its own. Within a kernel each loop
// is over three times as long as the one before, so a wrong count points to its instruction.
//
// A statement may use these registers:
//   a b c: 32 bits   l m: 64 bits   h: 16 bits   f g: floats   d e: doubles   p: a spare predicate
//   u v: the same in all lanes      lane, zero   some, none: true in 10 lanes, and in none
//   gp sp lp: the lane's own global, shared and local memory      mb: its own mbarrier's place
//   xg xs xl: generic pointers to those three     xm: to global or shared memory, by lane
//   tx sf: a texture and a surface                noise: a result that may differ between runs
//
// Statements must leave the warp converged. nvcc 13.0 keeps the loop's counter in a uniform
// register even around a shared-memory float atomic, whose lanes part, and that loop hangs.
#ifndef WARPMETER_TESTS_GPU_ZOO_H
#define WARPMETER_TESTS_GPU_ZOO_H

#include "harness.h"

struct ZooArguments {
    uint32_t *out;
    const uint32_t *in;
    uint32_t *unhashed;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    uint32_t zero; // Hidden from the compiler.
    uint32_t seed;
    uint32_t trips[8];
};

// A generic pointer whose space the compiler cannot tell.
static __device__ __forceinline__ void *hide(void *wanted, void *decoy, uint32_t zero) {
    return zero ? decoy : wanted;
}

#define ZOO_STEP(statements)                                                                       \
    _Pragma("unroll 1") for (uint32_t trip = zoo.trips[step++]; trip > 0; trip--) {                \
        asm volatile(                                                                              \
            "{ .reg .b32 a, b, c, u, v, lane, zero, sp, mb, noise; .reg .b16 h;\n"                 \
            ".reg .b64 l, m, gp, lp, xg, xs, xl, xm, tx, sf; .reg .f32 f, g; .reg .f64 d, e;\n"    \
            ".reg .pred p, some, none;\n"                                                          \
            "mov.b32 a, %0; mov.b32 b, %1; mov.b32 c, %2; mov.b64 l, %3; mov.b64 m, %4;\n"         \
            "mov.b16 h, %5; mov.f32 f, %6; mov.f32 g, %7; mov.f64 d, %8; mov.f64 e, %9;\n"         \
            "mov.b32 u, %10; mov.b32 noise, %11; mov.b32 v, %12; mov.b32 lane, %13;\n"             \
            "mov.b32 zero, %14; mov.b64 gp, %15; mov.b32 sp, %16; add.u32 mb, sp, 16;\n"           \
            "mov.b64 lp, %17; mov.b64 xg, %18; mov.b64 xs, %19; mov.b64 xl, %20;\n"                \
            "mov.b64 xm, %21; mov.b64 tx, %22; mov.b64 sf, %23;\n"                                 \
            "setp.lt.u32 some, lane, 10; setp.lt.u32 none, lane, zero;\n" statements ";\n"         \
            "mov.b32 %0, a; mov.b32 %1, b; mov.b32 %2, c; mov.b64 %3, l; mov.b64 %4, m;\n"         \
            "mov.b16 %5, h; mov.f32 %6, f; mov.f32 %7, g; mov.f64 %8, d; mov.f64 %9, e;\n"         \
            "mov.b32 %10, u; mov.b32 %11, noise; }"                                                \
            : "+r"(a), "+r"(b), "+r"(c), "+l"(l), "+l"(m), "+h"(h), "+f"(f), "+f"(g), "+d"(d),     \
              "+d"(e), "+r"(u), "+r"(noise)                                                        \
            : "r"(zoo.seed), "r"(lane), "r"(zoo.zero), "l"(__cvta_generic_to_global(own)),         \
              "r"(shared_address(slot)), "l"(__cvta_generic_to_local(stack) + zoo.zero),           \
              "l"(hide(own, slot, zoo.zero)), "l"(hide(slot, own, zoo.zero)),                      \
              "l"(hide(stack, own, zoo.zero)), "l"(hide(own, slot, lane % 2)), "l"(zoo.texture),   \
              "l"(zoo.surface)                                                                     \
            : "memory");                                                                           \
    }

#define ZOO(name, s0, s1, s2, s3, s4, s5, s6, s7)                                                  \
    KERNEL name(const __grid_constant__ ZooArguments zoo) {                                        \
        __shared__ uint4 slots[32][2];                                                             \
        uint32_t lane = threadIdx.x, step = 0, noise = 0, u = zoo.seed;                            \
        uint32_t a = zoo.in[lane], b = zoo.in[lane + 32], c = zoo.in[lane + 64];                   \
        uint64_t l = uint64_t{a} << 32 | b, m = uint64_t{b} << 32 | c;                             \
        uint16_t h = a & 0x3bff;                                                                   \
        float f = to_float(a), g = to_float(b);                                                    \
        double d = __hiloint2double(0x3ff00000, a), e = __hiloint2double(0x3ff00001, b);           \
        uint4 stack[32] = {{a, b, c, a}}; /* Too large for registers. */                           \
        uint4 *slot = slots[lane], *own = reinterpret_cast<uint4 *>(zoo.out) + 64 + lane;          \
        slot[0] = slot[1] = stack[0];                                                              \
        ZOO_STEP(s0) ZOO_STEP(s1) ZOO_STEP(s2) ZOO_STEP(s3);                                       \
        ZOO_STEP(s4) ZOO_STEP(s5) ZOO_STEP(s6) ZOO_STEP(s7);                                       \
        zoo.out[lane] = a + b + c + h + u + fold(__longlong_as_double(l + m)) + fold(d) +          \
                        fold(e) + __float_as_uint(f) + __float_as_uint(g) + slot->x + stack->x;    \
        zoo.unhashed[lane] = noise;                                                                \
    }                                                                                              \
    CASE(name) {                                                                                   \
        Buffers data, scratch;                                                                     \
        Image image;                                                                               \
        ZooArguments zoo = {                                                                       \
            data.out,      data.in, scratch.out, image.texture,                                    \
            image.surface, 0,       12345,       {2, 7, 23, 71, 223, 673, 2027, 6089}};            \
        LAUNCH(name, 1, 32, zoo);                                                                  \
        data.print();                                                                              \
        image.print();                                                                             \
    }

#endif
