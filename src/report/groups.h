/* Items of one type, found by a key: what a sum "by name" needs. */
#ifndef WARPMETER_REPORT_GROUPS_H
#define WARPMETER_REPORT_GROUPS_H

#include "base/intern.h"

/* All zero is empty. */
typedef struct {
    Buffer items; /* in order of first sight */
    Interner index;
    bool failed; /* for lack of memory */
} Groups;

/* The key's item, zeroed if it is new, or NULL. Earlier items' addresses go stale. */
void *groups_item(Groups *groups, Span key, size_t size);
/* The same for a key that was built in a buffer, which it empties. */
void *groups_take_key(Groups *groups, Buffer *key, size_t size);
void groups_clear(Groups *groups);

#define GROUPS_COUNT(groups, Type) BUFFER_COUNT(&(groups)->items, Type)
#define GROUPS_AT(groups, Type, index) (&BUFFER_ITEMS(&(groups)->items, Type)[index])

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))
/* Sorted groups can no longer be found by key. */
void sort_items(Buffer *items, size_t size, int (*compare)(const void *, const void *));

#endif
