#include "agent/turns.h"

#include "agent/session.h"

/* The launches of one shape. */
typedef struct {
    uint64_t launches, next_counted;
} Turn;

/* The 1st, 4th, 14th, 44th and so on: few, and in step with no short cycle of layers. */
static uint64_t turn_after(uint64_t launch) {
    return 3 * launch + 3 + (launch % 2);
}

/* NULL if memory is short. Takes the kernel's lock to be held. */
static Turn *turn_of(Kernel *kernel, const WireLaunch *launch) {
    uint32_t key[7] = {launch->dynamic_shared_bytes}, number = 0;
    memcpy(key + 1, launch->grid, sizeof launch->grid);
    memcpy(key + 4, launch->block, sizeof launch->block);
    bool added = false;
    if (kernel->turns.failed || !interner_add(&kernel->shapes, KEY_OF(key), &number, &added) ||
        (added && !buffer_extend(&kernel->turns, sizeof(Turn))))
        return NULL;
    return &BUFFER_ITEMS(&kernel->turns, Turn)[number];
}

static Kernel *counting_self_if_due(Kernel *kernel, const WireLaunch *launch) {
    pthread_mutex_lock(&kernel->lock);
    Turn *turn = turn_of(kernel, launch);
    bool due = turn && turn->launches++ == turn->next_counted;
    if (due)
        turn->next_counted = turn_after(turn->next_counted);
    if (due && !kernel->counting_self)
        kernel->counting_self = kernel_copy_for_counting(kernel);
    Kernel *counting = due ? kernel->counting_self : NULL;
    pthread_mutex_unlock(&kernel->lock);
    return counting;
}

Kernel *turns_take(Kernel *kernel, Context *context, CUstream stream, const WireLaunch *launch) {
    Kernel *counting = counting_self_if_due(kernel, launch);
    Status status;
    if (!counting || counting->state == TWIN_REFUSED)
        return NULL;
    if (kernel_prepare_twin(counting, context, stream, &status))
        return counting;
    if (counting->state == TWIN_REFUSED) {
        status_set(&status, "%.200s is only timed: %.250s.", kernel->name, status.message);
        session_send(WIRE_NOTICE, (Span){0}, status.message);
    }
    return NULL;
}
