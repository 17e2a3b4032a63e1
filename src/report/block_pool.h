/* Threads that sum blocks. The blocks come back in the order in which they were given. */
#ifndef WARPMETER_REPORT_BLOCK_POOL_H
#define WARPMETER_REPORT_BLOCK_POOL_H

#include <pthread.h>

#include "report/block_sums.h"

#define POOL_MAX_THREADS 8
#define POOL_MAX_BLOCKS (2 * POOL_MAX_THREADS + 2)

typedef struct BlockPool BlockPool;

typedef struct {
    BlockPool *pool;
    pthread_t thread;
    BlockWorker worker;
} PoolThread;

struct BlockPool {
    BlockSums blocks[POOL_MAX_BLOCKS];
    PoolThread threads[POOL_MAX_THREADS + 1]; /* the first stands for the caller's own */
    /* Private. */
    size_t thread_count, given, claimed, taken;
    bool summed[POOL_MAX_BLOCKS], closing;
    pthread_mutex_t lock;
    pthread_cond_t work, progress;
};

/* NULL for lack of memory. It works even if no thread can be started. */
BlockPool *block_pool_new(void);
/* Every block must have been taken. */
void block_pool_free(BlockPool *pool);

/* The block to fill and give next, or NULL until one is taken. */
BlockSums *block_pool_next(BlockPool *pool);
void block_pool_give(BlockPool *pool);
/* Waits for the oldest, which stays valid until the next call. NULL if none is out. */
BlockSums *block_pool_take(BlockPool *pool);

#endif
