/* warpmeter count */
#include "cli/profile.h"

static int run_count(const Arguments *arguments, Status *status) {
    return profile_program(MODE_COUNT, arguments, status);
}

const Command count_command = {
    .name = "count",
    .summary = "Run a program and count what its kernels execute",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description = "Runs the program once, with probes in its kernels, saves a recording and "
                   "prints a report on stderr. Stdin and stdout are the program's, and warpmeter "
                   "exits as the program did; its own failures exit 125.",
    .options =
        (const Option[]){
            {OPTION_METRICS, 'm', "metrics", "A,B|memory|all",
             "The metrics to count, by nvprof's or Nsight Compute's names; fewer run faster "
             "(default: record all that need no addresses, and show the main ones)"},
            PROFILE_OPTIONS("Count"),
            STYLE_OPTIONS("kernel|launch|opcode|instruction", "20, and 0 with --metrics"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter count ./app 1024", "Count every kernel"},
            {"warpmeter count -m inst_executed,flop_count_sp ./app", "Only these metrics"},
            {"warpmeter count -m memory ./app", "Sectors, bank conflicts, caches and DRAM"},
            {"warpmeter count -k regex:gemm -s 10 -c 5 python3 train.py",
             "Five matrix products, after ten to warm up"},
            {"mpirun -n 4 warpmeter count -o 'rank%q{OMPI_COMM_WORLD_RANK}.wm' ./app",
             "One recording for each rank"},
            {0},
        },
    .runs_program = true,
    .run = run_count,
};
