/* The program that the self-test profiles. It runs each kernel unprofiled, then with each kind of
 * probe, and compares the outputs. */
#include "cli/self_test_parts.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/intern.h"
#include "cuda/device.h"
#include "cuda/driver.h"

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(cuInit) X(cuGetErrorName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)                \
    X(cuCtxPushCurrent_v2) X(cuProfilerStart) X(cuModuleLoadData) X(cuModuleGetFunction)           \
    X(cuModuleGetGlobal_v2) X(cuMemAlloc_v2) X(cuMemcpyHtoD_v2) X(cuMemcpyDtoH_v2)                 \
    X(cuMemsetD32_v2) X(cuLaunchKernel) X(cuCtxSynchronize)
/* clang-format on */

#define CALL(name, ...) succeeded(driver.name(__VA_ARGS__), #name)

const char *const test_styles[TEST_STYLES] = {"best", "plain", "spilling"};

typedef struct {
    uint32_t out[TEST_THREADS], marks[TEST_THREADS];
} Outputs;

static TestProgress progress;

static bool succeeded(CUresult result, const char *call) {
    return result == CUDA_SUCCESS ||
           status_fail(&progress.failure, "%s gave %s", call, driver_error_name(result));
}

/* By the ordinary dlsym, so that the agent steps in as it does for any program. */
static bool open_driver(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return status_fail(&progress.failure, "%s", dlerror());
#define X(symbol)                                                                                  \
    if (!(*(void **)&driver.symbol = dlsym(library, #symbol)))                                     \
        return status_fail(&progress.failure, "the driver lacks " #symbol);
    CALLS(X)
#undef X
    return CALL(cuInit, 0);
}

static bool set_up(int device, unsigned sm) {
    enum {
        ONE = 0x3f800000, /* as a float */
        WORDS_APART = TEST_LOAD_STRIDE / sizeof(uint32_t)
    };
    static uint32_t in[TEST_THREADS * WORDS_APART];
    for (uint32_t i = 0; i < TEST_THREADS; i++)
        in[(size_t)i * WORDS_APART] = ONE + (i << 10) + i % 4;
    CUcontext context;
    return (device_sm(device) == sm ||
            status_fail(&progress.failure, "its process sees another GPU than the program")) &&
           CALL(cuDevicePrimaryCtxRetain, &context, device) && CALL(cuCtxPushCurrent_v2, context) &&
           CALL(cuMemAlloc_v2, &progress.in, sizeof in) &&
           CALL(cuMemAlloc_v2, &progress.out, TEST_THREADS * sizeof(uint32_t)) &&
           CALL(cuMemcpyHtoD_v2, progress.in, in, sizeof in);
}

static bool run_kernel(CUmodule module, TestKernel kernel, Outputs *outputs) {
    const float factor = 1.25F;
    void *arguments[] = {&progress.in, &progress.out};
    CUfunction function;
    CUdeviceptr factor_at, marks_at;
    size_t size;
    return CALL(cuModuleGetFunction, &function, module, test_kernel_names[kernel]) &&
           CALL(cuModuleGetGlobal_v2, &factor_at, &size, module, "factor") &&
           CALL(cuModuleGetGlobal_v2, &marks_at, &size, module, "marks") &&
           CALL(cuMemcpyHtoD_v2, factor_at, &factor, sizeof factor) &&
           CALL(cuMemsetD32_v2, marks_at, 1, TEST_THREADS) &&
           CALL(cuMemsetD32_v2, progress.out, 0, TEST_THREADS) &&
           CALL(cuLaunchKernel, function, TEST_BLOCKS, 1, 1, TEST_BLOCK_THREADS, 1, 1, 0, NULL,
                arguments, NULL) &&
           succeeded(driver.cuCtxSynchronize(), test_kernel_names[kernel]) &&
           CALL(cuMemcpyDtoH_v2, outputs->out, progress.out, sizeof outputs->out) &&
           CALL(cuMemcpyDtoH_v2, outputs->marks, marks_at, sizeof outputs->marks);
}

static bool reach(TestStage stage, const char *path) {
    progress.stage = stage;
    return file_write(path, KEY_OF(progress), &progress.failure);
}

/* A function has one twin, so each kind of probe needs a module of its own. */
static bool run_kernels(const char *path) {
    static Outputs expected[TEST_KERNELS], outputs;
    CUmodule module;
    bool well = setenv("WARPMETER_PROBES", test_styles[0], 1) == 0 &&
                CALL(cuModuleLoadData, &module, test_ptx);
    for (TestKernel kernel = 0; well && kernel < TEST_KERNELS; kernel++)
        well = run_kernel(module, kernel, &expected[kernel]);
    if (!well)
        return false;
    driver.cuProfilerStart(); /* The agent obeys, even if the driver objects. */
    well = reach(TEST_TWINS, path);
    for (size_t style = 0; well && style < TEST_STYLES; style++) {
        well = !style || (setenv("WARPMETER_PROBES", test_styles[style], 1) == 0 &&
                          CALL(cuModuleLoadData, &module, test_ptx));
        for (TestKernel kernel = 0; well && kernel < TEST_KERNELS; kernel++)
            well = run_kernel(module, kernel, &outputs) &&
                   (memcmp(&outputs, &expected[kernel], sizeof outputs) == 0 ||
                    status_fail(&progress.failure, "%s probes changed what %s computes",
                                test_styles[style], test_kernel_names[kernel]));
    }
    return well;
}

int self_test_run_kernels(const char *libcuda, int device, unsigned sm, const char *progress_path) {
    bool well = open_driver(libcuda) && set_up(device, sm) && run_kernels(progress_path);
    return reach(well ? TEST_DONE : progress.stage, progress_path) && well ? 0 : EXIT_FAILURE;
}
