#include "os/interpose.h"

#include "base/span.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>

BEFORE_SANITIZER Dlsym interpose_next_dlsym(void) {
    /* Since glibc 2.34, and before it on x86-64 and on aarch64. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(Dlsym) next;
    for (size_t i = 0; !next && i < COUNT_OF(versions); i++)
        next = (Dlsym)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return next;
}

void *interpose_real_dlsym(void *handle, const char *name) {
    void *found = interpose_next_dlsym()(handle, name);
    /* Before glibc 2.24 this failure leaves no error, and the same look-up in libc alone does. */
    if (!found && handle == RTLD_NEXT)
        interpose_next_dlsym()(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name);
    return found;
}
