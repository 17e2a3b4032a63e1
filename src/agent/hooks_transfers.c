/* The hooks on every form of copy and memset. */
#include "agent/batches.h"
#include "agent/calls.h"
#include "agent/hooks.h"
#include "agent/streams.h"
#include "agent/transfers.h"

/* A transfer is recorded if its call is, and it is not being captured. */
static bool is_wanted(const Hook *hook, CUstream stream) {
    return hook->timing && calls_current() && stream_runs_now(stream);
}

static CUresult returned(const Hook *hook, CUresult result, bool has_waited) {
    if (hook->timing && has_waited && result == CUDA_SUCCESS)
        batches_after_wait();
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators and lists */
#define DEFINE(symbol, parameters, arguments, description, on_stream, waits)                       \
    CUresult symbol parameters {                                                                   \
        HOOK(hook);                                                                                \
        if (waits)                                                                                 \
            batches_before_wait(&hook);                                                            \
        if (!is_wanted(&hook, on_stream))                                                          \
            return returned(&hook, driver.symbol arguments, waits);                                \
        Transfer transfer;                                                                         \
        transfer_begin(&transfer, description, on_stream);                                         \
        CUresult result = driver.symbol arguments;                                                 \
        transfer_end(&transfer, result);                                                           \
        return returned(&hook, result, waits);                                                     \
    }

#define STREAMLESS(symbol, waits, parameters, arguments, description)                              \
    DEFINE(symbol, parameters, arguments, description, CU_STREAM_LEGACY, waits)                    \
    DEFINE(symbol##_ptds, parameters, arguments, description, CU_STREAM_PER_THREAD, waits)
#define BLOCKING(symbol, ...) STREAMLESS(symbol, true, __VA_ARGS__)

#define AND(...) (__VA_ARGS__, CUstream stream)
#define AND_PASS(...) (__VA_ARGS__, stream)
#define ASYNC(symbol, parameters, arguments, description)                                          \
    DEFINE(symbol, AND parameters, AND_PASS arguments, description,                                \
           stream_explicit(stream, false), false)                                                  \
    DEFINE(symbol##_ptsz, AND parameters, AND_PASS arguments, description,                         \
           stream_explicit(stream, true), false)

#define BOTH(blocking, async, ...) BLOCKING(blocking, __VA_ARGS__) ASYNC(async, __VA_ARGS__)
/* A memset returns at once in either form. */
#define MEMSET(plain, async, ...) STREAMLESS(plain, false, __VA_ARGS__) ASYNC(async, __VA_ARGS__)

#define AT(address) place_of_address((CUdeviceptr)(address))
#define ARRAY place_of_array(NULL)

/* clang-format off */
#define MEMSETS(bits, Value)                                                                       \
    MEMSET(cuMemsetD##bits##_v2, cuMemsetD##bits##Async,                                           \
         (CUdeviceptr to, Value value, size_t count),                                              \
         (to, value, count), transfer_memset(to, count * sizeof value))                            \
    MEMSET(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,                                       \
         (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height),                 \
         (to, pitch, value, width, height), transfer_memset(to, width * height * sizeof value))
/* NOLINTEND(bugprone-macro-parentheses) */

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

BOTH(cuMemcpy, cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size),
     (to, from, size), transfer_copy(AT(to), AT(from), size))
BOTH(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size),
     (to, from, size), transfer_copy(AT(to), AT(from), size))
BOTH(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t size),
     (to, from, size), transfer_copy(AT(to), AT(from), size))
BOTH(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t size),
     (to, from, size), transfer_copy(AT(to), AT(from), size))
BOTH(cuMemcpyPeer, cuMemcpyPeerAsync,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size),
     (to, to_context, from, from_context, size), transfer_copy(AT(to), AT(from), size))

BOTH(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
     (CUarray to, size_t to_offset, const void *from, size_t size),
     (to, to_offset, from, size), transfer_copy(ARRAY, AT(from), size))
BOTH(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2,
     (void *to, CUarray from, size_t from_offset, size_t size),
     (to, from, from_offset, size), transfer_copy(AT(to), ARRAY, size))
BLOCKING(cuMemcpyDtoA_v2, (CUarray to, size_t to_offset, CUdeviceptr from, size_t size),
         (to, to_offset, from, size), transfer_copy(ARRAY, AT(from), size))
BLOCKING(cuMemcpyAtoD_v2, (CUdeviceptr to, CUarray from, size_t from_offset, size_t size),
         (to, from, from_offset, size), transfer_copy(AT(to), ARRAY, size))
BLOCKING(cuMemcpyAtoA_v2,
         (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size),
         (to, to_offset, from, from_offset, size), transfer_copy(ARRAY, ARRAY, size))

BOTH(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const Copy2D *copy), (copy), transfer_2d(copy))
BLOCKING(cuMemcpy2DUnaligned_v2, (const Copy2D *copy), (copy), transfer_2d(copy))
BOTH(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const Copy3D *copy), (copy), transfer_3d(copy, false))
BOTH(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const Copy3D *copy), (copy), transfer_3d(copy, true))

ASYNC(cuMemcpyBatchAsync, (BATCH_PARAMETERS, size_t *failed),
      (to, from, sizes, count, attributes, attribute_starts, attribute_count, failed),
      transfer_batch(to, from, sizes, count))
ASYNC(cuMemcpyBatchAsync_v2, (BATCH_PARAMETERS),
      (to, from, sizes, count, attributes, attribute_starts, attribute_count),
      transfer_batch(to, from, sizes, count))
ASYNC(cuMemcpy3DBatchAsync, (size_t count, BatchCopy3D *copies, size_t *failed, uint64_t flags),
      (count, copies, failed, flags), transfer_3d_batch(copies, count))
ASYNC(cuMemcpy3DBatchAsync_v2, (size_t count, BatchCopy3D *copies, uint64_t flags),
      (count, copies, flags), transfer_3d_batch(copies, count))
/* clang-format on */
