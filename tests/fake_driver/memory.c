/* Device memory, which is host memory, and the record of what the GPU may touch. */
#include "fake.h"

#include <stdlib.h>

typedef struct {
    uint8_t *start;
    size_t size;
    CUcontext context;
    bool is_host;
} Region;

static Region regions[256];

static void add_region(void *start, size_t size, bool is_host) {
    for (size_t i = 0; i < COUNT_OF(regions) && start; i++) {
        if (!regions[i].start) {
            regions[i] = (Region){start, size, current_context(), is_host};
            return;
        }
    }
    abort();
}

static void drop_region(Region *region) {
    if (!region->is_host)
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

void *memory_add(size_t size) {
    void *memory = calloc(1, size);
    add_region(memory, size, false);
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

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    ENTER_CONTEXT();
    if (!size)
        return ERROR_INVALID_VALUE;
    /* Nothing may rely on new memory being zero. */
    *address = (CUdeviceptr)memset(memory_add(size), 0xa5, size);
    return forbid_in_capture(__func__);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER_CONTEXT();
    streams_wait();
    if (address)
        memory_remove((void *)address);
    return forbid_in_capture(__func__);
}

CUresult cuMemHostRegister_v2(void *memory, size_t size, unsigned flags) {
    ENTER_CONTEXT();
    if (!(flags & CU_MEMHOSTREGISTER_DEVICEMAP) || find_region(memory, 0))
        return ERROR_INVALID_VALUE;
    add_region(memory, size, true);
    return forbid_in_capture(__func__);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags) {
    ENTER_CONTEXT();
    *address = (CUdeviceptr)memory;
    return !flags && find_region(memory, 0) ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}

typedef struct {
    CUdeviceptr to, from; /* without `from`, the bytes are those of `value` */
    size_t size;
    uint64_t value;
} Transfer;

static void transfer(const void *argument) {
    const Transfer *job = argument;
    uint8_t *to = memory_at(job->to, job->size);
    if (to && job->from && memory_at(job->from, job->size))
        memcpy(to, (void *)job->from, job->size);
    for (size_t i = 0; to && !job->from && i < job->size; i++)
        to[i] = (uint8_t)(job->value >> i % 8 * 8);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t size, CUstream stream) {
    ENTER_CONTEXT();
    Transfer job = {address, 0, size, value * 0x0101010101010101u};
    return stream_add(stream, transfer, &job, sizeof job);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER_CONTEXT();
    Transfer job = {to, from, size, 0};
    return stream_add(stream, transfer, &job, sizeof job);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    ENTER_CONTEXT();
    Transfer job = {to, 0, size, 0};
    if (size > sizeof job.value)
        return CUDA_ERROR_NOT_SUPPORTED;
    memcpy(&job.value, from, size);
    return stream_add(stream, transfer, &job, sizeof job);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
    ENTER_CONTEXT();
    streams_wait();
    if (fault)
        return fault;
    if (!memory_at(from, size))
        return ERROR_INVALID_VALUE;
    memcpy(to, (void *)from, size);
    return forbid_in_capture(__func__);
}
