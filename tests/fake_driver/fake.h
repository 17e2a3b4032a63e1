/* A libcuda.so.1 for tests: two sm_90 GPUs whose memory is the host's, and whose streams are
 * threads. It knows the kernels of tests/e2e/kernels.cu and the agent's own by name, and imitates
 * them. Like the real one, it reuses the handles of dead objects. Two more builds,
 * in the folders 10020 and 11040, export only what those versions of CUDA do, and have their
 * limits. Its environment:
 *
 *   FAKE_CUDA_FOLDER   where it writes journal.jsonl, a line for each call, and its scratch files
 *   FAKE_CUDA_FAIL     an entry point that fails, or twin-load, twin-launch; for a fault, the
 *                      name of a kernel, or kernel for any
 *   FAKE_CUDA_TWINS    what the self-test's twins do: hang, fault or miscompute
 *   FAKE_CUDA_LACKS    the same, as a list with spaces, for what an old driver does not support
 *   FAKE_CUDA_SM       another architecture to claim; or two, with a comma, one for each GPU
 *   FAKE_CUDA_DRIFT    the percentage by which the GPU's timer outruns the host's clock
 *   FAKE_CUDA_LATE     if set, collectors start late, and the journal says when
 *   FAKE_CUDA_LOOK_UPS if set, the journal also lists what cuGetProcAddress is asked for
 */
#ifndef WARPMETER_FAKE_DRIVER_FAKE_H
#define WARPMETER_FAKE_DRIVER_FAKE_H

#include "api.h"
#include "base/buffer.h"

#include <pthread.h>

enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_NO_DEVICE = 100,
    ERROR_INVALID_IMAGE = 200,
    ERROR_INVALID_CONTEXT = 201,
    ERROR_NO_BINARY_FOR_GPU = 209,
    ERROR_INVALID_PTX = 218,
    ERROR_FILE_NOT_FOUND = 301,
    ERROR_INVALID_HANDLE = 400,
    ERROR_NOT_FOUND = 500,
    ERROR_ILLEGAL_ADDRESS = 700,
    ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    ERROR_CAPTURE_UNSUPPORTED = 900,
    ERROR_GRAPH_UPDATE_FAILURE = 910,
};

enum {
    SM_COUNT = 4,
    DEVICE_COUNT = 2,
    DEVICE_BYTES = 1 << 30,
    KERNEL_NS = 20000,   /* the least that a kernel takes */
    TRANSFER_NS = 50000, /* and a copy or a memset */
    MAX_CONTEXTS = 6,
    MAX_PARAMETERS = 16,
    MAX_SYMBOLS = 16
};

/* journal.c */

extern pthread_mutex_t driver_lock;

/* Adds a line. `format` makes its members, such as "\"kernel\": \"%s\"". */
void journal(const char *event, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Notes a misuse that a real driver might not survive. No test passes after one. */
CUresult misuse(CUresult result, const char *what);
bool told_to_fail(const char *what);
/* Once set, no more work runs and every call that waits or asks gives this error. */
extern CUresult fault;
CUresult enter(const char *call);
void leave(const CUresult *entered);

/* Starts an entry point: journals it, and holds the lock until it returns. */
#define ENTER()                                                                                    \
    __attribute__((cleanup(leave))) CUresult entered = enter(__func__);                            \
    if (entered)                                                                                   \
    return entered

#define ENTER_CONTEXT()                                                                            \
    ENTER();                                                                                       \
    if (!current_context())                                                                        \
    return ERROR_INVALID_CONTEXT

/* Whether a handle points into an array of objects, at a live one. */
#define IS_LIVE(handle, pool)                                                                      \
    ((uintptr_t)(handle) - (uintptr_t)(pool) < sizeof(pool) && (handle)->live)

/* version.c, which each build of the fake has its own of */

extern const int driver_version;
bool is_exported(const char *symbol);

/* device.c */

struct CUctx_st {
    bool live;
    unsigned index;
    unsigned long long id; /* never reused */
    CUdevice device;
};

CUcontext current_context(void);
/* Of the current context, or else of the first GPU. */
unsigned device_sm(void);

/* stream.c */

typedef void (*Work)(const void *argument);

/* Copies the argument. The stream is not being captured. */
CUresult stream_add(CUstream stream, Work work, const void *argument, size_t size);
/* 1 for the legacy stream. */
unsigned stream_id(CUstream stream);
bool stream_is_capturing(CUstream stream);
/* The graph that it is being captured into, or NULL. */
CUgraph stream_capture(CUstream stream);
CUcontext stream_context(CUstream stream);
bool stream_is_idle(CUstream stream);
void stream_wait(CUstream stream);
void streams_wait(void);
/* Lets go of the lock until some stream has finished something. */
void streams_await_progress(void);
/* For work: lets go of the lock for at least this long. */
void take_time(long nanoseconds);
/* Fails a call that CUDA forbids while any stream is being captured. */
CUresult forbid_in_capture(const char *call);

/* event.c */

uint64_t timer_now_ns(void);
void events_drop_context(CUcontext context);

/* memory.c and allocate.c */

typedef enum {
    MEMORY_DEVICE,
    MEMORY_POOLED, /* outlives its context */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED, /* not ours to free */
} MemoryKind;

struct CUarray_st {
    ArrayShape shape;
    size_t element_bytes;
    uint8_t bytes[];
};

void *memory_add(size_t size);
void *memory_add_kind(size_t size, MemoryKind kind);
/* The nth region of host memory that this context has registered, or NULL. */
void *memory_registered(CUcontext context, size_t nth, size_t *size);
bool memory_is_known(const void *address);
void memory_remove(void *memory);
void memory_drop_context(CUcontext context);
/* NULL, and a misuse, unless the GPU may touch all of these bytes. */
void *memory_at(CUdeviceptr address, size_t size);

/* cubin.c */

struct CUfunc_st {
    bool live;
    CUmodule module;
    const char *name;
    Span code;
    unsigned parameter_count;
    struct {
        unsigned offset, size;
    } parameters[MAX_PARAMETERS];
    int attributes[16];
    int cache_config;
};

typedef struct {
    const char *name;
    uint8_t *address;
    size_t size;
    bool is_constant;
} Variable;

struct CUmod_st {
    bool live;
    CUcontext context;
    Buffer cubin;
    unsigned function_count, variable_count;
    struct CUfunc_st functions[MAX_SYMBOLS];
    Variable variables[MAX_SYMBOLS];
    uint8_t *constants;                 /* bank 3 */
    CUdeviceptr addresses[MAX_SYMBOLS]; /* bank 4, relocated */
};

/* Fills in the module from its cubin. */
bool cubin_load(CUmodule module);

/* compile.c */

/* The cubin that the driver would run for this image. */
CUresult compile_image(const void *image, Buffer *cubin);
bool read_file(const char *path, Buffer *bytes);

/* module.c and library.c */

CUresult module_load(CUmodule *module, const void *image);
CUresult module_find_function(CUfunction *function, CUmodule module, const char *name);
bool function_is_live(CUfunction function);
void module_drop(CUmodule module);
void modules_drop_context(CUcontext context);
void libraries_drop_context(CUcontext context);
CUresult kernel_find_function(CUfunction *function, CUkernel kernel);

/* launch.c, kernels.c and counters.c */

typedef struct {
    CUfunction function;
    unsigned blocks, threads; /* of a block */
    CUlaunchConfig config;
    uint8_t parameters[1024];
    size_t parameter_bytes;
} Launch;

/* With FAKE_CUDA_BLOCKING, kernels run inside their launch, and keep all others out of the driver.
 */
bool launches_block(void);
CUresult launch_prepare(Launch *launch, const CUlaunchConfig *config, CUfunction function,
                        void **arguments, void **extra);
void launch_journal(const char *event, const char *call, const Launch *launch, CUstream stream);

bool function_is_twin(CUfunction function);
void launch_parameter(const Launch *launch, unsigned index, void *value, size_t size);
void kernel_run(const void *argument); /* a Launch */
/* A twin's added parameter starts with this. */
CUdeviceptr counters_table(const Launch *launch);
void counters_add(const Launch *launch);
void counters_collect(const Launch *launch);

/* ring.c */

/* False if the context has no ring. FAKE_CUDA_RECORDS is how many records each warp writes. */
bool ring_write(const Launch *launch, uint64_t start_ns);

/* self_test.c */

/* False if it is none of the self-test's kernels. */
bool self_test_imitate(const Launch *launch);

/* stamps.c */

bool function_reads_timer(CUfunction function);
bool function_times_warps(CUfunction function);
void stamps_write(const Launch *launch, uint64_t start_ns);
void stamps_collect(const Launch *launch);
void stamps_collect_residence(const Launch *launch);
void stamps_read_clock(const Launch *launch);

/* graph.c */

CUgraph graph_create(void);
CUgraphNode graph_add_kernel(CUgraph graph, const Launch *launch);
CUresult graph_add_work(CUgraph graph, bool is_memset, Work work, const void *argument,
                        size_t size);

#endif
