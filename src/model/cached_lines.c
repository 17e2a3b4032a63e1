#include "model/cached_lines.h"

#include <stdlib.h>

enum {
    LEAST_CAPACITY = 256
};

CachedLine *cached_lines_find(CachedLines *lines, uint32_t line, uint16_t sm) {
    for (size_t index = scramble_line((uint64_t)sm << 32 | line) >> 32;; index++) {
        CachedLine *slot = &lines->slots[index & (lines->capacity - 1)];
        if (!slot->taken) {
            lines->count++;
            *slot = (CachedLine){.line = line, .sm = sm, .taken = true};
        }
        if (slot->line == line && slot->sm == sm)
            return slot;
    }
}

bool cached_lines_sift(CachedLines *lines, CachedLineFilter *keep, void *context) {
    size_t kept = 0;
    for (size_t i = 0; i < lines->capacity; i++)
        if (lines->slots[i].taken && keep(context, &lines->slots[i]))
            lines->slots[kept++] = lines->slots[i];

    CachedLines sifted = {.capacity = LEAST_CAPACITY};
    while (sifted.capacity < 4 * kept)
        sifted.capacity *= 2;
    sifted.slots = calloc(sifted.capacity, sizeof *sifted.slots);
    for (size_t i = 0; sifted.slots && i < kept; i++)
        *cached_lines_find(&sifted, lines->slots[i].line, lines->slots[i].sm) = lines->slots[i];
    cached_lines_free(lines);
    if (sifted.slots)
        *lines = sifted;
    return sifted.slots != NULL;
}

void cached_lines_free(CachedLines *lines) {
    free(lines->slots);
    *lines = (CachedLines){0};
}
