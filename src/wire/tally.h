/* The quantities that probes count. Every metric is arithmetic on these. */
#ifndef WARPMETER_WIRE_TALLY_H
#define WARPMETER_WIRE_TALLY_H

#include <stdint.h>
#include <string.h>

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
    X(DIVERGENT_BRANCHES, "divergent_branches")                                                    \
    /* Warp: cp.async, ldmatrix, stmatrix and TMA. */                                              \
    X(ASYNC_COPIES, "async_copies")                                                                \
    X(MATRIX_LOADS, "matrix_loads")                                                                \
    X(MATRIX_STORES, "matrix_stores")                                                              \
    X(BULK_LOADS, "bulk_loads")                                                                    \
    X(BULK_STORES, "bulk_stores")                                                                  \
    /* One for each 4 bytes of width, as the hardware counts. */                                   \
    X(LOCAL_LOAD_REQUESTS, "local_load_requests")                                                  \
    X(LOCAL_STORE_REQUESTS, "local_store_requests")                                                \
    /* Warp: to another block's or GPU's memory, at addresses that are not seen. */                \
    X(REMOTE_ACCESSES, "remote_accesses")                                                          \
    /* From addresses: the distinct sectors of each request, and its distinct bytes. */            \
    X(GLOBAL_LOAD_SECTORS, "global_load_sectors")                                                  \
    X(GLOBAL_STORE_SECTORS, "global_store_sectors")                                                \
    X(GLOBAL_ATOMIC_SECTORS, "global_atomic_sectors")                                              \
    X(GLOBAL_REDUCTION_SECTORS, "global_reduction_sectors")                                        \
    X(ASYNC_COPY_SECTORS, "async_copy_sectors")                                                    \
    X(LOCAL_LOAD_SECTORS, "local_load_sectors")                                                    \
    X(LOCAL_STORE_SECTORS, "local_store_sectors")                                                  \
    X(GLOBAL_LOAD_BYTES, "global_load_bytes")                                                      \
    X(GLOBAL_STORE_BYTES, "global_store_bytes")                                                    \
    X(GLOBAL_ATOMIC_BYTES, "global_atomic_bytes")                                                  \
    X(GLOBAL_REDUCTION_BYTES, "global_reduction_bytes")                                            \
    X(ASYNC_COPY_BYTES, "async_copy_bytes")                                                        \
    X(LOCAL_LOAD_BYTES, "local_load_bytes")                                                        \
    X(LOCAL_STORE_BYTES, "local_store_bytes")                                                      \
    /* Passes over the banks of shared memory, and those of them beyond the ideal. */              \
    X(SHARED_LOAD_WAVEFRONTS, "shared_load_wavefronts")                                            \
    X(SHARED_STORE_WAVEFRONTS, "shared_store_wavefronts")                                          \
    X(SHARED_ATOMIC_WAVEFRONTS, "shared_atomic_wavefronts")                                        \
    X(MATRIX_LOAD_WAVEFRONTS, "matrix_load_wavefronts")                                            \
    X(MATRIX_STORE_WAVEFRONTS, "matrix_store_wavefronts")                                          \
    X(ASYNC_COPY_WAVEFRONTS, "async_copy_wavefronts")                                              \
    X(SHARED_LOAD_CONFLICTS, "shared_load_conflicts")                                              \
    X(SHARED_STORE_CONFLICTS, "shared_store_conflicts")                                            \
    X(SHARED_ATOMIC_CONFLICTS, "shared_atomic_conflicts")                                          \
    X(MATRIX_LOAD_CONFLICTS, "matrix_load_conflicts")                                              \
    X(MATRIX_STORE_CONFLICTS, "matrix_store_conflicts")                                            \
    X(ASYNC_COPY_CONFLICTS, "async_copy_conflicts")                                                \
    X(SHARED_LOAD_BYTES, "shared_load_bytes")                                                      \
    X(SHARED_STORE_BYTES, "shared_store_bytes")                                                    \
    X(SHARED_ATOMIC_BYTES, "shared_atomic_bytes")                                                  \
    X(MATRIX_LOAD_BYTES, "matrix_load_bytes")                                                      \
    X(MATRIX_STORE_BYTES, "matrix_store_bytes")                                                    \
    X(BULK_LOAD_BYTES, "bulk_load_bytes")                                                          \
    X(BULK_STORE_BYTES, "bulk_store_bytes")                                                        \
    /* Modelled, in sectors: TALLY_MODEL_LOADED + ModelResult. */                                  \
    X(MODEL_LOADED, "model_loaded")                                                                \
    X(MODEL_L2_READ, "model_l2_read")                                                              \
    X(MODEL_L2_READ_HIT, "model_l2_read_hit")                                                      \
    X(MODEL_L2_WRITTEN, "model_l2_written")                                                        \
    X(MODEL_L2_WRITE_HIT, "model_l2_write_hit")                                                    \
    X(MODEL_L2_ATOMIC, "model_l2_atomic")                                                          \
    X(MODEL_DRAM_READ, "model_dram_read")                                                          \
    X(MODEL_DRAM_WRITTEN, "model_dram_written")                                                    \
    X(MODEL_FOOTPRINT, "model_footprint")

typedef enum {
#define X(id, name) TALLY_##id,
    TALLY_TABLE(X)
#undef X
    TALLY_COUNT
} Tally;

/* Aligned like a uint64_t, so that it leaves no padding in what is sent. */
__extension__ typedef unsigned __int128 TallySet __attribute__((aligned(8)));
#define TALLY_BIT(tally) ((TallySet)1 << (tally))
#define TALLY_ALL (TALLY_BIT(TALLY_COUNT) - 1)
/* What `count` takes when no metric is named: all that needs no address. */
#define TALLY_DEFAULT (TALLY_BIT(TALLY_GLOBAL_LOAD_SECTORS) - 1)
#define TALLY_ADDRESSES (TALLY_BIT(TALLY_MODEL_LOADED) - TALLY_BIT(TALLY_GLOBAL_LOAD_SECTORS))
#define TALLY_MODELLED (TALLY_BIT(TALLY_COUNT) - TALLY_BIT(TALLY_MODEL_LOADED))
/* Those of memory instructions, whose share of them is recorded along with addresses or a model. */
#define TALLY_MEMORY                                                                               \
    ((TALLY_BIT(TALLY_BRANCHES) - TALLY_BIT(TALLY_GLOBAL_LOADS)) |                                 \
     (TALLY_BIT(TALLY_COUNT) - TALLY_BIT(TALLY_ASYNC_COPIES)))
_Static_assert(TALLY_COUNT < 128, "a TallySet has a bit for each tally");

static inline const char *tally_name(Tally tally) {
    static const char *const names[] = {
#define X(id, name) name,
        TALLY_TABLE(X)
#undef X
    };
    return names[tally];
}

/* TALLY_COUNT if none has this name. */
static inline Tally tally_find(const char *name) {
    Tally tally = 0;
    while (tally < TALLY_COUNT && strcmp(tally_name(tally), name) != 0)
        tally++;
    return tally;
}

#endif
