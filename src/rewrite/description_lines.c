#include "rewrite/description_lines.h"

/* Bounds the recursion. A deeper chain loses its outermost calls. */
#define MAX_CHAIN 64

static uint32_t number_of(LineMap *map, Interner *interner, Span key, bool *added) {
    uint32_t number = 0;
    *added = false;
    map->failed |= !interner_add(interner, key, &number, added);
    return number;
}

// NOLINTNEXTLINE(misc-no-recursion)
static uint32_t place_of(LineMap *map, uint32_t row, unsigned depth) {
    size_t room = BUFFER_COUNT(&map->row_places, uint32_t);
    if (!row || depth == MAX_CHAIN ||
        (row >= room && !buffer_extend(&map->row_places, (row + 1 - room) * sizeof(uint32_t))))
        return WIRE_NONE;
    uint32_t known = BUFFER_ITEMS(&map->row_places, uint32_t)[row];
    if (known)
        return known - 1;
    LineRow line = lines_row(map->table, row);
    bool added;
    WirePlace place = {number_of(map, &map->paths, key_of_string(line.path), &added), line.line,
                       WIRE_NONE};
    if (added)
        BUFFER_PUSH(&map->files, WireFile, map->program->cubin->from_ptx ? 0 : line.modified,
                    line.size, line.of_toolkit, 0);
    place.caller = place_of(map, line.caller, depth + 1);
    uint32_t number = number_of(map, &map->places, KEY_OF(place), &added);
    BUFFER_ITEMS(&map->row_places, uint32_t)[row] = number + 1;
    return number;
}

WirePlace line_map_add(LineMap *map, uint32_t function, uint32_t offset) {
    uint32_t index = map->count++;
    if (!index || function != map->function) {
        lines_free(map->table);
        map->table = lines_read(map->program->cubin, map->program->functions[function].section);
        map->function = function;
        map->row_places.size = 0;
    }
    WirePlace place = {WIRE_NONE, WIRE_NONE, WIRE_NONE};
    uint32_t number = map->table ? place_of(map, lines_find(map->table, offset), 0) : WIRE_NONE;
    if (number == WIRE_NONE || map->failed)
        return place;
    size_t runs = BUFFER_COUNT(&map->runs, WireRun);
    WireRun *last = runs ? &BUFFER_ITEMS(&map->runs, WireRun)[runs - 1] : NULL;
    if (last && last->place == number && last->first + last->count == index)
        last->count++;
    else
        BUFFER_PUSH(&map->runs, WireRun, index, 1, number);
    span_read(interner_key(&map->places, number), 0, &place, sizeof place);
    return place;
}

static void append_keys(const Interner *interner, Buffer *payload) {
    for (uint32_t i = 0; i < interner_count(interner); i++)
        buffer_append(payload, interner_key(interner, i).data, interner_key(interner, i).size);
}

void line_map_append_paths(const LineMap *map, Buffer *payload) {
    append_keys(&map->paths, payload);
}

void line_map_finish(LineMap *map, Buffer *payload) {
    payload->failed |=
        map->failed || map->files.failed || map->runs.failed || map->row_places.failed;
    if (map->runs.size) {
        BUFFER_PUSH(payload, WireLines, interner_count(&map->paths), interner_count(&map->places),
                    (uint32_t)BUFFER_COUNT(&map->runs, WireRun));
        buffer_append(payload, map->files.data, map->files.size);
        append_keys(&map->places, payload);
        buffer_append(payload, map->runs.data, map->runs.size);
        append_keys(&map->paths, payload);
    }
    lines_free(map->table);
    interner_clear(&map->paths);
    interner_clear(&map->places);
    buffer_clear(&map->files);
    buffer_clear(&map->runs);
    buffer_clear(&map->row_places);
}
