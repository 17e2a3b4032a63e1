#include "cuda/driver.h"

#include "cuda/old_graphs.h"
#include "os/file.h"
#include "os/interpose.h"
#include "os/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

Driver driver;
static void *_Atomic bound_library;
static char bound_path[PATH_SIZE];
static atomic_bool kept;

static CUresult unsupported(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *entry_point(void *library, const char *symbol) {
    void *entry = interpose_real_dlsym(library, symbol);
    return entry ? entry : (void *)unsupported;
}

/* The newer form gathers both results in a struct. */
static CUresult update_by_first_form(CUgraphExec exec, CUgraph graph, void *verdict) {
    struct {
        int result;
        CUgraphNode culprit;
    } *told = verdict;
    return driver.cuGraphExecUpdate(exec, graph, &told->culprit, &told->result);
}

static CUresult dependencies_by_first_form(CUgraphNode node, CUgraphNode *nodes, void *edge_data,
                                           size_t *count) {
    (void)edge_data;
    return driver.cuGraphNodeGetDependencies(node, nodes, count);
}

static CUresult context_by_first_form(CUstream stream, CUcontext *context, void **green_context) {
    *green_context = NULL;
    return driver.cuStreamGetCtx(stream, context);
}

/* The first version of KernelNodeParameters is the start of the second. */
static void fall_back_to_older_forms(Driver *found) {
#define FALL_BACK(symbol, older)                                                                   \
    if ((void *)found->symbol == (void *)unsupported)                                              \
    found->symbol = older
    FALL_BACK(cuGraphKernelNodeGetParams_v2, found->cuGraphKernelNodeGetParams);
    FALL_BACK(cuGraphKernelNodeSetParams_v2, found->cuGraphKernelNodeSetParams);
    FALL_BACK(cuGraphExecKernelNodeSetParams_v2, found->cuGraphExecKernelNodeSetParams);
    FALL_BACK(cuGraphExecUpdate_v2, update_by_first_form);
    FALL_BACK(cuGraphNodeGetDependencies_v2, dependencies_by_first_form);
    FALL_BACK(cuStreamGetCtx_v2, context_by_first_form);
#undef FALL_BACK
    if ((void *)found->cuGraphInstantiate_v2 == (void *)unsupported)
        old_graphs_install(found);
}

static bool is_bound(void) {
    Dl_info where;
    return kept ||
           (bound_library && dladdr((void *)driver.cuInit, &where) &&
            where.dli_saddr == (void *)driver.cuInit && !strcmp(where.dli_fname, bound_path));
}

/* No lock is held around the look-ups: they take the loader's lock, whose holder may be a
 * library's constructor that is on its way here. */
static bool bind(const char *name) {
    static atomic_flag writing = ATOMIC_FLAG_INIT;
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    Driver found;
#define X(symbol, ...) *(void **)&found.symbol = entry_point(library, #symbol);
    DRIVER_HOOKS(X)
    DRIVER_CALLS(X)
#undef X
    LoadedObject object = {name, false};
    object_find((void *)found.cuInit, &object);
    while (atomic_flag_test_and_set(&writing)) {
    }
    if (found.cuInit != driver.cuInit || strcmp(object.path, bound_path) != 0) {
        fall_back_to_older_forms(&found);
        driver = found;
        path_format(bound_path, "%s", object.path);
    }
    bound_library = library;
    atomic_flag_clear(&writing);
    dlclose(library);
    dlerror(); /* The program must not see our failed look-ups. */
    return true;
}

static const char *libcuda_at(const void *address) {
    LoadedObject object;
    return object_find(address, &object) &&
                   !strncmp(path_base_name(object.path), "libcuda.so", strlen("libcuda.so"))
               ? object.path
               : NULL;
}

bool driver_is_at(const void *address) {
    return libcuda_at(address) != NULL;
}

bool driver_bind_at(const void *address) {
    const char *path = libcuda_at(address);
    return path && (is_bound() || bind(path)) && !strcmp(path, bound_path);
}

bool driver_bind_loaded(void) {
    return is_bound() || bind("libcuda.so.1");
}

/* Never closed: the entry points must outlive the program's own handle. */
void driver_keep(void) {
    if (!kept && dlopen(bound_path, RTLD_LAZY | RTLD_NOLOAD))
        kept = true;
}

const char *driver_path(void) {
    return bound_path;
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
