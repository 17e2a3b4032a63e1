"""The statements without control flow that generator.py chooses among.

In each, $v and $w stand for any of the thread's integers, $f and $g for floats and $p for a
predicate, $u for a value that the whole block shares, $k for a small constant and $K for a large
one. The other names are those that the generator declares, and those of kernels/generated.h.
"""

ARITHMETIC = (
    "$v = $v * $K + $w;",
    "$v ^= $w >> $k;",
    "$v += $w ^ $u;",
    "$v = __funnelshift_l($v, $w, $k) + $K;",
    "$v += __popc($w) + __clz($v);",
    "$v = __byte_perm($v, $w, 0x5140) + __brev($w);",
    "$v += min($v, $w) - __umulhi($w, $K);",
    "$v += $w / ($v % 1000 + 1);",
    "$v = $p ? $v + $K : $w;",
    "$p = $v < $w;",
    "$p ^= ($v & $k) == 0;",
    "wide = wide * $K + $v; $w ^= wide >> 32;",
    "wide += (uint64_t)$v << $k;",
    "$f = fmaf($f, 0.5f, to_float($v));",
    "$f = $g * 0.25f + 1; $v += __float_as_uint($f);",
    "$f = __sinf($g) + rsqrtf(to_float($v));",
    "$v += (uint32_t)($f * $k);",
    "$v ^= half_fma($v, $w);",
    "$v += fold(fma((double)$f, (double)$w, 0.3));",
)

# The compiler turns these into calls of its own.
SUBROUTINES = (
    "$f = $g / to_float($v);",
    "$f = sqrtf($g * $g + $k);",
    "$v += fold(1.0 / ($w + 1.0));",
    "$v += wide / ($w | 1);",
)

# Only for separate compilation. In a whole program, ptxas 13.0 counts on lanes being together after
# a recursion, though they need not be: one such kernel hung, and one's shuffle depended on timing.
RECURSION = ("$v += recurse($w, $v % 3);",)

GLOBAL_MEMORY = (
    "$v += in[$w % WORDS];",
    "$v ^= in[thread_index() + $k];",
    "$v += __ldg(in + thread_index() * $k % WORDS);",
    "$v += in[$u % WORDS];",
    "$v += fold(as<uint2>(in + $w % 512 * 2));",
    "$v += fold(as<uint4>(in + thread_index() * 4));",
    "$v += (&as<uint8_t>(in))[$w % 999];",
    "$v += constants[$w % 8] + constants[$u % 8];",
    "$v ^= variables[$w % 8];",
    "own[$v % OWN_WORDS] += $w;",
    "as<uint4>(own) = make_uint4($v, $w, $K, own[1]);",
    "(&as<uint16_t>(own))[$v % 8] = $w;",
    "$v += atomicExch(own + $v % OWN_WORDS, $w);",
    "atomicAdd(sums + (threadIdx.x + $v) % SUM_WORDS, $w);",
    "atomicXor(sums + SUM_WORDS + (threadIdx.x ^ $v) % SUM_WORDS, $w);",
)

SHARED_MEMORY = (
    "$v += own_shared[$w % OWN_WORDS];",
    "own_shared[$v % OWN_WORDS] ^= $w;",
    "$v += fold(as<uint4>(own_shared));",
    "as<uint2>(own_shared) = make_uint2($v, own_shared[$w % OWN_WORDS]);",
    "atomicAdd(shared.sums + (threadIdx.x + $v) % SUM_WORDS, $w);",
    "copy_async(own_shared + $v % OWN_WORDS, in + $w % WORDS);",
    "$v += ($w & 8 ? own : own_shared)[$v % OWN_WORDS] += $K;",
)

LOCAL_MEMORY = (
    "$v += local[$w % 16];",
    "local[$v % 16] ^= $w;",
    "$v += ($w & 2 ? own : local)[$v % OWN_WORDS] += $K;",
)

# These need the whole warp.
WARP = (
    "$v += __shfl_xor_sync(ALL_LANES, $w, $k);",
    "$v ^= __shfl_sync(ALL_LANES, $v, $w);",
    "$f += __shfl_down_sync(ALL_LANES, $g, $k) / 8;",
    "$v += __ballot_sync(ALL_LANES, $p);",
    "$p = __any_sync(ALL_LANES, $v % 32 == 0);",
    "$v += __match_any_sync(ALL_LANES, $w % 5);",
    "$v += __reduce_max_sync(ALL_LANES, $w);",
    "$v += matrix_product($v, $w);",
    "{ unsigned some = __ballot_sync(ALL_LANES, $p); if ($p) $v += __reduce_add_sync(some, $w); }",
    "__syncwarp();",
)

# These need the whole block.
BLOCK = (
    "__syncthreads();",
    "$v += __syncthreads_count($p);",
    "$v += exchange(shared, $w, $K % 100);",
)

UNIFORM = (
    "$u = $u * $K + uniforms.word[$u % 16];",
    "$u ^= $u >> $k;",
    "$u += constants[$u % 8] + blockIdx.x;",
)
