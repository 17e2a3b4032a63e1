#include "agent/handles.h"

#include "agent/embedded.h"
#include "base/intern.h"

#include <pthread.h>
#include <stdlib.h>

#define BUCKET_BITS 12

typedef struct Node {
    Handle handle;
    struct Node *next;
} Node;

/* Never held across a driver call: libraries load their code while holding the loader's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Node *buckets[1 << BUCKET_BITS];
static _Atomic uint64_t epoch;

static Node **link_to(const void *key) {
    Node **link = &buckets[(uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    while (*link && (*link)->handle.key != key)
        link = &(*link)->next;
    return link;
}

/* One that is there already was unloaded unseen; what it held may still be in use, and is left. */
static bool store(Handle handle) {
    Node **link = link_to(handle.key);
    if (*link)
        epoch++;
    else
        *link = calloc(1, sizeof **link);
    if (*link)
        (*link)->handle = handle;
    return *link != NULL;
}

void handles_add_loaded(const void *key, HandleKind kind, CUcontext context, Image *image) {
    pthread_mutex_lock(&lock);
    store((Handle){.key = key, .kind = kind, .owner = key, .context = context, .image = image});
    pthread_mutex_unlock(&lock);
}

static void add_part(Handle part, const void *parent, const char *name) {
    pthread_mutex_lock(&lock);
    const Node *from = *link_to(parent), *known = *link_to(part.key);
    Handle inherited = from ? from->handle : (Handle){.owner = parent};
    if (!name)
        name = inherited.name;
    bool same = known && known->handle.owner == inherited.owner &&
                known->handle.kind == part.kind &&
                (!name || (known->handle.name && !strcmp(known->handle.name, name)));
    if (!same && part.key != inherited.owner) {
        part.owner = inherited.owner;
        part.image = inherited.image;
        part.cache_config = inherited.cache_config;
        part.name = name ? strdup(name) : NULL;
        if (!store(part))
            free(part.name);
    }
    pthread_mutex_unlock(&lock);
}

void handles_add_function(CUfunction function, CUcontext context, CUmodule module,
                          const char *name) {
    add_part((Handle){.key = function,
                      .kind = HANDLE_FUNCTION,
                      .context = context,
                      .module = module,
                      .named_at = name},
             module, name);
}

void handles_add_part(const void *key, HandleKind kind, CUcontext context, const void *parent,
                      const char *name) {
    add_part((Handle){.key = key, .kind = kind, .context = context}, parent, name);
}

void handles_adopt(CUmodule module, CUcontext context, Image *image) {
    handles_add_loaded(module, HANDLE_MODULE, context, image);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++)
        for (Node *node = buckets[i]; node; node = node->next)
            if (node->handle.owner == module)
                node->handle.image = image;
    pthread_mutex_unlock(&lock);
}

void handles_set_unfound(const void *key, const char *reason) {
    pthread_mutex_lock(&lock);
    Node *node = *link_to(key);
    if (node)
        node->handle.unfound = reason;
    pthread_mutex_unlock(&lock);
}

uint64_t handles_epoch(void) {
    return epoch;
}

bool handles_find(const void *key, Handle *handle) {
    pthread_mutex_lock(&lock);
    const Node *node = *link_to(key);
    if (node)
        *handle = node->handle;
    pthread_mutex_unlock(&lock);
    return node != NULL;
}

void handles_list_kernels(const char *name, Buffer *keys) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++)
        for (const Node *node = buckets[i]; node; node = node->next)
            if (node->handle.kind == HANDLE_KERNEL && node->handle.name &&
                !strcmp(node->handle.name, name))
                BUFFER_PUSH(keys, const void *, node->handle.key);
    pthread_mutex_unlock(&lock);
}

void handles_list_names(CUmodule module, Buffer *keys) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++)
        for (const Node *node = buckets[i]; node; node = node->next)
            if (node->handle.module == module && node->handle.name)
                BUFFER_PUSH(keys, uint64_t, name_key(node->handle.name));
    pthread_mutex_unlock(&lock);
}

bool handles_set_kernel(const void *key, struct Kernel *kernel) {
    pthread_mutex_lock(&lock);
    Node *node = *link_to(key);
    if (node)
        node->handle.kernel = kernel;
    pthread_mutex_unlock(&lock);
    return node != NULL;
}

void handles_set_function(const void *key, const void *function) {
    pthread_mutex_lock(&lock);
    Node *node = *link_to(key);
    if (node)
        node->handle.function = function;
    pthread_mutex_unlock(&lock);
}

static _Atomic unsigned change_counts[256];

static size_t change_index(const char *name) {
    return hash_of(key_of_string(name)) % COUNT_OF(change_counts);
}

const _Atomic unsigned *handles_change_count(const char *name) {
    return &change_counts[change_index(name)];
}

void handles_note_change(const void *key) {
    Handle handle;
    if (handles_find(key, &handle) && handle.name)
        change_counts[change_index(handle.name)]++;
    else
        for (size_t i = 0; i < COUNT_OF(change_counts); i++)
            change_counts[i]++;
}

void handles_set_cache_config(const void *key, int config) {
    pthread_mutex_lock(&lock);
    Node *node = *link_to(key);
    if (node)
        node->handle.cache_config = config;
    epoch++;
    pthread_mutex_unlock(&lock);
    handles_note_change(key);
}

void handles_remove(const void *owner, CUcontext context, Buffer *removed) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++) {
        for (Node **link = &buckets[i]; *link;) {
            Node *node = *link;
            if (owner ? node->handle.owner != owner : !context || node->handle.context != context) {
                link = &node->next;
                continue;
            }
            buffer_append(removed, &node->handle, sizeof node->handle);
            *link = node->next;
            free(node);
            epoch++;
        }
    }
    pthread_mutex_unlock(&lock);
}

void handles_discard(Buffer *removed) {
    for (size_t i = 0; i < BUFFER_COUNT(removed, Handle); i++) {
        Handle *handle = &BUFFER_ITEMS(removed, Handle)[i];
        if (handle->key == handle->owner)
            image_free(handle->image);
        free(handle->name);
    }
    buffer_clear(removed);
}

void handles_restore(Buffer *removed) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUFFER_COUNT(removed, Handle); i++)
        store(BUFFER_ITEMS(removed, Handle)[i]);
    pthread_mutex_unlock(&lock);
    buffer_clear(removed);
}
