#include <errno.h>

#include "cli/arguments.h"
#include "cli/doctor.h"
#include "cli/fetch.h"
#include "cli/nvprof.h"
#include "cli/output.h"
#include "cli/self_test.h"
#include "cli/ssh_worker.h"
#include "cli/whereabouts.h"
#include "os/file.h"
#include "remote/server.h"

#define HELP_INDENT 30
#define MAX_HELP_WIDTH 100

static const Command *const commands[] = {&analyze_command, &count_command,   &time_command,
                                          &trace_command,   &report_command,  &diff_command,
                                          &metrics_command, &inspect_command, &doctor_command,
                                          &fetch_command,   &nvprof_command};

static const Example examples[] = {
    {"warpmeter analyze ./app", "See what limits each kernel"},
    {"warpmeter count ./app", "Count the instructions and FLOPs of every kernel"},
    {"warpmeter count -m flop_count_sp -k gemm python3 train.py", "One metric, for one kernel"},
    {"warpmeter time ./app", "Time every kernel, copy and driver call"},
    {"warpmeter time --ssh dev@orin ./app",
     "The same on another machine, with nothing installed there"},
    {"warpmeter report app.wm --format csv", "Export what a run recorded"},
    {"warpmeter diff old.wm new.wm --fail-if 'inst_executed>+2%'", "Catch a regression"},
    {"warpmeter inspect ./app", "See which kernels can be counted, without a GPU"},
    {0},
};

static Page help_page(FILE *out) {
    Page page = output_page(out, WIDTH_AUTOMATIC);
    page.width = page.width < MAX_HELP_WIDTH ? page.width : MAX_HELP_WIDTH;
    return page;
}

static void print_heading(const Page *page, const char *heading) {
    fputc('\n', page->out);
    page_paragraph(page, TONE_HEADING, 0, heading);
}

static void print_examples(const Page *page, const Example *example) {
    print_heading(page, "Examples:");
    for (; example->command; example++) {
        fprintf(page->out, "  %s\n", example->command);
        page_paragraph(page, TONE_FAINT, 6, example->purpose);
    }
}

static void print_overview(FILE *out) {
    Page page = help_page(out);
    fputs("Usage: warpmeter COMMAND [OPTIONS]\n\n", out);
    page_paragraph(
        &page, TONE_PLAIN, 0,
        "Exact instruction and FLOP counts, and a timeline, for any CUDA program, with no "
        "root, no hardware counters and no rebuild.");
    print_heading(&page, "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char lead[32];
        snprintf(lead, sizeof lead, "  %s", commands[i]->name);
        page_item(&page, TONE_PLAIN, lead, 12, commands[i]->summary);
    }
    print_examples(&page, examples);
    fputc('\n', out);
    page_paragraph(&page, TONE_PLAIN, 0,
                   "'warpmeter COMMAND --help' lists a command's options, and 'warpmeter "
                   "--version' prints the version.");
}

static void print_help(const Command *command) {
    Page page = help_page(stdout);
    printf("Usage: warpmeter %s %s\n\n", command->name, command->usage);
    page_paragraph(&page, TONE_PLAIN, 0, command->description);
    print_heading(&page, "Options:");
    for (const Option *option = command->options; option->name; option++) {
        char letter[] = {'-', option->letter, ',', 0}, lead[96];
        snprintf(lead, sizeof lead, "  %3s --%s %s", option->letter ? letter : "", option->name,
                 option->value ? option->value : "");
        page_item(&page, TONE_PLAIN, lead, HELP_INDENT, option->help);
    }
    page_item(&page, TONE_PLAIN, "  -h, --help", HELP_INDENT, "Print this help");
    print_examples(&page, command->examples);
}

static const Command *find_command(const char *name) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i]->name, name))
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    if (strchr(name, '/'))
        output_message("unknown command '%s'; to profile it, run 'warpmeter count %s'", name, name);
    else if (*suggestion.best)
        output_message("unknown command '%s'; did you mean '%s'?", name, suggestion.best);
    else
        output_message("unknown command '%s'; 'warpmeter --help' lists the commands", name);
    return NULL;
}

static int run(const Command *listed, char **words) {
    Status status = {0};
    Command command = *listed;
    Buffer options = {0};
    Arguments arguments = {0};
    int code = 0;
    if ((command.runs_program && !whereabouts_add_options(&command, &options, &status)) ||
        !arguments_parse(&arguments, &command, words, &status))
        code = command.runs_program ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
    else if (arguments_value(&arguments, OPTION_HELP))
        print_help(&command);
    else if (command.runs_program)
        code = whereabouts_run(&command, &arguments, &status);
    else
        code = command.run(&arguments, &status);
    if (code && *status.message)
        output_message("%s", status.message);
    arguments_clear(&arguments);
    buffer_clear(&options);
    return code;
}

static int dispatch(char **words) {
    if (!words[0]) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (text_equal(words[0], SELF_TEST_WORD))
        return self_test_main(words + 1);
    if (text_equal(words[0], SERVER_WORD) && words[1])
        return server_main(words[1]);
    if (text_equal(words[0], WORKER_WORD))
        return worker_main(words + 1);
    if (text_equal(words[0], "--version") || text_equal(words[0], "-V")) {
        puts("warpmeter " WARPMETER_VERSION);
        return 0;
    }
    bool help = text_equal(words[0], "--help") || text_equal(words[0], "-h") ||
                text_equal(words[0], "help");
    if (help && !words[1]) {
        print_overview(stdout);
        return 0;
    }
    const Command *command = find_command(words[help]);
    if (!command)
        return EXIT_BAD_INPUT;
    char **rest = help ? (char *[]){"--help", NULL} : words + 1;
    return command == &nvprof_command ? nvprof_main(rest) : run(command, rest);
}

int main(int count, char **words) {
    /* A run's report goes to stderr, which would otherwise take a system call for each piece. */
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    bool as_nvprof = count && text_equal(path_base_name(words[0]), nvprof_command.name);
    int code = as_nvprof ? nvprof_main(words + 1) : dispatch(count ? words + 1 : words);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || code)
        return code;
    output_message("cannot write the output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}
