#include "os/host.h"

#include <dlfcn.h>
#include <sys/ioctl.h>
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
