#include "model/cached_lines.h"

#include "model/caches.h"
#include "model/pool.h"
#include "model/spares.h"

enum {
    LEAST_CAPACITY = 1024
};

/* The line's slot, or the free one where it belongs. */
static CachedLine *slot_for(const CachedLines *lines, uint32_t line) {
    for (size_t index = scramble_line(line) >> 16;; index++) {
        CachedLine *slot = &lines->slots[index & (lines->capacity - 1)];
        if (!slot->taken || slot->line == line)
            return slot;
    }
}

static bool stays(const CachedLine *slot, unsigned level) {
    return slot->taken && line_is_sampled(slot->line, level);
}

static bool make_room(CachedLines *lines, unsigned level) {
    CachedLines roomy = {.capacity = LEAST_CAPACITY};
    for (size_t i = 0; i < lines->capacity; i++)
        roomy.count += stays(&lines->slots[i], level);
    while (roomy.capacity < 2 * roomy.count)
        roomy.capacity *= 2;
    roomy.slots = spares_take(roomy.capacity * sizeof *roomy.slots);
    if (!roomy.slots)
        return false;
    for (size_t i = 0; i < lines->capacity; i++)
        if (stays(&lines->slots[i], level))
            *slot_for(&roomy, lines->slots[i].line) = lines->slots[i];
    cached_lines_free(lines);
    *lines = roomy;
    return true;
}

CachedLine *cached_lines_find(CachedLines *lines, uint32_t line, unsigned level) {
    if (4 * lines->count >= 3 * lines->capacity && !make_room(lines, level))
        return NULL;
    CachedLine *slot = slot_for(lines, line);
    if (!slot->taken) {
        lines->count++;
        slot->line = line;
        slot->taken = true;
    }
    return slot;
}

void cached_lines_free(CachedLines *lines) {
    spares_give(lines->slots, lines->capacity * sizeof *lines->slots);
    *lines = (CachedLines){0};
}
