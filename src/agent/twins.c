/* Loading a kernel's twin, and keeping it like the original. */
#include "agent/clearance.h"
#include "agent/collector.h"
#include "agent/kernels.h"
#include "agent/origins.h"
#include "agent/outboxes.h"
#include "agent/rings.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "agent/tickets.h"
#include "cuda/driver.h"
#include "rewrite/anchors.h"

#include <stdlib.h>

/* What the program can set on a function. */
static const int mirrored_attributes[MIRRORED_ATTRIBUTES] = {
    CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

static bool find_variable(void *module, const char *name, uint64_t *address) {
    size_t size;
    return driver.cuModuleGetGlobal_v2(address, &size, module, name) == CUDA_SUCCESS;
}

static bool find_function(void *module, const char *name, uint64_t *address) {
    Buffer anchor = {0};
    buffer_append(&anchor, ANCHOR_PREFIX, strlen(ANCHOR_PREFIX));
    buffer_append_string(&anchor, name);
    CUdeviceptr variable;
    bool found = !anchor.failed && find_variable(module, (const char *)anchor.data, &variable) &&
                 stream_read_apart(address, variable, sizeof *address);
    buffer_clear(&anchor);
    return found;
}

static int compare_copies(const void *left, const void *right) {
    const ConstantCopy *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

/* Neighbours in both modules take one copy. */
static void merge_copies(Buffer *list) {
    ConstantCopy *copies = BUFFER_ITEMS(list, ConstantCopy);
    size_t count = BUFFER_COUNT(list, ConstantCopy), last = 0;
    if (!count)
        return;
    qsort(copies, count, sizeof *copies, compare_copies);
    for (size_t i = 1; i < count; i++) {
        uint64_t distance = copies[i].from - copies[last].from;
        if (copies[i].to - copies[last].to == distance && distance == copies[last].size)
            copies[last].size += copies[i].size;
        else
            copies[++last] = copies[i];
    }
    list->size = (last + 1) * sizeof *copies;
}

static bool plan_constant_copies(Kernel *kernel, CUmodule original, const Buffer *names,
                                 Status *status) {
    for (size_t at = 0; at < names->size; at += strlen((const char *)names->data + at) + 1) {
        const char *name = (const char *)names->data + at;
        ConstantCopy copy;
        size_t size;
        if (driver.cuModuleGetGlobal_v2(&copy.from, &copy.size, original, name) != CUDA_SUCCESS ||
            driver.cuModuleGetGlobal_v2(&copy.to, &size, kernel->twin_module, name) !=
                CUDA_SUCCESS ||
            size != copy.size)
            return status_fail(status, "its constant %s cannot be shared with a twin", name);
        buffer_append(&kernel->constant_copies, &copy, sizeof copy);
    }
    merge_copies(&kernel->constant_copies);
    return !kernel->constant_copies.failed || status_no_memory(status);
}

static int attribute(CUfunction function, int which) {
    int value = 0;
    driver.cuFuncGetAttribute(&value, which, function);
    return value;
}

static bool load(Kernel *kernel, const char *name, CUmodule original, Twin *twin, Status *status) {
    CUresult result = driver.cuModuleLoadData(&kernel->twin_module, twin->cubin.data);
    if (result != CUDA_SUCCESS)
        kernel->twin_module = NULL;
    else
        result = driver.cuModuleGetFunction(&kernel->twin_function, kernel->twin_module, name);
    if (result != CUDA_SUCCESS)
        return status_fail(status, "the driver refused its twin (%s)", driver_error_name(result));
    if (attribute(kernel->twin_function, CU_FUNC_SHARED_SIZE_BYTES) !=
        attribute(kernel->function, CU_FUNC_SHARED_SIZE_BYTES))
        return status_fail(status, "its twin would lay out shared memory differently");
    if (!plan_constant_copies(kernel, original, &twin->constant_names, status))
        return false;
    for (int i = 0; i < MIRRORED_ATTRIBUTES; i++)
        kernel->mirrored[i] = attribute(kernel->twin_function, mirrored_attributes[i]);
    kernel->table = twin->table;
    kernel->parameters = twin->parameters;
    kernel->formula = twin->formula;
    twin->formula = (Formula){0};
    kernel->description = twin->description;
    twin->description = (Buffer){0};
    kernel->uses_ring = twin->uses_ring;
    kernel->ring_counter = twin->ring_counter;
    kernel->model_sites = twin->model_sites;
    twin->model_sites = (Buffer){0};
    if (twin->gap && !kernel->gap)
        kernel->gap = strdup(twin->gap);
    return true;
}

static bool check_target(const Arch *arch, unsigned code_sm, Status *status) {
    return arch_runs_twins_for(arch, code_sm) ||
           status_fail(status,
                       "its code is for sm_%u, and the driver may adapt that to this sm_%u GPU; "
                       "compile it for sm_%u",
                       code_sm, arch->sm, arch->sm);
}

/* Without a ring there is no model, but all else can still be counted. */
static bool ask_for_ring(Kernel *kernel, const Settings *settings, TwinRequest *request,
                         Status *status) {
    if (!kernel->traces && !(request->tallies & TALLY_MODELLED))
        return true;
    if (rings_find(kernel->context, settings, &request->ring, status))
        return true;
    if (kernel->traces)
        return false;
    request->tallies &= ~TALLY_MODELLED;
    kernel->gap = strdup(status->message);
    return true;
}

static bool prepare(Kernel *kernel, Context *context, Status *status) {
    const Settings *settings = session_settings();
    Handle handle;
    CUmodule module;
    if (!settings)
        return status_fail(status, "warpmeter is no longer recording");
    if (!clearance_for_device(context->device, status) ||
        !origin_of(kernel->function, &handle, &module, status))
        return false;
    Mode mode = kernel->is_counting_self ? MODE_COUNT : settings->mode;
    kernel->stamps = mode == MODE_TIME;
    kernel->traces = mode == MODE_TRACE;
    kernel->arch = arch_find(context->sm);
    Cubin cubin;
    if (!collector_load(context, mode, status) ||
        !image_open_kernel(handle.image, context->sm, handle.name, kernel->registers, &cubin,
                           status))
        return false;
    TwinRequest request = {.tallies = kernel->stamps ? 0 : settings->tallies,
                           .style = placement_style_from_environment(),
                           .original = {find_variable, find_function, module},
                           .stamps = kernel->stamps,
                           .residence = kernel->stamps && settings->residence,
                           .trace = kernel->traces ? &settings->trace : NULL};
    Twin twin = {0};
    bool ready =
        check_target(kernel->arch, cubin.sm, status) &&
        ask_for_ring(kernel, settings, &request, status) &&
        twin_build(&cubin, cubin_find_kernel(&cubin, handle.name), &request, &twin, status) &&
        load(kernel, handle.name, module, &twin, status);
    kernel->approximated = cubin.bytes.data == handle.image->compiled.data && handle.image->linked;
    twin_clear(&twin);
    cubin_close(&cubin);
    return ready;
}

bool kernel_prepare_twin(Kernel *kernel, Context *context, CUstream stream, Status *status) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (tickets_why_stopped())
        return status_fail(status, "%s", tickets_why_stopped());
    if (kernel->state == TWIN_UNTRIED) {
        RELAXED_CAPTURE;
        if (!outboxes_await_idle(context, stream, status))
            return false;
        /* What it makes must outlive a green context that may be current. */
        CUcontext popped;
        if (driver.cuCtxPushCurrent_v2(context->handle) != CUDA_SUCCESS)
            return status_fail(status, "its context is gone");
        pthread_mutex_lock(&lock);
        if (kernel->state == TWIN_UNTRIED && prepare(kernel, context, status)) {
            kernel->state = TWIN_READY;
        } else if (kernel->state == TWIN_UNTRIED) {
            kernel->refusal = strdup(status->message);
            kernel->state = TWIN_REFUSED;
        }
        pthread_mutex_unlock(&lock);
        driver.cuCtxPopCurrent_v2(&popped);
    }
    return kernel->state == TWIN_READY ||
           status_fail(status, "%s", kernel->refusal ? kernel->refusal : "out of memory");
}

bool kernel_announce_twin(Kernel *kernel) {
    if (kernel->twin_announced)
        return false;
    pthread_mutex_lock(&kernel->lock);
    bool is_first = !kernel->twin_announced;
    if (kernel->description.data && kernel->traces) {
        BUFFER_ITEMS(&kernel->description, WireSites)->kernel = kernel->id;
        session_send(WIRE_SITES, buffer_span(&kernel->description), NULL);
    } else if (kernel->description.data && !kernel->stamps) {
        BUFFER_ITEMS(&kernel->description, WireCode)->kernel = kernel->id;
        session_send(WIRE_CODE, buffer_span(&kernel->description), NULL);
    }
    if (kernel->description.data && kernel->approximated) {
        Status notice;
        status_set(
            &notice,
            "%.300s was measured as the driver's linker compiles its PTX, which can differ a "
            "little from the code that runs unprofiled. Build it for this GPU to avoid that.",
            kernel->name);
        session_send(WIRE_NOTICE, (Span){0}, notice.message);
    }
    if (kernel->description.data && kernel->gap) {
        Status notice;
        status_set(&notice, "Some metrics of %.200s are unknown: %.250s.", kernel->name,
                   kernel->gap);
        session_send(WIRE_NOTICE, (Span){0}, notice.message);
    }
    buffer_clear(&kernel->description);
    kernel->twin_announced = true;
    pthread_mutex_unlock(&kernel->lock);
    return is_first;
}

static CUresult mirror_attributes(Kernel *kernel) {
    for (int i = 0; i < MIRRORED_ATTRIBUTES; i++) {
        int value = attribute(kernel->function, mirrored_attributes[i]);
        if (value == kernel->mirrored[i])
            continue;
        CUresult result =
            driver.cuFuncSetAttribute(kernel->twin_function, mirrored_attributes[i], value);
        if (result != CUDA_SUCCESS)
            return result;
        kernel->mirrored[i] = value;
    }
    Handle handle;
    if (!handles_find(kernel->function, &handle) ||
        handle.cache_config == kernel->mirrored_cache_config)
        return CUDA_SUCCESS;
    kernel->mirrored_cache_config = handle.cache_config;
    return driver.cuFuncSetCacheConfig(kernel->twin_function, handle.cache_config);
}

CUresult kernel_mirror_attributes(Kernel *kernel, bool anyway) {
    unsigned now = *kernel->change_count + 1;
    if (!anyway && kernel->mirrored_at == now)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&kernel->lock);
    CUresult result = mirror_attributes(kernel);
    if (result == CUDA_SUCCESS)
        kernel->mirrored_at = now;
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

CUresult kernel_copy_constants(const Kernel *kernel, CUstream stream) {
    const ConstantCopy *copies = BUFFER_ITEMS(&kernel->constant_copies, ConstantCopy);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0;
         result == CUDA_SUCCESS && i < BUFFER_COUNT(&kernel->constant_copies, ConstantCopy); i++)
        result = driver.cuMemcpyDtoDAsync_v2(copies[i].to, copies[i].from, copies[i].size, stream);
    return result;
}

void kernel_clear_twin(Kernel *kernel) {
    formula_clear(&kernel->formula);
    buffer_clear(&kernel->constant_copies);
    buffer_clear(&kernel->model_sites);
    buffer_clear(&kernel->description);
    free(kernel->gap);
}
