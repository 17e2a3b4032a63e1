#include "agent/kernels.h"

#include "agent/kernel_memo.h"
#include "agent/origins.h"
#include "agent/session.h"
#include "cuda/driver.h"
#include "wire/filter.h"

#include <stdlib.h>

void kernel_note_function(CUfunction function, CUkernel kernel, CUcontext context) {
    Handle handle = {0};
    CUlibrary library;
    if (!handles_find(kernel, &handle) &&
        driver.cuKernelGetLibrary(&library, kernel) == CUDA_SUCCESS)
        handles_add_part(kernel, HANDLE_KERNEL, NULL, library, NULL);
    const char *name = handle.name;
    if (!name)
        driver.cuFuncGetName(&name, function);
    handles_add_part(function, HANDLE_FUNCTION, context, kernel, name);
    handles_set_function(kernel, function);
    if (handle.cache_config)
        handles_set_cache_config(function, handle.cache_config);
}

/* The driver makes functions of a library's kernels by itself, as it does for a graph's nodes. */
static bool note_through_kernel(CUfunction function, const char *name, CUcontext context) {
    Buffer kernels = {0};
    bool found = false;
    handles_list_kernels(name, &kernels);
    for (size_t i = 0; !found && i < BUFFER_COUNT(&kernels, CUkernel); i++) {
        CUkernel kernel = BUFFER_ITEMS(&kernels, CUkernel)[i];
        CUfunction its;
        found = driver.cuKernelGetFunction(&its, kernel) == CUDA_SUCCESS && its == function;
        if (found)
            kernel_note_function(function, kernel, context);
    }
    buffer_clear(&kernels);
    return found;
}

/* A handle whose look-up was not seen, such as one from an enumeration, may be of either kind. */
static bool find_function(CUfunction launched, CUcontext context, Handle *handle) {
    bool known = handles_find(launched, handle);
    if (known && handle->kind != HANDLE_KERNEL)
        return handle->kind == HANDLE_FUNCTION;
    Handle last;
    if (known && handle->function && handles_find(handle->function, &last) &&
        last.context == context && last.kernel && last.owner == handle->owner &&
        (!handle->cache_config || handle->cache_config == last.cache_config)) {
        *handle = last;
        return true;
    }
    CUfunction function = launched;
    CUmodule module;
    const char *name = NULL;
    if (!known && driver.cuFuncGetModule(&module, launched) == CUDA_SUCCESS) {
        driver.cuFuncGetName(&name, launched);
        if (handles_find(module, handle) || !name || !note_through_kernel(launched, name, context))
            handles_add_function(launched, context, module, name);
    } else if (driver.cuKernelGetFunction(&function, (CUkernel)launched) == CUDA_SUCCESS) {
        kernel_note_function(function, (CUkernel)launched, context);
    } else {
        return false;
    }
    return handles_find(function, handle);
}

static uint32_t attribute(CUfunction function, int which) {
    int value;
    return driver.cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS ? (uint32_t)value
                                                                              : WIRE_NONE;
}

static char *why_unselected(const char *name, const char *library) {
    const Settings *settings = session_settings();
    const char *glob = settings ? filter_skipping_glob(settings, library) : NULL;
    Status reason;
    if (settings && !filter_selects_kernel(settings, name))
        status_set(&reason, "not selected by -k");
    else if (glob)
        status_set(&reason, "left out by --skip-library %s", glob);
    else
        return NULL;
    return strdup(reason.message);
}

static Kernel *create(Handle *handle, const Context *context) {
    Kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return NULL;
    CUfunction function = (CUfunction)handle->key;
    kernel->registers = attribute(function, CU_FUNC_NUM_REGS);
    origin_search(handle, context, kernel->registers);
    const char *name = handle->name, *library = handle->image ? handle->image->origin : "";
    if (!name && driver.cuFuncGetName(&name, function) != CUDA_SUCCESS)
        name = "(unnamed kernel)";
    kernel->references = 1;
    kernel->function = function;
    kernel->context = context->handle;
    kernel->unselected = why_unselected(name, library);
    kernel->id = WIRE_NONE;
    kernel->change_count = handles_change_count(name);
    kernel->device = context->device;
    kernel->name = strdup(name);
    kernel->library = strdup(library);
    pthread_mutex_init(&kernel->lock, NULL);
    if (kernel->name && kernel->library && handles_set_kernel(function, kernel))
        return kernel;
    kernel_release(kernel);
    return NULL;
}

Kernel *kernel_copy_for_counting(const Kernel *kernel) {
    Kernel *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = (Kernel){.references = 1,
                     .id = kernel->id,
                     .name = strdup(kernel->name),
                     .device = kernel->device,
                     .function = kernel->function,
                     .context = kernel->context,
                     .registers = kernel->registers,
                     .change_count = kernel->change_count,
                     .is_counting_self = true};
    pthread_mutex_init(&copy->lock, NULL);
    if (copy->name)
        return copy;
    kernel_release(copy);
    return NULL;
}

static void announce(Kernel *kernel) {
    if (kernel->id != WIRE_NONE)
        return;
    WireKernel described = {.device = (uint32_t)kernel->device,
                            .registers = kernel->registers,
                            .static_shared_bytes =
                                attribute(kernel->function, CU_FUNC_SHARED_SIZE_BYTES),
                            .local_bytes = attribute(kernel->function, CU_FUNC_LOCAL_SIZE_BYTES)};
    pthread_mutex_lock(&kernel->lock);
    if (kernel->id == WIRE_NONE)
        kernel->id = session_announce_kernel(described, kernel->name, kernel->library);
    pthread_mutex_unlock(&kernel->lock);
}

static uint32_t placeholder(bool graph) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint32_t ids[] = {WIRE_NONE, WIRE_NONE};
    pthread_mutex_lock(&lock);
    if (ids[graph] == WIRE_NONE)
        ids[graph] =
            session_announce_kernel((WireKernel){0, WIRE_NONE, WIRE_NONE, WIRE_NONE, WIRE_NONE},
                                    graph ? "[CUDA graph]" : "[unknown kernel]", "");
    uint32_t id = ids[graph];
    pthread_mutex_unlock(&lock);
    return id;
}

void kernel_describe_launch(Kernel *kernel, WireLaunch *event) {
    event->shared_carveout = -1;
    if (kernel) {
        announce(kernel);
        unsigned now = *kernel->change_count + 1;
        if (kernel->described_at != now) {
            kernel->carveout =
                (int)attribute(kernel->function, CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT);
            kernel->described_at = now;
        }
        event->shared_carveout = kernel->carveout;
    }
    event->kernel = kernel ? kernel->id : placeholder(event->outcome == WIRE_GRAPH);
}

static Kernel *find_or_create(CUfunction launched, const Context *context) {
    static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
    Handle handle;
    if (!launched || !find_function(launched, context->handle, &handle))
        return NULL;
    if (handle.kernel)
        return handle.kernel;
    pthread_mutex_lock(&creation_lock);
    Kernel *kernel = !handles_find(handle.key, &handle) ? NULL
                     : handle.kernel                    ? handle.kernel
                                                        : create(&handle, context);
    pthread_mutex_unlock(&creation_lock);
    return kernel;
}

Kernel *kernel_find(CUfunction launched, const Context *context) {
    uint64_t epoch = handles_epoch();
    Kernel *kernel = kernel_memo_find(launched, context->handle, epoch);
    if (!kernel && (kernel = find_or_create(launched, context)))
        kernel_memo_add(launched, context->handle, epoch, kernel);
    return kernel;
}

void kernel_retain(Kernel *kernel) {
    kernel->references++;
}

void kernel_release(Kernel *kernel) {
    if (atomic_fetch_sub(&kernel->references, 1) != 1)
        return;
    if (kernel->counting_self)
        kernel_release(kernel->counting_self);
    interner_clear(&kernel->shapes);
    buffer_clear(&kernel->turns);
    kernel_clear_twin(kernel);
    free(kernel->name);
    free(kernel->library);
    free(kernel->unselected);
    free(kernel->refusal);
    free(kernel);
}

static void unload_twin(const Kernel *kernel) {
    CUcontext popped;
    if (kernel->twin_module && driver.cuCtxPushCurrent_v2(kernel->context) == CUDA_SUCCESS) {
        driver.cuModuleUnload(kernel->twin_module);
        driver.cuCtxPopCurrent_v2(&popped);
    }
}

void kernels_discard(Buffer *removed, bool context_lives) {
    for (size_t i = 0; i < BUFFER_COUNT(removed, Handle); i++) {
        Kernel *kernel = BUFFER_ITEMS(removed, Handle)[i].kernel;
        if (!kernel)
            continue;
        for (const Kernel *self = kernel; context_lives && self; self = self->counting_self)
            unload_twin(self);
        kernel_release(kernel);
    }
    handles_discard(removed);
}
