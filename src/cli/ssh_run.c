#include "cli/ssh_run.h"

#include <signal.h>

#include "cli/output.h"
#include "remote/builds.h"
#include "remote/run_folder.h"

/* As run.c ends a failure to write, where -o is not what decides. */
#define LOCAL_ADVICE "; free some space or change -o"

static void discard_folder(Remote *remote) {
    Status ignored;
    client_remove_run(&remote->connection, &ignored);
}

static void explain_failure(const Remote *remote, const Outcome *outcome, Status *status) {
    const char *message = outcome->status.message, *advice = "";
    int length = (int)strlen(message);
    const char *local = strstr(message, LOCAL_ADVICE);
    if (local || strstr(message, remote->folder)) {
        length = local ? (int)(local - message) : length;
        advice = outcome->code == EXIT_OWN_FAILURE
                     ? "; make room there, or give --remote-dir a folder on another disk"
                     : "";
    } else if (outcome->code == EXIT_NOT_FOUND) {
        advice = ". Paths are that machine's, from its home or --cwd; --upload copies a program "
                 "from here";
    }
    status_set(status, "on %.60s: %.*s%s", address_host(&remote->address),
               length < 340 ? length : 340, message, advice);
}

int remote_read_outcome(Remote *remote, Outcome *outcome, Status *status) {
    Buffer encoded = {0};
    bool read = client_get_bytes(&remote->connection, WORKER_OUTCOME_FILE, &encoded, status);
    bool ended = read && worker_decode_outcome(buffer_span(&encoded), outcome);
    buffer_clear(&encoded);
    if (!read) {
        remote_offer_fetch(remote, status);
        return EXIT_OWN_FAILURE;
    }
    if (ended && !outcome->code)
        return 0;
    if (ended) {
        explain_failure(remote, outcome, status);
        discard_folder(remote);
        return outcome->code;
    }
    status_set(status,
               "warpmeter on %.100s ended before it had finished the recording; the machine may "
               "have restarted, or run out of memory. What it left is in '%.250s'",
               address_host(&remote->address), remote->folder);
    return EXIT_OWN_FAILURE;
}

int remote_collect(Remote *remote, const Outcome *outcome, Run *run, Status *status) {
    run->child = (Child){.pid = outcome->pid,
                         .ended = true,
                         .interrupted = outcome->interrupted,
                         .exit_code = outcome->exit_code,
                         .exit_signal = outcome->exit_signal};
    run->timed_out = outcome->timed_out;
    run->worked = outcome->worked;
    run->lacks_driver = outcome->lacks_driver;
    run->failure = outcome->failure;
    if (!run_create_draft(run, status) ||
        !client_get_file(&remote->connection, WORKER_RECORDING_FILE, run->destination.draft,
                         status)) {
        remote_offer_fetch(remote, status);
        return EXIT_OWN_FAILURE;
    }
    discard_folder(remote);
    return 0;
}

static int open_program(const char *path, Span *contents, Status *status) {
    if (path_kind(path) == PATH_ABSENT) {
        status_set(status,
                   "cannot upload '%.300s': there is no such file here. For a program that is on "
                   "the target, leave --upload out",
                   path);
        return EXIT_NOT_FOUND;
    }
    return file_map(path, contents, status) ? 0 : EXIT_CANNOT_EXECUTE;
}

static int upload(Remote *remote, const char *path, Span contents, Words *arguments,
                  Status *status) {
    const char *cpu = build_cpu(contents);
    if (cpu && !text_equal(cpu, remote->install.cpu)) {
        status_set(status,
                   "'%.200s' is built for %s, but %.100s is %s; cross-compile it (nvcc -ccbin "
                   "%s-linux-gnu-g++), or build it there",
                   path, cpu, address_host(&remote->address), remote->install.cpu,
                   remote->install.cpu);
        return EXIT_CANNOT_EXECUTE;
    }
    char name[PATH_SIZE];
    path_format(name, RUN_UPLOAD_FOLDER "/%s", path_base_name(path));
    text_format(&arguments->text, "%s/", remote->folder);
    words_add(arguments, name);
    return client_put(&remote->connection, name, contents, status) ? 0 : EXIT_OWN_FAILURE;
}

static bool send_plan(Remote *remote, Run *run, Status *status) {
    static const Outcome blank;
    Buffer plan = {0};
    worker_encode_plan(run, &plan);
    bool sent = (!plan.failed || status_no_memory(status)) &&
                client_put(&remote->connection, WORKER_PLAN_FILE, buffer_span(&plan), status) &&
                client_put(&remote->connection, WORKER_OUTCOME_FILE, KEY_OF(blank), status);
    buffer_clear(&plan);
    return sent;
}

static int run_worker(Remote *remote, Words *arguments, Status *status) {
    Connection *connection = &remote->connection;
    Launch launch = {.directory = remote->directory,
                     .variables = words_list(&remote->variables),
                     .arguments = words_list(arguments),
                     .takes_input = true};
    Ending ending = {0};
    if (!launch.arguments) {
        status_set(status, "out of memory");
    } else if (!client_start(connection, &launch, &ending, status)) {
        if (connection->link.ended)
            remote_offer_fetch(remote, status);
    } else if (ending.signal == SIGINT || ending.signal == SIGTERM) {
        /* It holds these back from before the program starts. */
        discard_folder(remote);
        connection->received.number = ending.signal;
        status_set(status, "interrupted");
    } else {
        return 0;
    }
    return EXIT_OWN_FAILURE;
}

static int run_there(Remote *remote, Run *run, Span program, Status *status) {
    if (!remote_connect(remote, status) ||
        !client_create_run(&remote->connection, remote->folder, status) ||
        !send_plan(remote, run, status))
        return EXIT_OWN_FAILURE;
    char *const *word = run->plan.program;
    Words arguments = {0};
    words_add(&arguments, WORKER_WORD);
    words_add(&arguments, remote->folder);
    int code = remote->upload ? upload(remote, *word++, program, &arguments, status) : 0;
    for (; *word; word++)
        words_add(&arguments, *word);
    code = code ? code : run_worker(remote, &arguments, status);
    words_clear(&arguments);
    return code;
}

static int record(Target *target, Run *run, Status *status) {
    Remote *remote = (Remote *)target;
    /* A name that cannot be used is refused before the program runs. */
    if (!run->plan.temporary && !run_create_draft(run, status))
        return EXIT_OWN_FAILURE;
    destination_clear(&run->destination);
    Span program = {0};
    int code = remote->upload ? open_program(run->plan.program[0], &program, status) : 0;
    code = code ? code : run_there(remote, run, program, status);
    file_unmap(program);
    Outcome outcome;
    code = code ? code : remote_read_outcome(remote, &outcome, status);
    return code ? code : remote_collect(remote, &outcome, run, status);
}

static void describe(Target *target, void (*print)(const char *label, const char *value)) {
    Remote *remote = (Remote *)target;
    Buffer text = {0};
    address_add_text(&remote->address, &text);
    print("On host:", text_string(&text));
    Words command = {0};
    Status status;
    text.size = 0;
    if (address_add_command(&remote->address, false, &command, &status)) {
        for (char **word = words_list(&command); *word; word++) {
            text_add(&text, text.size ? " " : "");
            text_add_shell_word(&text, *word);
        }
    }
    print("Through:", text.size ? text_string(&text) : status.message);
    print("In folder:", *remote->directory ? remote->directory : "~");
    if (remote->upload)
        print("Uploading:", "the program");
    for (char **variable = words_list(&remote->variables); *variable; variable++)
        print("Variable:", *variable);
    if (remote->install.parent)
        print("Files in:", remote->install.parent);
    words_clear(&command);
    buffer_clear(&text);
}

const Target ssh_target = {.record = record, .describe = describe};
