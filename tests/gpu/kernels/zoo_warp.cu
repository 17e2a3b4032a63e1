// The opcode zoo: warp-wide, uniform and synchronising instructions.
#include "zoo.h"

ZOO(zoo_warp, "shfl.sync.bfly.b32 a, a, 1, 31, -1",
    "setp.lt.u32 p, a, b; vote.sync.ballot.b32 a, p, -1",
    "setp.lt.u32 p, a, b; vote.sync.all.pred p, p, -1; selp.b32 a, b, c, p",
    "match.any.sync.b32 a, a, -1", "redux.sync.add.u32 c, a, -1; add.u32 a, c, lane",
    "movmatrix.sync.aligned.m8n8.trans.b16 a, a", "elect.sync c|p, -1; @p add.u32 a, a, c",
    "activemask.b32 c; add.u32 a, a, c")

ZOO(zoo_barriers, "bar.sync 0", "bar.arrive 1, 32", "setp.lt.u32 p, a, b; bar.red.popc.u32 a, 0, p",
    "not.b32 c, zero; bar.warp.sync c", "membar.cta", "membar.gl", "fence.proxy.async",
    "nanosleep.u32 0")

ZOO(zoo_system, "mov.u32 c, %%clock; add.u32 noise, noise, c; mov.u32 c, 0",
    "mov.u64 m, %%globaltimer; cvt.u32.u64 c, m; add.u32 noise, noise, c; mov.u32 c, 0; mov.u64 m, "
    "0",
    "mov.u32 c, %%warpid; add.u32 noise, noise, c; mov.u32 c, 0", "pmevent 1",
    "griddepcontrol.wait", "griddepcontrol.launch_dependents",
    "barrier.cluster.arrive.relaxed; barrier.cluster.wait",
    "add.u64 m, xm, l; isspacep.shared p, m; selp.b32 c, 1, 2, p; add.u32 noise, noise, c; "
    "cvt.u64.u32 l, zero; mov.u32 c, 0; mov.u64 m, 0")

ZOO(zoo_uniform, "mad.lo.u32 u, u, v, v", "shf.l.wrap.b32 u, u, v, 5", "prmt.b32 u, u, v, 0x1405",
    "xor.b32 u, u, v; add.u32 u, u, 77", "popc.b32 u, u; add.u32 u, u, v",
    "bfind.u32 u, u; add.u32 u, u, v", "brev.b32 u, u",
    "setp.lt.u32 p, u, v; selp.b32 u, 99999, 5, p")

ZOO(zoo_uniform_guarded, "setp.ne.u32 p, zero, 0; @p mad.lo.u32 u, u, v, v; add.u32 u, u, 3",
    "setp.eq.u32 p, zero, 0; @p mad.lo.u32 u, u, u, v", "shl.b32 u, u, 3; add.u32 u, u, v",
    "bmsk.wrap.b32 u, u, v", "szext.wrap.s32 u, u, v",
    "setp.lt.u32 p, u, v; setp.gt.xor.u32 p, u, 77, p; selp.b32 u, 5, 99999, p",
    "setp.lt.u32 p, a, b; xor.pred p, p, some; selp.b32 a, c, b, p",
    "shfl.sync.idx.b32 u, a, 0, 31, -1; mad.lo.u32 a, u, u, a")
