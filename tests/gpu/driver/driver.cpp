// Every way to load and launch a kernel through the driver API. Prints the lines that
// ../kernels/harness.h describes, and reads the module's images from the working folder.
#include <algorithm>
#include <cstring>
#include <iterator>
#include <vector>

#include "../kernels/output.h"
#include "entry_points.h"

#define CHECK(call) check(call, #call)

namespace {

constexpr unsigned BLOCKS = 3, THREADS = 80;
constexpr const char *KERNEL = "transform";

void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", call, result);
        exit(1);
    }
}

// A module's bytes. They are wiped afterwards, as a program may do once the load returns.
struct Image {
    std::vector<char> bytes;

    explicit Image(const char *path) {
        std::ifstream file(path, std::ios::binary);
        bytes.assign(std::istreambuf_iterator<char>(file), {});
        found(bytes.empty() ? nullptr : bytes.data(), path);
        bytes.push_back(0);
    }
    ~Image() {
        explicit_bzero(bytes.data(), bytes.size());
    }
};

struct Arguments {
    CUdeviceptr out;
    uint32_t salt;
};

using Launcher = CUresult (*)(CUfunction, Arguments &);

CUresult with_pointers(decltype(&cuLaunchKernel) launch, CUfunction function, Arguments &values) {
    void *pointers[] = {&values.out, &values.salt};
    return launch(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, pointers, nullptr);
}

CUresult with_config(decltype(&cuLaunchKernelEx) launch, CUfunction function, Arguments &values) {
    void *pointers[] = {&values.out, &values.salt};
    CUlaunchConfig config = {BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, nullptr, 0};
    return launch(&config, function, pointers, nullptr);
}

CUresult cooperatively(decltype(&cuLaunchCooperativeKernel) launch, CUfunction function,
                       Arguments &values) {
    void *pointers[] = {&values.out, &values.salt};
    return launch(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, pointers);
}

CUresult plainly(CUfunction function, Arguments &values) {
    return with_pointers(DRIVER(cuLaunchKernel), function, values);
}

CUresult with_buffer(CUfunction function, Arguments &values) {
    size_t size = sizeof values.out + sizeof values.salt;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    return DRIVER(cuLaunchKernel)(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, nullptr,
                                  extra);
}

void run(CUfunction function, Launcher launch = plainly) {
    uint32_t words[BLOCKS * THREADS] = {};
    Arguments values = {0, 99};
    CHECK(DRIVER(cuMemAlloc)(&values.out, sizeof words));
    CHECK(DRIVER(cuMemcpyHtoD)(values.out, words, sizeof words));
    CHECK(DRIVER(cuStreamSynchronize)(nullptr));
    printf("launch %s\n", KERNEL);
    CHECK(launch(function, values));
    CHECK(DRIVER(cuStreamSynchronize)(CU_STREAM_PER_THREAD));
    CHECK(DRIVER(cuMemcpyDtoH)(words, values.out, sizeof words));
    CHECK(DRIVER(cuMemFree)(values.out));
    print_host_hash(words, sizeof words);
}

void store(CUdeviceptr variable, uint32_t value) {
    CHECK(DRIVER(cuMemcpyHtoD)(variable, &value, sizeof value));
}

CUmodule module_from(const char *path) {
    CUmodule module;
    CHECK(DRIVER(cuModuleLoadData)(&module, Image(path).bytes.data()));
    return module;
}

CUfunction function_in(CUmodule module) {
    CUdeviceptr variable;
    CHECK(DRIVER(cuModuleGetGlobal)(&variable, nullptr, module, "offset"));
    store(variable, 1001);
    CHECK(DRIVER(cuModuleGetGlobal)(&variable, nullptr, module, "factor"));
    store(variable, 77);
    CUfunction function;
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, KERNEL));
    return function;
}

void run_and_unload(CUmodule module) {
    run(function_in(module));
    CHECK(DRIVER(cuModuleUnload)(module));
}

CUlibrary library_from(const char *path) {
    CUlibrary library;
    CHECK(DRIVER(cuLibraryLoadData)(&library, Image(path).bytes.data(), nullptr, nullptr, 0,
                                    nullptr, nullptr, 0));
    return library;
}

CUkernel kernel_in(CUlibrary library) {
    CUdeviceptr variable;
    CHECK(DRIVER(cuLibraryGetGlobal)(&variable, nullptr, library, "offset"));
    store(variable, 2002);
    CUkernel kernel;
    CHECK(DRIVER(cuLibraryGetKernel)(&kernel, library, KERNEL));
    return kernel;
}

void run_and_unload(CUlibrary library) {
    run(reinterpret_cast<CUfunction>(kernel_in(library)));
    CHECK(DRIVER(cuLibraryUnload)(library));
}

void module_load_file() {
    for (const char *path : {"module.cubin", "module.ptx"}) {
        CUmodule module;
        CHECK(DRIVER(cuModuleLoad)(&module, path));
        run_and_unload(module);
    }
}

// The last holds other code under the same name, and may well get a handle that was used before.
void module_load_data() {
    for (const char *path : {"module.fatbin", "module.ptx", "module.cubin", "longer.cubin"})
        run_and_unload(module_from(path));
}

void module_load_data_ex() {
    char log[256];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, reinterpret_cast<void *>(sizeof log)};
    CUmodule module;
    CHECK(
        DRIVER(cuModuleLoadDataEx)(&module, Image("module.ptx").bytes.data(), 2, options, values));
    run_and_unload(module);
}

void module_load_fat_binary() {
    CUmodule module;
    CHECK(DRIVER(cuModuleLoadFatBinary)(&module, Image("module.fatbin").bytes.data()));
    run_and_unload(module);
}

void module_from_linker() {
    CUlinkState linker;
    CHECK(DRIVER(cuLinkCreate)(0, nullptr, nullptr, &linker));
    CHECK(DRIVER(cuLinkAddFile)(linker, CU_JIT_INPUT_PTX, "module.ptx", 0, nullptr, nullptr));
    void *cubin;
    size_t size;
    CHECK(DRIVER(cuLinkComplete)(linker, &cubin, &size));
    CUmodule module;
    CHECK(DRIVER(cuModuleLoadData)(&module, cubin));
    CHECK(DRIVER(cuLinkDestroy)(linker));
    run_and_unload(module);
}

void library_load_data() {
    for (const char *path : {"module.fatbin", "module.ptx", "module.cubin", "longer.cubin"})
        run_and_unload(library_from(path));
}

void library_load_file() {
    CUlibrary library;
    CHECK(DRIVER(cuLibraryLoadFromFile)(&library, "module.fatbin", nullptr, nullptr, 0, nullptr,
                                        nullptr, 0));
    run_and_unload(library);
}

void library_functions() {
    CUlibrary library = library_from("module.fatbin");
    CUfunction function;
    CHECK(DRIVER(cuKernelGetFunction)(&function, kernel_in(library)));
    run(function);
    CUmodule module;
    CHECK(DRIVER(cuLibraryGetModule)(&module, library));
    run(function_in(module));
    CHECK(DRIVER(cuLibraryUnload)(library));
}

void enumerated_functions() {
    CUmodule module = module_from("module.cubin");
    CUfunction function;
    CHECK(DRIVER(cuModuleEnumerateFunctions)(&function, 1, module));
    CHECK(DRIVER(cuFuncLoad)(function));
    run(function);
    CHECK(DRIVER(cuModuleUnload)(module));

    CUlibrary library = library_from("longer.cubin");
    CUkernel kernel;
    CHECK(DRIVER(cuLibraryEnumerateKernels)(&kernel, 1, library));
    run(reinterpret_cast<CUfunction>(kernel));
    CHECK(DRIVER(cuLibraryUnload)(library));
}

void launch_forms() {
    CUmodule module = module_from("module.cubin");
    CUfunction function = function_in(module);
    run(function, with_buffer);
    run(function, [](CUfunction f, Arguments &values) {
        return with_config(DRIVER(cuLaunchKernelEx), f, values);
    });
    run(function, [](CUfunction f, Arguments &values) {
        return cooperatively(DRIVER(cuLaunchCooperativeKernel), f, values);
    });
    CHECK(DRIVER(cuModuleUnload)(module));
}

void per_thread_launch_forms() {
    CUmodule module = module_from("module.cubin");
    CUfunction function = function_in(module);
    run(function, [](CUfunction f, Arguments &values) {
        return with_pointers(DRIVER_PER_THREAD(cuLaunchKernel), f, values);
    });
    run(function, [](CUfunction f, Arguments &values) {
        return with_config(DRIVER_PER_THREAD(cuLaunchKernelEx), f, values);
    });
    run(function, [](CUfunction f, Arguments &values) {
        return cooperatively(DRIVER_PER_THREAD(cuLaunchCooperativeKernel), f, values);
    });
    CHECK(DRIVER(cuModuleUnload)(module));
}

void enter_primary_context() {
    CUcontext context;
    CHECK(DRIVER(cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(DRIVER(cuCtxSetCurrent)(context));
}

// A library outlives the context that it was first used in.
void context_reset() {
    CUlibrary library = library_from("module.fatbin");
    run(reinterpret_cast<CUfunction>(kernel_in(library)));
    CHECK(DRIVER(cuDevicePrimaryCtxReset)(0));
    enter_primary_context();
    run_and_unload(library);
}

struct Case {
    const char *name;
    void (*run)();
};

#define CASE(name)                                                                                 \
    Case {                                                                                         \
#name, name                                                                                \
    }
const Case CASES[] = {
    CASE(module_load_file),       CASE(module_load_data),        CASE(module_load_data_ex),
    CASE(module_load_fat_binary), CASE(module_from_linker),      CASE(library_load_data),
    CASE(library_load_file),      CASE(library_functions),       CASE(enumerated_functions),
    CASE(launch_forms),           CASE(per_thread_launch_forms), CASE(context_reset),
};

} // namespace

int main(int argc, char **argv) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    std::vector<std::string> wanted(argv + 1, argv + argc);
    if (wanted == std::vector<std::string>{"--list"}) {
        for (const Case &entry : CASES)
            puts(entry.name);
        return 0;
    }
    CHECK(DRIVER(cuInit)(0));
    enter_primary_context();
    for (const Case &entry : CASES) {
        if (wanted.empty() || std::count(wanted.begin(), wanted.end(), entry.name)) {
            printf("case %s\n", entry.name);
            entry.run();
            printf("done %s\n", entry.name);
        }
    }
    print_mapped_libraries();
    return 0;
}
