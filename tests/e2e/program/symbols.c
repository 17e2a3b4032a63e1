/* A program without CUDA, which prints what dlsym tells it. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static void look_up(void *handle, const char *name) {
    void *found = dlsym(handle, name);
    printf("%s: %s, %s\n", name, found ? "found" : "missing", dlerror() ? "error" : "no error");
}

int main(void) {
    getppid();
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    look_up(libc, "cuserid");
    look_up(libc, "cuInit");
    look_up(RTLD_DEFAULT, "cuInit");
    look_up(RTLD_DEFAULT, "cuNoSuchThing");
    look_up(RTLD_NEXT, "puts");
    return 0;
}
