/* A libcuda.so.1 like WSL2's: it looks each entry point up, by dlsym, in the library that
 * FORWARDED_LIBCUDA names, and jumps there. NAMES can list other entry points than the fake's. */
#include <dlfcn.h>
#include <stdlib.h>

#ifndef NAMES
#include "api.h"
#define NAMES(X) DRIVER_HOOKS(X) DRIVER_CALLS(X) PROGRAM_CALLS(X) PRIVATE_CALLS(X)
#endif

#if defined(__x86_64__)
#define JUMP(slot) "jmp *" slot "(%rip)"
#else
#define JUMP(slot) "adrp x16, " slot "; ldr x16, [x16, :lo12:" slot "]; br x16"
#endif

#define DEFINE(symbol, ...)                                                                        \
    __attribute__((visibility("hidden"))) void *slot_##symbol;                                     \
    __asm__(".pushsection .text; .balign 4; .globl " #symbol "; .type " #symbol                    \
            ", %function; " #symbol ": " JUMP("slot_" #symbol) "; .popsection");
NAMES(DEFINE)

__attribute__((constructor)) static void look_up_all(void) {
    const char *path = getenv("FORWARDED_LIBCUDA");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        abort();
#define LOOK_UP(symbol, ...) slot_##symbol = dlsym(library, #symbol);
    NAMES(LOOK_UP)
}
