#include "agent/preloading.h"

#include "agent/kernels.h"

/* Libraries look up hundreds of kernels that they never launch. */
#define MAX_NOTED 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const void *noted[MAX_NOTED]; /* the latest last */
static atomic_size_t noted_count;

void preloading_note(const void *handle) {
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (at < noted_count && noted[at] != handle)
        at++;
    if (at == MAX_NOTED) {
        memmove(noted, noted + 1, sizeof noted - sizeof *noted);
        noted[MAX_NOTED - 1] = handle;
    } else if (at == noted_count) {
        noted[noted_count++] = handle;
    }
    pthread_mutex_unlock(&lock);
}

void preloading_run(Context *context, CUstream stream) {
    if (!noted_count)
        return;
    const void *taken[MAX_NOTED];
    pthread_mutex_lock(&lock);
    memcpy(taken, noted, sizeof noted);
    size_t count = atomic_exchange(&noted_count, 0);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++) {
        Handle handle;
        if (!handles_find(taken[i], &handle))
            continue; /* unloaded since */
        if (handle.context && handle.context != context->handle) {
            preloading_note(taken[i]);
            continue;
        }
        Kernel *kernel = kernel_find((CUfunction)taken[i], context);
        Status ignored;
        if (kernel && !kernel->unselected)
            kernel_prepare_twin(kernel, context, stream, &ignored);
    }
}
