/* The labels in the "Metric Description" column. Scripts match nvprof's, to the letter. */
#include "report/nvprof.h"

static const struct {
    const char *name, *title;
} titles[] = {
    {"inst_per_warp", "Instructions per warp"},
    {"branch_efficiency", "Branch Efficiency"},
    {"warp_execution_efficiency", "Warp Execution Efficiency"},
    {"warp_nonpred_execution_efficiency", "Warp Non-Predicated Execution Efficiency"},
    {"flop_count_dp", "Floating Point Operations(Double Precision)"},
    {"flop_count_dp_add", "Floating Point Operations(Double Precision Add)"},
    {"flop_count_dp_fma", "Floating Point Operations(Double Precision FMA)"},
    {"flop_count_dp_mul", "Floating Point Operations(Double Precision Mul)"},
    {"flop_count_sp", "Floating Point Operations(Single Precision)"},
    {"flop_count_sp_add", "Floating Point Operations(Single Precision Add)"},
    {"flop_count_sp_fma", "Floating Point Operations(Single Precision FMA)"},
    {"flop_count_sp_mul", "Floating Point Operation(Single Precision Mul)"},
    {"flop_count_sp_special", "Floating Point Operations(Single Precision Special)"},
    {"inst_executed", "Instructions Executed"},
    {"inst_fp_32", "FP Instructions(Single)"},
    {"inst_fp_64", "FP Instructions(Double)"},
    {"inst_integer", "Integer Instructions"},
    {"inst_bit_convert", "Bit-Convert Instructions"},
    {"inst_control", "Control-Flow Instructions"},
    {"inst_compute_ld_st", "Load/Store Instructions"},
    {"inst_misc", "Misc Instructions"},
    {"inst_inter_thread_communication", "Inter-Thread Instructions"},
    {"flop_count_hp", "Floating Point Operations(Half Precision)"},
    {"flop_count_hp_add", "Floating Point Operations(Half Precision Add)"},
    {"flop_count_hp_mul", "Floating Point Operation(Half Precision Mul)"},
    {"flop_count_hp_fma", "Floating Point Operations(Half Precision FMA)"},
    {"inst_fp_16", "HP Instructions(Half)"},
};

void nvprof_metric_title(const Metric *metric, char title[NVPROF_TITLE_SIZE]) {
    const char *text = metric->description;
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (text_equal(titles[i].name, metric->name))
            text = titles[i].title;
    /* A description's first clause is as short, and has no comma to trip a script. */
    snprintf(title, NVPROF_TITLE_SIZE, "%.*s", (int)strcspn(text, ",:;"), text);
}
