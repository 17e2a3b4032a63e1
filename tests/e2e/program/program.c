/* The CUDA program of the end-to-end tests: `program WAY STEP[=ARGUMENT]...` reaches the driver in
 * that way (see access.h) and takes those steps (see the table at the end). */
#include "access.h"
#include "base/span.h"
#include "binary/fatbin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CUDA_ERROR = 3,
    OUT_COUNT = 1024
};

static Cuda cuda;
static CUcontext context;
static CUmodule module;
static CUlibrary library;
static CUfunction function;
static CUgraphExec graph;
static CUlaunchConfig config = {.grid = {3, 2, 1}, .block = {64, 1, 1}};
static bool per_thread;
static struct {
    CUdeviceptr out;
    float scale;
    char offset;
} parameters = {0, 2.5f, 3};

static void check(CUresult result, const char *what) {
    if (!result)
        return;
    printf("%s failed with %d\n", what, result);
    exit(EXIT_CUDA_ERROR);
}

#define CALL(name, ...) check(cuda.name(__VA_ARGS__), #name)
#define CALL_ON_STREAM(name, ...)                                                                  \
    check((per_thread ? cuda.name##_ptsz : cuda.name)(__VA_ARGS__), #name)

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static bool is(const char *text, const char *expected) {
    return strcmp(text, expected) == 0;
}

static void allocate_out(void) {
    CALL(cuMemAlloc_v2, &parameters.out, OUT_COUNT * sizeof(int));
    CALL(cuMemcpyHtoDAsync_v2, parameters.out, &(uint64_t){0}, sizeof(uint64_t), NULL);
    CALL(cuCtxSynchronize);
}

static void enter_primary_context(void) {
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    allocate_out();
}

static void use_device(const char *ordinal) {
    CALL(cuCtxCreate_v2, &context, 0, number(ordinal));
    allocate_out();
}

/* reset, release, create or destroy. */
static void change_context(const char *how) {
    if (is(how, "create")) {
        CALL(cuCtxCreate_v2, &context, 0, 0);
        allocate_out();
        return;
    }
    if (is(how, "reset"))
        check((cuda.cuDevicePrimaryCtxReset_v2 ?: cuda.cuDevicePrimaryCtxReset)(0), how);
    else if (is(how, "release"))
        CALL(cuDevicePrimaryCtxRelease_v2, 0);
    else
        CALL(cuCtxDestroy_v2, context);
    enter_primary_context();
}

/* One buffer serves every load and is wiped after each, as a caller is free to do. */
static _Alignas(8) char image[1 << 20];

static void read_image(const char *path) {
    FILE *file = fopen(path, "rb");
    check(!file || !fread(image, 1, sizeof image - 1, file), path);
    fclose(file);
}

/* The fatbin that a host library holds in its .nv_fatbin section. */
static const void *embedded_image(const char *path) {
    void *holder = dlopen(path, RTLD_NOW);
    check(!holder, path);
    return dlsym(holder, "embedded_fatbin");
}

/* Loads a host library, and does nothing with it. */
static void hold(const char *path) {
    embedded_image(path);
}

/* HOW:PATH */
static void load(const char *argument) {
    char how[32];
    snprintf(how, sizeof how, "%.*s", (int)strcspn(argument, ":"), argument);
    const char *path = argument + strlen(how) + 1;
    int option = CU_JIT_MAX_REGISTERS;
    void *value = (void *)40;
    FatbinWrapper wrapper = {FATBIN_WRAPPER_MAGIC, 1, image, NULL};
    module = NULL;
    library = NULL;
    read_image(path);
    if (is(how, "module-file"))
        CALL(cuModuleLoad, &module, path);
    else if (is(how, "module-data"))
        CALL(cuModuleLoadData, &module, image);
    else if (is(how, "module-data-ex"))
        CALL(cuModuleLoadDataEx, &module, image, 1, &option, &value);
    else if (is(how, "module-fatbin"))
        CALL(cuModuleLoadFatBinary, &module, image);
    else if (is(how, "library-file"))
        CALL(cuLibraryLoadFromFile, &library, path, NULL, NULL, 0, NULL, NULL, 0);
    else if (is(how, "library-data"))
        CALL(cuLibraryLoadData, &library, image, NULL, NULL, 0, NULL, NULL, 0);
    else if (is(how, "library-wrapper"))
        CALL(cuLibraryLoadData, &library, &wrapper, NULL, NULL, 0, NULL, NULL, 0);
    else if (is(how, "library-embedded"))
        CALL(cuLibraryLoadData, &library, embedded_image(path), NULL, NULL, 0, NULL, NULL, 0);
    else if (is(how, "private-data"))
        CALL(fakeModuleLoad, &module, image);
    else if (is(how, "private-embedded"))
        CALL(fakeModuleLoad, &module, embedded_image(path));
    else
        check(1, how);
    memset(image, 0, sizeof image);
}

static void unload(const char *unused) {
    (void)unused;
    if (library)
        CALL(cuLibraryUnload, library);
    else
        CALL(cuModuleUnload, module);
}

static CUmodule loaded_module(void) {
    if (library)
        CALL(cuLibraryGetModule, &module, library);
    return module;
}

static void find_function(const char *name) {
    CALL(cuModuleGetFunction, &function, loaded_module(), name);
}

static void find_function_unseen(const char *name) {
    CALL(fakeModuleGetFunction, &function, loaded_module(), name);
}

/* A launch takes a CUkernel in place of a CUfunction. */
static void find_kernel(const char *name) {
    CALL(cuLibraryGetKernel, (CUkernel *)&function, library, name);
}

static void find_kernel_function(const char *name) {
    find_kernel(name);
    CALL(cuKernelGetFunction, &function, (CUkernel)function);
}

#define SHAPE                                                                                      \
    config.grid[0], config.grid[1], config.grid[2], config.block[0], config.block[1],              \
        config.block[2], config.shared_bytes, config.stream

static void launch(const char *form) {
    void *arguments[] = {&parameters.out, &parameters.scale, &parameters.offset};
    size_t size = (size_t)(&parameters.offset + 1 - (char *)&parameters);
    void *extra[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER, &parameters,
                     (void *)CU_LAUNCH_PARAM_BUFFER_SIZE, &size, (void *)CU_LAUNCH_PARAM_END};
    /* One attribute of 72 bytes, whose id of 0 means "ignore". */
    CUlaunchConfig extended = config;
    extended.attributes = (uint64_t[9]){0};
    extended.attribute_count = 1;
    if (is(form, "extra"))
        CALL_ON_STREAM(cuLaunchKernel, function, SHAPE, NULL, extra);
    else if (is(form, "bare"))
        CALL_ON_STREAM(cuLaunchKernel, function, SHAPE, NULL, NULL);
    else if (is(form, "ex"))
        CALL_ON_STREAM(cuLaunchKernelEx, &extended, function, arguments, NULL);
    else if (is(form, "ex-extra"))
        CALL_ON_STREAM(cuLaunchKernelEx, &extended, function, NULL, extra);
    else if (is(form, "cooperative"))
        CALL_ON_STREAM(cuLaunchCooperativeKernel, function, SHAPE, arguments);
    else
        CALL_ON_STREAM(cuLaunchKernel, function, SHAPE, arguments, NULL);
}

static void launch_many(const char *count) {
    for (int i = number(count); i > 0; i--)
        launch("");
}

static void *launch_from_thread(void *count) {
    CALL(cuCtxSetCurrent, context);
    launch_many(count);
    return NULL;
}

/* Four threads, with this many launches each. */
static void launch_from_threads(const char *count) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        check(pthread_create(&threads[i], NULL, launch_from_thread, (void *)count), "a thread");
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void set_grid(const char *blocks) {
    config.grid[0] = number(blocks);
    config.grid[1] = 1;
}

static void set_block(const char *threads) {
    config.block[0] = number(threads);
}

static void set_shared(const char *bytes) {
    config.shared_bytes = number(bytes);
}

static void allow_shared(const char *bytes) {
    CALL(cuFuncSetAttribute, function, CU_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES, number(bytes));
}

static void set_carveout(const char *percent) {
    CALL(cuFuncSetAttribute, function, CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT, number(percent));
}

static void set_cache_config(const char *choice) {
    CALL(cuFuncSetCacheConfig, function, number(choice));
}

/* new or per-thread. */
static void set_stream(const char *kind) {
    per_thread = is(kind, "per-thread");
    config.stream = NULL;
    if (!per_thread)
        CALL(cuStreamCreate, &config.stream, 1);
}

static CUstream explicit_stream(void) {
    return per_thread ? CU_STREAM_PER_THREAD : config.stream;
}

/* begin, end or launch. */
static void use_graph(const char *action) {
    CUgraph captured;
    if (is(action, "begin")) {
        CALL(cuStreamBeginCapture_v2, explicit_stream(), 0);
    } else if (is(action, "end")) {
        CALL(cuStreamEndCapture, explicit_stream(), &captured);
        if (cuda.cuGraphInstantiateWithFlags)
            CALL(cuGraphInstantiateWithFlags, &graph, captured, 0);
        else
            CALL(cuGraphInstantiate, &graph, captured, NULL, NULL, 0);
    } else {
        CALL_ON_STREAM(cuGraphLaunch, graph, config.stream);
    }
}

static CUdeviceptr variable(const char *name) {
    CUdeviceptr address;
    CALL(cuModuleGetGlobal_v2, &address, NULL, loaded_module(), name);
    return address;
}

static void set_factor(const char *value) {
    CALL(cuMemcpyHtoDAsync_v2, variable("factor"), &(int){number(value)}, sizeof(int),
         explicit_stream());
}

/* Waits for the GPU, then prints a variable, or the first two results. */
static void show(const char *name) {
    int values[2] = {0};
    if (*name) {
        CALL(cuMemcpyDtoH_v2, values, variable(name), sizeof(int));
        printf("%s %d\n", name, values[0]);
    } else {
        CALL(cuMemcpyDtoH_v2, values, parameters.out, sizeof values);
        printf("out %d %d\n", values[0], values[1]);
    }
    fflush(stdout);
}

static void fork_and_exit(const char *unused) {
    (void)unused;
    pid_t child = fork();
    if (child == 0)
        exit(EXIT_SUCCESS);
    int status;
    check(waitpid(child, &status, 0) != child || status, "the child");
}

/* A number, or "kill". */
static void end(const char *how) {
    if (is(how, "kill"))
        raise(SIGKILL);
    exit(number(how));
}

static void launch_and_show(void) {
    launch("");
    show("total");
}

static bool launches_in_destructor;

__attribute__((destructor)) static void destruct(void) {
    if (launches_in_destructor)
        launch_and_show();
}

/* At exit, from a handler, from the program's destructor, and from that of the library. */
static void launch_late(const char *library_path) {
    void *holder = dlopen(library_path, RTLD_NOW);
    check(!holder || atexit(launch_and_show), library_path);
    *(void (**)(void))dlsym(holder, "last_call") = launch_and_show;
    launches_in_destructor = true;
}

static const struct {
    const char *name;
    void (*take)(const char *argument);
} steps[] = {
    {"context", change_context},
    {"device", use_device},
    {"hold", hold},
    {"load", load},
    {"unload", unload},
    {"function", find_function},
    {"unseen-function", find_function_unseen},
    {"kernel", find_kernel},
    {"kernel-function", find_kernel_function},
    {"grid", set_grid},
    {"block", set_block},
    {"shared", set_shared},
    {"allow-shared", allow_shared},
    {"carveout", set_carveout},
    {"cache-config", set_cache_config},
    {"stream", set_stream},
    {"launch", launch},
    {"launches", launch_many},
    {"threads", launch_from_threads},
    {"graph", use_graph},
    {"factor", set_factor},
    {"show", show},
    {"fork", fork_and_exit},
    {"late", launch_late},
    {"exit", end},
};

static void take_step(char *step) {
    const char *name = strsep(&step, "=");
    size_t i = 0;
    while (i < COUNT_OF(steps) && !is(steps[i].name, name))
        i++;
    check(i == COUNT_OF(steps), name);
    steps[i].take(step ? step : "");
}

int main(int argc, char **argv) {
    check(argc < 2 || !access_driver(argv[1], &cuda), "reaching the driver");
    CALL(cuInit, 0);
    enter_primary_context();
    for (int i = 2; i < argc; i++)
        take_step(argv[i]);
    return EXIT_SUCCESS;
}
