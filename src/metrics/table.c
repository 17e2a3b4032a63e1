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

#define WITHOUT(name, other_names, group, reason) \
    {NAMED(name, group, "", other_names), .unavailable = (reason)}
#define ADDRESSES(name, other_names) WITHOUT(name, other_names, "Memory traffic", \
    "it needs the addresses of memory accesses, which warpmeter does not record")
#define CACHES(name, other_names) WITHOUT(name, other_names, "Caches and DRAM", \
    "it needs hardware counters or a model of the caches, which warpmeter does not have")
#define TIME(name, other_names) WITHOUT(name, other_names, "Rates", \
    "it needs cycles or counts together with the kernel's running time, and probes change that " \
    "time; 'warpmeter time' gives durations")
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
     .unit = UNIT_RATIO, .terms = {{TALLY_WARP_INSTRUCTIONS, 1}}, .divisor = {QUANTITY_WARPS, 1}},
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
     .terms = {{TALLY_TENSOR_FP8, 1}, {TALLY_TENSOR_FP16, 1}, {TALLY_TENSOR_BF16, 1},
               {TALLY_TENSOR_TF32, 1}, {TALLY_TENSOR_FP64, 1}}, .headline = true},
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
     .divisor = {TALLY_WARP_INSTRUCTIONS, WARP_SIZE}, .ratio_scale = WARP_SIZE, .headline = true},
    {NAMED("warp_nonpred_execution_efficiency", EFFICIENCY, "Active lanes whose guard is true, as "
           "a share of 32 for each warp instruction",
           "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio "
           "smsp__thread_inst_executed_pred_on_per_inst_executed.pct"),
     .unit = UNIT_PERCENT, .terms = {{TALLY_THREAD_INSTRUCTIONS_ON, 1}},
     .divisor = {TALLY_WARP_INSTRUCTIONS, WARP_SIZE}, .ratio_scale = WARP_SIZE},
    {NAMED("branch_efficiency", EFFICIENCY, "Share of branches where all active lanes go one way; "
           "100% if there is no branch", "smsp__sass_average_branch_targets_threads_uniform.pct "
           "smsp__sass_average_branch_targets_threads_uniform.ratio"),
     .unit = UNIT_PERCENT, .terms = {{TALLY_BRANCHES, 1}, {TALLY_DIVERGENT_BRANCHES, -1}},
     .divisor = {TALLY_BRANCHES, 1}, .ratio_scale = 1, .full_when_idle = true, .headline = true},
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
     .unit = UNIT_PERCENT, .terms = {{QUANTITY_RESIDENT_WARPS, 1}}, .divisor = {QUANTITY_WARP_SLOTS, 1}},

    ADDRESSES("global_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"),
    ADDRESSES("global_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"),
    ADDRESSES("global_atomic_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum"),
    ADDRESSES("global_reduction_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum"),
    ADDRESSES("local_load_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum"),
    ADDRESSES("local_store_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum"),
    ADDRESSES("surface_load_requests", "l1tex__t_requests_pipe_tex_mem_surface*"),
    ADDRESSES("surface_store_requests", ""),
    ADDRESSES("surface_atomic_requests", ""),
    ADDRESSES("surface_reduction_requests", ""),
    ADDRESSES("texture_load_requests", "l1tex__t_requests_pipe_tex_mem_texture*"),
    ADDRESSES("gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"),
    ADDRESSES("gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"),
    ADDRESSES("gld_transactions_per_request", "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.*"),
    ADDRESSES("gst_transactions_per_request", "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.*"),
    ADDRESSES("gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.*"),
    ADDRESSES("gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.*"),
    ADDRESSES("local_load_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"),
    ADDRESSES("local_store_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"),
    ADDRESSES("local_load_transactions_per_request", "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_ld.*"),
    ADDRESSES("local_store_transactions_per_request", "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_st.*"),
    ADDRESSES("shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"),
    ADDRESSES("shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"),
    ADDRESSES("shared_load_transactions_per_request", ""),
    ADDRESSES("shared_store_transactions_per_request", ""),
    ADDRESSES("shared_efficiency", "smsp__sass_average_data_bytes_per_wavefront_mem_shared.*"),
    ADDRESSES("atomic_transactions", "l1tex__t_set_accesses_pipe_lsu_mem_global_op_*"),
    ADDRESSES("atomic_transactions_per_request", ""),

    CACHES("dram_read_transactions", "dram__sectors_read.sum"),
    CACHES("dram_write_transactions", "dram__sectors_write.sum"),
    CACHES("dram_read_bytes", "dram__bytes_read.sum"),
    CACHES("dram_write_bytes", "dram__bytes_write.sum"),
    CACHES("l2_read_transactions", "lts__t_sectors_op_read.sum"),
    CACHES("l2_write_transactions", "lts__t_sectors_op_write.sum"),
    CACHES("l2_atomic_transactions", "lts__t_sectors_op_atom.sum lts__t_sectors_op_red.sum"),
    CACHES("l2_tex_read_transactions", "lts__t_sectors_srcunit_tex_op_read.sum"),
    CACHES("l2_tex_write_transactions", "lts__t_sectors_srcunit_tex_op_write.sum"),
    CACHES("l2_global_load_bytes", "lts__t_bytes_equiv_l1sectormiss_* l2_*_bytes"),
    CACHES("global_hit_rate", "l1tex__t_sectors_*_lookup_hit*"),
    CACHES("local_hit_rate", ""),
    CACHES("tex_cache_hit_rate", "l1tex__t_sector_hit_rate.*"),
    CACHES("l2_tex_hit_rate", "lts__t_sector_hit_rate.*"),
    CACHES("l2_tex_read_hit_rate", "lts__t_sector_op_read_hit_rate.*"),
    CACHES("l2_tex_write_hit_rate", "lts__t_sector_op_write_hit_rate.*"),
    CACHES("local_memory_overhead", ""),
    CACHES("tex_cache_transactions", "l1tex__*_writeback_active*"),
    CACHES("sysmem_read_transactions", "lts__t_sectors_aperture_sysmem_op_read.sum"),
    CACHES("sysmem_write_transactions", "lts__t_sectors_aperture_sysmem_op_write.sum"),
    CACHES("sysmem_read_bytes", ""),
    CACHES("sysmem_write_bytes", ""),

    TIME("elapsed_cycles_sm", "sm__cycles_elapsed.* gpu__time_duration.*"),
    TIME("flop_sp_efficiency", "smsp__sass_thread_inst_executed_ops_fadd_fmul_ffma_pred_on.avg.pct*"),
    TIME("flop_dp_efficiency", "smsp__sass_thread_inst_executed_ops_dadd_dmul_dfma_pred_on.avg.pct*"),
    TIME("flop_hp_efficiency", "smsp__sass_thread_inst_executed_ops_hadd_hmul_hfma_pred_on.avg.pct*"),
    TIME("ipc", "smsp__inst_executed.avg.per_cycle_active"),
    TIME("issued_ipc", "smsp__inst_issued.avg.per_cycle_active"),
    TIME("issue_slot_utilization", "smsp__issue_active.*"),
    TIME("achieved_occupancy", "sm__warps_active.*"),
    TIME("sm_efficiency", "smsp__cycles_active.*"),
    TIME("gld_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second"),
    TIME("gst_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second"),
    TIME("gld_requested_throughput", ""),
    TIME("gst_requested_throughput", ""),
    TIME("local_load_throughput", "l1tex__t_bytes_pipe_lsu_mem_local_op_ld.sum.per_second"),
    TIME("local_store_throughput", "l1tex__t_bytes_pipe_lsu_mem_local_op_st.sum.per_second"),
    TIME("shared_load_throughput", ""),
    TIME("shared_store_throughput", ""),
    TIME("dram_read_throughput", "dram__bytes_read.sum.per_second"),
    TIME("dram_write_throughput", "dram__bytes_write.sum.per_second"),
    TIME("l2_read_throughput", ""),
    TIME("l2_write_throughput", ""),
    TIME("l2_atomic_throughput", ""),
    TIME("l2_tex_read_throughput", ""),
    TIME("l2_tex_write_throughput", ""),
    TIME("sysmem_read_throughput", ""),
    TIME("sysmem_write_throughput", ""),
    TIME("tex_cache_throughput", ""),
    TIME("single_precision_fu_utilization", "smsp__inst_executed_pipe_fma.*pct*"),
    TIME("double_precision_fu_utilization", "smsp__inst_executed_pipe_fp64.*pct*"),
    TIME("half_precision_fu_utilization", "smsp__inst_executed_pipe_fp16.*pct*"),
    TIME("tensor_precision_fu_utilization", "sm*__pipe_tensor_*pct*"),
    TIME("ldst_fu_utilization", "smsp__inst_executed_pipe_lsu.*pct*"),
    TIME("cf_fu_utilization", ""),
    TIME("tex_fu_utilization", "smsp__inst_executed_pipe_tex.*pct*"),
    TIME("special_fu_utilization", "smsp__inst_executed_pipe_xu.*pct*"),
    TIME("dram_utilization", "dram__throughput.*"),
    TIME("l2_utilization", "lts__throughput.*"),
    TIME("shared_utilization", ""),
    TIME("tex_utilization", ""),
    TIME("sysmem_utilization", ""),

    UNDEFINED("cf_executed", "smsp__inst_executed_pipe_cbu.sum smsp__inst_executed_pipe_adu.sum"),
    UNDEFINED("ldst_executed", ""),

    HARDWARE("inst_issued", "smsp__inst_issued.sum"),
    HARDWARE("issue_slots", ""),
    HARDWARE("cf_issued", ""),
    HARDWARE("ldst_issued", ""),
    HARDWARE("inst_replay_overhead", ""),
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
