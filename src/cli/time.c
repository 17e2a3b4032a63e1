/* warpmeter time */
#include "cli/profile.h"

static int run_time(const Arguments *arguments, Status *status) {
    return profile_program(MODE_TIME, arguments, status);
}

const Command time_command = {
    .name = "time",
    .summary = "Run a program and time its kernels, copies and driver calls",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description =
        "Runs the program once, records a timeline of its kernels, copies, memsets, driver "
        "calls, allocations and NVTX ranges, and prints a summary on stderr. Stdin and stdout are "
        "the "
        "program's, and warpmeter exits as the program did; its own failures exit 125.",
    .options =
        (const Option[]){
            PROFILE_OPTIONS("Time"),
            STYLE_OPTIONS("kernel|launch|call|range|allocation", "20"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter time ./app 1024", "Where the GPU's time goes, and how long it idles"},
            {"warpmeter time --by launch ./app", "Every kernel, copy and memset, in start order"},
            {"warpmeter time --nvtx-include step python3 train.py",
             "Only the work launched inside a range"},
            {"warpmeter time mpirun -n 4 ./app", "Four ranks on this host, and their imbalance"},
            {0},
        },
    .runs_program = true,
    .run = run_time,
};
