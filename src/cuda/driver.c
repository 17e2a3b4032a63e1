#include "cuda/driver.h"

#include "os/interpose.h"
#include "os/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

Driver driver;
static void *_Atomic bound_library;

static CUresult unsupported(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *entry_point(void *library, const char *symbol) {
    void *entry = interpose_real_dlsym(library, symbol);
    return entry ? entry : (void *)unsupported;
}

/* No lock is held around the look-ups: they take the loader's lock, whose holder may be a
 * library's constructor that is on its way here. */
static void bind(void *library) {
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    Driver found;
#define X(symbol, ...) *(void **)&found.symbol = entry_point(library, #symbol);
    DRIVER_HOOKS(X)
    DRIVER_CALLS(X)
#undef X
    dlerror(); /* The program must not see our failed look-ups. */
    if (!atomic_flag_test_and_set(&claimed)) {
        driver = found;
        bound_library = library;
    }
    while (!bound_library) {
    }
}

bool driver_bind_at(const void *address) {
    LoadedObject object;
    if (!object_find(address, &object))
        return false;
    const char *slash = strrchr(object.path, '/');
    if (strncmp(slash ? slash + 1 : object.path, "libcuda.so", strlen("libcuda.so")) != 0)
        return false;
    /* Never closed: the entry points must outlive the program's own handle. */
    void *library = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (library && !bound_library)
        bind(library);
    return library && library == bound_library;
}

bool driver_bind_loaded(void) {
    if (!bound_library) {
        void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            bind(library);
    }
    return bound_library != NULL;
}

void *driver_symbol(const char *symbol) {
    return interpose_real_dlsym(bound_library, symbol);
}

const char *driver_error_name(CUresult result) {
    const char *name = NULL;
    if (driver.cuGetErrorName(result, &name) != CUDA_SUCCESS || !name)
        return "an unknown CUDA error";
    return name;
}
