/* A program without CUDA, which prints what dlsym tells it: at first, and after loading each
 * library that is named, the first of them privately. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static void look_up(void *handle, const char *name) {
    void *found = dlsym(handle, name);
    printf("%s: %s, %s\n", name, found ? "found" : "missing", dlerror() ? "error" : "no error");
}

int main(int argc, char **argv) {
    getppid();
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    look_up(libc, "cuserid");
    look_up(libc, "cuInit");
    look_up(RTLD_DEFAULT, "cuInit");
    look_up(RTLD_DEFAULT, "cuNoSuchThing");
    look_up(RTLD_NEXT, "puts");
    look_up(RTLD_NEXT, "cuInit");
    look_up(RTLD_NEXT, "cuNoSuchThing");
    for (int i = 1; i < argc; i++) {
        dlopen(argv[i], RTLD_NOW | (i == 1 ? RTLD_LOCAL : RTLD_GLOBAL));
        look_up(RTLD_NEXT, "cuInit");
        look_up(RTLD_DEFAULT, "cuInit");
        look_up(RTLD_DEFAULT, "cuFileRead");
    }
    return 0;
}
