// The opcode zoo: memory instructions, with guards true, mixed and false.
#include "zoo.h"

ZOO(zoo_global, "st.volatile.global.u32 [gp], a", "ld.volatile.global.u32 b, [gp]; add.u32 a, a, b",
    "atom.global.add.u32 a, [gp], a", "atom.global.cas.b32 a, [gp], a, b",
    "red.global.add.u32 [gp], a", "red.global.add.f32 [gp+4], f",
    "atom.global.add.f32 f, [gp+4], f", "prefetch.global.L2 [gp]")

ZOO(zoo_global_guarded, "@none st.volatile.global.u32 [gp], a",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, gp; @none ld.global.u32 a, [m]; add.u32 a, "
    "a, b; mov.b64 m, 0",
    "@none atom.global.add.u32 a, [gp], a", "@none red.global.add.u32 [gp], a",
    "@some st.volatile.global.u32 [gp], a",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, gp; @some ld.global.u32 a, [m]; mov.b64 m, "
    "0",
    "@some atom.global.add.u32 a, [gp], a", "@some red.global.add.u32 [gp], a")

ZOO(zoo_shared, "st.volatile.shared.u32 [sp], a", "ld.volatile.shared.u32 b, [sp]; add.u32 a, a, b",
    "atom.shared.add.u32 a, [sp], a", "atom.shared.cas.b32 a, [sp], a, b",
    "red.shared.add.u32 [sp], 1", "red.shared.max.u32 [sp+4], a",
    "stmatrix.sync.aligned.m8n8.x1.shared.b16 [sp], {a}",
    "and.b32 c, a, zero; add.u32 c, c, sp; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {a}, [c]; "
    "mov.b32 c, 0")

ZOO(zoo_shared_and_local_guarded, "@none st.volatile.shared.u32 [sp], a",
    "@none ld.volatile.shared.u32 a, [sp]", "@none atom.shared.add.u32 a, [sp], a",
    "@some atom.shared.exch.b32 a, [sp], a",
    "@none st.local.u32 [lp], a; add.u32 a, a, b; membar.cta",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, lp; @none ld.local.u32 a, [m]; add.u32 a, "
    "a, b; mov.b64 m, 0",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, lp; st.local.u32 [m], a; add.u32 a, a, b; "
    "mov.b64 m, 0",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, lp; ld.local.u32 a, [m]; mov.b64 m, 0")

ZOO(zoo_generic, "st.volatile.u32 [xg], a", "st.volatile.u32 [xs], a", "st.volatile.u32 [xl], a",
    "st.volatile.u32 [xm], a", "ld.volatile.u32 b, [xg]; add.u32 a, a, b",
    "ld.volatile.u32 b, [xs]; add.u32 a, a, b", "ld.volatile.u32 b, [xl]; add.u32 a, a, b",
    "ld.volatile.u32 b, [xm]; add.u32 a, a, b")

ZOO(zoo_generic_guarded, "@none st.volatile.u32 [xg], a", "@none st.volatile.u32 [xs], a",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, xg; @none ld.u32 a, [m]; add.u32 a, a, b; "
    "mov.b64 m, 0",
    "and.b32 c, a, 12; cvt.u64.u32 m, c; add.u64 m, m, xs; @none ld.u32 a, [m]; add.u32 a, a, b; "
    "mov.b64 m, 0",
    "@none atom.add.u32 a, [xg], a", "red.add.u32 [xg], a", "red.add.u32 [xs], a",
    "and.b32 c, lane, 1; setp.eq.u32 p, c, 1; @p ld.volatile.u32 a, [xm]")

ZOO(zoo_asynchronous, "cp.async.ca.shared.global [sp], [gp], 4",
    "cp.async.cg.shared.global [sp], [gp], 16", "@none cp.async.ca.shared.global [sp], [gp], 8",
    "cp.async.ca.shared.global [sp], [gp], 16, none",
    "cp.async.ca.shared.global [sp], [gp], 16, some", "cp.async.commit_group",
    "cp.async.wait_group 0", "cp.async.bulk.commit_group")

ZOO(zoo_mbarrier, "mbarrier.init.shared.b64 [mb], 100000", "mbarrier.arrive.shared.b64 _, [mb]",
    "mbarrier.expect_tx.shared.b64 [mb], 16",
    "mbarrier.test_wait.parity.shared.b64 p, [mb], 1; @p add.u32 a, a, b",
    "mbarrier.try_wait.parity.shared.b64 p, [mb], 1; @p add.u32 a, a, b",
    "cp.async.mbarrier.arrive.noinc.shared.b64 [mb]", "@none mbarrier.arrive.shared.b64 _, [mb]",
    "cp.async.wait_all")

ZOO(zoo_texture, "tex.2d.v4.f32.f32 {f, b, c, noise}, [tx, {f, g}]",
    "tex.2d.v4.f32.s32 {a, b, c, noise}, [tx, {a, lane}]",
    "tld4.r.2d.v4.f32.f32 {f, g, b, c}, [tx, {f, g}]",
    "tex.grad.2d.v4.f32.f32 {f, b, c, noise}, [tx, {f, g}], {g, g}, {g, g}",
    "and.b32 c, a, zero; txq.level.width.b32 a, [tx], c",
    "@none tex.2d.v4.f32.f32 {f, b, c, noise}, [tx, {f, g}]",
    "@some tex.2d.v4.f32.f32 {f, b, c, noise}, [tx, {f, g}]",
    "shl.b32 c, lane, 2; @none sured.b.add.2d.u32.trap [sf, {c, zero}], a")

ZOO(zoo_surface, "shl.b32 c, lane, 2; sust.b.2d.b32.trap [sf, {c, zero}], {a}",
    "and.b32 c, a, 60; suld.b.2d.b32.trap {a}, [sf, {c, 9}]",
    "shl.b32 c, lane, 2; sured.b.add.2d.u32.trap [sf, {c, 1}], a",
    "shl.b32 c, lane, 2; @none sust.b.2d.b32.trap [sf, {c, zero}], {a}",
    "and.b32 c, a, 60; @none suld.b.2d.b32.trap {a}, [sf, {c, 9}]; add.u32 a, a, b",
    "shl.b32 c, lane, 2; @some sust.b.2d.b32.trap [sf, {c, 2}], {a}", "prefetch.global.L1 [gp]",
    "fence.acq_rel.gpu")
