#include "agent/contexts.h"

#include "agent/allocations.h"
#include "agent/event_timers.h"
#include "agent/faults.h"
#include "agent/kernels.h"
#include "agent/markers.h"
#include "agent/outboxes.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "arch/arch.h"
#include "cuda/device.h"
#include "cuda/driver.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    CUcontext primary;
    int references;
    bool announced;
} Device;

typedef struct {
    CUgreenCtx handle;
    CUdevice device;
} Green;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context *contexts;
static _Atomic uint64_t epoch;
static Device devices[MAX_DEVICES];
static Buffer greens;

static bool is_device(CUdevice device) {
    return device >= 0 && device < MAX_DEVICES;
}

/* CUDA 10.2 has no attribute for it. On the GPUs that it knows, it is half the warps. */
static uint32_t max_blocks_per_sm(CUdevice device) {
    uint32_t told = device_attribute(device, CU_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    uint32_t threads = device_attribute(device, CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR);
    return told ? told : threads / (2 * WARP_SIZE);
}

static void announce_device(CUdevice device) {
    if (devices[device].announced)
        return;
    devices[device].announced = true;
    char name[256] = "";
    driver.cuDeviceGetName(name, sizeof name - 1, device);
    WireDevice described = {
        (uint32_t)device,
        device_sm(device),
        device_attribute(device, CU_DEVICE_MULTIPROCESSOR_COUNT),
        device_attribute(device, CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR),
        max_blocks_per_sm(device),
        device_attribute(device, CU_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        device_attribute(device, CU_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        device_attribute(device, CU_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
    session_send(WIRE_DEVICE, SESSION_SPAN(described), name);
    WireSpeeds speeds = {(uint32_t)device,
                         device_attribute(device, CU_DEVICE_CLOCK_RATE),
                         device_attribute(device, CU_DEVICE_MEMORY_CLOCK_RATE),
                         device_attribute(device, CU_DEVICE_GLOBAL_MEMORY_BUS_WIDTH),
                         device_attribute(device, CU_DEVICE_L2_CACHE_SIZE),
                         device_attribute(device, CU_DEVICE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
                         device_attribute(device, CU_DEVICE_INTEGRATED)};
    session_send(WIRE_SPEEDS, SESSION_SPAN(speeds), NULL);
}

static Context **link_to(CUcontext handle) {
    Context **link = &contexts;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static Context *create(CUcontext handle, unsigned long long id) {
    CUdevice device;
    if (driver.cuCtxGetDevice(&device) != CUDA_SUCCESS || !is_device(device))
        return NULL;
    announce_device(device);
    Context *context = malloc(sizeof *context);
    if (context)
        *context = (Context){.handle = handle, .id = id, .device = device, .sm = device_sm(device)};
    return context;
}

Context *context_get(CUcontext handle) {
    unsigned long long id = 0;
    driver.cuCtxGetId(handle, &id);
    pthread_mutex_lock(&lock);
    Context **link = link_to(handle);
    if (*link && (*link)->id != id) {
        /* It was destroyed unseen, and the driver has reused its handle. */
        pthread_mutex_unlock(&lock);
        context_forget(handle);
        pthread_mutex_lock(&lock);
        link = link_to(handle);
    }
    if (!*link)
        *link = create(handle, id);
    Context *context = *link;
    pthread_mutex_unlock(&lock);
    return context;
}

Context *context_current(void) {
    CUcontext handle = stream_current_context();
    return handle ? context_get(handle) : NULL;
}

uint32_t context_device_id(CUdevice device) {
    if (!is_device(device))
        return WIRE_NONE;
    pthread_mutex_lock(&lock);
    announce_device(device);
    pthread_mutex_unlock(&lock);
    return (uint32_t)device;
}

uint64_t contexts_epoch(void) {
    return epoch;
}

void context_drain(CUcontext handle) {
    if (!handle)
        return;
    outboxes_drain(handle);
    event_timers_drain(handle);
}

void context_forget(CUcontext handle) {
    if (!handle)
        return;
    outboxes_close(handle);
    event_timers_close(handle);
    markers_close(handle);
    faults_close(handle);
    allocations_drop_context(handle);
    Buffer removed = {0};
    handles_remove(NULL, handle, &removed);
    kernels_discard(&removed, false);
    pthread_mutex_lock(&lock);
    Context **link = link_to(handle), *context = *link;
    if (context)
        *link = context->next;
    pthread_mutex_unlock(&lock);
    epoch++;
    free(context);
}

void context_retained_primary(CUdevice device, CUcontext handle) {
    if (!is_device(device))
        return;
    pthread_mutex_lock(&lock);
    devices[device].primary = handle;
    devices[device].references++;
    pthread_mutex_unlock(&lock);
}

CUcontext context_primary(CUdevice device) {
    pthread_mutex_lock(&lock);
    CUcontext primary = is_device(device) ? devices[device].primary : NULL;
    pthread_mutex_unlock(&lock);
    return primary;
}

bool context_releasing_primary(CUdevice device) {
    pthread_mutex_lock(&lock);
    if (is_device(device) && devices[device].references > 0)
        devices[device].references--;
    bool last = is_device(device) && devices[device].references == 0;
    pthread_mutex_unlock(&lock);
    return last;
}

void context_add_green(CUgreenCtx green, CUdevice device) {
    pthread_mutex_lock(&lock);
    BUFFER_PUSH(&greens, Green, green, device);
    pthread_mutex_unlock(&lock);
}

bool context_take_green(CUgreenCtx green, CUdevice *device) {
    pthread_mutex_lock(&lock);
    Green *all = BUFFER_ITEMS(&greens, Green);
    size_t count = BUFFER_COUNT(&greens, Green), at = 0;
    while (at < count && all[at].handle != green)
        at++;
    if (at < count) {
        *device = all[at].device;
        all[at] = all[count - 1];
        greens.size -= sizeof *all;
    }
    pthread_mutex_unlock(&lock);
    return at < count;
}
