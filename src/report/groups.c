#include "report/groups.h"

#include <stdlib.h>

void *groups_item(Groups *groups, Span key, size_t size) {
    uint32_t number = 0;
    bool added = false;
    groups->failed = groups->failed || !interner_add(&groups->index, key, &number, &added) ||
                     (added && !buffer_extend(&groups->items, size));
    return groups->failed ? NULL : groups->items.data + number * size;
}

void *groups_take_key(Groups *groups, Buffer *key, size_t size) {
    groups->failed |= key->failed;
    void *item = groups_item(groups, buffer_span(key), size);
    key->size = 0;
    return item;
}

void groups_clear(Groups *groups) {
    buffer_clear(&groups->items);
    interner_clear(&groups->index);
    groups->failed = false;
}

void sort_items(Buffer *items, size_t size, int (*compare)(const void *, const void *)) {
    if (items->size)
        qsort(items->data, items->size / size, size, compare);
}
