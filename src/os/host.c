#include "os/host.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

const char *host_name(void) {
    static char name[256];
    return gethostname(name, sizeof name - 1) == 0 ? name : "unknown";
}

bool host_executable_path(char path[PATH_SIZE]) {
    return path_resolve("/proc/self/exe", path);
}

bool host_can_load_library(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL) != NULL;
}

uint64_t host_clock_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool stream_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

unsigned stream_columns(FILE *stream) {
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool find_program(const char *name, char path[PATH_SIZE]) {
    if (strchr(name, '/'))
        return path_format(path, "%s", name);
    for (const char *folder = getenv("PATH"); folder;) {
        int length = (int)strcspn(folder, ":");
        if (path_format(path, "%.*s%s%s", length, folder, length ? "/" : "", name) &&
            path_kind(path) == PATH_FILE && access(path, X_OK) == 0)
            return true;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return false;
}

bool host_program_is_privileged(const char *name) {
    char path[PATH_SIZE];
    struct stat facts;
    struct statvfs disk;
    if (!find_program(name, path) || stat(path, &facts) != 0 ||
        (statvfs(path, &disk) == 0 && disk.f_flag & ST_NOSUID))
        return false;
    return (facts.st_mode & S_ISUID && facts.st_uid != getuid()) ||
           (facts.st_mode & S_ISGID && facts.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}
