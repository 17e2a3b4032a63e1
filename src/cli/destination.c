#include "cli/destination.h"

#include <stdlib.h>

#include "cli/output.h"
#include "os/host.h"
#include "wire/rank.h"

#define EXTENSION ".wm"
#define MAX_NAME_SIZE 255
#define MAX_STEM_SIZE 200

static bool add_variable(Buffer *path, const char **cursor, Status *status) {
    const char *name = *cursor + 2, *end = (*cursor)[1] == '{' ? strchr(name, '}') : NULL;
    if (!end)
        return status_fail(status, "in -o, %%q needs a variable in braces, as in %%q{HOME}");
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", (int)(end - name), name);
    const char *value = getenv(copy);
    if (!value)
        return status_fail(status, "-o uses the variable '%s', which is not set", copy);
    text_add(path, value);
    *cursor = end;
    return true;
}

static bool expand(Buffer *path, const char *pattern, int pid, Status *status) {
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_append(path, at, 1);
        else if (*at == 'p' && pid)
            text_format(path, "%d", pid);
        else if (*at == 'p')
            text_add(path, "%p");
        else if (*at == 'h')
            text_add(path, host_name());
        else if (*at != 'q')
            return status_fail(status,
                               "in -o, '%%%.1s' means nothing; use %%p, %%h, %%q{VAR} or %%%%", at);
        else if (!add_variable(path, &at, status))
            return false;
    }
    return true;
}

/* Of this process in a parallel job, or -1. */
static long own_rank(void) {
    WireRank rank;
    return rank_find(&rank) ? (long)rank.rank : -1;
}

static void pick_free_name(Destination *destination) {
    path_format(destination->path, "%s" EXTENSION, destination->stem);
    for (unsigned n = 2; path_kind(destination->path) != PATH_ABSENT; n++)
        if (!path_format(destination->path, "%s-%u" EXTENSION, destination->stem, n))
            return;
}

static bool check_chosen(const Destination *destination, Status *status) {
    const char *path = destination->path;
    PathKind kind = path_kind(path);
    if (kind == PATH_FOLDER || !*path_base_name(path))
        return status_fail(status, "-o '%s' is not a file's name; give one such as app.wm", path);
    if (strlen(path_base_name(path)) > MAX_NAME_SIZE)
        return status_fail(status, "the name given to -o is too long");
    if (kind == PATH_OTHER)
        return status_fail(status, "'%s' is not a regular file; give -o another name", path);
    if (kind == PATH_FILE && !destination->replace)
        return status_fail(status, "'%s' exists; add -f to replace it, or give -o another name",
                           path);
    return true;
}

bool destination_init(Destination *destination, const char *pattern, bool replace,
                      const char *program, int pid, Status *status) {
    *destination = (Destination){.chosen = pattern != NULL, .replace = pattern && replace};
    if (!pattern) {
        /* No hidden file, and none that reads as an option. */
        const char *name = path_base_name(program);
        name += strspn(name, ".-");
        char rank[32] = "";
        if (own_rank() >= 0)
            snprintf(rank, sizeof rank, "-rank%ld", own_rank());
        path_format(destination->stem, "%.*s%s", MAX_STEM_SIZE, *name ? name : "warpmeter", rank);
        pick_free_name(destination);
        return true;
    }
    Buffer path = {0};
    bool valid = expand(&path, pattern, pid, status) &&
                 (path_format(destination->path, "%s", text_string(&path)) ||
                  status_fail(status, "the name given to -o is too long"));
    buffer_clear(&path);
    if (!valid || !check_chosen(destination, status))
        return false;
    if (path_same_file(destination->path, program) && strchr(program, '/'))
        return status_fail(status, "-o '%s' is the program itself; give another name", program);
    /* One rank says it for all. */
    if (replace && own_rank() == 1 && !strchr(pattern, '%'))
        output_message("with -f, ranks that share the name '%s' replace each other's recordings; "
                       "put %%p or %%q{VAR} in it",
                       pattern);
    /* Like a shell's >, -f replaces what a link points to, and keeps the link. */
    char target[PATH_SIZE];
    if (path_is_link(destination->path) && path_resolve(destination->path, target))
        path_format(destination->path, "%s", target);
    size_t length = strlen(destination->path), extension = strlen(EXTENSION);
    if (length > extension && text_equal(destination->path + length - extension, EXTENSION))
        length -= extension;
    path_format(destination->stem, "%.*s", (int)length, destination->path);
    return true;
}

bool destination_create_draft(Destination *destination, Status *status) {
    if (file_create_draft(destination->path, destination->draft, status))
        return true;
    return status_fail(status, "%.400s; give -o a file in a folder that you can write to",
                       status->message);
}

void destination_spare_older(Destination *destination) {
    if (!destination->replace || path_kind(destination->path) == PATH_ABSENT)
        return;
    output_message("the older '%s' is left as it was", destination->path);
    destination->replace = false;
    pick_free_name(destination);
}

bool destination_publish(Destination *destination, Status *status) {
    MoveResult result =
        file_move(destination->draft, destination->path, destination->replace, status);
    if (result == MOVE_NAME_TAKEN && destination->chosen)
        output_message("'%s' appeared during the run, so the recording gets another name",
                       destination->path);
    for (int attempt = 0; result == MOVE_NAME_TAKEN && attempt < 1000; attempt++) {
        pick_free_name(destination);
        result = file_move(destination->draft, destination->path, false, status);
    }
    if (result != MOVE_DONE)
        status_set(status, "%.250s; the recording is kept as '%.200s'",
                   result == MOVE_FAILED ? status->message : "no name is free", destination->draft);
    destination->draft[0] = 0;
    return result == MOVE_DONE;
}

void destination_clear(Destination *destination) {
    if (destination->draft[0])
        file_remove(destination->draft);
    destination->draft[0] = 0;
}
