/* The few types and constants of the CUDA driver's public ABI that warpmeter uses, declared here
 * so that building needs no toolkit. */
#ifndef WARPMETER_CUDA_TYPES_H
#define WARPMETER_CUDA_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int CUresult;
typedef int CUdevice;
typedef uint64_t CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUgreenCtx_st *CUgreenCtx;
typedef struct CUmod_st *CUmodule;
typedef struct CUlib_st *CUlibrary;
typedef struct CUfunc_st *CUfunction;
typedef struct CUkern_st *CUkernel;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUarray_st *CUarray;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
typedef struct CUlinkState_st *CUlinkState;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;

typedef struct {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    CUstream stream;
    void *attributes;
    unsigned attribute_count;
} CUlaunchConfig;

/* CUDA_LAUNCH_PARAMS */
typedef struct {
    CUfunction function;
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    CUstream stream;
    void **arguments;
} DeviceLaunch;

/* The first version of this ends before `kernel`. */
typedef struct {
    CUfunction function;
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    void **arguments, **extra;
    CUkernel kernel; /* counts if there is no function */
    CUcontext context;
} KernelNodeParameters;

enum {
    CU_GRAPH_NODE_TYPE_KERNEL = 0,
    CU_GRAPH_NODE_TYPE_MEMCPY = 1,
    CU_GRAPH_NODE_TYPE_MEMSET = 2,
    CU_GRAPH_NODE_TYPE_GRAPH = 4,
    CU_GRAPH_NODE_TYPE_EMPTY = 5,
    CU_GRAPH_NODE_TYPE_EVENT_RECORD = 7,
    CU_GRAPH_NODE_TYPE_MEM_ALLOC = 10,
    CU_GRAPH_NODE_TYPE_MEM_FREE = 11,
    CU_GRAPH_NODE_TYPE_CONDITIONAL = 13,
    CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH = 4,
    CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE = 13,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_DISABLE_TIMING = 2,
};

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_LAUNCH_TIMEOUT = 702,
    CUDA_ERROR_ASSERT = 710,
    CUDA_ERROR_HARDWARE_STACK_ERROR = 714,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_TENSOR_MEMORY_LEAK = 721,
    CUDA_ERROR_NOT_SUPPORTED = 801,
    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900,
    CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD = 908,
};

enum {
    CU_DEVICE_CLOCK_RATE = 13,
    CU_DEVICE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_INTEGRATED = 18,
    CU_DEVICE_MEMORY_CLOCK_RATE = 36,
    CU_DEVICE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    CU_DEVICE_L2_CACHE_SIZE = 38,
    CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    CU_DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    CU_DEVICE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
    CU_DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
    CU_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
};

enum {
    CU_FUNC_MAX_THREADS_PER_BLOCK = 0,
    CU_FUNC_SHARED_SIZE_BYTES = 1,
    CU_FUNC_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_NUM_REGS = 4,
    CU_FUNC_BINARY_VERSION = 6,
    CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
    CU_FUNC_REQUIRED_CLUSTER_WIDTH = 11,
    CU_FUNC_REQUIRED_CLUSTER_HEIGHT = 12,
    CU_FUNC_REQUIRED_CLUSTER_DEPTH = 13,
    CU_FUNC_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
    CU_FUNC_CLUSTER_SCHEDULING_POLICY_PREFERENCE = 15,
};

enum {
    CU_JIT_MAX_REGISTERS = 0,
    CU_JIT_THREADS_PER_BLOCK = 1,
    CU_JIT_OPTIMIZATION_LEVEL = 7,
    CU_JIT_TARGET = 9,
    CU_JIT_GENERATE_DEBUG_INFO = 11,
    CU_JIT_CACHE_MODE = 14,
    CU_JIT_MIN_CTA_PER_SM = 31,
    CU_JIT_MAX_THREADS_PER_BLOCK = 32,
    CU_JIT_OVERRIDE_DIRECTIVE_VALUES = 33,
};

enum {
    CU_JIT_INPUT_PTX = 1,
    CU_JIT_INPUT_FATBINARY = 2,
    CU_MEMHOSTREGISTER_DEVICEMAP = 2,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_GET_PROC_ADDRESS_LEGACY_STREAM = 1,
    CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
};

typedef struct {
    size_t x_bytes, y;
    int memory_type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t pitch;
} CopyEnd2D;

typedef struct {
    CopyEnd2D from, to;
    size_t width_bytes, height;
} Copy2D;

typedef struct {
    size_t x_bytes, y, z, level;
    int memory_type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    CUcontext context; /* only in a peer copy */
    size_t pitch, height;
} CopyEnd3D;

typedef struct {
    CopyEnd3D from, to;
    size_t width_bytes, height, depth;
} Copy3D;

typedef struct {
    int type;
    union {
        CUdeviceptr address;
        CUarray array;
    };
    size_t layout[3];
} BatchOperand;

typedef struct {
    BatchOperand from, to;
    size_t width, height, depth; /* in an array's elements, or else in bytes */
    int access_order;
    unsigned flags;
} BatchCopy3D;

typedef struct {
    size_t width, height;
    int format;
    unsigned channels;
} ArrayShape2D;

typedef struct {
    size_t width, height, depth;
    int format;
    unsigned channels, flags;
} ArrayShape;

/* The start of CUmemAllocationProp. */
typedef struct {
    int type, handle_types;
    int location_type, location;
} AllocationProperties;

enum {
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_DEVICE = 2,
    CU_MEMORYTYPE_ARRAY = 3,
    CU_MEMORYTYPE_UNIFIED = 4,
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_MEMCPY_OPERAND_TYPE_POINTER = 1,
    CU_MEMCPY_OPERAND_TYPE_ARRAY = 2,
    CU_MEM_LOCATION_TYPE_DEVICE = 1,
    CUDA_ARRAY3D_SPARSE = 64,
    CUDA_ARRAY3D_DEFERRED_MAPPING = 128,
};

enum {
    CU_AD_FORMAT_UNSIGNED_INT8 = 1,
    CU_AD_FORMAT_UNSIGNED_INT16 = 2,
    CU_AD_FORMAT_UNSIGNED_INT32 = 3,
    CU_AD_FORMAT_SIGNED_INT8 = 8,
    CU_AD_FORMAT_SIGNED_INT16 = 9,
    CU_AD_FORMAT_SIGNED_INT32 = 10,
    CU_AD_FORMAT_HALF = 16,
    CU_AD_FORMAT_FLOAT = 32,
};

/* Keys of a launch's `extra` list. */
enum {
    CU_LAUNCH_PARAM_END,
    CU_LAUNCH_PARAM_BUFFER_POINTER,
    CU_LAUNCH_PARAM_BUFFER_SIZE
};

#define CU_STREAM_LEGACY ((CUstream)0x1)
#define CU_STREAM_PER_THREAD ((CUstream)0x2)

#endif
