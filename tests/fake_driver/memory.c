/* Device memory, which is host memory, and the record of what the GPU may touch. */
#include "fake.h"

#include <stdlib.h>

typedef struct {
    uint8_t *start;
    size_t size;
    CUcontext context;
    CUdevice device;
    MemoryKind kind;
} Region;

static Region regions[256];

static void add_region(void *start, size_t size, MemoryKind kind) {
    CUcontext context = current_context();
    for (size_t i = 0; i < COUNT_OF(regions) && start; i++) {
        if (!regions[i].start) {
            regions[i] = (Region){start, size, kind == MEMORY_POOLED ? NULL : context,
                                  context ? context->device : 0, kind};
            return;
        }
    }
    abort();
}

static void drop_region(Region *region) {
    if (region->kind != MEMORY_REGISTERED)
        free(region->start);
    *region = (Region){0};
}

static Region *find_region(const void *start, size_t size) {
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        uintptr_t offset = (uintptr_t)start - (uintptr_t)regions[i].start;
        if (offset < regions[i].size && size <= regions[i].size - offset)
            return &regions[i];
    }
    return NULL;
}

bool memory_is_known(const void *address) {
    return find_region(address, 0);
}

void *memory_registered(CUcontext context, size_t nth, size_t *size) {
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        if (regions[i].kind == MEMORY_REGISTERED && regions[i].context == context && !nth--) {
            *size = regions[i].size;
            return regions[i].start;
        }
    }
    return NULL;
}

void *memory_add(size_t size) {
    return memory_add_kind(size, MEMORY_DEVICE);
}

void *memory_add_kind(size_t size, MemoryKind kind) {
    void *memory = calloc(1, size);
    add_region(memory, size, kind);
    return memory;
}

void memory_remove(void *memory) {
    Region *region = find_region(memory, 0);
    if (region && region->start == memory)
        drop_region(region);
    else
        misuse(ERROR_INVALID_VALUE, "released memory that was not held");
}

void memory_drop_context(CUcontext context) {
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        if (regions[i].context == context)
            drop_region(&regions[i]);
}

void *memory_at(CUdeviceptr address, size_t size) {
    if (find_region((void *)address, size))
        return (void *)address;
    misuse(ERROR_INVALID_VALUE, "the GPU touched memory that is not its own");
    return NULL;
}

CUresult cuMemHostRegister_v2(void *memory, size_t size, unsigned flags) {
    ENTER_CONTEXT();
    if (!(flags & CU_MEMHOSTREGISTER_DEVICEMAP) || find_region(memory, 0))
        return ERROR_INVALID_VALUE;
    add_region(memory, size, MEMORY_REGISTERED);
    return forbid_in_capture(__func__);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags) {
    ENTER_CONTEXT();
    *address = (CUdeviceptr)memory;
    return !flags && find_region(memory, 0) ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttributes(unsigned count, int *which, void **values, CUdeviceptr address) {
    ENTER();
    const Region *region = find_region((void *)address, 0);
    int type = !region                         ? 0
               : region->kind >= MEMORY_PINNED ? CU_MEMORYTYPE_HOST
                                               : CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < count; i++) {
        if (which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(int *)values[i] = type;
        else if (which[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(int *)values[i] = region && region->kind == MEMORY_MANAGED;
        else if (which[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = region ? region->device : -2;
        else
            return ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}
