#include "model/spares.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_BYTES = 64 << 10,
    SIZES = 5, /* each twice the last */
    KEPT = 8
};

static void *_Atomic kept[SIZES][KEPT];

static unsigned size_for(size_t bytes) {
    unsigned size = 0;
    while (size < SIZES && (size_t)SMALLEST_BYTES << size < bytes)
        size++;
    return size;
}

void *spares_take(size_t bytes) {
    unsigned size = size_for(bytes);
    for (unsigned i = 0; size < SIZES && i < KEPT; i++) {
        void *block = atomic_exchange(&kept[size][i], NULL);
        if (block)
            return memset(block, 0, bytes);
    }
    return calloc(1, size < SIZES ? (size_t)SMALLEST_BYTES << size : bytes);
}

void spares_give(void *block, size_t bytes) {
    unsigned size = size_for(bytes);
    for (unsigned i = 0; block && size < SIZES && i < KEPT; i++)
        block = atomic_exchange(&kept[size][i], block);
    free(block);
}
