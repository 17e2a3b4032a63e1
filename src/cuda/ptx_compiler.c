#include "cuda/ptx_compiler.h"

#include "os/interpose.h"

#include <dlfcn.h>

typedef struct {
    int (*create)(void **compiler, size_t size, const char *ptx);
    int (*compile)(void *compiler, int option_count, const char *const *options);
    int (*get_size)(void *compiler, size_t *size);
    int (*get_cubin)(void *compiler, void *cubin);
    int (*destroy)(void **compiler);
} Interface;

static bool find_interface(Interface *found) {
    void *library = dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW | RTLD_LOCAL);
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
