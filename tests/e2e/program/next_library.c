/* A library that wraps a function of libc, as many do, by RTLD_NEXT. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((visibility("default"))) pid_t getppid(void) {
    pid_t (*next)(void) = (pid_t(*)(void))dlsym(RTLD_NEXT, "getppid");
    /* A dlsym that searched from its own place, not its caller's, would find this one again. */
    puts(!next ? "next is missing" : next == getppid ? "next is the wrapper" : "next is libc's");
    return next && next != getppid ? next() : 0;
}
