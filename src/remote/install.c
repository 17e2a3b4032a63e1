#include "remote/install.h"

#include <stdio.h>

#include "base/text.h"
#include "remote/builds.h"
#include "remote/failure.h"
#include "remote/server.h"
#include "remote/shell.h"

#define VERSION_LINE "warpmeter " WARPMETER_VERSION
#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    FACT_SYSTEM,
    FACT_CPU,
    FACT_LIBC,
    FACT_HOME,
    FACT_CACHE,
    FACT_TEMPORARY,
    FACT_COUNT,
};

static const char facts_script[] =
    "printf '%s\\n' \"$(uname -s)\" \"$(uname -m)\" \"$(getconf GNU_LIBC_VERSION 2>/dev/null)\" "
    "\"$HOME\" \"$XDG_CACHE_HOME\" \"$TMPDIR\"";

/* These two print a folder of the user's own, in which programs can be stored and run. */
#define TRY_FOLDER                                                                                 \
    "cd -- \"$d\" && d=$PWD || exit\n"                                                             \
    "trap 'rm -f \"$t\"; [ -n \"$good\" ] || rmdir \"$d\" 2>/dev/null' EXIT; t= good=\n"           \
    "t=$(mktemp \"$d/try.XXXXXX\") && echo : | cat >\"$t\" && chmod u+x \"$t\" || exit\n"          \
    "\"$t\" 2>/dev/null || { echo 'programs cannot run from it (noexec)'; exit 1; }\n"             \
    "good=1; printf %s \"$d\""
static const char cache_script[] =
    "d=$1; mkdir -p -- \"$d\" || exit\n"
    "[ -O \"$d\" ] || { echo 'it belongs to another user'; exit 1; }\n" TRY_FOLDER;
/* The parent may be shared, so the name is a random one, and is found again by its owner. */
static const char spare_script[] =
    "d=; mkdir -p -- \"$1\" || exit\n"
    "for c in \"$1\"/warpmeter-cache.*; do\n"
    "  if [ -d \"$c\" ] && [ ! -L \"$c\" ] && [ -O \"$c\" ] && [ -w \"$c\" ]; then d=$c; break; "
    "fi\n"
    "done\n"
    "[ -n \"$d\" ] || d=$(mktemp -d -- \"$1/warpmeter-cache.XXXXXX\") || exit\n" TRY_FOLDER;

/* Prints the version of a whole build, and marks it as used. */
static const char check_script[] =
    "[ $(wc -c <\"$1/" BUILD_PROGRAM "\") = \"$2\" ] && [ $(wc -c <\"$1/" BUILD_AGENT
    "\") = \"$3\" ] &&\n"
    "touch \"$1\" && \"$1/" BUILD_PROGRAM "\" --version";

/* Reads all its input whatever fails, and names the file only once it is whole. It replaces no
 * whole file, which another run may have copied meanwhile, and be running. */
static const char copy_script[] =
    "head -c \"$2\" | {\n"
    "  t=; trap 'rm -f \"$t\"; cat >/dev/null' EXIT\n"
    "  mkdir -p \"${1%/*}\" && t=$(mktemp \"$1.XXXXXX\") && (trap '' XFSZ; cat >\"$t\") &&\n"
    "  [ $(wc -c <\"$t\") = \"$2\" ] && chmod u+x \"$t\" || exit\n"
    "  { ln \"$t\" \"$1\" || [ $(wc -c <\"$1\") = \"$2\" ]; } 2>/dev/null || mv -f \"$t\" \"$1\"\n"
    "}";

static const char prune_script[] =
    "find \"$1\" -maxdepth 1 -name 'build-*' -mtime +30 -exec rm -rf {} +";

typedef enum {
    STEP_DONE,
    STEP_BAD_PLACE, /* another folder may do */
    STEP_BAD_BUILD, /* another build may do */
    STEP_FAILED,
} Step;

typedef struct {
    Connection *connection;
    Install *install;
    const char *host;
    Answer facts_text, answer;
    const char *facts[FACT_COUNT];
    Build builds[MAX_BUILDS];
    size_t build_count;
    char cache[PATH_SIZE], folder[PATH_SIZE]; /* the one that is being tried, and a build's in it */
} Installer;

static bool run(Installer *installer, const char *script, const char *const *parameters, Span input,
                Status *status) {
    return shell_run(installer->connection, script, parameters, input, &installer->answer, status);
}

static bool log_in(Installer *installer, const Address *address, bool overrides_command,
                   Status *status) {
    return connection_open(installer->connection, address, overrides_command, status) &&
           shell_run(installer->connection, facts_script, PARAMETERS(""), (Span){0},
                     &installer->facts_text, status);
}

static bool learn_facts(Installer *installer, const Address *address, Status *status) {
    if (!log_in(installer, address, false, status)) {
        if (!failure_is_remote_command(text_string(&installer->connection->said)))
            return false;
        installer->install->tell("trying again without the RemoteCommand of your ssh config");
        connection_close(installer->connection);
        if (!log_in(installer, address, true, status))
            return false;
    }
    char *rest = installer->facts_text.output;
    for (size_t i = 0; i < FACT_COUNT; i++)
        installer->facts[i] = rest ? strsep(&rest, "\n") : "";
    snprintf(installer->install->cpu, sizeof installer->install->cpu, "%s",
             installer->facts[FACT_CPU]);
    if (!text_equal(installer->facts[FACT_SYSTEM], "Linux"))
        return status_fail(status, "%.200s runs '%.100s', and warpmeter needs Linux",
                           installer->host, installer->facts[FACT_SYSTEM]);
    return builds_find(installer->install->cpu, installer->builds, &installer->build_count,
                       status) ||
           status_fail(status, "cannot use %.100s: %.380s", installer->host, status->message);
}

/* The tools' messages end with the system's. */
static Step blame_place(Installer *installer, Status *status) {
    char *said = installer->answer.output;
    said[strcspn(said, "\n")] = 0;
    const char *reason = strrchr(said, ':');
    reason = reason ? reason + 1 + strspn(reason + 1, " ") : said;
    if (strstr(said, "No space left") || strstr(said, "quota exceeded"))
        status_set(status, "the disk is full (%.80s)", reason);
    else if (strstr(said, "Read-only") || strstr(said, "Permission denied"))
        status_set(status, "it is read-only (%.80s)", reason);
    else
        status_set(status, "%.120s", *reason ? reason : "the copy was cut short");
    return STEP_BAD_PLACE;
}

static Step check_build(Installer *installer, const Build *build, Status *status) {
    char sizes[2][24];
    snprintf(sizes[0], sizeof sizes[0], "%zu", build->program.size);
    snprintf(sizes[1], sizeof sizes[1], "%zu", build->agent.size);
    path_format(installer->folder, "%s/%s", installer->cache, build->name);
    if (!run(installer, check_script, PARAMETERS(installer->folder, sizes[0], sizes[1]), (Span){0},
             status))
        return STEP_FAILED;
    char *said = installer->answer.output;
    const char *last_line = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    if (installer->answer.succeeded && text_equal(last_line, VERSION_LINE)) {
        if (build->stale)
            installer->install->tell("the build for %s is older than this one; if the source has "
                                     "changed since, run 'make dist'",
                                     installer->host);
        return STEP_DONE;
    }
    const char *libc = installer->facts[FACT_LIBC];
    if (installer->answer.succeeded)
        status_set(status,
                   "the build for %.100s is %.60s, but this is " VERSION_LINE "; install warpmeter "
                   "again, or run 'make dist'",
                   installer->host, last_line);
    else if (strstr(said, "GLIBC_"))
        status_set(status,
                   "%.100s has %.40s, which is too old for this build of warpmeter; use a release, "
                   "which needs only glibc 2.17, or run 'make dist'",
                   installer->host, *libc ? libc : "a C library");
    else
        status_set(status,
                   "warpmeter does not start on %.100s (%.40s); use a release, which needs only "
                   "glibc, or run 'make dist'. It said: %.220s",
                   installer->host, *libc ? libc : "no glibc found",
                   strstr(last_line, BUILD_PROGRAM) ? strstr(last_line, BUILD_PROGRAM) : last_line);
    return STEP_BAD_BUILD;
}

static Step copy_file(Installer *installer, const char *name, Span contents, Status *status) {
    char path[PATH_SIZE], size[24];
    path_format(path, "%s/%s", installer->folder, name);
    snprintf(size, sizeof size, "%zu", contents.size);
    if (!run(installer, copy_script, PARAMETERS(path, size), contents, status))
        return STEP_FAILED;
    return installer->answer.succeeded ? STEP_DONE : blame_place(installer, status);
}

static Step copy_build(Installer *installer, const Build *build, Status *status) {
    path_format(installer->folder, "%s/%s", installer->cache, build->name);
    installer->install->tell("copying warpmeter (%.1f MB) to %s:%s",
                             (double)(build->program.size + build->agent.size) / 1e6,
                             installer->host, installer->cache);
    Step step = copy_file(installer, BUILD_AGENT, build->agent, status);
    if (step == STEP_DONE)
        step = copy_file(installer, BUILD_PROGRAM, build->program, status);
    if (step == STEP_DONE)
        step = check_build(installer, build, status);
    if (step != STEP_DONE && step != STEP_FAILED &&
        !run(installer, "rm -rf \"$1\"", PARAMETERS(installer->folder), (Span){0}, status))
        return STEP_FAILED;
    return step;
}

static Step try_place(Installer *installer, const char *script, const char *place, Status *status) {
    if (!run(installer, script, PARAMETERS(place), (Span){0}, status))
        return STEP_FAILED;
    if (!installer->answer.succeeded)
        return blame_place(installer, status);
    path_format(installer->cache, "%s", installer->answer.output);
    Step step = STEP_BAD_BUILD;
    for (size_t i = 0; step == STEP_BAD_BUILD && i < installer->build_count; i++)
        step = check_build(installer, &installer->builds[i], status);
    if (step == STEP_BAD_BUILD &&
        !run(installer, prune_script, PARAMETERS(installer->cache), (Span){0}, status))
        return STEP_FAILED;
    for (size_t i = 0; step == STEP_BAD_BUILD && i < installer->build_count; i++)
        step = copy_build(installer, &installer->builds[i], status);
    return step;
}

static bool settle(Installer *installer, Status *status) {
    const char *const *facts = installer->facts, *parent = installer->install->parent;
    char first[PATH_SIZE];
    if (parent)
        path_expand_home(first, parent, facts[FACT_HOME]);
    else if (facts[FACT_CACHE][0] == '/')
        path_format(first, "%s/warpmeter", facts[FACT_CACHE]);
    else
        path_format(first, "%s/.cache/warpmeter", facts[FACT_HOME]);
    const char *const *places = parent ? PARAMETERS(first)
                                : facts[FACT_TEMPORARY][0] == '/'
                                    ? PARAMETERS(first, facts[FACT_TEMPORARY])
                                    : PARAMETERS(first, "/var/tmp", "/tmp");
    for (size_t i = 0;; i++) {
        Step step =
            try_place(installer, i || parent ? spare_script : cache_script, places[i], status);
        if (step != STEP_BAD_PLACE)
            return step == STEP_DONE;
        Status cause;
        status_set(&cause, "cannot use %.100s:%.200s: %.140s", installer->host, places[i],
                   status->message);
        if (!places[i + 1])
            return status_fail(status,
                               "%.380s; mend that, or give --remote-dir a folder there that has "
                               "room, and in which you can write and run programs",
                               cause.message);
        installer->install->tell("%s; trying %s instead (--remote-dir chooses another folder)",
                                 cause.message, places[i + 1]);
    }
}

bool install_and_serve(Connection *connection, const Address *address, Install *install,
                       Status *status) {
    Installer installer = {
        .connection = connection, .install = install, .host = address_host(address)};
    char program[PATH_SIZE];
    bool served = learn_facts(&installer, address, status) && settle(&installer, status);
    path_format(program, "%s/" BUILD_PROGRAM, installer.folder);
    builds_clear(installer.builds, installer.build_count);
    return served &&
           shell_exec(connection, PARAMETERS(program, SERVER_WORD, installer.cache), status);
}
