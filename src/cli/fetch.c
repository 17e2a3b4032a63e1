/* warpmeter fetch */
#include "cli/fetch.h"

#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/ssh_run.h"

static bool await_run(Remote *remote, const char *wanted, Status *status) {
    if (!remote_connect(remote, status) ||
        !client_resume_run(&remote->connection, wanted ? wanted : "", remote->folder, status))
        return false;
    output_message("fetching %s once its program has ended; Ctrl-C goes to the program",
                   path_base_name(remote->folder));
    return client_follow(&remote->connection, status) || remote_offer_fetch(remote, status);
}

static void print_result(const Run *run) {
    const Child *child = &run->child;
    if (*run->failure.message)
        output_message("%s", run->failure.message);
    Buffer path = {0};
    text_add_shell_word(&path, run->destination.path);
    output_message("the program ended with %s %d. For its report: warpmeter report %s",
                   child->exit_signal ? "signal" : "exit code",
                   child->exit_signal ? child->exit_signal : child->exit_code, text_string(&path));
    buffer_clear(&path);
}

static bool fetch(Remote *remote, const Arguments *arguments, Status *status) {
    Outcome outcome = {0};
    Run run = {.plan = {.program = (char *[]){outcome.program, NULL},
                        .output = arguments_value(arguments, OPTION_OUTPUT),
                        .replace = arguments_value(arguments, OPTION_FORCE) != NULL}};
    bool usable = run_create_draft(&run, status);
    destination_clear(&run.destination);
    bool fetched = usable && await_run(remote, arguments_operands(arguments)[0], status) &&
                   remote_read_outcome(remote, &outcome, status) == 0 &&
                   remote_collect(remote, &outcome, &run, status) == 0 && run_publish(&run, status);
    if (fetched)
        print_result(&run);
    run_clear(&run);
    return fetched;
}

static int run_fetch(const Arguments *arguments, Status *status) {
    if (!arguments_value(arguments, OPTION_SSH) || arguments_operand_count(arguments) > 1) {
        status_set(status, "give a host and at most one run: warpmeter fetch --ssh HOST [RUN]");
        return EXIT_BAD_INPUT;
    }
    Remote remote;
    bool fetched = remote_init(&remote, arguments, status) && fetch(&remote, arguments, status);
    return remote_finish(&remote, fetched ? 0 : EXIT_BAD_INPUT, status);
}

const Command fetch_command = {
    .name = "fetch",
    .summary = "Bring back a recording that a dropped ssh link left behind",
    .usage = "--ssh HOST [OPTIONS] [RUN]",
    .description = "When the link of a run with --ssh drops, the program goes on. This waits for "
                   "its end, prints its output since the drop, and moves its recording here. RUN "
                   "is named in the message about the drop; the default is the latest.",
    .options =
        (const Option[]){
            SSH_OPTIONS("Fetch from"),
            {OPTION_OUTPUT, 'o', "output", "FILE",
             "The recording (default: PROGRAM.wm, or the next free name)"},
            {OPTION_FORCE, 'f', "force", NULL, "Replace the -o file if it exists"},
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter fetch --ssh dev@orin", "The latest run that lost its link"},
            {0},
        },
    .run = run_fetch,
};
