/* A subcommand: its options, from which both parsing and help derive, and what it does. */
#ifndef WARPMETER_CLI_COMMAND_H
#define WARPMETER_CLI_COMMAND_H

#include "base/buffer.h"
#include "base/status.h"

enum {
    EXIT_RULE_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    /* Of commands that run a program, whose own codes must stay apart from ours. */
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

typedef enum {
    OPTION_HELP,
    OPTION_METRICS,
    OPTION_OUTPUT,
    OPTION_FORCE,
    OPTION_KERNEL,
    OPTION_SKIP,
    OPTION_COUNT,
    OPTION_SKIP_LIBRARY,
    OPTION_NVTX_INCLUDE,
    OPTION_FROM_START,
    OPTION_TIMEOUT,
    OPTION_DRY_RUN,
    OPTION_FORMAT,
    OPTION_BY,
    OPTION_TOP,
    OPTION_WIDTH,
    OPTION_SM,
    OPTION_REWRITE,
    OPTION_OUT,
    OPTION_SPACE,
    OPTION_ALLOCATION,
    OPTION_SAMPLE,
    OPTION_MAX_SIZE,
    OPTION_BUFFER_SIZE,
    OPTION_LATENCY,
    OPTION_BASELINE,
    OPTION_ACCESSES,
    OPTION_LAUNCH,
    OPTION_SOURCE,
    OPTION_FINDINGS,
    OPTION_SSH,
    OPTION_UPLOAD,
    OPTION_CWD,
    OPTION_ENV,
    OPTION_REMOTE_DIR,
    OPTION_NCU_PROJECT,
    OPTION_SELF_TEST,
    OPTION_ONCE,
    OPTION_FAIL_IF,
} OptionId;

typedef struct {
    OptionId id;
    char letter;       /* or 0 */
    const char *name;  /* without its dashes; NULL ends a list */
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;
} Option;

typedef struct {
    const Option *option;
    const char *value;
} GivenOption;

typedef struct Target Target;

typedef struct {
    Buffer options;  /* GivenOption, in order */
    Buffer operands; /* char *, then NULL */
    Target *target;  /* where programs run, or NULL for here */
} Arguments;

typedef struct {
    const char *command, *purpose; /* NULL ends a list */
} Example;

typedef struct {
    const char *name, *summary, *usage, *description;
    const Option *options;
    const Example *examples;
    bool runs_program; /* so its options end at the first operand */
    /* Returns the exit code. If it sets a message, that is printed as the cause. */
    int (*run)(const Arguments *arguments, Status *status);
} Command;

extern const Command analyze_command, count_command, time_command, trace_command, report_command,
    diff_command, metrics_command, inspect_command;

#endif
