#include "model/cached_lines.h"

#include <stdlib.h>

enum {
    LEAST_CAPACITY = 256,
    GROWTH = 4
};

/* The line's slot, or the free one where it belongs. */
static CachedLine *slot_for(const CachedLines *lines, uint32_t line, uint16_t sm) {
    for (size_t index = scramble_line((uint64_t)sm << 32 | line) >> 32;; index++) {
        CachedLine *slot = &lines->slots[index & (lines->capacity - 1)];
        if (!slot->taken || (slot->line == line && slot->sm == sm))
            return slot;
    }
}

CachedLine *cached_lines_find(CachedLines *lines, uint32_t line, uint16_t sm) {
    CachedLine *slot = slot_for(lines, line, sm);
    if (!slot->taken) {
        lines->count++;
        *slot = (CachedLine){.line = line, .sm = sm, .taken = true};
    }
    return slot;
}

static bool grow(CachedLines *lines) {
    CachedLines grown = {.capacity = lines->capacity ? GROWTH * lines->capacity : LEAST_CAPACITY,
                         .count = lines->count};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < lines->capacity; i++)
        if (lines->slots[i].taken)
            *slot_for(&grown, lines->slots[i].line, lines->slots[i].sm) = lines->slots[i];
    free(lines->slots);
    *lines = grown;
    return true;
}

/* In place, since fresh pages cost more than all else. Starting from a free slot, each line only
 * ever moves back, over slots that are settled. */
bool cached_lines_sift(CachedLines *lines, CachedLineFilter *keep, void *context) {
    size_t start = 0;
    while (start < lines->capacity && lines->slots[start].taken)
        start++;
    for (size_t i = 0; i < lines->capacity; i++) {
        CachedLine *slot = &lines->slots[(start + i) & (lines->capacity - 1)];
        if (!slot->taken)
            continue;
        CachedLine line = *slot;
        *slot = (CachedLine){0};
        if (keep(context, &line))
            *slot_for(lines, line.line, line.sm) = line;
        else
            lines->count--;
    }
    return 4 * lines->count < lines->capacity || grow(lines);
}

void cached_lines_free(CachedLines *lines) {
    free(lines->slots);
    *lines = (CachedLines){0};
}
