#include "cli/whereabouts.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/ncu_project.h"
#include "cli/ssh_run.h"

static const Option options[] = {
    SSH_OPTIONS("Run the program on"),
    {OPTION_UPLOAD, 0, "upload", NULL, "PROGRAM is a file here: copy it to that machine"},
    {OPTION_CWD, 0, "cwd", "DIR", "The working folder (default with --ssh: the home)"},
    ENV_OPTION,
    {OPTION_NCU_PROJECT, 0, "ncu-proj", "FILE",
     "Take the host, program and filters from a project of Nsight Compute; options overrule it"},
    {0},
};

bool whereabouts_add_options(Command *command, Buffer *storage, Status *status) {
    for (const Option *option = command->options; option->name; option++)
        buffer_append(storage, option, sizeof *option);
    buffer_append(storage, options, sizeof options);
    command->options = BUFFER_ITEMS(storage, Option);
    return !storage->failed || status_no_memory(status);
}

static bool is_overruled(const Arguments *arguments, const GivenOption *given) {
    return given->option->id != OPTION_ENV && arguments_value(arguments, given->option->id);
}

/* The project's options go first, so that the user's variables win too. */
static bool merge_project(NcuProject *project, const Command *command, Arguments *arguments,
                          Status *status) {
    const char *path = arguments_value(arguments, OPTION_NCU_PROJECT);
    const char *host = arguments_value(arguments, OPTION_SSH);
    if (!ncu_project_read(project, path, host, status))
        return false;
    Arguments implied;
    bool parsed = arguments_parse(&implied, command, words_list(&project->options), status);
    Buffer merged = {0};
    for (size_t i = 0; parsed && i < BUFFER_COUNT(&implied.options, GivenOption); i++) {
        const GivenOption *given = &BUFFER_ITEMS(&implied.options, GivenOption)[i];
        if (!is_overruled(arguments, given))
            buffer_append(&merged, given, sizeof *given);
    }
    arguments_clear(&implied);
    buffer_append(&merged, arguments->options.data, arguments->options.size);
    buffer_clear(&arguments->options);
    arguments->options = merged;
    if (!parsed)
        return false;
    if (!arguments_operand_count(arguments)) {
        if (!project->program.text.size)
            return status_fail(status, "'%s' names no program; give one after the options", path);
        arguments->operands.size = 0;
        buffer_append(&arguments->operands, project->program.list.data, project->program.list.size);
    }
    return !(merged.failed || arguments->operands.failed) || status_no_memory(status);
}

static int run_elsewhere(const Command *command, Arguments *arguments, const char *identity,
                         Status *status) {
    Remote remote;
    int code = EXIT_OWN_FAILURE;
    if (remote_init(&remote, arguments, status)) {
        remote.target = ssh_target;
        remote.address.identity = identity;
        arguments->target = &remote.target;
        code = command->run(arguments, status);
        arguments->target = NULL;
    }
    return remote_finish(&remote, code, status);
}

/* As if the user had changed folder and set the variables before calling us. */
static bool settle_here(const Arguments *arguments, Status *status) {
    if (!ssh_stay_here(arguments, status))
        return false;
    const char *directory = arguments_value(arguments, OPTION_CWD);
    char path[PATH_SIZE];
    if (directory &&
        (!path_resolve(directory, path) || chdir(path) != 0 || setenv("PWD", path, 1) != 0))
        return status_fail(status, "cannot work in '%.300s': %s; give --cwd a folder", directory,
                           strerror(errno));
    return true;
}

int whereabouts_run(const Command *command, Arguments *arguments, Status *status) {
    NcuProject project = {0};
    int code = EXIT_OWN_FAILURE;
    if (!arguments_value(arguments, OPTION_NCU_PROJECT) ||
        merge_project(&project, command, arguments, status)) {
        const char *identity = project.identity.size ? text_string(&project.identity) : NULL;
        if (arguments_value(arguments, OPTION_SSH))
            code = run_elsewhere(command, arguments, identity, status);
        else if (settle_here(arguments, status))
            code = command->run(arguments, status);
    }
    ncu_project_clear(&project);
    return code;
}
