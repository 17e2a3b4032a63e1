#include "agent/history.h"

#include "agent/session.h"
#include "agent/streams.h"

enum {
    RECENT = 4096, /* the driver queues about a quarter as many in a stream */
    STREAM_SLOTS = 64,
    CONTEXT_SLOTS = 61,
};

typedef struct {
    uint64_t launch, stream;
    uint64_t collector_before; /* its collector precedes the launches from this one on; or 0 */
    CUcontext context;         /* NULL in an empty entry */
    Kernel *kernel;            /* retained, or NULL */
    bool ended;
} Entry;

typedef struct {
    uint64_t key, before;
} Wait;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* An entry that leaves the recent ones stays on as its stream's straggler: one kernel may run while
 * thousands pass in other streams. A wait that is overwritten only leaves more suspects. */
static Entry recent[RECENT], stragglers[STREAM_SLOTS];
static Wait stream_waits[STREAM_SLOTS], context_waits[CONTEXT_SLOTS];

uint64_t history_announce(Kernel *kernel, WireLaunch event, const char *reason) {
    Entry entry = {.launch = session_announce_launch(event, reason),
                   .stream = event.stream,
                   .context = kernel ? kernel->context : NULL,
                   .kernel = kernel};
    if (kernel)
        kernel_retain(kernel);
    else
        entry.context = stream_current_context();
    pthread_mutex_lock(&lock);
    Entry *slot = &recent[entry.launch % RECENT];
    Kernel *forgotten = NULL;
    if (slot->context) {
        forgotten = stragglers[slot->stream % STREAM_SLOTS].kernel;
        stragglers[slot->stream % STREAM_SLOTS] = *slot;
    }
    *slot = entry;
    pthread_mutex_unlock(&lock);
    if (forgotten)
        kernel_release(forgotten);
    return entry.launch;
}

void history_note_collector(uint64_t launch) {
    pthread_mutex_lock(&lock);
    if (recent[launch % RECENT].launch == launch)
        recent[launch % RECENT].collector_before = session_launch_count();
    pthread_mutex_unlock(&lock);
}

void history_note_end(uint64_t launch) {
    pthread_mutex_lock(&lock);
    recent[launch % RECENT].ended |= recent[launch % RECENT].launch == launch;
    pthread_mutex_unlock(&lock);
}

static void note_wait(Wait *slot, uint64_t key, uint64_t before) {
    pthread_mutex_lock(&lock);
    if (slot->key != key || slot->before < before)
        *slot = (Wait){key, before};
    pthread_mutex_unlock(&lock);
}

void history_note_stream_wait(uint64_t stream_id, uint64_t before) {
    note_wait(&stream_waits[stream_id % STREAM_SLOTS], stream_id, before);
}

void history_note_context_wait(CUcontext context, uint64_t before) {
    note_wait(&context_waits[(uintptr_t)context % CONTEXT_SLOTS], (uintptr_t)context, before);
}

static bool covers(const Wait *wait, uint64_t key, const Entry *entry) {
    return wait->key == key && entry->launch < wait->before;
}

static bool was_awaited(const Entry *entry) {
    uintptr_t context = (uintptr_t)entry->context;
    return covers(&stream_waits[entry->stream % STREAM_SLOTS], entry->stream, entry) ||
           covers(&context_waits[context % CONTEXT_SLOTS], context, entry);
}

bool history_was_awaited(uint64_t launch) {
    pthread_mutex_lock(&lock);
    const Entry *entry = &recent[launch % RECENT];
    bool awaited = entry->launch == launch && was_awaited(entry);
    pthread_mutex_unlock(&lock);
    return awaited;
}

static bool has_ended(const Entry *entry) {
    if (was_awaited(entry))
        return true;
    for (const Entry *other = recent; other < recent + RECENT; other++)
        if (other->ended && other->stream == entry->stream && other->context == entry->context &&
            other->launch >= entry->launch)
            return true;
    return entry->ended;
}

static bool is_held_back(const Entry *entry) {
    for (const Entry *other = recent; other < recent + RECENT; other++)
        if (!other->ended && other->collector_before && other->collector_before <= entry->launch &&
            other->stream == entry->stream && other->context == entry->context && !has_ended(other))
            return true;
    return false;
}

static bool add_if_suspect(Suspects *suspects, const Entry *entry, CUcontext context) {
    if (entry->context != context || has_ended(entry) || is_held_back(entry))
        return false;
    uint32_t number;
    bool added;
    const char *name = entry->kernel ? entry->kernel->name : "";
    suspects->incomplete |= !interner_add(&suspects->names, key_of_string(name), &number, &added);
    return true;
}

Suspects history_suspects(CUcontext context) {
    Suspects suspects = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < STREAM_SLOTS; i++)
        if (add_if_suspect(&suspects, &stragglers[i], context))
            suspects.incomplete = true;
    for (uint64_t i = 0, oldest = session_launch_count(); i < RECENT; i++)
        add_if_suspect(&suspects, &recent[(oldest + i) % RECENT], context);
    pthread_mutex_unlock(&lock);
    return suspects;
}
