#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A socket's whole path must fit in 108 bytes. */
#define MAX_PRIVATE_PARENT 72
#define MAX_DRAFT_STEM 200
#define DRAFT_SUFFIX ".partial"

PathKind path_kind(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return lstat(path, &facts) == 0 ? PATH_OTHER : PATH_ABSENT;
    return S_ISREG(facts.st_mode) ? PATH_FILE : S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_OTHER;
}

bool path_is_link(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
}

bool path_same_file(const char *left, const char *right) {
    struct stat one, other;
    return stat(left, &one) == 0 && stat(right, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_format(char path[PATH_SIZE], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_SIZE, format, arguments);
    va_end(arguments);
    errno = ENAMETOOLONG;
    return length >= 0 && length < PATH_SIZE;
}

bool path_resolve(const char *path, char resolved[PATH_SIZE]) {
    char *real = realpath(path, NULL);
    bool found = real && path_format(resolved, "%s", real);
    free(real);
    return found;
}

void path_expand_home(char path[PATH_SIZE], const char *given, const char *home) {
    bool expands = home && given[0] == '~' && (!given[1] || given[1] == '/');
    path_format(path, "%s%s", expands ? home : "", given + expands);
}

static bool fail(Status *status, const char *action, const char *path) {
    return status_fail(status, "cannot %s '%.300s': %s", action, path, strerror(errno));
}

bool file_map(const char *path, Span *contents, Status *status) {
    *contents = (Span){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail(status, "read", path);
    struct stat facts;
    bool mapped = (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)) ||
                  status_fail(status, "'%s' is not a regular file", path);
    if (mapped && facts.st_size) {
        void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        mapped = data != MAP_FAILED || fail(status, "read", path);
        if (mapped)
            *contents = (Span){data, (size_t)facts.st_size};
    }
    close(file);
    return mapped;
}

void file_unmap(Span contents) {
    if (contents.size)
        munmap((void *)contents.data, contents.size);
}

bool file_write(const char *path, Span contents, Status *status) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        return fail(status, "create", path);
    bool written = !contents.size || fwrite(contents.data, contents.size, 1, file) == 1;
    return (fclose(file) == 0 && written) || fail(status, "write", path);
}

bool file_link(const char *target, const char *link_path, Status *status) {
    return symlink(target, link_path) == 0 || fail(status, "create", link_path);
}

void file_remove(const char *path) {
    unlink(path);
}

/* What the names of its drafts start with. */
static bool draft_prefix(const char *path, char prefix[PATH_SIZE]) {
    const char *name = path_base_name(path);
    return path_format(prefix, "%.*s.%.*s.", (int)(name - path), path, MAX_DRAFT_STEM, name);
}

bool file_create_draft(const char *path, char draft[PATH_SIZE], Status *status) {
    char prefix[PATH_SIZE];
    /* Not mkstemp: the file must get the permissions of any other that the user creates. */
    for (unsigned attempt = 0;; attempt++) {
        if (!draft_prefix(path, prefix) ||
            !path_format(draft, "%s%d-%u" DRAFT_SUFFIX, prefix, getpid(), attempt))
            break;
        int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            return true;
        }
        if (errno != EEXIST)
            break;
    }
    draft[0] = 0;
    return fail(status, "create", path);
}

bool file_find_draft(const char *path, char draft[PATH_SIZE]) {
    char prefix[PATH_SIZE], pattern[2 * PATH_SIZE + sizeof "*" DRAFT_SUFFIX], *end = pattern;
    if (!draft_prefix(path, prefix))
        return false;
    for (const char *at = prefix; *at; *end++ = *at++)
        if (strchr("*?[\\", *at))
            *end++ = '\\';
    memcpy(end, "*" DRAFT_SUFFIX, sizeof "*" DRAFT_SUFFIX);
    glob_t found;
    bool exists = glob(pattern, 0, NULL, &found) == 0 &&
                  path_format(draft, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return exists;
}

MoveResult file_move(const char *from, const char *to, bool replace, Status *status) {
    if (!replace && link(from, to) == 0) {
        unlink(from);
        return MOVE_DONE;
    }
    /* Some file systems have no hard links. */
    if (!replace && path_kind(to) != PATH_ABSENT)
        return MOVE_NAME_TAKEN;
    return rename(from, to) == 0 || fail(status, "create", to) ? MOVE_DONE : MOVE_FAILED;
}

bool descriptor_write(int descriptor, Span bytes) {
    for (size_t written = 0; written < bytes.size;) {
        ssize_t size = write(descriptor, bytes.data + written, bytes.size - written);
        if (size >= 0)
            written += (size_t)size;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void descriptor_close(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

bool folder_create(const char *path, Status *status) {
    char parent[PATH_SIZE];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));)
        if (path_format(parent, "%.*s", (int)(slash - path), path))
            mkdir(parent, 0777);
    return mkdir(path, 0777) == 0 || (errno == EEXIST && path_kind(path) == PATH_FOLDER) ||
           fail(status, "create the folder", path);
}

bool folder_create_private(char path[PATH_SIZE], Status *status) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        const char *parent = parents[i];
        if (parent && parent[0] == '/' && strlen(parent) <= MAX_PRIVATE_PARENT &&
            !strpbrk(parent, " :$") && path_format(path, "%s/warpmeter-XXXXXX", parent) &&
            mkdtemp(path))
            return true;
    }
    path[0] = 0;
    return status_fail(status,
                       "cannot create a temporary folder: %s; set TMPDIR to a writable folder "
                       "with a short path",
                       strerror(errno));
}

void folder_remove(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}
