#include "cli/ncu_project.h"

#include <strings.h>

#include "base/text.h"
#include "os/file.h"
#include "store/database.h"

#define MAX_PROJECT_SIZE (16u << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE 0xa0
#define LEFT_QUOTE 0x201c
#define LAST_QUOTE 0x201f

/* The project is JSON, whose "launcher" has flat keys such as ssh/l4t/host. */
static const char settings_query[] =
    "SELECT key, atom FROM json_each(?1, '$.launcher') WHERE atom IS NOT NULL AND "
    "json_type(?1, '$.launcher') = 'object'";

typedef struct {
    Words words;
    char **list; /* keys and values by turns */
} Launcher;

/* Undoes what a web page or a word processor does to text. */
static void straighten(Buffer *plain, const char *text) {
    while (*text) {
        uint32_t character = 0;
        size_t size = text_decode_character(text, &character);
        if (size && character >= LEFT_QUOTE && character <= LAST_QUOTE)
            text_add(plain, "\"");
        else if (size && character == NO_BREAK_SPACE)
            text_add(plain, " ");
        else
            buffer_append(plain, text, size ? size : 1);
        text += size ? size : 1;
    }
}

static bool parse(Launcher *launcher, const char *json) {
    Database database = {0};
    database.failed = sqlite3_open(":memory:", &database.handle) != SQLITE_OK;
    sqlite3_stmt *query = database_prepare(&database, settings_query);
    if (query)
        sqlite3_bind_text(query, 1, json, -1, SQLITE_STATIC);
    while (database_step(&database, query)) {
        words_add(&launcher->words, column_text(query, 0));
        words_add(&launcher->words, column_text(query, 1));
    }
    bool parsed = !database.failed;
    database_close(&database);
    return parsed;
}

static bool read_launcher(Launcher *launcher, const char *path, Status *status) {
    Span file;
    if (!file_map(path, &file, status))
        return false;
    Buffer text = {0}, plain = {0};
    buffer_append(&text, file.data, file.size < MAX_PROJECT_SIZE ? file.size : 0);
    file_unmap(file);
    const char *json = text_string(&text);
    json +=
        strncmp(json, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    /* As it is first: in a sound file, curly quotes belong to the values. */
    straighten(&plain, json);
    bool parsed = parse(launcher, json) || parse(launcher, text_string(&plain));
    buffer_clear(&text);
    buffer_clear(&plain);
    if (!parsed || !launcher->words.text.size)
        return status_fail(status,
                           "'%.300s' is not a project of Nsight Compute: %s; give the whole "
                           ".ncu-proj file",
                           path, parsed ? "it has no launcher settings" : "it is not JSON");
    return (launcher->list = words_list(&launcher->words)) || status_no_memory(status);
}

/* "" if it is absent. */
static const char *setting(const Launcher *launcher, const char *group, const char *platform,
                           const char *name) {
    char key[PATH_SIZE];
    path_format(key, "%s/%s/%s", group, platform, name);
    for (char **pair = launcher->list; *pair; pair += 2)
        if (text_equal(pair[0], key))
            return pair[1];
    return "";
}

/* Whether the key is GROUP/PLATFORM/NAME. */
static bool split_key(const char *key, const char *group, const char *name,
                      char platform[PATH_SIZE]) {
    const char *first = strchr(key, '/'), *last = strrchr(key, '/');
    return first && first != last && strncmp(key, group, (size_t)(first - key)) == 0 &&
           !group[first - key] && text_equal(last + 1, name) &&
           path_format(platform, "%.*s", (int)(last - first - 1), first + 1);
}

static bool names_host(const char *text, const char *host) {
    const char *name = strrchr(text, '@') ? strrchr(text, '@') + 1 : text;
    size_t length = strlen(host);
    return length && strncmp(name, host, length) == 0 && (!name[length] || name[length] == ':');
}

/* A project keeps the settings of every platform that was ever tried, and does not say which is
 * the current one. */
static int rate(const Launcher *launcher, const char *platform, const char *wanted) {
    const char *host = setting(launcher, "ssh", platform, "host");
    bool runs = *setting(launcher, "platform", platform, "executable"), selected = false;
    char other[PATH_SIZE];
    for (char **pair = launcher->list; *pair; pair += 2)
        selected |= split_key(pair[0], "platform", "device", other) && names_host(pair[1], host);
    return 8 * (wanted && names_host(wanted, host)) + 4 * runs + 2 * selected + (*host != 0);
}

static bool choose_platform(const Launcher *launcher, const char *path, const char *host,
                            char chosen[PATH_SIZE], Status *status) {
    char platform[PATH_SIZE], rival[PATH_SIZE] = "";
    int best = 0;
    chosen[0] = 0;
    for (char **pair = launcher->list; *pair; pair += 2) {
        if (!split_key(pair[0], "platform", "executable", platform) &&
            !split_key(pair[0], "ssh", "host", platform))
            continue;
        int rating = rate(launcher, platform, host);
        if (rating > best) {
            best = rating;
            rival[0] = 0;
            path_format(chosen, "%s", platform);
        } else if (best && rating == best && !text_equal(platform, chosen)) {
            path_format(rival, "%s", platform);
        }
    }
    return !rival[0] ||
           status_fail(status,
                       "'%.150s' is set up for both %.40s (host '%.80s') and %.40s (host '%.80s'); "
                       "choose one by giving its host to --ssh",
                       path, chosen, setting(launcher, "ssh", chosen, "host"), rival,
                       setting(launcher, "ssh", rival, "host"));
}

static void add_option(NcuProject *project, const char *name, const char *value) {
    if (!*value)
        return;
    text_format(&project->options.text, "--%s=", name);
    words_add(&project->options, value);
}

static void add_login(NcuProject *project, const Launcher *launcher, const char *platform) {
    const char *host = setting(launcher, "ssh", platform, "host"),
               *user = setting(launcher, "ssh", platform, "user"),
               *port = setting(launcher, "ssh", platform, "port");
    if (!*host)
        return;
    /* Every project says 22, which must not overrule the user's ssh config. */
    bool has_port = *port && !text_equal(port, "22");
    Buffer login = {0};
    text_format(&login, "%s%s", user, *user ? "@" : "");
    text_format(&login, has_port && strchr(host, ':') ? "[%s]" : "%s", host);
    if (has_port)
        text_format(&login, ":%s", port);
    add_option(project, "ssh", text_string(&login));
    buffer_clear(&login);
    const char *key = setting(launcher, "ssh", platform, "privatekey");
    if (path_kind(key) == PATH_FILE)
        text_add(&project->identity, key);
}

/* They are separated by semicolons. */
static void add_variables(NcuProject *project, const char *list) {
    for (size_t size; *(list += strspn(list, "; \t\r\n")); list += size) {
        size = strcspn(list, ";\r\n");
        text_format(&project->options.text, "--env=%.*s", (int)size, list);
        words_add(&project->options, "");
    }
}

static void add_filters(NcuProject *project, const Launcher *launcher) {
    const char *kernel = setting(launcher, "activity", "profile", "kernelname"),
               *skip = setting(launcher, "activity", "profile", "launchskipcount"),
               *count = setting(launcher, "activity", "profile", "launchcapturecount"),
               *start = setting(launcher, "activity", "profile", "enableprofilingfromstart");
    /* Older versions take an expression without the prefix. */
    bool expression =
        strncmp(kernel, "regex:", strlen("regex:")) != 0 && strpbrk(kernel, "^$|.+?[\\");
    if (*kernel) {
        text_add(&project->options.text, expression ? "--kernel=regex:" : "--kernel=");
        words_add(&project->options, kernel);
    }
    add_option(project, "launch-skip", text_equal(skip, "0") ? "" : skip);
    add_option(project, "launch-count", text_equal(count, "0") ? "" : count);
    static const char *const refusals[] = {"0", "false", "no", "off"};
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (strcasecmp(start, refusals[i]) == 0)
            add_option(project, "profile-from-start", "off");
}

static bool translate(NcuProject *project, const Launcher *launcher, const char *platform,
                      Status *status) {
    add_login(project, launcher, platform);
    add_option(project, "cwd", setting(launcher, "platform", platform, "workingdir"));
    add_variables(project, setting(launcher, "platform", platform, "environment"));
    add_filters(project, launcher);
    const char *program = setting(launcher, "platform", platform, "executable"),
               *arguments = setting(launcher, "platform", platform, "arguments");
    if (*program)
        words_add(&project->program, program);
    if (*program && !words_add_split(&project->program, arguments))
        return status_fail(status, "the project's arguments have an open quote: %.300s", arguments);
    return (words_list(&project->options) && words_list(&project->program)) ||
           status_no_memory(status);
}

bool ncu_project_read(NcuProject *project, const char *path, const char *host, Status *status) {
    *project = (NcuProject){0};
    Launcher launcher = {0};
    char platform[PATH_SIZE];
    bool read = read_launcher(&launcher, path, status) &&
                choose_platform(&launcher, path, host, platform, status) &&
                translate(project, &launcher, platform, status);
    words_clear(&launcher.words);
    return read;
}

void ncu_project_clear(NcuProject *project) {
    words_clear(&project->options);
    words_clear(&project->program);
    buffer_clear(&project->identity);
}
