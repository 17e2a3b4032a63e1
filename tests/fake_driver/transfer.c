/* Every form of copy and memset. Each takes at least TRANSFER_NS. */
#include "fake.h"

#include <stdlib.h>

typedef struct {
    uint8_t *start;
    size_t pitch, layer_pitch;
} End;

typedef struct {
    End to, from; /* without `from`, the bytes are those of `value`, or those that follow */
    size_t width, height, depth;
    uint32_t value;
    bool is_staged;
    uint8_t staged[];
} Transfer;

static uint8_t *row_of(End end, const Transfer *job, size_t row) {
    return end.start + row / job->height * end.layer_pitch + row % job->height * end.pitch;
}

static void run(const void *argument) {
    const Transfer *job = argument;
    take_time(TRANSFER_NS);
    for (size_t row = 0; row < job->height * job->depth; row++) {
        uint8_t *to = row_of(job->to, job, row);
        if (job->is_staged)
            memcpy(to, job->staged + row * job->width, job->width);
        else if (job->from.start)
            memmove(to, row_of(job->from, job, row), job->width);
        else
            for (size_t i = 0; i < job->width; i++)
                to[i] = (uint8_t)(job->value >> i % 4 * 8);
    }
}

/* Pageable memory is read before the call returns, and written before it does. */
static CUresult submit(const char *call, Transfer job, CUstream stream) {
    bool is_async = strstr(call, "Async"), per_thread = strstr(call, "_pt");
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    size_t rows = job.height * job.depth, bytes = rows * job.width;
    if (!bytes || fault)
        return fault;
    if (!job.to.start)
        return ERROR_INVALID_VALUE;
    bool is_memset = !job.from.start, to_pageable = !memory_is_known(job.to.start);
    if (is_memset && !memory_at((CUdeviceptr)job.to.start, job.width))
        return ERROR_INVALID_VALUE;
    journal("transfer", "\"call\": \"%s\", \"bytes\": %zu, \"stream\": %u", call, bytes,
            stream_id(stream));
    bool blocks = !is_memset && (!is_async || to_pageable);
    if (blocks && !is_async && !per_thread)
        streams_wait();
    job.is_staged = !is_memset && !blocks && !memory_is_known(job.from.start);
    size_t size = sizeof job + (job.is_staged ? bytes : 0);
    Transfer *whole = malloc(size);
    if (!whole)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *whole = job;
    for (size_t row = 0; job.is_staged && row < rows; row++)
        memcpy(whole->staged + row * job.width, row_of(job.from, &job, row), job.width);
    CUresult result = stream_is_capturing(stream)
                          ? graph_add_work(stream_capture(stream), is_memset, run, whole, size)
                          : stream_add(stream, run, whole, size);
    free(whole);
    if (result || !blocks)
        return result;
    stream_wait(stream);
    return fault ? fault : forbid_in_capture(call);
}

static Transfer line(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return (Transfer){{(uint8_t *)to, 0, 0}, {(uint8_t *)from, 0, 0}, size, 1, .depth = 1};
}

static CUdeviceptr in(CUarray array, size_t offset) {
    return (CUdeviceptr)array->bytes + offset;
}

static Transfer fill(CUdeviceptr to, size_t pitch, uint32_t value, size_t value_size, size_t width,
                     size_t height) {
    uint32_t repeat = value_size == 1 ? 0x01010101 : value_size == 2 ? 0x00010001 : 1;
    return (Transfer){
        .to = {(uint8_t *)to, pitch, 0}, .width = width * value_size, height, 1, value * repeat};
}

static End end_3d(CopyEnd3D end) {
    CUdeviceptr start = end.memory_type == CU_MEMORYTYPE_HOST ? (uintptr_t)end.host : end.device;
    if (end.memory_type == CU_MEMORYTYPE_ARRAY) {
        start = in(end.array, 0);
        end.pitch = end.array->shape.width * end.array->element_bytes;
        end.height = end.array->shape.height;
    }
    start += end.x_bytes + (end.y + end.z * end.height) * end.pitch;
    return (End){(uint8_t *)start, end.pitch, end.pitch * end.height};
}

static End end_2d(CopyEnd2D end) {
    return end_3d((CopyEnd3D){end.x_bytes, end.y, 0, 0, end.memory_type, end.host, end.device,
                              end.array, NULL, end.pitch, 0});
}

static Transfer plane(const Copy2D *copy) {
    return (Transfer){end_2d(copy->to), end_2d(copy->from), copy->width_bytes, copy->height,
                      .depth = 1};
}

static Transfer box(const Copy3D *copy) {
    return (Transfer){end_3d(copy->to), end_3d(copy->from), copy->width_bytes, copy->height,
                      .depth = copy->depth};
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators */
#define DEFINE(symbol, stream, job, ...)                                                           \
    CUresult symbol(__VA_ARGS__) {                                                                 \
        ENTER_CONTEXT();                                                                           \
        return submit(__func__, job, stream);                                                      \
    }
#define BLOCKING(symbol, ...)                                                                      \
    DEFINE(symbol, NULL, __VA_ARGS__) DEFINE(symbol##_ptds, NULL, __VA_ARGS__)
#define BOTH(blocking, async, ...)                                                                 \
    BLOCKING(blocking, __VA_ARGS__)                                                                \
    DEFINE(async, stream, __VA_ARGS__, CUstream stream)                                            \
    DEFINE(async##_ptsz, stream, __VA_ARGS__, CUstream stream)

/* clang-format off */
#define MEMSETS(bits, Value)                                                                       \
    BOTH(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, fill(to, 0, value, sizeof value, count, 1), \
         CUdeviceptr to, Value value, size_t count)                                                \
    BOTH(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,                                         \
         fill(to, pitch, value, sizeof value, width, height),                                      \
         CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height)
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

BOTH(cuMemcpy, cuMemcpyAsync, line(to, from, size), CUdeviceptr to, CUdeviceptr from, size_t size)
BOTH(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, line(to, (uintptr_t)from, size),
     CUdeviceptr to, const void *from, size_t size)
BOTH(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, line((uintptr_t)to, from, size),
     void *to, CUdeviceptr from, size_t size)
BOTH(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, line(to, from, size),
     CUdeviceptr to, CUdeviceptr from, size_t size)
BOTH(cuMemcpyPeer, cuMemcpyPeerAsync, line(to_context && from_context ? to : 0, from, size),
     CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size)
BOTH(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, line(in(to, to_offset), (uintptr_t)from, size),
     CUarray to, size_t to_offset, const void *from, size_t size)
BOTH(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, line((uintptr_t)to, in(from, from_offset), size),
     void *to, CUarray from, size_t from_offset, size_t size)
BLOCKING(cuMemcpyDtoA_v2, line(in(to, to_offset), from, size),
         CUarray to, size_t to_offset, CUdeviceptr from, size_t size)
BLOCKING(cuMemcpyAtoD_v2, line(to, in(from, from_offset), size),
         CUdeviceptr to, CUarray from, size_t from_offset, size_t size)
BLOCKING(cuMemcpyAtoA_v2, line(in(to, to_offset), in(from, from_offset), size),
         CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size)
BOTH(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, plane(copy), const Copy2D *copy)
BLOCKING(cuMemcpy2DUnaligned_v2, plane(copy), const Copy2D *copy)
BOTH(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, box(copy), const Copy3D *copy)
BOTH(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, box(copy), const Copy3D *copy)
/* clang-format on */

static CUresult batch(const char *call, BATCH_PARAMETERS, size_t *failed, CUstream stream) {
    CUresult result = attributes && attribute_starts && attribute_count ? 0 : ERROR_INVALID_VALUE;
    for (size_t i = 0; !result && i < count; i++)
        result = submit(call, line(to[i], from[i], sizes[i]), stream);
    if (failed)
        *failed = SIZE_MAX;
    return result;
}

/* Only whole rows from the start, packed tightly. */
static CUresult batch_3d(const char *call, size_t count, const BatchCopy3D *copies, size_t *failed,
                         uint64_t flags, CUstream stream) {
    CUresult result = flags ? ERROR_INVALID_VALUE : CUDA_SUCCESS;
    for (const BatchCopy3D *copy = copies; !result && copy < copies + count; copy++) {
        const BatchOperand *operands[] = {&copy->to, &copy->from};
        CUdeviceptr starts[2];
        size_t element_bytes = 1;
        for (size_t i = 0; i < 2; i++) {
            bool is_array = operands[i]->type == CU_MEMCPY_OPERAND_TYPE_ARRAY;
            starts[i] = is_array ? in(operands[i]->array, 0) : operands[i]->address;
            element_bytes = is_array ? operands[i]->array->element_bytes : element_bytes;
        }
        size_t size = element_bytes * copy->width * copy->height * copy->depth;
        result = submit(call, line(starts[0], starts[1], size), stream);
    }
    if (failed)
        *failed = SIZE_MAX;
    return result;
}

#define DEFINE_BATCH(symbol, result, ...)                                                          \
    CUresult symbol(__VA_ARGS__, CUstream stream) {                                                \
        ENTER_CONTEXT();                                                                           \
        return result;                                                                             \
    }
#define BATCHES(symbol, ...)                                                                       \
    DEFINE_BATCH(symbol, __VA_ARGS__) DEFINE_BATCH(symbol##_ptsz, __VA_ARGS__)
#define BATCH(failed)                                                                              \
    batch(__func__, to, from, sizes, count, attributes, attribute_starts, attribute_count, failed, \
          stream)
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
BATCHES(cuMemcpyBatchAsync, BATCH(failed), BATCH_PARAMETERS, size_t *failed)
BATCHES(cuMemcpyBatchAsync_v2, BATCH(NULL), BATCH_PARAMETERS)
BATCHES(cuMemcpy3DBatchAsync, batch_3d(__func__, count, copies, failed, flags, stream),
        size_t count, BatchCopy3D *copies, size_t *failed, uint64_t flags)
BATCHES(cuMemcpy3DBatchAsync_v2, batch_3d(__func__, count, copies, NULL, flags, stream),
        size_t count, BatchCopy3D *copies, uint64_t flags)
/* clang-format on */
