/* Handing out the hooks to programs that look entry points up, by dlsym or cuGetProcAddress. */
#include "agent/hooks.h"
#include "base/span.h"
#include "os/interpose.h"
#include "os/objects.h"

#include <dlfcn.h>

typedef struct {
    const char *symbol, *name;
    int version;
    uint64_t stream;
    void *hook;
    void *const *real;
} Entry;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
static const Entry entries[] = {
#define X(symbol, name, version, stream, parameters)                                               \
    {#symbol,        #name,                                                                        \
     version,        CU_GET_PROC_ADDRESS_##stream##_STREAM,                                        \
     (void *)symbol, (void *const *)&driver.symbol},
    DRIVER_HOOKS(X)
#undef X
};
/* NOLINTEND(bugprone-macro-parentheses) */

static const Entry *find_symbol(const char *symbol) {
    if (!symbol || symbol[0] != 'c' || symbol[1] != 'u')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (!strcmp(entries[i].symbol, symbol))
            return &entries[i];
    return NULL;
}

/* A search of the whole process finds our hook even with no driver in sight. The program must hear
 * what it would have heard without us: from the global libraries, or from its caller's own. */
static void *find_behind_us(const char *symbol, const void *caller) {
    LoadedObject object;
    void *library = caller && object_find(caller, &object)
                        ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    void *own = library ? interpose_real_dlsym(library, symbol) : NULL;
    if (library)
        dlclose(library);
    void *global = interpose_real_dlsym(RTLD_NEXT, symbol);
    return global ? global : own;
}

static void *dlsym_hooked(void *handle, const char *symbol) {
    const Entry *entry = find_symbol(symbol);
    void *found = interpose_real_dlsym(handle, symbol);
    if (found == entry->hook)
        found = find_behind_us(symbol, handle == RTLD_DEFAULT ? __builtin_return_address(0) : NULL);
    if (!found)
        return NULL;
    int saved_errno = errno;
    bool is_drivers = driver_bind_at(found) && found == *entry->real;
    errno = saved_errno;
    return is_drivers ? entry->hook : found;
}

/* Whoever asks for the next definition is an interposer too, and we may be its caller. */
__attribute__((used)) static Dlsym choose_dlsym(void *handle, const char *symbol) {
    return handle != RTLD_NEXT && find_symbol(symbol) ? dlsym_hooked : interpose_next_dlsym();
}

INTERPOSE_DLSYM(choose_dlsym);

/* One name has several signatures, so the driver's answer decides: it is the exported symbol, or
 * what the driver gives for the version whose signature we know. */
static bool is_answer(const Entry *entry, void *answer) {
    void *known = NULL;
    return driver.cuGetProcAddress(entry->name, &known, entry->version, entry->stream) ==
               CUDA_SUCCESS &&
           known == answer;
}

static CUresult substitute(CUresult result, const char *name, void **answer) {
    if (result != CUDA_SUCCESS || !name || !answer || !*answer)
        return result;
    for (int by_version = 0; by_version < 2; by_version++) {
        for (size_t i = 0; i < COUNT_OF(entries); i++) {
            const Entry *entry = &entries[i];
            if (!strcmp(entry->name, name) &&
                (by_version ? is_answer(entry, *answer) : *entry->real == *answer)) {
                *answer = entry->hook;
                return result;
            }
        }
    }
    return result;
}

CUresult cuGetProcAddress(const char *name, void **entry, int version, uint64_t flags) {
    HOOK(hook);
    return substitute(driver.cuGetProcAddress(name, entry, version, flags), name, entry);
}

CUresult cuGetProcAddress_v2(const char *name, void **entry, int version, uint64_t flags,
                             int *found) {
    HOOK(hook);
    return substitute(driver.cuGetProcAddress_v2(name, entry, version, flags, found), name, entry);
}
