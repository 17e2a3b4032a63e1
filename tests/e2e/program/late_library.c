/* A library with a static object, whose destructor runs after the program's and the agent's. */
__attribute__((visibility("default"))) void (*last_call)(void);

__attribute__((destructor)) static void destruct(void) {
    if (last_call)
        last_call();
}
