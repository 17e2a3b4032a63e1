#include "report/block_pool.h"

#include <sched.h>
#include <stdlib.h>

/* A smaller block is summed sooner than a thread wakes. */
#define MIN_SHARED_BYTES 1024

static size_t slot_of(const BlockPool *pool, size_t position) {
    return position % (2 * pool->thread_count + 2);
}

/* With the lock held. */
static void sum_next(BlockPool *pool, BlockWorker *worker) {
    size_t slot = slot_of(pool, pool->claimed++);
    pthread_mutex_unlock(&pool->lock);
    block_sum(worker, &pool->blocks[slot]);
    pthread_mutex_lock(&pool->lock);
    pool->summed[slot] = true;
    pthread_cond_signal(&pool->progress);
}

static void *run_thread(void *argument) {
    PoolThread *thread = argument;
    BlockPool *pool = thread->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->claimed < pool->given)
            sum_next(pool, &thread->worker);
        else
            pthread_cond_wait(&pool->work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

BlockPool *block_pool_new(void) {
    BlockPool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->progress, NULL);
    cpu_set_t cores;
    size_t wanted = sched_getaffinity(0, sizeof cores, &cores) ? POOL_MAX_THREADS
                                                               : (size_t)CPU_COUNT(&cores) - 1;
    for (; pool->thread_count < wanted && pool->thread_count < POOL_MAX_THREADS;
         pool->thread_count++) {
        PoolThread *thread = &pool->threads[1 + pool->thread_count];
        thread->pool = pool;
        if (pthread_create(&thread->thread, NULL, run_thread, thread) != 0)
            break;
    }
    return pool;
}

void block_pool_free(BlockPool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[1 + i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(pool->threads); i++)
        block_worker_clear(&pool->threads[i].worker);
    for (size_t i = 0; i < COUNT_OF(pool->blocks); i++)
        block_sums_clear(&pool->blocks[i]);
    pthread_cond_destroy(&pool->work);
    pthread_cond_destroy(&pool->progress);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

BlockSums *block_pool_next(BlockPool *pool) {
    size_t slot = slot_of(pool, pool->given);
    return pool->given > pool->taken && slot == slot_of(pool, pool->taken) ? NULL
                                                                           : &pool->blocks[slot];
}

void block_pool_give(BlockPool *pool) {
    pthread_mutex_lock(&pool->lock);
    size_t slot = slot_of(pool, pool->given++);
    pool->summed[slot] = false;
    if (pool->blocks[slot].packed.size >= MIN_SHARED_BYTES)
        pthread_cond_signal(&pool->work);
    pthread_mutex_unlock(&pool->lock);
}

BlockSums *block_pool_take(BlockPool *pool) {
    if (pool->taken == pool->given)
        return NULL;
    size_t slot = slot_of(pool, pool->taken++);
    pthread_mutex_lock(&pool->lock);
    while (!pool->summed[slot]) {
        if (pool->claimed < pool->given)
            sum_next(pool, &pool->threads[0].worker);
        else
            pthread_cond_wait(&pool->progress, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return &pool->blocks[slot];
}
