// The opcode zoo: integer, floating-point and conversion instructions.
#include "zoo.h"

ZOO(zoo_integer, "add.u32 a, a, b; xor.b32 b, b, a", "mad.lo.u32 a, a, b, c",
    "mad.wide.u32 l, a, b, l; cvt.u32.u64 a, l", "mul.hi.u32 a, a, b",
    "abs.s32 a, a; sub.s32 a, a, b", "min.s32 a, a, b; add.s32 b, b, a",
    "shf.l.wrap.b32 a, a, b, c", "lop3.b32 a, a, b, c, 0x1e")

ZOO(zoo_bits, "popc.b32 a, a", "bfind.u32 a, a", "brev.b32 a, a", "prmt.b32 a, a, b, c",
    "bmsk.wrap.b32 a, a, b", "szext.wrap.s32 a, a, b", "shl.b32 a, a, 3; add.u32 a, a, b",
    "add.u64 l, l, m; add.u64 m, m, l")

ZOO(zoo_video, "dp4a.u32.u32 a, a, b, c", "dp2a.lo.s32.s32 a, a, b, c", "sad.u32 a, a, b, c",
    "vabsdiff4.u32.u32.u32.add a, a, b, c", "add.s16x2 a, a, b", "max.s16x2 a, a, b",
    "add.s32 a, a, b; max.s32 a, a, c", "max.s32 a, a, b; max.s32 a, a, c; add.s32 b, b, a")

ZOO(zoo_select, "setp.lt.u32 p, a, b; selp.b32 a, c, b, p",
    "setp.lt.f32 p, f, g; selp.f32 f, g, 0f40000000, p", "set.lt.f32.f32 f, f, g",
    "min.f32 f, f, g", "setp.lt.f64 p, d, e; selp.f64 d, e, 0d4000000000000000, p",
    "cvt.pack.sat.u8.s32.b32 a, a, b, c", "cvt.sat.s8.s32 a, a",
    "mov.b32 noise, a; mov.b32 a, b; mov.b32 b, c; mov.b32 c, noise")

ZOO(zoo_single, "add.rn.f32 f, f, g", "mul.rn.f32 f, f, g", "fma.rn.f32 f, f, g, g",
    "add.rn.f32 f, f, 0f3f812345", "mul.rz.ftz.sat.f32 f, f, 0f3f812345",
    "fma.rm.f32 f, f, 0f3f012345, g", "div.rn.f32 f, g, f", "@some fma.rn.f32 f, f, f, g")

ZOO(zoo_special, "sin.approx.ftz.f32 f, f", "ex2.approx.ftz.f32 f, f", "rcp.approx.ftz.f32 f, f",
    "tanh.approx.f32 f, f", "ex2.approx.f16 h, h", "rcp.approx.ftz.f64 d, d",
    "rsqrt.approx.ftz.f64 d, d", "sqrt.approx.ftz.f32 g, g")

ZOO(zoo_double, "add.rn.f64 d, d, e", "mul.rn.f64 d, d, e", "fma.rn.f64 d, d, e, e",
    "min.f64 d, d, e", "cvt.rni.f64.f64 d, d", "cvt.rni.f32.f32 f, f", "tanh.approx.bf16 h, h",
    "@some add.rn.f64 e, e, d")

ZOO(zoo_half, "add.rn.f16x2 a, a, b", "mul.rn.f16x2 a, a, b", "fma.rn.f16x2 a, a, b, c",
    "add.rn.f16 h, h, h", "mul.rn.f16 h, h, h", "fma.rn.f16 h, h, h, h",
    "fma.rn.relu.f16x2 a, a, b, c", "min.f16x2 a, a, b")

ZOO(zoo_half_pairs, "add.rn.f16x2 a, a, b; add.rn.f16x2 c, c, b",
    "mul.rn.f16x2 a, a, b; mul.rn.f16x2 c, c, b",
    "fma.rn.f16x2 a, a, b, b; fma.rn.f16x2 c, c, b, b",
    "add.rn.bf16x2 a, a, b; add.rn.bf16x2 c, c, b", "mul.rn.bf16x2 a, a, b; mul.rn.bf16x2 c, c, b",
    "fma.rn.bf16x2 a, a, b, b; fma.rn.bf16x2 c, c, b, b", "set.lt.f16x2.f16x2 a, a, b",
    "setp.lt.f16x2 p|some, a, b; selp.b32 a, c, b, p")

ZOO(zoo_bfloat, "add.rn.bf16x2 a, a, b", "mul.rn.bf16x2 a, a, b", "fma.rn.bf16x2 a, a, b, c",
    "add.rn.bf16 h, h, h", "mul.rn.bf16 h, h, h", "fma.rn.bf16 h, h, h, h", "max.bf16x2 a, a, b",
    "cvt.f32.f16 f, h; mov.b32 a, f; mov.b32 {_, h}, a")

ZOO(zoo_convert, "cvt.rn.f32.s32 f, a; mov.b32 a, f", "cvt.rzi.s32.f32 a, f; mov.b32 f, a",
    "cvt.rp.f32.u32 f, a; mov.b32 a, f", "cvt.rn.f64.s64 d, l; mov.b64 l, d",
    "cvt.rzi.s64.f64 l, d; mov.b64 d, l", "cvt.f64.f32 d, f; mov.b64 {_, f}, d",
    "cvt.rn.f32.f64 f, d; mov.b64 d, {f, f}", "cvt.rn.f16x2.f32 a, f, g; mov.b32 f, a")

ZOO(zoo_narrow, "cvt.rn.bf16x2.f32 a, f, g; mov.b32 f, a",
    "cvt.rn.satfinite.e4m3x2.f32 h, f, g; mov.b32 f, {h, h}",
    "cvt.rn.f16x2.e5m2x2 a, h; mov.b32 {_, h}, a", "cvt.rn.tf32.f32 a, f; mov.b32 f, a",
    "cvt.rm.f16.f32 h, f; mov.b32 f, {h, h}", "cvt.rni.sat.u8.f32 a, f; mov.b32 f, a",
    "cvt.rn.f16.s16 h, h",
    "cvt.rzi.s32.f32 a, f; cvt.rzi.s32.f32 b, g; cvt.pack.sat.u8.s32.b32 a, a, b, c; mov.b32 f, a; "
    "mov.b32 g, c")
