#include "agent/kernel_memo.h"

enum {
    SLOT_BITS = 9,
    CACHE_LINE = 64
};

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t version; /* odd while it is being written */
    _Atomic uint64_t epoch;
    _Atomic CUfunction launched;
    _Atomic CUcontext context;
    Kernel *_Atomic kernel;
} Slot;

static Slot *slot_of(CUfunction launched, CUcontext context) {
    static Slot slots[1 << SLOT_BITS];
    return &slots[((uintptr_t)launched + (uintptr_t)context) * UINT64_C(0x9e3779b97f4a7c15) >>
                  (64 - SLOT_BITS)];
}

Kernel *kernel_memo_find(CUfunction launched, CUcontext context, uint64_t epoch) {
    Slot *slot = slot_of(launched, context);
    uint64_t version = slot->version;
    Kernel *kernel = slot->kernel;
    if (version % 2 || slot->launched != launched || slot->context != context ||
        slot->epoch != epoch || slot->version != version || !kernel)
        return NULL;
    /* The launch reads all over its record, which has usually left the cache since the last. */
    for (size_t at = 0; at < sizeof *kernel; at += CACHE_LINE)
        __builtin_prefetch((const char *)kernel + at);
    return kernel;
}

void kernel_memo_add(CUfunction launched, CUcontext context, uint64_t epoch, Kernel *kernel) {
    Slot *slot = slot_of(launched, context);
    uint64_t version = slot->version & ~UINT64_C(1);
    if (!atomic_compare_exchange_strong(&slot->version, &version, version + 1))
        return;
    slot->epoch = epoch;
    slot->launched = launched;
    slot->context = context;
    slot->kernel = kernel;
    slot->version = version + 2;
}
