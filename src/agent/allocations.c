#include "agent/allocations.h"

#include "agent/calls.h"
#include "agent/session.h"
#include "os/background.h"

#include <pthread.h>
#include <stdlib.h>

#define BUCKET_BITS 16

struct Allocation {
    Allocation *next; /* in its bucket, or among those taken together */
    Naming naming;
    uint64_t name, bytes;
    Place place;
    CUcontext context;
    unsigned handles, mappings;
    Allocation *mapped; /* what a mapping maps */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation *buckets[1 << BUCKET_BITS];

static uint64_t reported_count;
static const Allocation *chosen[WIRE_MAX_PATTERNS]; /* as in TraceSettings; NULL unless live */

bool allocations_are_watched(void) {
    const Settings *settings = session_settings();
    return settings && settings->mode != MODE_COUNT;
}

static Allocation **bucket_of(uint64_t name) {
    return &buckets[name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static Allocation **link_to(Naming naming, uint64_t name) {
    Allocation **link = bucket_of(name);
    while (*link && ((*link)->naming != naming || (*link)->name != name))
        link = &(*link)->next;
    return link;
}

static void insert(Allocation *allocation) {
    Allocation **bucket = bucket_of(allocation->name);
    allocation->next = *bucket;
    *bucket = allocation;
}

static Allocation *unlink_at(Allocation **link) {
    Allocation *allocation = *link;
    if (allocation) {
        *link = allocation->next;
        allocation->next = NULL;
    }
    return allocation;
}

static void note_if_chosen(const TraceSettings *trace, const Allocation *allocation, bool made) {
    for (uint32_t i = 0; i < trace->allocation_count; i++)
        if (made ? trace->allocations[i] == reported_count : chosen[i] == allocation)
            chosen[i] = made ? allocation : NULL;
    reported_count += made;
}

/* A timeline is about the memory that is held, and a trace about addresses: so the one has the
 * handles of cuMemCreate, and the other their mappings. */
static void report(const Allocation *allocation, int sign) {
    const Settings *settings = session_requested();
    if (allocation->naming == (settings->mode == MODE_TRACE ? BY_HANDLE : BY_MAPPING))
        return;
    note_if_chosen(&settings->trace, allocation, sign > 0);
    WireAllocation event = {calls_current(),          background_now_ns(),
                            allocation->name,         sign * (int64_t)allocation->bytes,
                            allocation->place.memory, allocation->place.device};
    session_send(WIRE_ALLOCATION, SESSION_SPAN(event), NULL);
}

static void free_if_unused(Allocation *allocation) {
    if (!allocation->handles && !allocation->mappings) {
        report(allocation, -1);
        free(allocation);
    }
}

/* Drops the reference that an unlinked name stood for. */
static void release(Allocation *allocation) {
    if (allocation->naming == BY_MAPPING) {
        report(allocation, -1);
        if (allocation->mapped) {
            allocation->mapped->mappings--;
            free_if_unused(allocation->mapped);
        }
        free(allocation);
    } else if (--allocation->handles) {
        insert(allocation);
    } else {
        free_if_unused(allocation);
    }
}

void allocations_add(Naming naming, uint64_t name, uint64_t bytes, Place place, CUcontext context) {
    Allocation *allocation = bytes ? malloc(sizeof *allocation) : NULL;
    if (!allocation)
        return;
    *allocation = (Allocation){NULL, naming, name, bytes, place, context, .handles = 1};
    pthread_mutex_lock(&lock);
    /* The name is in use again, so its last holder was freed unseen, as by a graph. */
    Allocation *stale = unlink_at(link_to(naming, name));
    if (stale) {
        stale->handles = 1;
        release(stale);
    }
    insert(allocation);
    report(allocation, 1);
    pthread_mutex_unlock(&lock);
}

Allocation *allocations_take(Naming naming, uint64_t name) {
    pthread_mutex_lock(&lock);
    Allocation *taken = unlink_at(link_to(naming, name));
    pthread_mutex_unlock(&lock);
    return taken;
}

void allocations_settle(Allocation *taken, bool freed) {
    if (!taken)
        return;
    pthread_mutex_lock(&lock);
    while (taken)
        (freed ? release : insert)(unlink_at(&taken));
    pthread_mutex_unlock(&lock);
}

/* Once its last handle is released, it is known only through its mappings; a handle retained from
 * one of them is then not counted. */
void allocations_retain(uint64_t handle) {
    pthread_mutex_lock(&lock);
    Allocation *allocation = *link_to(BY_HANDLE, handle);
    if (allocation)
        allocation->handles++;
    pthread_mutex_unlock(&lock);
}

void allocations_map(uint64_t handle, CUdeviceptr address, uint64_t bytes) {
    Allocation *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return;
    pthread_mutex_lock(&lock);
    Allocation *mapped = *link_to(BY_HANDLE, handle);
    /* Memory imported from another process is not ours, but its mapping may lie among ours. */
    *mapping =
        (Allocation){.naming = BY_MAPPING, .name = address, .bytes = bytes, .mapped = mapped};
    mapping->place = mapped ? mapped->place : (Place){WIRE_MEMORY_UNKNOWN, WIRE_NONE};
    if (mapped)
        mapped->mappings++;
    insert(mapping);
    report(mapping, 1);
    pthread_mutex_unlock(&lock);
}

Allocation *allocations_take_mappings(CUdeviceptr address, uint64_t bytes) {
    Allocation *taken = NULL;
    for (CUdeviceptr at = address; at - address < bytes; at += taken->bytes) {
        Allocation *mapping = allocations_take(BY_MAPPING, at);
        if (!mapping)
            break;
        mapping->next = taken;
        taken = mapping;
    }
    return taken;
}

void allocations_drop_context(CUcontext context) {
    if (!allocations_are_watched())
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++) {
        for (Allocation **link = &buckets[i]; *link;) {
            if ((*link)->context == context)
                release(unlink_at(link));
            else
                link = &(*link)->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

bool allocations_list_chosen(Buffer *spans) {
    uint32_t count = session_requested()->trace.allocation_count;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++)
        if (chosen[i] && chosen[i]->naming != BY_ARRAY)
            BUFFER_PUSH(spans, AddressSpan, chosen[i]->name, chosen[i]->bytes);
    pthread_mutex_unlock(&lock);
    return count != 0;
}
