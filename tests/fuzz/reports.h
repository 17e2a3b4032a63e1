/* Runs a command that reads the recording INPUT, in the working folder. */
#ifndef WARPMETER_TESTS_FUZZ_REPORTS_H
#define WARPMETER_TESTS_FUZZ_REPORTS_H

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/nvprof.h"
#include "fuzz.h"

#define INPUT "input.wm"
#define MAX_WORDS 16

/* OTHER stands for a second recording. */
static const char *const command_lines[] = {
    "report " INPUT " --format json",
    "report " INPUT,
    "report " INPUT " --metrics all --width 40",
    "report " INPUT " --by launch",
    "report " INPUT " --by opcode",
    "report " INPUT " --by instruction",
    "report " INPUT " --by call",
    "report " INPUT " --by range",
    "report " INPUT " --by allocation",
    "report " INPUT " --by line",
    "report " INPUT " --source",
    "report " INPUT " --source --format csv",
    "report " INPUT " --source --format json",
    "report " INPUT " --findings",
    "report " INPUT " --findings --format json",
    "report " INPUT " --format csv",
    "report " INPUT " --format csv --by kernel --metrics all",
    "report " INPUT " --format csv --by opcode",
    "report " INPUT " --format csv --by instruction",
    "report " INPUT " --format csv --by call",
    "report " INPUT " --format csv --by range",
    "report " INPUT " --format csv --by allocation",
    "report " INPUT " --format csv --by line",
    "report " INPUT " --format json --by instruction",
    "report " INPUT " --format json --by call",
    "report " INPUT " --format ncu-csv",
    "report " INPUT " --format perfetto",
    "report " INPUT " --format html",
    "report " INPUT " --accesses",
    "report " INPUT " --accesses --format csv --space global --allocation 0",
    "report " INPUT " --accesses --format npy",
    "report " INPUT " -k regex:a --top 1",
    "report " INPUT " OTHER",
    "report OTHER " INPUT " --format html",
    "report " INPUT " OTHER --format json",
    "report " INPUT " OTHER --format perfetto",
    "diff " INPUT " OTHER --fail-if inst_executed>+2%",
    "diff OTHER " INPUT " --format json",
    "nvprof -i " INPUT,
    "nvprof -i " INPUT " --print-gpu-trace --print-api-trace",
    "nvprof -i " INPUT " --csv --print-summary-per-gpu",
};

/* Returns the exit code. */
static inline int run_command_line(size_t choice, const char *other) {
    char line[256], *words[MAX_WORDS] = {0}, *rest = line;
    snprintf(line, sizeof line, "%s", command_lines[choice % COUNT_OF(command_lines)]);
    for (size_t i = 0; (words[i] = strsep(&rest, " ")); i++)
        words[i] = text_equal(words[i], "OTHER") ? (char *)other : words[i];
    if (text_equal(line, nvprof_command.name))
        return nvprof_main(words + 1);
    const Command *command = text_equal(line, diff_command.name) ? &diff_command : &report_command;
    Arguments arguments = {0};
    Status status = {0};
    REQUIRE_DONE(&status, arguments_parse(&arguments, command, words + 1, &status));
    int code = command->run(&arguments, &status);
    REQUIRE(code != EXIT_BAD_INPUT || *status.message);
    arguments_clear(&arguments);
    return code;
}

#endif
