/* Handing out our stand-ins to programs that look entry points up, by dlsym or cuGetProcAddress. */
#include "agent/call_names.h"
#include "agent/runtimes.h"
#include "agent/session.h"
#include "agent/thunks.h"
#include "agent/wrappers.h"
#include "base/span.h"
#include "os/interpose.h"
#include "os/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>

typedef struct {
    const char *symbol, *name;
    int version;
    uint64_t stream;
    void *hook, *exported, *handed_out;
    void *const *real;
} Entry;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
static const Entry entries[] = {
#define X(symbol, name, version, stream, parameters)                                               \
    {#symbol,                                                                                      \
     #name,                                                                                        \
     version,                                                                                      \
     CU_GET_PROC_ADDRESS_##stream##_STREAM,                                                        \
     (void *)symbol,                                                                               \
     (void *)exported_##symbol,                                                                    \
     (void *)thunk_##symbol,                                                                       \
     (void *const *)&driver.symbol},
    DRIVER_HOOKS(X)
#undef X
};
/* NOLINTEND(bugprone-macro-parentheses) */

static const Entry *find_symbol(const char *symbol) {
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (!strcmp(entries[i].symbol, symbol))
            return &entries[i];
    return NULL;
}

static bool records_calls(void) {
    const Settings *settings = session_requested();
    return settings && settings->mode == MODE_TIME;
}

/* What the program gets in place of the driver's `answer`, whose hook is `entry` if it has one.
 * Every look-up comes here, with NULL if it failed. */
static void *stand_in(const char *symbol, const Entry *entry, void *answer) {
    char name[CALL_NAME_SIZE];
    void *thunk = NULL;
    if (records_calls() && call_name_of_symbol(symbol, name)) {
        bool by_runtime = runtimes_note_look_up(name) && *call_runtime_name(name);
        if (answer && (entry ? by_runtime : !call_is_bookkeeping(name)))
            thunk = thunk_for(entry ? entry->hook : answer, name, by_runtime);
    }
    return thunk ? thunk : entry ? entry->handed_out : answer;
}

static void tell_of_second_driver(const void *address) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    LoadedObject object;
    if (!session_requested() || !object_find(address, &object) || atomic_flag_test_and_set(&told))
        return;
    Status notice;
    status_set(&notice,
               "The program uses two CUDA drivers. Calls through %.200s are recorded, and those "
               "through %.200s are not.",
               driver_path(), object.path);
    session_send(WIRE_NOTICE, (Span){0}, notice.message);
}

/* Only a hook needs the table, so a program that merely asks a libcuda for its version binds none.
 */
static void *stand_in_for_symbol(const char *symbol, const Entry *entry, void *found) {
    if (!driver_is_at(found))
        return found;
    if (entry && !driver_bind_at(found)) {
        tell_of_second_driver(found);
        return found;
    }
    return stand_in(symbol, entry, found);
}

static void *dlsym_hooked(void *handle, const char *symbol) {
    const void *caller = __builtin_return_address(0);
    const Entry *entry = find_symbol(symbol);
    void *found = NULL;
    if (handle != RTLD_NEXT || !wrappers_find_next(symbol, caller, &found) || !found)
        found = interpose_next_dlsym()(handle, symbol);
    /* A search of the whole process finds our export even with no driver in sight. */
    if (entry ? found == entry->exported : !found && handle == RTLD_DEFAULT)
        found = wrappers_look_behind_us(symbol, handle == RTLD_DEFAULT ? caller : NULL);
    /* WSL2's libcuda looks each entry point up in another, which does the work. */
    if (driver_is_at(caller))
        return found;
    if (!found)
        return stand_in(symbol, NULL, NULL);
    int saved_errno = errno;
    found = stand_in_for_symbol(symbol, entry, found);
    dlerror(); /* The program's look-up succeeded, whatever ours did. */
    errno = saved_errno;
    return found;
}

/* Only the real one knows which definition is next, and only if it is jumped to. */
__attribute__((used)) BEFORE_SANITIZER static Dlsym choose_dlsym(void *handle, const char *symbol,
                                                                 const void *caller) {
    char name[CALL_NAME_SIZE];
    void *next;
    bool is_ours =
        call_name_of_symbol(symbol, name) &&
        (handle == RTLD_NEXT ? find_symbol(symbol) && wrappers_find_next(symbol, caller, &next)
                             : find_symbol(symbol) || records_calls());
    return is_ours ? dlsym_hooked : interpose_next_dlsym();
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

static const Entry *find_answer(const char *name, void *answer) {
    for (int by_version = 0; by_version < 2; by_version++)
        for (const Entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
            if (!strcmp(entry->name, name) &&
                (by_version ? is_answer(entry, answer) : *entry->real == answer))
                return entry;
    return NULL;
}

static CUresult substitute(CUresult result, const char *name, void **answer) {
    if (result == CUDA_SUCCESS && name && answer && *answer)
        *answer = stand_in(name, find_answer(name, *answer), *answer);
    else
        stand_in(name, NULL, NULL);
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
