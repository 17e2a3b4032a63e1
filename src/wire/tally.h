/* The quantities that probes count. Every metric is arithmetic on these. */
#ifndef WARPMETER_WIRE_TALLY_H
#define WARPMETER_WIRE_TALLY_H

#include <stdint.h>

/* "Thread" tallies count active lanes whose guard is true, "warp" tallies count once a warp.
 * Recordings store the names, so a name keeps its meaning; the order is free. */
#define TALLY_TABLE(X)                                                                             \
    X(WARP_INSTRUCTIONS, "warp_instructions")                                                      \
    X(THREAD_INSTRUCTIONS, "thread_instructions") /* active lanes, guard ignored */                \
    X(THREAD_INSTRUCTIONS_ON, "thread_instructions_on")                                            \
    /* The nine thread classes. */                                                                 \
    X(CLASS_FP16, "class_fp16")                                                                    \
    X(CLASS_FP32, "class_fp32")                                                                    \
    X(CLASS_FP64, "class_fp64")                                                                    \
    X(CLASS_INTEGER, "class_integer")                                                              \
    X(CLASS_CONVERSION, "class_conversion")                                                        \
    X(CLASS_CONTROL, "class_control")                                                              \
    X(CLASS_MEMORY, "class_memory")                                                                \
    X(CLASS_INTER_THREAD, "class_inter_thread")                                                    \
    X(CLASS_MISC, "class_misc")                                                                    \
    /* Classes that Nsight Compute keeps apart from those nine. */                                 \
    X(CLASS_BIT, "class_bit")                                                                      \
    X(CLASS_FP8, "class_fp8")                                                                      \
    X(CLASS_UNIFORM, "class_uniform")                                                              \
    /* Thread; a fused multiply-add is one. */                                                     \
    X(HADD, "hadd")                                                                                \
    X(HMUL, "hmul")                                                                                \
    X(HFMA, "hfma")                                                                                \
    X(FADD, "fadd")                                                                                \
    X(FMUL, "fmul")                                                                                \
    X(FFMA, "ffma")                                                                                \
    X(FSPECIAL, "fspecial")                                                                        \
    X(DADD, "dadd")                                                                                \
    X(DMUL, "dmul")                                                                                \
    X(DFMA, "dfma")                                                                                \
    /* Tensor-core operations by input type; a multiply-add is two. */                             \
    X(TENSOR_FP8, "tensor_fp8")                                                                    \
    X(TENSOR_FP16, "tensor_fp16")                                                                  \
    X(TENSOR_BF16, "tensor_bf16")                                                                  \
    X(TENSOR_TF32, "tensor_tf32")                                                                  \
    X(TENSOR_FP64, "tensor_fp64")                                                                  \
    X(TENSOR_INT8, "tensor_int8")                                                                  \
    X(TENSOR_INT1, "tensor_int1")                                                                  \
    /* Warp. */                                                                                    \
    X(GLOBAL_LOADS, "global_loads")                                                                \
    X(GLOBAL_STORES, "global_stores")                                                              \
    X(GLOBAL_ATOMICS, "global_atomics")                                                            \
    X(GLOBAL_REDUCTIONS, "global_reductions")                                                      \
    X(LOCAL_LOADS, "local_loads")                                                                  \
    X(LOCAL_STORES, "local_stores")                                                                \
    X(SHARED_LOADS, "shared_loads")                                                                \
    X(SHARED_STORES, "shared_stores")                                                              \
    X(SHARED_ATOMICS, "shared_atomics")                                                            \
    X(SURFACE_LOADS, "surface_loads")                                                              \
    X(SURFACE_STORES, "surface_stores")                                                            \
    X(SURFACE_ATOMICS, "surface_atomics")                                                          \
    X(SURFACE_REDUCTIONS, "surface_reductions")                                                    \
    X(TEXTURE_OPS, "texture_ops")                                                                  \
    X(BRANCHES, "branches")                                                                        \
    X(DIVERGENT_BRANCHES, "divergent_branches")

typedef enum {
#define X(id, name) TALLY_##id,
    TALLY_TABLE(X)
#undef X
    TALLY_COUNT
} Tally;

typedef uint64_t TallySet;
#define TALLY_BIT(tally) ((TallySet)1 << (tally))
#define TALLY_ALL (TALLY_BIT(TALLY_COUNT) - 1)
_Static_assert(TALLY_COUNT < 64, "a TallySet has a bit for each tally");

static inline const char *tally_name(Tally tally) {
    static const char *const names[] = {
#define X(id, name) name,
        TALLY_TABLE(X)
#undef X
    };
    return names[tally];
}

#endif
