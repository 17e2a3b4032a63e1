#include "os/interpose.h"

#include "base/span.h"

#include <dlfcn.h>
#include <stdatomic.h>

Dlsym interpose_next_dlsym(void) {
    /* Since glibc 2.34, and before it on x86-64 and on aarch64. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(Dlsym) next;
    for (size_t i = 0; !next && i < COUNT_OF(versions); i++)
        next = (Dlsym)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return next;
}
