#include "fake.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
CUresult fault;

void journal(const char *event, const char *format, ...) {
    char path[PATH_MAX], members[4096];
    snprintf(path, sizeof path, "%s/journal.jsonl", getenv("FAKE_CUDA_FOLDER"));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(members, sizeof members, format, arguments);
    va_end(arguments);
    /* One append for each line keeps threads and processes apart. */
    FILE *file = fopen(path, "ae");
    if (!file)
        abort();
    fprintf(file, "{\"event\": \"%s\", %s}\n", event, members);
    fclose(file);
}

CUresult misuse(CUresult result, const char *what) {
    journal("misuse", "\"what\": \"%s\"", what);
    return result;
}

static bool is_lacking(const char *what) {
    const char *list = getenv("FAKE_CUDA_LACKS"), *at = list ? strstr(list, what) : NULL;
    return at && (at[strlen(what)] == ' ' || !at[strlen(what)]);
}

bool told_to_fail(const char *what) {
    const char *failing = getenv("FAKE_CUDA_FAIL");
    return is_lacking(what) || (failing && strcmp(failing, what) == 0);
}

CUresult enter(const char *call) {
    pthread_mutex_lock(&driver_lock);
    journal("call", "\"name\": \"%s\"", call);
    if (is_lacking(call))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!told_to_fail(call))
        return CUDA_SUCCESS;
    return strcmp(call, "cuInit") == 0 ? ERROR_NO_DEVICE : CUDA_ERROR_OUT_OF_MEMORY;
}

void leave(const CUresult *entered) {
    (void)entered;
    pthread_mutex_unlock(&driver_lock);
}
