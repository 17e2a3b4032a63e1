#include "agent/wrappers.h"

#include "agent/session.h"
#include "base/buffer.h"
#include "cuda/driver.h"
#include "os/interpose.h"
#include "os/mapped.h"
#include "os/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* Every driver has it. */
#define DRIVER_LANDMARK "cuGetErrorName"

/* In that library and those that it needs. */
static void *look_in(const char *path, const char *symbol) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? interpose_real_dlsym(library, symbol) : NULL;
    if (library)
        dlclose(library);
    return found;
}

static const char *path_at(const void *address) {
    LoadedObject object;
    return address && object_find(address, &object) ? object.path : NULL;
}

void *wrappers_look_behind_us(const char *symbol, const void *caller) {
    const char *path = path_at(caller);
    void *own = path && path != object_program_path() ? look_in(path, symbol) : NULL;
    void *global = interpose_real_dlsym(RTLD_NEXT, symbol);
    return global ? global : own;
}

static void tell_of(const char *path) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (!session_requested() || atomic_flag_test_and_set(&told))
        return;
    Status notice;
    status_set(&notice,
               "%.300s stands between the program and the CUDA driver. Calls are recorded as it "
               "passes them on, if it finds the driver by dlsym or cuGetProcAddress.",
               path);
    session_send(WIRE_NOTICE, (Span){0}, notice.message);
}

void *wrappers_find(const char *symbol, const void *stubs, const void *drivers) {
    void *found = wrappers_look_behind_us(symbol, stubs);
    const char *path = found == drivers || driver_is_at(found) ? NULL : path_at(found);
    if (!path || path == path_at(wrappers_find) || !dlopen(path, RTLD_LAZY | RTLD_NOLOAD))
        return NULL;
    tell_of(path);
    return found;
}

typedef struct {
    const char *start; /* NULL once passed */
    Buffer paths;
} Listing;

static void list_object(const MappedObject *object, void *context) {
    Listing *listing = context;
    if (!listing->start)
        buffer_append_string(&listing->paths, object->path);
    else if (object->path == listing->start)
        listing->start = NULL;
}

/* That of the first library to have its own, of those loaded after the one at `address`. */
static void *definition_after(const void *address, const char *symbol) {
    Listing listing = {.start = path_at(address)};
    if (listing.start)
        mapped_visit(list_object, &listing);
    void *found = NULL;
    size_t at = 0;
    for (const char *path; !found && (path = span_string(buffer_span(&listing.paths), at));
         at += strlen(path) + 1) {
        found = look_in(path, symbol);
        const char *holder = path_at(found);
        found = holder && strcmp(holder, path) == 0 ? found : NULL;
    }
    buffer_clear(&listing.paths);
    return found;
}

const void *wrappers_find_stubs(void) {
    return definition_after(wrappers_find, "cuInit");
}

/* The order of loading stands for the order of search. A driver that was loaded privately is in
 * nobody's search, and so its landmark is not found. */
bool wrappers_find_next(const char *symbol, const void *caller, void **answer) {
    void *next = definition_after(caller, symbol);
    if (path_at(next) == path_at(wrappers_find)) {
        *answer = interpose_real_dlsym(RTLD_NEXT, symbol);
        return true;
    }
    void *landmark =
        !next || driver_is_at(next) ? wrappers_look_behind_us(DRIVER_LANDMARK, caller) : NULL;
    *answer = driver_is_at(landmark) ? look_in(path_at(landmark), symbol) : landmark ? next : NULL;
    return *answer != NULL;
}
