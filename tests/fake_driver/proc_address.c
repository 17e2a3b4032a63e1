/* cuGetProcAddress, by the table's versions, which test_driver_abi.py holds to the toolkit's. */
#include "fake.h"

#include <stdlib.h>

typedef struct {
    const char *symbol;
    int version;
    bool per_thread;
    void *entry;
} Export;

/* The last row that fits is the answer. Entry points without a hook have one version here. */
static const Export exports[] = {
#define X(symbol, name, version, stream, parameters)                                               \
    {#symbol, version, CU_GET_PROC_ADDRESS_##stream##_STREAM != CU_GET_PROC_ADDRESS_LEGACY_STREAM, \
     (void *)(symbol)},
    DRIVER_HOOKS(X)
#undef X
#define X(symbol, parameters) {#symbol, 0, false, (void *)(symbol)},
        DRIVER_CALLS(X) PROGRAM_CALLS(X)
#undef X
};

static bool is_named(const Export *row, const char *name) {
    size_t length = strcspn(row->symbol, "_");
    return strncmp(row->symbol, name, length) == 0 && !name[length];
}

static void *find(const char *name, int version, uint64_t flags) {
    if (getenv("FAKE_CUDA_LOOK_UPS"))
        journal("look_up", "\"name\": \"%s\"", name);
    void *entry = NULL;
    for (const Export *row = exports; row < exports + COUNT_OF(exports); row++)
        if (is_named(row, name) && is_exported(row->symbol) && row->version <= version &&
            (!row->per_thread || flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            entry = row->entry;
    return entry;
}

CUresult cuGetProcAddress(const char *name, void **entry, int version, uint64_t flags) {
    *entry = find(name, version, flags);
    return *entry ? CUDA_SUCCESS : ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **entry, int version, uint64_t flags,
                             int *found) {
    enum {
        FOUND,
        SYMBOL_NOT_FOUND
    };
    *entry = find(name, version, flags);
    if (found)
        *found = *entry ? FOUND : SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
