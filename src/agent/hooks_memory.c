/* The hooks on allocating and freeing memory. */
#include "agent/allocations.h"
#include "agent/calls.h"
#include "agent/contexts.h"
#include "agent/hooks.h"
#include "agent/streams.h"

static bool watches(const Hook *hook) {
    return hook->active && allocations_are_watched();
}

static bool succeeded(const Hook *hook, CUresult result) {
    if (!watches(hook) || result != CUDA_SUCCESS)
        return false;
    calls_stop_clock();
    return true;
}

static void add_in_context(Naming naming, uint64_t name, uint64_t bytes, WireMemory memory) {
    const Context *context = context_current();
    if (!context)
        return;
    Place place = {memory, memory == WIRE_MEMORY_PINNED ? WIRE_NONE : (uint32_t)context->device};
    allocations_add(naming, name, bytes, place, context->handle);
}

static Allocation *before_free(const Hook *hook, Naming naming, uint64_t name) {
    return watches(hook) ? allocations_take(naming, name) : NULL;
}

static CUresult after_free(const Hook *hook, Allocation *taken, CUresult result) {
    allocations_settle(taken, succeeded(hook, result));
    return result;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    HOOK(hook);
    CUresult result = driver.cuMemAlloc_v2(address, size);
    if (succeeded(&hook, result))
        add_in_context(BY_ADDRESS, *address, size, WIRE_MEMORY_DEVICE);
    return result;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned element_size) {
    HOOK(hook);
    CUresult result = driver.cuMemAllocPitch_v2(address, pitch, width, height, element_size);
    if (succeeded(&hook, result))
        add_in_context(BY_ADDRESS, *address, *pitch * height, WIRE_MEMORY_DEVICE);
    return result;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    HOOK(hook);
    CUresult result = driver.cuMemAllocManaged(address, size, flags);
    if (succeeded(&hook, result) && size)
        add_in_context(BY_ADDRESS, *address, size, WIRE_MEMORY_MANAGED);
    return result;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_ADDRESS, address);
    return after_free(&hook, taken, driver.cuMemFree_v2(address));
}

CUresult cuMemAllocHost_v2(void **memory, size_t size) {
    HOOK(hook);
    CUresult result = driver.cuMemAllocHost_v2(memory, size);
    if (succeeded(&hook, result) && size)
        add_in_context(BY_ADDRESS, (uintptr_t)*memory, size, WIRE_MEMORY_PINNED);
    return result;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    HOOK(hook);
    CUresult result = driver.cuMemHostAlloc(memory, size, flags);
    if (succeeded(&hook, result) && size)
        add_in_context(BY_ADDRESS, (uintptr_t)*memory, size, WIRE_MEMORY_PINNED);
    return result;
}

CUresult cuMemFreeHost(void *memory) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_ADDRESS, (uintptr_t)memory);
    return after_free(&hook, taken, driver.cuMemFreeHost(memory));
}

/* A pool's memory outlives contexts. What is allocated during a capture is the graph's. */
static CUresult allocated_in_stream(const Hook *hook, CUresult result, const CUdeviceptr *address,
                                    size_t size, CUstream stream) {
    if (!succeeded(hook, result) || !size || !stream_runs_now(stream))
        return result;
    Place place = place_of_address(*address);
    const Context *context;
    /* The driver need not know the address until the stream gets there. */
    if (place.memory < WIRE_MEMORY_PINNED && (context = context_current()))
        place = (Place){WIRE_MEMORY_DEVICE, (uint32_t)context->device};
    if (place.memory >= WIRE_MEMORY_PINNED)
        allocations_add(BY_ADDRESS, *address, size, place, NULL);
    return result;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    HOOK(hook);
    return allocated_in_stream(&hook, driver.cuMemAllocAsync(address, size, stream), address, size,
                               stream_explicit(stream, false));
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size, CUstream stream) {
    HOOK(hook);
    return allocated_in_stream(&hook, driver.cuMemAllocAsync_ptsz(address, size, stream), address,
                               size, stream_explicit(stream, true));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    HOOK(hook);
    return allocated_in_stream(&hook, driver.cuMemAllocFromPoolAsync(address, size, pool, stream),
                               address, size, stream_explicit(stream, false));
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                      CUstream stream) {
    HOOK(hook);
    return allocated_in_stream(&hook,
                               driver.cuMemAllocFromPoolAsync_ptsz(address, size, pool, stream),
                               address, size, stream_explicit(stream, true));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_ADDRESS, address);
    return after_free(&hook, taken, driver.cuMemFreeAsync(address, stream));
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_ADDRESS, address);
    return after_free(&hook, taken, driver.cuMemFreeAsync_ptsz(address, stream));
}

CUresult cuMemCreate(uint64_t *handle, size_t size, const AllocationProperties *properties,
                     uint64_t flags) {
    HOOK(hook);
    CUresult result = driver.cuMemCreate(handle, size, properties, flags);
    if (succeeded(&hook, result)) {
        Place place = {WIRE_MEMORY_PINNED, WIRE_NONE};
        if (properties->location_type == CU_MEM_LOCATION_TYPE_DEVICE)
            place = (Place){WIRE_MEMORY_DEVICE, context_device_id(properties->location)};
        allocations_add(BY_HANDLE, *handle, size, place, NULL);
    }
    return result;
}

CUresult cuMemRetainAllocationHandle(uint64_t *handle, void *address) {
    HOOK(hook);
    CUresult result = driver.cuMemRetainAllocationHandle(handle, address);
    if (succeeded(&hook, result))
        allocations_retain(*handle);
    return result;
}

CUresult cuMemRelease(uint64_t handle) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_HANDLE, handle);
    return after_free(&hook, taken, driver.cuMemRelease(handle));
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, uint64_t handle,
                  uint64_t flags) {
    HOOK(hook);
    CUresult result = driver.cuMemMap(address, size, offset, handle, flags);
    if (succeeded(&hook, result))
        allocations_map(handle, address, size);
    return result;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    HOOK(hook);
    Allocation *taken = watches(&hook) ? allocations_take_mappings(address, size) : NULL;
    return after_free(&hook, taken, driver.cuMemUnmap(address, size));
}

/* By its elements: the driver does not tell its padding. */
static void add_array(CUarray array, ArrayShape shape) {
    uint64_t elements =
        shape.width * (shape.height ? shape.height : 1) * (shape.depth ? shape.depth : 1);
    if (!(shape.flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)))
        add_in_context(BY_ARRAY, (uintptr_t)array, elements * array_element_bytes(&shape),
                       WIRE_MEMORY_ARRAY);
}

CUresult cuArrayCreate_v2(CUarray *array, const ArrayShape2D *shape) {
    HOOK(hook);
    CUresult result = driver.cuArrayCreate_v2(array, shape);
    if (succeeded(&hook, result))
        add_array(*array,
                  (ArrayShape){shape->width, shape->height, 0, shape->format, shape->channels, 0});
    return result;
}

CUresult cuArray3DCreate_v2(CUarray *array, const ArrayShape *shape) {
    HOOK(hook);
    CUresult result = driver.cuArray3DCreate_v2(array, shape);
    if (succeeded(&hook, result))
        add_array(*array, *shape);
    return result;
}

CUresult cuArrayDestroy(CUarray array) {
    HOOK(hook);
    Allocation *taken = before_free(&hook, BY_ARRAY, (uintptr_t)array);
    return after_free(&hook, taken, driver.cuArrayDestroy(array));
}
