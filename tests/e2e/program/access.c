#include "access.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef LINKED

bool access_driver(const char *way, Cuda *cuda) {
#define X(symbol, ...) cuda->symbol = symbol;
    DRIVER_HOOKS(X)
    DRIVER_CALLS(X)
    PROGRAM_CALLS(X)
    PRIVATE_CALLS(X)
#undef X
    return strcmp(way, "linked") == 0;
}

#else

/* As the runtime does, this first asks cuGetProcAddress for itself, and uses the answer. */
static void *by_proc_address(void *library, const char *symbol, bool second_form) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol, "_"), symbol);
    uint64_t flags = strstr(symbol, "_pt") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void *entry = NULL;
    if (second_form) {
        __typeof__(cuGetProcAddress_v2) *get = dlsym(library, "cuGetProcAddress_v2");
        int found = -1;
        get("cuGetProcAddress", (void **)&get, 12000, 0, NULL);
        get(name, &entry, 12000, flags, &found);
        return found == 0 ? entry : NULL;
    }
    __typeof__(cuGetProcAddress) *get = dlsym(library, "cuGetProcAddress");
    get("cuGetProcAddress", (void **)&get, 11030, 0);
    get(name, &entry, 12000, flags);
    return entry;
}

static void *look_up(const char *way, void *library, const char *symbol) {
    if (strcmp(way, "dlsym") == 0 || strncmp(symbol, "fake", strlen("fake")) == 0)
        return dlsym(library, symbol);
    if (strcmp(way, "dlsym-default") == 0)
        return dlsym(RTLD_DEFAULT, symbol);
    return by_proc_address(library, symbol, strcmp(way, "proc-address-v2") == 0);
}

bool access_driver(const char *way, Cuda *cuda) {
    int scope = strcmp(way, "dlsym-default") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | scope);
    if (!library)
        return false;
#define X(symbol, ...) cuda->symbol = look_up(way, library, #symbol);
    DRIVER_HOOKS(X)
    DRIVER_CALLS(X)
    PROGRAM_CALLS(X)
    PRIVATE_CALLS(X)
#undef X
    return true;
}

#endif
