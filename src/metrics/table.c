/* Every metric, written once. Listings, reports, SQL views and docs/metrics.md derive from this. */
#include "metrics/metric.h"

#include "arch/arch.h"

#define INSTRUCTIONS "Instructions"
#define EFFICIENCY "Divergence"
#define FLOPS "Floating point"
#define TENSOR "Tensor cores"
#define CLASSES "Thread instructions by class"
#define SPACES "Warp instructions by memory space"
#define LAUNCH "Launch"
#define GLOBAL "Global memory"
#define ATOMICS "Global atomics"
#define LOCAL "Local memory"
#define SHARED "Shared memory"
#define COPIES "cp.async, ldmatrix and TMA"
#define UNSEEN "Requests without addresses"
#define MODEL "Caches and DRAM"
#define RATES "Rates"
#define MODEL_RATES "Rates of caches and DRAM, from clean times"

// clang-format off
#define THREAD_OP(op) "smsp__sass_thread_inst_executed_op_" op "_pred_on.sum"
#define WARP_OP(op) "smsp__sass_inst_executed_op_" op ".sum smsp__inst_executed_op_" op ".sum"
#define TENSOR_OP(type) "sm__ops_path_tensor_src_" type ".sum"

#define NAMED(name_, group_, description_, other_names_) \
    .name = (name_), .group = (group_), .description = (description_), .other_names = (other_names_)
#define PLAIN(name, group, description, other_names, quantity) \
    {NAMED(name, group, description, other_names), .terms = {{quantity, 1}}}

#define PRECISION(suffix, type, letter, add, mul, fma) \
    {NAMED("flop_count_" suffix, FLOPS, type " operations: add + mul + 2 x fma; no special " \
           "functions and no tensor cores", ""), \
     .terms = {{add, 1}, {mul, 1}, {fma, 2}}, .headline = true}, \
    PLAIN("flop_count_" suffix "_add", FLOPS, type " additions", THREAD_OP(letter "add"), add), \
    PLAIN("flop_count_" suffix "_mul", FLOPS, type " multiplications", THREAD_OP(letter "mul"), mul), \
    PLAIN("flop_count_" suffix "_fma", FLOPS, type " fused multiply-adds, each counted as one", \
          THREAD_OP(letter "fma"), fma)

#define SECTOR 32
#define WAVEFRONT 128 /* bytes: a word from each bank */
#define SASS(counter) "smsp__sass_" counter ".sum"
#define SASS_SECTORS(op) SASS("l1tex_t_sectors_pipe_lsu_mem_" op)
#define SASS_BYTES(op) SASS("data_bytes_mem_" op)
#define SASS_WAVEFRONTS(op) SASS("l1tex_data_pipe_lsu_wavefronts_mem_shared_op_" op)
#define SASS_CONFLICTS(op) SASS("l1tex_data_bank_conflicts_pipe_lsu_mem_shared_op_" op)
#define SASS_EFFICIENCY(op) "smsp__sass_average_data_bytes_per_sector_mem_global_op_" op ".pct " \
                            "smsp__sass_average_data_bytes_per_sector_mem_global_op_" op ".ratio"
#define REQUESTS(op) "l1tex__t_requests_pipe_lsu_mem_" op ".sum"
#define SECTORS(op) "l1tex__t_sectors_pipe_lsu_mem_" op ".sum"
#define PER_REQUEST(op) "l1tex__average_t_sectors_per_request_pipe_lsu_mem_" op ".ratio"
#define WAVEFRONTS(op) "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_" op ".sum"
#define CONFLICTS(op) "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_" op ".sum"

#define ONE(a, weight) {{TALLY_##a, weight}}
#define TWO(a, b, weight) {{TALLY_##a, weight}, {TALLY_##b, weight}}
#define SHARED_TERMS(what, weight) \
    {{TALLY_SHARED_LOAD_##what, weight}, {TALLY_SHARED_STORE_##what, weight}, \
     {TALLY_SHARED_ATOMIC_##what, weight}, {TALLY_MATRIX_LOAD_##what, weight}, \
     {TALLY_MATRIX_STORE_##what, weight}}
/* NOLINTBEGIN(bugprone-macro-parentheses): the terms are initialisers */
#define SUM(name, group, description, other_names, terms_) \
    {NAMED(name, group, description, other_names), .terms = terms_}
#define RATIO(name, group, description, other_names, terms_, divisor_) \
    {NAMED(name, group, description, other_names), .unit = UNIT_RATIO, .terms = terms_, .divisor = divisor_}
#define SHARE(name, group, description, other_names, terms_, divisor_, ratio_scale_) \
    {NAMED(name, group, description, other_names), .unit = UNIT_PERCENT, .terms = terms_, \
     .divisor = divisor_, .ratio_scale = (ratio_scale_)}
#define FLOP_TERMS(letter) {TALLY_##letter##ADD, 1}, {TALLY_##letter##MUL, 1}, {TALLY_##letter##FMA, 2}
#define TENSOR_TERMS {TALLY_TENSOR_FP8, 1}, {TALLY_TENSOR_FP16, 1}, {TALLY_TENSOR_BF16, 1}, \
    {TALLY_TENSOR_TF32, 1}, {TALLY_TENSOR_FP64, 1}
#define THROUGHPUT(name, group, what, other_names, terms_) \
    {NAMED(name "_throughput", group, what ", each second", other_names), .unit = UNIT_BYTES_PER_SECOND, \
     .terms = terms_, .divisor = {{QUANTITY_DURATION, 1}}}
#define FLOP_RATES(suffix, letter, peak) \
    {NAMED("flop_" suffix "_rate", RATES, "flop_count_" suffix ", each second", ""), .unit = UNIT_FLOPS, \
     .terms = {FLOP_TERMS(letter)}, .divisor = {{QUANTITY_DURATION, 1}}}, \
    {NAMED("flop_" suffix "_efficiency", RATES, "flop_" suffix "_rate, as a share of the peak at the highest clock", ""), \
     .unit = UNIT_PERCENT, .terms = {FLOP_TERMS(letter)}, .divisor = {{peak, 1}}}
#define BYTES_PER_SECOND(op) "l1tex__t_bytes_pipe_lsu_mem_" op ".sum.per_second"
/* NOLINTEND(bugprone-macro-parentheses) */

#define LOCAL_ROWS(verb, op, VERB) \
    PLAIN("local_" verb "_requests", LOCAL, "Local " verb " requests, one for each 4 bytes of width", \
          REQUESTS("local_op_" op), TALLY_LOCAL_##VERB##_REQUESTS), \
    PLAIN("local_" verb "_transactions", LOCAL, "Sectors of local " verb "s, with lanes interleaved word by word", \
          SECTORS("local_op_" op) " " SASS_SECTORS("local_op_" op), TALLY_LOCAL_##VERB##_SECTORS), \
    RATIO("local_" verb "_transactions_per_request", LOCAL, "Sectors for each local " verb " request", \
          PER_REQUEST("local_op_" op), ONE(LOCAL_##VERB##_SECTORS, 1), ONE(LOCAL_##VERB##_REQUESTS, 1)), \
    PLAIN("local_" verb "_bytes", LOCAL, "Bytes of local " verb "s: lanes times width", "", TALLY_LOCAL_##VERB##_BYTES), \
    SHARE("local_" verb "_efficiency", LOCAL, "Bytes of local " verb "s, as a share of their sectors", "", \
          ONE(LOCAL_##VERB##_BYTES, 1), ONE(LOCAL_##VERB##_SECTORS, SECTOR), 0)

#define SHARED_ROWS(verb, op, matrix, VERB) \
    SUM("shared_" verb "_transactions", SHARED, "Wavefronts of shared " verb "s, " matrix " included", WAVEFRONTS(op), \
        TWO(SHARED_##VERB##_WAVEFRONTS, MATRIX_##VERB##_WAVEFRONTS, 1)), \
    RATIO("shared_" verb "_transactions_per_request", SHARED, "Wavefronts for each shared " verb " request", "", \
          TWO(SHARED_##VERB##_WAVEFRONTS, MATRIX_##VERB##_WAVEFRONTS, 1), TWO(SHARED_##VERB##S, MATRIX_##VERB##S, 1)), \
    SUM("shared_" verb "_bank_conflicts", SHARED, "Bank conflicts of shared " verb "s, " matrix " included", CONFLICTS(op), \
        TWO(SHARED_##VERB##_CONFLICTS, MATRIX_##VERB##_CONFLICTS, 1)), \
    SUM("shared_" verb "_bytes", SHARED, "Bytes of shared " verb "s, " matrix " included", "", \
        TWO(SHARED_##VERB##_BYTES, MATRIX_##VERB##_BYTES, 1)), \
    PLAIN("shared_" verb "_direct_transactions", SHARED, "Wavefronts of shared " verb "s other than " matrix, \
          SASS_WAVEFRONTS(op), TALLY_SHARED_##VERB##_WAVEFRONTS), \
    PLAIN("shared_" verb "_direct_bank_conflicts", SHARED, "Bank conflicts of shared " verb "s other than " matrix, "", \
          TALLY_SHARED_##VERB##_CONFLICTS), \
    PLAIN("shared_" verb "_direct_bytes", SHARED, "Bytes of shared " verb "s other than " matrix, \
          SASS_BYTES("shared_op_" op), TALLY_SHARED_##VERB##_BYTES)

#define MATRIX_ROWS(name, op, instruction, VERB) \
    PLAIN(name "_requests", COPIES, "Requests of " name, SASS("inst_executed_op_" instruction), TALLY_MATRIX_##VERB##S), \
    PLAIN(name "_transactions", COPIES, "Wavefronts of " name, SASS_WAVEFRONTS(op), TALLY_MATRIX_##VERB##_WAVEFRONTS), \
    PLAIN(name "_bank_conflicts", COPIES, "Bank conflicts of " name, SASS_CONFLICTS(op), TALLY_MATRIX_##VERB##_CONFLICTS), \
    PLAIN(name "_bytes", COPIES, "Bytes of " name ": 128 for each matrix, even if rows repeat", SASS_BYTES("shared_op_" op), \
          TALLY_MATRIX_##VERB##_BYTES)

#define UNSEEN_ROW(name, what, TALLY) \
    PLAIN(name "_requests", UNSEEN, what " requests, one for each warp instruction; their addresses cannot be seen", "", \
          TALLY_##TALLY)

#define WITHOUT(name, other_names, group, reason) \
    {NAMED(name, group, "", other_names), .unavailable = (reason)}
#define CACHES(name, other_names) WITHOUT(name, other_names, "Outside the cache model", \
    "the model covers only what L1 asks of L2 for global memory, and not local memory, textures, " \
    "host memory or traffic within L2; see global_hit_rate, l2_read_transactions and dram_read_transactions")
#define CYCLES(name, other_names) WITHOUT(name, other_names, "Cycles and pipelines", \
    "it needs the cycles that passed, or the load of a pipeline, which are not measured; 'warpmeter " \
    "analyze' gives durations, flop_sp_efficiency, dram_efficiency and sm_efficiency")
#define UNDEFINED(name, other_names) WITHOUT(name, other_names, "Undefined sets", \
    "NVIDIA does not publish which instructions it covers; see inst_control and inst_compute_ld_st")
#define HARDWARE(name, other_names) WITHOUT(name, other_names, "Hardware only", \
    "only the GPU's hardware counters can give it, and warpmeter reads none; Nsight Compute " \
    "does, given the permission")

const Metric metric_table[] = {
    {NAMED("inst_executed", INSTRUCTIONS, "Warp instructions, even those whose guard is false in "
           "every lane", "smsp__sass_inst_executed.sum smsp__inst_executed.sum"),
     .terms = {{TALLY_WARP_INSTRUCTIONS, 1}}, .headline = true},
    {NAMED("inst_per_warp", INSTRUCTIONS, "Warp instructions for each warp launched",
           "smsp__average_inst_executed_per_warp.ratio"),
     .unit = UNIT_RATIO, .terms = {{TALLY_WARP_INSTRUCTIONS, 1}}, .divisor = {{QUANTITY_WARPS, 1}}},
    PLAIN("thread_inst_executed", INSTRUCTIONS, "Instructions of active threads, whatever their guard",
          "smsp__sass_thread_inst_executed.sum smsp__thread_inst_executed.sum",
          TALLY_THREAD_INSTRUCTIONS),
    PLAIN("not_predicated_off_thread_inst_executed", INSTRUCTIONS,
          "Instructions of active threads whose guard is true",
          "smsp__sass_thread_inst_executed_pred_on.sum smsp__thread_inst_executed_pred_on.sum",
          TALLY_THREAD_INSTRUCTIONS_ON),

    PRECISION("sp", "FP32", "f", TALLY_FADD, TALLY_FMUL, TALLY_FFMA),
    PLAIN("flop_count_sp_special", FLOPS, "Special functions, such as reciprocal and sine", "",
          TALLY_FSPECIAL),
    PRECISION("dp", "FP64", "d", TALLY_DADD, TALLY_DMUL, TALLY_DFMA),
    PRECISION("hp", "FP16", "h", TALLY_HADD, TALLY_HMUL, TALLY_HFMA),

    {NAMED("flop_count_tensor", TENSOR, "Floating-point operations of all precisions; a "
           "multiply-add is two", ""),
     .terms = {TENSOR_TERMS}, .headline = true},
    PLAIN("flop_count_tensor_fp8", TENSOR, "Operations on FP8 inputs", TENSOR_OP("fp8"), TALLY_TENSOR_FP8),
    PLAIN("flop_count_tensor_fp16", TENSOR, "Operations on FP16 inputs", TENSOR_OP("fp16"), TALLY_TENSOR_FP16),
    PLAIN("flop_count_tensor_bf16", TENSOR, "Operations on BF16 inputs", TENSOR_OP("bf16_dst_fp32"), TALLY_TENSOR_BF16),
    PLAIN("flop_count_tensor_tf32", TENSOR, "Operations on TF32 inputs", TENSOR_OP("tf32_dst_fp32"), TALLY_TENSOR_TF32),
    PLAIN("flop_count_tensor_fp64", TENSOR, "Operations on FP64 inputs", TENSOR_OP("fp64"), TALLY_TENSOR_FP64),
    PLAIN("op_count_tensor_int8", TENSOR, "Operations on 8-bit integers", TENSOR_OP("int8"), TALLY_TENSOR_INT8),
    PLAIN("op_count_tensor_int1", TENSOR, "Operations on single bits", TENSOR_OP("int1"), TALLY_TENSOR_INT1),

    {NAMED("warp_execution_efficiency", EFFICIENCY, "Active lanes, as a share of 32 for each warp "
           "instruction", "smsp__thread_inst_executed_per_inst_executed.ratio "
           "smsp__thread_inst_executed_per_inst_executed.pct"),
     .unit = UNIT_PERCENT, .terms = {{TALLY_THREAD_INSTRUCTIONS, 1}},
     .divisor = {{TALLY_WARP_INSTRUCTIONS, WARP_SIZE}}, .ratio_scale = WARP_SIZE, .headline = true},
    {NAMED("warp_nonpred_execution_efficiency", EFFICIENCY, "Active lanes whose guard is true, as "
           "a share of 32 for each warp instruction",
           "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio "
           "smsp__thread_inst_executed_pred_on_per_inst_executed.pct"),
     .unit = UNIT_PERCENT, .terms = {{TALLY_THREAD_INSTRUCTIONS_ON, 1}},
     .divisor = {{TALLY_WARP_INSTRUCTIONS, WARP_SIZE}}, .ratio_scale = WARP_SIZE},
    {NAMED("branch_efficiency", EFFICIENCY, "Share of branches where all active lanes go one way; "
           "100% if there is no branch", "smsp__sass_average_branch_targets_threads_uniform.pct "
           "smsp__sass_average_branch_targets_threads_uniform.ratio"),
     .unit = UNIT_PERCENT, .terms = {{TALLY_BRANCHES, 1}, {TALLY_DIVERGENT_BRANCHES, -1}},
     .divisor = {{TALLY_BRANCHES, 1}}, .ratio_scale = 1, .full_when_idle = true, .headline = true},
    PLAIN("branch", EFFICIENCY, "Branches, once for each warp", "smsp__sass_branch_targets.sum",
          TALLY_BRANCHES),
    PLAIN("divergent_branch", EFFICIENCY, "Branches where the active lanes part",
          "smsp__sass_branch_targets_threads_divergent.sum", TALLY_DIVERGENT_BRANCHES),

    PLAIN("inst_fp_16", CLASSES, "FP16 instructions, comparisons included", THREAD_OP("fp16"), TALLY_CLASS_FP16),
    PLAIN("inst_fp_32", CLASSES, "FP32 instructions, comparisons included", THREAD_OP("fp32"), TALLY_CLASS_FP32),
    PLAIN("inst_fp_64", CLASSES, "FP64 instructions, comparisons included", THREAD_OP("fp64"), TALLY_CLASS_FP64),
    PLAIN("inst_integer", CLASSES, "Integer instructions", THREAD_OP("integer"), TALLY_CLASS_INTEGER),
    PLAIN("inst_bit_convert", CLASSES, "Conversions between types", THREAD_OP("conversion"), TALLY_CLASS_CONVERSION),
    PLAIN("inst_control", CLASSES, "Control flow", THREAD_OP("control"), TALLY_CLASS_CONTROL),
    PLAIN("inst_compute_ld_st", CLASSES, "Loads, stores and other memory instructions", THREAD_OP("memory"), TALLY_CLASS_MEMORY),
    PLAIN("inst_inter_thread_communication", CLASSES, "Communication between the threads of a warp",
          THREAD_OP("inter_thread_communication"), TALLY_CLASS_INTER_THREAD),
    PLAIN("inst_misc", CLASSES, "Miscellaneous instructions", THREAD_OP("misc"), TALLY_CLASS_MISC),
    PLAIN("inst_bit", CLASSES, "Bit manipulation, which Nsight Compute keeps apart from nvprof's nine classes",
          THREAD_OP("bit"), TALLY_CLASS_BIT),
    PLAIN("inst_fp_8", CLASSES, "FP8 instructions, also kept apart", THREAD_OP("fp8"), TALLY_CLASS_FP8),
    PLAIN("inst_uniform", CLASSES, "Instructions of the uniform datapath, also kept apart",
          THREAD_OP("uniform"), TALLY_CLASS_UNIFORM),

    PLAIN("inst_executed_global_loads", SPACES, "Global loads", WARP_OP("global_ld"), TALLY_GLOBAL_LOADS),
    PLAIN("inst_executed_global_stores", SPACES, "Global stores", WARP_OP("global_st"), TALLY_GLOBAL_STORES),
    PLAIN("inst_executed_global_atomics", SPACES, "Global atomics that return a value", WARP_OP("global_atom"), TALLY_GLOBAL_ATOMICS),
    PLAIN("inst_executed_global_reductions", SPACES, "Global atomics that return nothing", WARP_OP("global_red"), TALLY_GLOBAL_REDUCTIONS),
    PLAIN("inst_executed_local_loads", SPACES, "Local loads", WARP_OP("local_ld"), TALLY_LOCAL_LOADS),
    PLAIN("inst_executed_local_stores", SPACES, "Local stores", WARP_OP("local_st"), TALLY_LOCAL_STORES),
    PLAIN("inst_executed_shared_loads", SPACES, "Shared loads", WARP_OP("shared_ld"), TALLY_SHARED_LOADS),
    PLAIN("inst_executed_shared_stores", SPACES, "Shared stores", WARP_OP("shared_st"), TALLY_SHARED_STORES),
    PLAIN("inst_executed_shared_atomics", SPACES, "Shared atomics", WARP_OP("shared_atom"), TALLY_SHARED_ATOMICS),
    PLAIN("inst_executed_surface_loads", SPACES, "Surface loads", WARP_OP("surface_ld"), TALLY_SURFACE_LOADS),
    PLAIN("inst_executed_surface_stores", SPACES, "Surface stores", WARP_OP("surface_st"), TALLY_SURFACE_STORES),
    PLAIN("inst_executed_surface_atomics", SPACES, "Surface atomics that return a value", WARP_OP("surface_atom"), TALLY_SURFACE_ATOMICS),
    PLAIN("inst_executed_surface_reductions", SPACES, "Surface atomics that return nothing", WARP_OP("surface_red"), TALLY_SURFACE_REDUCTIONS),
    PLAIN("inst_executed_tex_ops", SPACES, "Texture instructions", WARP_OP("texture"), TALLY_TEXTURE_OPS),

    PLAIN("blocks_launched", LAUNCH, "Blocks in the grid", "launch__grid_size", QUANTITY_BLOCKS),
    PLAIN("warps_launched", LAUNCH, "Warps in the grid", "smsp__warps_launched.sum", QUANTITY_WARPS),
    PLAIN("threads_launched", LAUNCH, "Threads in the grid", "launch__thread_count", QUANTITY_THREADS),
    {NAMED("theoretical_occupancy", LAUNCH, "Warps that fit on an SM at once, as a share of its "
           "maximum", "sm__maximum_warps_per_active_cycle_pct"),
     .unit = UNIT_PERCENT, .terms = {{QUANTITY_RESIDENT_WARPS, 1}}, .divisor = {{QUANTITY_WARP_SLOTS, 1}}},

    SUM("global_load_requests", GLOBAL, "Load requests, cp.async included", REQUESTS("global_op_ld"),
        TWO(GLOBAL_LOADS, ASYNC_COPIES, 1)),
    SUM("gld_transactions", GLOBAL, "Sectors that loads ask of L1, cp.async included", SECTORS("global_op_ld"),
        TWO(GLOBAL_LOAD_SECTORS, ASYNC_COPY_SECTORS, 1)),
    RATIO("gld_transactions_per_request", GLOBAL, "Sectors for each load request; 4 for coalesced 4-byte words",
          PER_REQUEST("global_op_ld"), TWO(GLOBAL_LOAD_SECTORS, ASYNC_COPY_SECTORS, 1), TWO(GLOBAL_LOADS, ASYNC_COPIES, 1)),
    SUM("gld_bytes", GLOBAL, "Bytes that loads ask for, cp.async included", "", TWO(GLOBAL_LOAD_BYTES, ASYNC_COPY_BYTES, 1)),
    SHARE("gld_efficiency", GLOBAL, "Bytes that loads ask for, as a share of their sectors", "",
          TWO(GLOBAL_LOAD_BYTES, ASYNC_COPY_BYTES, 1), TWO(GLOBAL_LOAD_SECTORS, ASYNC_COPY_SECTORS, SECTOR), 0),
    PLAIN("gld_direct_transactions", GLOBAL, "Sectors of loads into registers, so without cp.async",
          SASS_SECTORS("global_op_ld"), TALLY_GLOBAL_LOAD_SECTORS),
    PLAIN("gld_direct_bytes", GLOBAL, "Bytes of loads into registers", SASS_BYTES("global_op_ld"), TALLY_GLOBAL_LOAD_BYTES),
    SHARE("gld_direct_efficiency", GLOBAL, "Bytes of loads into registers, as a share of their sectors",
          SASS_EFFICIENCY("ld"), ONE(GLOBAL_LOAD_BYTES, 1), ONE(GLOBAL_LOAD_SECTORS, SECTOR), SECTOR),
    PLAIN("global_store_requests", GLOBAL, "Store requests", REQUESTS("global_op_st"), TALLY_GLOBAL_STORES),
    PLAIN("gst_transactions", GLOBAL, "Sectors that stores write to",
          SECTORS("global_op_st") " " SASS_SECTORS("global_op_st"), TALLY_GLOBAL_STORE_SECTORS),
    RATIO("gst_transactions_per_request", GLOBAL, "Sectors for each store request", PER_REQUEST("global_op_st"),
          ONE(GLOBAL_STORE_SECTORS, 1), ONE(GLOBAL_STORES, 1)),
    PLAIN("gst_bytes", GLOBAL, "Bytes that stores write", SASS_BYTES("global_op_st"), TALLY_GLOBAL_STORE_BYTES),
    SHARE("gst_efficiency", GLOBAL, "Bytes that stores write, as a share of their sectors", SASS_EFFICIENCY("st"),
          ONE(GLOBAL_STORE_BYTES, 1), ONE(GLOBAL_STORE_SECTORS, SECTOR), SECTOR),

    SUM("atomic_transactions", ATOMICS, "Sectors of atomics and reductions; lanes that share one count it once", "",
        TWO(GLOBAL_ATOMIC_SECTORS, GLOBAL_REDUCTION_SECTORS, 1)),
    RATIO("atomic_transactions_per_request", ATOMICS, "Sectors for each request of either kind", "",
          TWO(GLOBAL_ATOMIC_SECTORS, GLOBAL_REDUCTION_SECTORS, 1), TWO(GLOBAL_ATOMICS, GLOBAL_REDUCTIONS, 1)),
    PLAIN("global_atomic_requests", ATOMICS, "Requests of atomics that return a value", REQUESTS("global_op_atom"), TALLY_GLOBAL_ATOMICS),
    PLAIN("global_atomic_transactions", ATOMICS, "Sectors of atomics that return a value", SASS_SECTORS("global_op_atom"), TALLY_GLOBAL_ATOMIC_SECTORS),
    PLAIN("global_atomic_bytes", ATOMICS, "Bytes of atomics that return a value", SASS_BYTES("global_op_atom"), TALLY_GLOBAL_ATOMIC_BYTES),
    PLAIN("global_reduction_requests", ATOMICS, "Requests of atomics that return nothing", REQUESTS("global_op_red"), TALLY_GLOBAL_REDUCTIONS),
    PLAIN("global_reduction_transactions", ATOMICS, "Sectors of atomics that return nothing", SASS_SECTORS("global_op_red"), TALLY_GLOBAL_REDUCTION_SECTORS),
    PLAIN("global_reduction_bytes", ATOMICS, "Bytes of atomics that return nothing", SASS_BYTES("global_op_red"), TALLY_GLOBAL_REDUCTION_BYTES),

    LOCAL_ROWS("load", "ld", LOAD),
    LOCAL_ROWS("store", "st", STORE),

    SHARED_ROWS("load", "ld", "ldmatrix", LOAD),
    SHARED_ROWS("store", "st", "stmatrix", STORE),
    PLAIN("shared_atomic_transactions", SHARED, "Wavefronts of shared atomics", WAVEFRONTS("atom") " " SASS_WAVEFRONTS("atom"), TALLY_SHARED_ATOMIC_WAVEFRONTS),
    PLAIN("shared_atomic_bank_conflicts", SHARED, "Bank conflicts of shared atomics", CONFLICTS("atom"), TALLY_SHARED_ATOMIC_CONFLICTS),
    PLAIN("shared_atomic_bytes", SHARED, "Bytes of shared atomics", SASS_BYTES("shared_op_atom"), TALLY_SHARED_ATOMIC_BYTES),
    SHARE("shared_efficiency", SHARED, "Bytes of shared accesses, as a share of the 128 that each wavefront "
          "can carry; without cp.async", "", SHARED_TERMS(BYTES, 1), SHARED_TERMS(WAVEFRONTS, WAVEFRONT), 0),

    PLAIN("async_copy_requests", COPIES, "Requests of cp.async", SASS("inst_executed_op_ldgsts"), TALLY_ASYNC_COPIES),
    PLAIN("async_copy_transactions", COPIES, "Global sectors that cp.async reads", SASS_SECTORS("global_op_ldgsts"), TALLY_ASYNC_COPY_SECTORS),
    PLAIN("async_copy_bytes", COPIES, "Global bytes that cp.async reads", SASS_BYTES("global_op_ldgsts"), TALLY_ASYNC_COPY_BYTES),
    PLAIN("async_copy_shared_transactions", COPIES, "Wavefronts of cp.async, by its shared addresses alone; the hardware "
          "takes more if the source is not coalesced", SASS_WAVEFRONTS("ldgsts"), TALLY_ASYNC_COPY_WAVEFRONTS),
    PLAIN("async_copy_bank_conflicts", COPIES, "Bank conflicts of cp.async, likewise", SASS_CONFLICTS("ldgsts"), TALLY_ASYNC_COPY_CONFLICTS),
    MATRIX_ROWS("ldmatrix", "ldsm", "ldsm", LOAD),
    MATRIX_ROWS("stmatrix", "stsm", "shared_stsm", STORE),
    PLAIN("tma_load_requests", COPIES, "TMA instructions that read global memory", SASS("inst_executed_op_tma_ld"), TALLY_BULK_LOADS),
    PLAIN("tma_load_bytes", COPIES, "Bytes that TMA reads: whole boxes, even out of bounds, and a multicast once", "", TALLY_BULK_LOAD_BYTES),
    PLAIN("tma_store_requests", COPIES, "TMA instructions that store or reduce", "", TALLY_BULK_STORES),
    PLAIN("tma_store_bytes", COPIES, "Bytes that TMA stores or reduces", "", TALLY_BULK_STORE_BYTES),

    UNSEEN_ROW("texture_load", "Texture", TEXTURE_OPS),
    UNSEEN_ROW("surface_load", "Surface load", SURFACE_LOADS),
    UNSEEN_ROW("surface_store", "Surface store", SURFACE_STORES),
    UNSEEN_ROW("surface_atomic", "Surface atomic", SURFACE_ATOMICS),
    UNSEEN_ROW("surface_reduction", "Surface reduction", SURFACE_REDUCTIONS),
    PLAIN("remote_requests", UNSEEN, "Requests of st.async, red.async and multimem.ld_reduce, which reach another block's or "
          "GPU's memory; their addresses cannot be seen", "", TALLY_REMOTE_ACCESSES),

    PLAIN("dram_read_transactions", MODEL, "Sectors that L2 reads from DRAM", "dram__sectors_read.sum", TALLY_MODEL_DRAM_READ),
    PLAIN("dram_write_transactions", MODEL, "Sectors that L2 writes to DRAM before the launch ends", "dram__sectors_write.sum", TALLY_MODEL_DRAM_WRITTEN),
    SUM("dram_read_bytes", MODEL, "Bytes that L2 reads from DRAM", "dram__bytes_read.sum", ONE(MODEL_DRAM_READ, SECTOR)),
    SUM("dram_write_bytes", MODEL, "Bytes that L2 writes to DRAM before the launch ends", "dram__bytes_write.sum", ONE(MODEL_DRAM_WRITTEN, SECTOR)),
    PLAIN("l2_read_transactions", MODEL, "Sectors that L1 reads from L2", "", TALLY_MODEL_L2_READ),
    PLAIN("l2_write_transactions", MODEL, "Sectors that L1 writes to L2", "", TALLY_MODEL_L2_WRITTEN),
    PLAIN("l2_atomic_transactions", MODEL, "Sectors of atomics and reductions in L2", "", TALLY_MODEL_L2_ATOMIC),
    PLAIN("l2_tex_read_transactions", MODEL, "Sectors that L1 reads from L2, under nvprof's name for L1", "lts__t_sectors_srcunit_tex_op_read.sum", TALLY_MODEL_L2_READ),
    PLAIN("l2_tex_write_transactions", MODEL, "Sectors that L1 writes to L2, likewise", "lts__t_sectors_srcunit_tex_op_write.sum", TALLY_MODEL_L2_WRITTEN),
    SUM("l2_global_load_bytes", MODEL, "Bytes that L1 reads from L2", "lts__t_bytes_equiv_l1sectormiss_pipe_lsu_mem_global_op_ld.sum", ONE(MODEL_L2_READ, SECTOR)),
    {NAMED("global_hit_rate", MODEL, "Share of the sectors of global loads that hit in L1", ""), .unit = UNIT_PERCENT,
     .terms = {{TALLY_MODEL_LOADED, 1}, {TALLY_MODEL_L2_READ, -1}}, .divisor = ONE(MODEL_LOADED, 1)},
    SHARE("l2_tex_hit_rate", MODEL, "Share of L1's reads and writes that hit in L2", "",
          TWO(MODEL_L2_READ_HIT, MODEL_L2_WRITE_HIT, 1), TWO(MODEL_L2_READ, MODEL_L2_WRITTEN, 1), 0),
    SHARE("l2_tex_read_hit_rate", MODEL, "Share of L1's reads that hit in L2", "", ONE(MODEL_L2_READ_HIT, 1), ONE(MODEL_L2_READ, 1), 0),
    SHARE("l2_tex_write_hit_rate", MODEL, "Share of L1's writes that hit in L2", "", ONE(MODEL_L2_WRITE_HIT, 1), ONE(MODEL_L2_WRITTEN, 1), 0),
    SUM("footprint_bytes", MODEL, "Bytes of the distinct global sectors that a launch touches; summed over launches, like any count", "",
        ONE(MODEL_FOOTPRINT, SECTOR)),
    {NAMED("arithmetic_intensity", MODEL, "FP32, FP64 and tensor operations for each byte that DRAM reads or writes", ""),
     .unit = UNIT_RATIO, .terms = {FLOP_TERMS(F), FLOP_TERMS(D), TENSOR_TERMS},
     .divisor = TWO(MODEL_DRAM_READ, MODEL_DRAM_WRITTEN, SECTOR)},

    FLOP_RATES("sp", F, QUANTITY_PEAK_SP),
    FLOP_RATES("dp", D, QUANTITY_PEAK_DP),
    FLOP_RATES("hp", H, QUANTITY_PEAK_HP),
    {NAMED("flop_tensor_rate", RATES, "flop_count_tensor, each second", ""), .unit = UNIT_FLOPS,
     .terms = {TENSOR_TERMS}, .divisor = {{QUANTITY_DURATION, 1}}},
    {NAMED("achieved_occupancy", RATES, "Warps that have begun to run on a busy SM, over its maximum; from 0 to 1. "
           "Below the hardware's figure where arithmetic keeps new warps waiting",
           "sm__warps_active.avg.pct_of_peak_sustained_active"),
     .unit = UNIT_RATIO, .terms = {{QUANTITY_WARP_TIME, 1}}, .divisor = {{QUANTITY_SLOT_TIME, 1}}},
    {NAMED("sm_efficiency", RATES, "Share of the duration until an SM's last warp exits, averaged over all SMs",
           "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed"),
     .unit = UNIT_PERCENT, .terms = {{QUANTITY_BUSY_TIME, 1}}, .divisor = {{QUANTITY_SM_TIME, 1}}},
    THROUGHPUT("gld", RATES, "Bytes of the sectors of global loads", BYTES_PER_SECOND("global_op_ld"),
               TWO(GLOBAL_LOAD_SECTORS, ASYNC_COPY_SECTORS, SECTOR)),
    THROUGHPUT("gst", RATES, "Bytes of the sectors of global stores", BYTES_PER_SECOND("global_op_st"), ONE(GLOBAL_STORE_SECTORS, SECTOR)),
    THROUGHPUT("gld_requested", RATES, "Bytes that global loads ask for", "", TWO(GLOBAL_LOAD_BYTES, ASYNC_COPY_BYTES, 1)),
    THROUGHPUT("gst_requested", RATES, "Bytes that global stores write", "", ONE(GLOBAL_STORE_BYTES, 1)),
    THROUGHPUT("local_load", RATES, "Bytes of the sectors of local loads", BYTES_PER_SECOND("local_op_ld"), ONE(LOCAL_LOAD_SECTORS, SECTOR)),
    THROUGHPUT("local_store", RATES, "Bytes of the sectors of local stores", BYTES_PER_SECOND("local_op_st"), ONE(LOCAL_STORE_SECTORS, SECTOR)),
    THROUGHPUT("shared_load", RATES, "128 bytes for each wavefront of shared loads", "",
               TWO(SHARED_LOAD_WAVEFRONTS, MATRIX_LOAD_WAVEFRONTS, WAVEFRONT)),
    THROUGHPUT("shared_store", RATES, "128 bytes for each wavefront of shared stores", "",
               TWO(SHARED_STORE_WAVEFRONTS, MATRIX_STORE_WAVEFRONTS, WAVEFRONT)),

    THROUGHPUT("dram_read", MODEL_RATES, "Bytes that L2 reads from DRAM", "dram__bytes_read.sum.per_second", ONE(MODEL_DRAM_READ, SECTOR)),
    THROUGHPUT("dram_write", MODEL_RATES, "Bytes that L2 writes to DRAM", "dram__bytes_write.sum.per_second", ONE(MODEL_DRAM_WRITTEN, SECTOR)),
    {NAMED("dram_efficiency", MODEL_RATES, "Those two, as a share of the peak; above 100% if the data was in L2 already", ""),
     .unit = UNIT_PERCENT, .terms = TWO(MODEL_DRAM_READ, MODEL_DRAM_WRITTEN, SECTOR), .divisor = {{QUANTITY_PEAK_DRAM, 1}}},
    THROUGHPUT("l2_read", MODEL_RATES, "Bytes that L1 reads from L2", "", ONE(MODEL_L2_READ, SECTOR)),
    THROUGHPUT("l2_write", MODEL_RATES, "Bytes that L1 writes to L2", "", ONE(MODEL_L2_WRITTEN, SECTOR)),
    THROUGHPUT("l2_atomic", MODEL_RATES, "Bytes of the sectors of atomics in L2", "", ONE(MODEL_L2_ATOMIC, SECTOR)),
    THROUGHPUT("l2_tex_read", MODEL_RATES, "Bytes that L1 reads from L2", "", ONE(MODEL_L2_READ, SECTOR)),
    THROUGHPUT("l2_tex_write", MODEL_RATES, "Bytes that L1 writes to L2", "", ONE(MODEL_L2_WRITTEN, SECTOR)),

    CACHES("l2_local_load_bytes", "lts__t_bytes_equiv_l1sectormiss_* l2_*_bytes"),
    CACHES("local_hit_rate", "l1tex__t_sectors_*_lookup_hit*"),
    CACHES("local_memory_overhead", ""),
    CACHES("tex_cache_hit_rate", "l1tex__t_sector_hit_rate.*"),
    CACHES("tex_cache_transactions", "l1tex__*_writeback_active* l1tex__t_requests_pipe_tex_*"),
    CACHES("lts__t_sectors.sum", "lts__t_sectors_op_*.sum lts__t_sector_*hit_rate.*"),
    CACHES("sysmem_read_transactions", "lts__t_sectors_aperture_sysmem_op_read.sum"),
    CACHES("sysmem_write_transactions", "lts__t_sectors_aperture_sysmem_op_write.sum"),
    CACHES("sysmem_read_bytes", ""),
    CACHES("sysmem_write_bytes", ""),
    CACHES("sysmem_read_throughput", ""),
    CACHES("sysmem_write_throughput", ""),
    CACHES("tex_cache_throughput", ""),

    CYCLES("elapsed_cycles_sm", "sm__cycles_elapsed.* gpu__time_duration.*"),
    CYCLES("ipc", "smsp__inst_executed.avg.per_cycle_active"),
    CYCLES("issued_ipc", "smsp__inst_issued.avg.per_cycle_active"),
    CYCLES("issue_slot_utilization", "smsp__issue_active.*"),
    CYCLES("single_precision_fu_utilization", "smsp__inst_executed_pipe_fma.*pct*"),
    CYCLES("double_precision_fu_utilization", "smsp__inst_executed_pipe_fp64.*pct*"),
    CYCLES("half_precision_fu_utilization", "smsp__inst_executed_pipe_fp16.*pct*"),
    CYCLES("tensor_precision_fu_utilization", "sm*__pipe_tensor_*pct*"),
    CYCLES("ldst_fu_utilization", "smsp__inst_executed_pipe_lsu.*pct*"),
    CYCLES("cf_fu_utilization", ""),
    CYCLES("tex_fu_utilization", "smsp__inst_executed_pipe_tex.*pct*"),
    CYCLES("special_fu_utilization", "smsp__inst_executed_pipe_xu.*pct*"),
    CYCLES("dram_utilization", "dram__throughput.*"),
    CYCLES("l2_utilization", "lts__throughput.*"),
    CYCLES("shared_utilization", ""),
    CYCLES("tex_utilization", ""),
    CYCLES("sysmem_utilization", ""),

    UNDEFINED("cf_executed", "smsp__inst_executed_pipe_cbu.sum smsp__inst_executed_pipe_adu.sum"),
    UNDEFINED("ldst_executed", ""),

    HARDWARE("inst_issued", "smsp__inst_issued.sum"),
    HARDWARE("issue_slots", ""),
    HARDWARE("cf_issued", ""),
    HARDWARE("ldst_issued", ""),
    HARDWARE("inst_replay_overhead", "l1tex__t_set_accesses_*"),
    HARDWARE("eligible_warps_per_cycle", "smsp__warps_eligible.*"),
    HARDWARE("stall_inst_fetch", ""),
    HARDWARE("stall_exec_dependency", ""),
    HARDWARE("stall_memory_dependency", ""),
    HARDWARE("stall_texture", ""),
    HARDWARE("stall_sync", ""),
    HARDWARE("stall_constant_memory_dependency", ""),
    HARDWARE("stall_pipe_busy", ""),
    HARDWARE("stall_memory_throttle", ""),
    HARDWARE("stall_not_selected", ""),
    HARDWARE("stall_sleeping", ""),
    HARDWARE("stall_other", "smsp__*issue_stalled_*"),
    HARDWARE("pcie_total_data_received", "pcie_*"),
    HARDWARE("nvlink_total_data_received", "nvlink_* nvlrx__* nvltx__*"),
    HARDWARE("ecc_transactions", "ecc_*"),
};
// clang-format on

const size_t metric_table_size = COUNT_OF(metric_table);
