/* An array with an item for each launch, in a fixed amount of memory: the rest lies in a temporary
 * file. Where no such file can be written, all stays in memory. */
#ifndef WARPMETER_STORE_SPOOL_H
#define WARPMETER_STORE_SPOOL_H

#include "base/span.h"

#define SPOOL_MEMORY_BYTES ((size_t)2 << 20)

typedef struct SpoolPages SpoolPages;

/* All zero is empty. */
typedef struct {
    size_t count;
    SpoolPages *pages;
    bool lacked_memory;
} Spool;

/* All items have one size, of a few hundred bytes at most. */
void spool_append(Spool *spool, const void *item, size_t size);

/* An item's address stays valid for the next 64 uses of its spool. After a failure it may be that
 * of another item. */
const void *spool_at(const Spool *spool, size_t index);
void *spool_change(Spool *spool, size_t index);

void spool_sort(Spool *spool, int (*compare)(const void *, const void *));
/* A failure sticks. */
bool spool_failed(const Spool *spool);
void spool_clear(Spool *spool);

#define SPOOL_PUSH(spool, Type, ...) spool_append(spool, &(Type){__VA_ARGS__}, sizeof(Type))
#define SPOOL_AT(spool, Type, index) ((const Type *)spool_at(spool, index))
#define SPOOL_CHANGE(spool, Type, index) ((Type *)spool_change(spool, index))

#endif
