/* warpmeter analyze */
#include "cli/profile.h"

static int run_analyze(const Arguments *arguments, Status *status) {
    return profile_program(MODE_ANALYZE, arguments, status);
}

const Command analyze_command = {
    .name = "analyze",
    .summary = "Time and count a program, and see what limits each kernel",
    .usage = "[OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description =
        "Runs the program twice, for clean times and then for counts, joins the runs in one "
        "recording and prints a report on stderr. A file on stdin is read by both runs, and the "
        "second one's stdout is discarded unless it is a terminal. If the first run fails, there "
        "is no second. warpmeter exits as the last run did; its own failures exit 125.",
    .options =
        (const Option[]){
            {OPTION_ONCE, 0, "once", NULL,
             "Run it only once: count some launches of each kernel and shape, and time the others"},
            {OPTION_METRICS, 'm', "metrics", "A,B|memory|all",
             "Only these metrics, which is faster (default: record all, and show the main ones)"},
            PROFILE_OPTIONS("Analyze"),
            STYLE_OPTIONS("kernel|launch|opcode|instruction|call|range|allocation",
                          "20, and 0 with --metrics"),
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter analyze ./app 1024", "FLOP/s, bandwidth and occupancy of every kernel"},
            {"warpmeter analyze --once python3 serve.py", "A program that cannot run twice"},
            {"warpmeter analyze -m flop_sp_efficiency,achieved_occupancy ./app",
             "Only these metrics"},
            {0},
        },
    .runs_program = true,
    .run = run_analyze,
};
