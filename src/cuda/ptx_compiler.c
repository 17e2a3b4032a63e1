#include "cuda/ptx_compiler.h"

#include "cuda/driver.h"
#include "os/file.h"
#include "os/interpose.h"

#include <dlfcn.h>

#define LIBRARY_NAME "libnvidia-ptxjitcompiler.so.1"

typedef struct {
    int (*create)(void **compiler, size_t size, const char *ptx);
    int (*compile)(void *compiler, int option_count, const char *const *options);
    int (*get_size)(void *compiler, size_t *size);
    int (*get_cubin)(void *compiler, void *cubin);
    int (*destroy)(void **compiler);
} Interface;

/* A forward-compatible libcuda has a compiler of its own, which no search path may lead to. */
static void *open_library(void) {
    const char *libcuda = driver_path();
    char beside[PATH_SIZE];
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_NOLOAD);
    if (!library &&
        path_format(beside, "%.*s" LIBRARY_NAME, (int)(path_base_name(libcuda) - libcuda), libcuda))
        library = dlopen(beside, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_LOCAL);
}

static bool find_interface(Interface *found) {
    void *library = open_library();
    if (library) {
        *(void **)&found->create = interpose_real_dlsym(library, "nvPTXCompilerCreate");
        *(void **)&found->compile = interpose_real_dlsym(library, "nvPTXCompilerCompile");
        *(void **)&found->get_size =
            interpose_real_dlsym(library, "nvPTXCompilerGetCompiledProgramSize");
        *(void **)&found->get_cubin =
            interpose_real_dlsym(library, "nvPTXCompilerGetCompiledProgram");
        *(void **)&found->destroy = interpose_real_dlsym(library, "nvPTXCompilerDestroy");
    }
    dlerror(); /* The program must not see our failed look-ups. */
    return library && found->create && found->compile && found->get_size && found->get_cubin &&
           found->destroy;
}

bool ptx_compile(const char *ptx, const char *const *options, int option_count, Buffer *cubin) {
    Interface interface;
    void *compiler = NULL;
    if (!find_interface(&interface) || interface.create(&compiler, strlen(ptx), ptx) != 0)
        return false;
    size_t size = 0;
    bool compiled = interface.compile(compiler, option_count, options) == 0 &&
                    interface.get_size(compiler, &size) == 0;
    void *bytes = compiled ? buffer_extend(cubin, size) : NULL;
    compiled = bytes && interface.get_cubin(compiler, bytes) == 0;
    interface.destroy(&compiler);
    return compiled;
}
