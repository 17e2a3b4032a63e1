/* The entry points that allocate and free. */
#include "fake.h"

enum {
    PITCH_STEP = 512,
    FILLING = 0xa5 /* nothing may rely on new memory being zero */
};

static CUresult allocate(void *address, size_t size, MemoryKind kind) {
    if (!size)
        return ERROR_INVALID_VALUE;
    if (size > DEVICE_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *memory = memset(memory_add_kind(size, kind), FILLING, size);
    memcpy(address, &memory, sizeof memory);
    return CUDA_SUCCESS;
}

static CUresult allocate_now(const char *call, void *address, size_t size, MemoryKind kind) {
    CUresult result = allocate(address, size, kind);
    return result ? result : forbid_in_capture(call);
}

static CUresult free_now(const char *call, void *memory) {
    streams_wait();
    if (memory && !memory_is_known(memory))
        return ERROR_INVALID_VALUE;
    if (memory)
        memory_remove(memory);
    return forbid_in_capture(call);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    ENTER_CONTEXT();
    return allocate_now(__func__, address, size, MEMORY_DEVICE);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned element_size) {
    ENTER_CONTEXT();
    *pitch = round_up(width, PITCH_STEP);
    return allocate_now(__func__, address, element_size ? *pitch * height : 0, MEMORY_DEVICE);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    ENTER_CONTEXT();
    return allocate_now(__func__, address, flags ? size : 0, MEMORY_MANAGED);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER_CONTEXT();
    return free_now(__func__, (void *)address);
}

CUresult cuMemAllocHost_v2(void **memory, size_t size) {
    ENTER_CONTEXT();
    return allocate_now(__func__, memory, size, MEMORY_PINNED);
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    ENTER_CONTEXT();
    (void)flags;
    return allocate_now(__func__, memory, size, MEMORY_PINNED);
}

CUresult cuMemFreeHost(void *memory) {
    ENTER_CONTEXT();
    return free_now(__func__, memory);
}

/* A pool never gives memory back, so nothing need be done in stream order. */
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    ENTER_CONTEXT();
    (void)stream;
    return allocate(address, size, MEMORY_POOLED);
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size, CUstream stream) {
    return cuMemAllocAsync(address, size, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    return pool ? cuMemAllocAsync(address, size, stream) : ERROR_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                      CUstream stream) {
    return cuMemAllocFromPoolAsync(address, size, pool, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    ENTER_CONTEXT();
    (void)stream;
    return memory_is_known((void *)address) ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) {
    return cuMemFreeAsync(address, stream);
}

/* Mappings are only booked: they cannot be read or written. */
static struct {
    CUdeviceptr address;
    uint64_t handle;
} mappings[16];
static uint64_t last_handle;

CUresult cuMemCreate(uint64_t *handle, size_t size, const AllocationProperties *properties,
                     uint64_t flags) {
    ENTER();
    *handle = ++last_handle;
    return size && properties && !flags ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuMemRelease(uint64_t handle) {
    ENTER();
    return handle && handle <= last_handle ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, uint64_t handle,
                  uint64_t flags) {
    ENTER();
    for (size_t i = 0; i < COUNT_OF(mappings) && size && !offset && !flags; i++) {
        if (!mappings[i].handle) {
            mappings[i].address = address;
            mappings[i].handle = handle;
            return CUDA_SUCCESS;
        }
    }
    return ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    ENTER();
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        if (mappings[i].address - address < size)
            mappings[i].handle = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(uint64_t *handle, void *address) {
    ENTER();
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        if (mappings[i].handle && mappings[i].address == (CUdeviceptr)address) {
            *handle = mappings[i].handle;
            return CUDA_SUCCESS;
        }
    }
    return ERROR_INVALID_VALUE;
}

/* Of floats only. An array and its elements are one allocation. */
CUresult cuArray3DCreate_v2(CUarray *array, const ArrayShape *shape) {
    ENTER_CONTEXT();
    size_t element_bytes = sizeof(float) * shape->channels;
    size_t size = element_bytes * shape->width * (shape->height ? shape->height : 1) *
                  (shape->depth ? shape->depth : 1);
    if (shape->format != CU_AD_FORMAT_FLOAT)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult result = allocate_now(__func__, array, sizeof **array + size, MEMORY_DEVICE);
    if (!result)
        **array = (struct CUarray_st){*shape, element_bytes};
    return result;
}

CUresult cuArrayCreate_v2(CUarray *array, const ArrayShape2D *shape) {
    return cuArray3DCreate_v2(
        array, &(ArrayShape){shape->width, shape->height, 0, shape->format, shape->channels, 0});
}

CUresult cuArray3DGetDescriptor_v2(ArrayShape *shape, CUarray array) {
    ENTER();
    *shape = array->shape;
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray array) {
    ENTER_CONTEXT();
    return free_now(__func__, array);
}
