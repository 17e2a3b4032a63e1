/* The bytes that a trace reads and writes, by address and time, in each of its busiest places.
 *
 * Time is that of the launches laid end to end, since the gaps between them would fill the picture.
 * Rows and columns start as narrow as can be, and double until all that was seen fits. */
#include <stdlib.h>

#include "report/html_data.h"
#include "report/trace_cursor.h"
#include "report/trace_summary.h"

#define MAX_MAPS 32
#define ROWS 256
#define COLUMNS 1024
#define FIRST_ROW_SHIFT 2
#define FIRST_COLUMN_SHIFT 5 /* the finest step of a GPU's timer */

typedef struct {
    const PlaceSum *place;
    unsigned row_shift;
    uint64_t first_row, row_count;
    Flow *cells; /* a row's are at its number modulo ROWS */
} HeatMap;

/* Where a site last fell. */
typedef struct {
    Extent extent;
    HeatMap *map;
} SiteMemo;

typedef struct {
    uint64_t start_ns, end_ns, id;
    uint32_t kernel_id;
} Band;

typedef struct {
    const Report *report;
    HeatMap maps[MAX_MAPS];
    size_t map_count;
    unsigned column_shift;
    uint64_t end_ns;
    Buffer bands, memos;
    TraceCursor cursor;
    BlockWorker worker;
    bool failed;
} Heat;

static Flow *row_of(const HeatMap *map, uint64_t row) {
    return &map->cells[row % ROWS * COLUMNS];
}

static void flow_add(Flow *sum, Flow more) {
    sum->read += more.read;
    sum->written += more.written;
}

static uint64_t column_count(const Heat *heat) {
    return ((heat->end_ns - 1) >> heat->column_shift) + 1;
}

static void widen_columns(Heat *heat) {
    heat->column_shift++;
    for (HeatMap *map = heat->maps; map < heat->maps + heat->map_count; map++)
        for (uint64_t i = 0; i < map->row_count; i++) {
            Flow *row = row_of(map, map->first_row + i);
            for (size_t column = 1; column < COLUMNS; column++) {
                flow_add(&row[column / 2], row[column]);
                row[column] = (Flow){0};
            }
        }
}

/* Makes room for a row that lies outside those in use. */
static bool reach_row(HeatMap *map, uint64_t row) {
    uint64_t old_first = map->row_count ? map->first_row : row;
    uint64_t old_last = map->row_count ? old_first + map->row_count - 1 : row;
    uint64_t first = row < old_first ? row : old_first, last = row > old_last ? row : old_last;
    unsigned shift = 0;
    while ((last >> shift) - (first >> shift) >= ROWS)
        shift++;
    HeatMap wider = {map->place, map->row_shift + shift, first >> shift,
                     (last >> shift) - (first >> shift) + 1, map->cells};
    if (shift || !map->cells) {
        if (!(wider.cells = calloc((size_t)ROWS * COLUMNS, sizeof(Flow))))
            return false;
        for (uint64_t old = old_first; map->cells && old <= old_last; old++)
            for (size_t column = 0; column < COLUMNS; column++)
                flow_add(&row_of(&wider, old >> shift)[column], row_of(map, old)[column]);
        free(map->cells);
    }
    *map = wider;
    return true;
}

static inline void add_bytes(Heat *heat, HeatMap *map, uint64_t address, size_t column, Flow flow) {
    uint64_t offset = address - map->place->region.address;
    if ((offset >> map->row_shift) - map->first_row >= map->row_count &&
        !reach_row(map, offset >> map->row_shift))
        heat->failed = true;
    else
        flow_add(&row_of(map, offset >> map->row_shift)[column], flow);
}

/* Without a region, the map of the rest of the space. */
static HeatMap *find_map(Heat *heat, AccessSpace space, const Region *region) {
    for (HeatMap *map = heat->maps; map < heat->maps + heat->map_count; map++) {
        const PlaceSum *place = map->place;
        if (place->process == heat->cursor.launches.launch.setup->process &&
            place->space == space &&
            (region ? place->region.bytes && place->region.number == region->number
                    : !place->region.bytes))
            return map;
    }
    return NULL;
}

static inline const SiteMemo *follow(Heat *heat, const Access *access, uint64_t address) {
    SiteMemo *memo =
        &BUFFER_ITEMS(&heat->memos, SiteMemo)[access->site * ACCESS_SPACES + access->space];
    if (extent_holds(&memo->extent, address))
        return memo;
    const Buffer *live = &heat->cursor.regions->live;
    memo->extent = access->space == ACCESS_GLOBAL ? regions_find(live, address)
                                                  : (Extent){0, UINT64_MAX, NO_REGION};
    uint32_t index = memo->extent.index;
    memo->map = find_map(heat, access->space,
                         index == NO_REGION ? NULL : &BUFFER_ITEMS(live, Region)[index]);
    return memo;
}

/* Most requests lie in one cell. */
static inline bool add_whole(Heat *heat, const Access *access, size_t column, Flow flow) {
    if (access->listed || access->mask != UINT32_MAX)
        return false;
    uint64_t first = access->base;
    uint64_t last = first + (uint64_t)((int64_t)access->stride * (ACCESS_LANES - 1));
    const SiteMemo *memo = follow(heat, access, first);
    HeatMap *map = memo->map;
    if (!extent_holds(&memo->extent, last))
        return false;
    if (!map)
        return true;
    uint64_t origin = map->place->region.address;
    if (((first - origin) ^ (last - origin)) >> map->row_shift)
        return false;
    add_bytes(heat, map, first, column,
              (Flow){flow.read * ACCESS_LANES, flow.written * ACCESS_LANES});
    return true;
}

static inline void add_access(Heat *heat, const Access *access, const uint64_t *listed,
                              uint64_t time_ns) {
    heat->end_ns = time_ns < heat->end_ns ? heat->end_ns : time_ns + 1;
    while (time_ns >> heat->column_shift >= COLUMNS)
        widen_columns(heat);
    size_t column = time_ns >> heat->column_shift;
    const StoredSite *site = &heat->cursor.sites[access->site];
    Flow flow = {kind_reads(site->kind) ? site->width : 0,
                 kind_writes(site->kind) ? site->width : 0};
    if (add_whole(heat, access, column, flow))
        return;
    uint64_t room[ACCESS_LANES];
    const uint64_t *addresses = request_addresses(access, listed, room);
    for (unsigned lane = 0, lanes = access_lane_count(access); lane < lanes; lane++) {
        HeatMap *map = follow(heat, access, addresses[lane])->map;
        if (map)
            add_bytes(heat, map, addresses[lane], column, flow);
    }
}

/* On the GPU's timer. Accesses are not in order of time, so the launch's own start counts too. */
static uint64_t launch_origin(const Heat *heat) {
    const StoredTrace *trace = &heat->cursor.trace;
    const Buffer *accesses = &heat->worker.batch.accesses;
    uint64_t origin =
        trace->duration_ns < 0 ? UINT64_MAX : (uint64_t)trace->start_ns - trace->timer_offset_ns;
    for (size_t i = 0; i < BUFFER_COUNT(accesses, Access); i++) {
        uint64_t time_ns = BUFFER_ITEMS(accesses, Access)[i].time_ns;
        origin = time_ns < origin ? time_ns : origin;
    }
    return origin;
}

static void add_block(Heat *heat, uint64_t origin, uint64_t start_ns) {
    const AccessFilter *filter = &heat->report->request.accesses;
    const AccessBatch *batch = &heat->worker.batch;
    const uint64_t *listed = BUFFER_ITEMS(&batch->addresses, uint64_t);
    bool filters = access_filter_splits_launches(filter);
    for (size_t i = 0; i < BUFFER_COUNT(&batch->accesses, Access); i++) {
        const Access *access = &BUFFER_ITEMS(&batch->accesses, Access)[i];
        uint64_t elapsed_ns = access->time_ns > origin ? access->time_ns - origin : 0;
        if (access->space != ACCESS_UNSEEN &&
            (!filters || access_filter_takes(filter, &heat->cursor.regions->live, access, listed)))
            add_access(heat, access, listed, start_ns + elapsed_ns);
        if (access->listed)
            listed += access_lane_count(access);
    }
}

static void add_launch(Heat *heat) {
    const TraceCursor *cursor = &heat->cursor;
    const StoredLaunch *launch = &cursor->launches.launch;
    uint64_t start_ns = heat->end_ns, origin = 0;
    heat->memos.size = 0;
    buffer_extend(&heat->memos,
                  (size_t)cursor->trace.site_count * ACCESS_SPACES * sizeof(SiteMemo));
    heat->failed |= heat->memos.failed;
    Span packed;
    for (bool first = true; !heat->failed && trace_reader_next_block(cursor->reader, &packed);
         first = false) {
        Status status;
        if (!block_unpack(&heat->worker, packed, cursor->trace.site_count, &status)) {
            database_fail(&cursor->reader->recording->database, status.message);
            return;
        }
        origin = first ? launch_origin(heat) : origin;
        add_block(heat, origin, start_ns);
    }
    size_t kernel = cursor->launches.first_kernel + launch->setup->kernel->id;
    /* One that is too narrow to draw now will always be. */
    if ((heat->end_ns - start_ns) >> heat->column_shift)
        BUFFER_PUSH(&heat->bands, Band, start_ns, heat->end_ns, launch->id,
                    BUFFER_ITEMS(&heat->report->kernel_ids, uint32_t)[kernel] - 1);
}

/* Row by row, each cell in use: the number of empty ones before it, the bytes read, and written. */
static size_t pack_map(const Heat *heat, const HeatMap *map, Buffer *packed) {
    size_t count = 0, empty = 0;
    packed->size = 0;
    for (uint64_t row = 0; row < map->row_count; row++)
        for (uint64_t column = 0; column < column_count(heat); column++, empty++) {
            Flow cell = row_of(map, map->first_row + row)[column];
            if (!cell.read && !cell.written)
                continue;
            html_pack_number(packed, empty);
            html_pack_number(packed, cell.read);
            html_pack_number(packed, cell.written);
            empty = SIZE_MAX;
            count++;
        }
    return count;
}

static void fit_budget(Heat *heat, Buffer *packed) {
    for (;; widen_columns(heat)) {
        size_t size = 0;
        for (size_t i = 0; i < heat->map_count; i++) {
            pack_map(heat, &heat->maps[i], packed);
            size += packed->size;
        }
        if (size <= HTML_HEAT_BUDGET)
            return;
    }
}

static void write_bands(Buffer *json, const Heat *heat) {
    Buffer ranks = html_kernel_ranks(heat->report);
    const Fields fields = {json, FIELDS_JSON};
    html_begin(json, "launches", "[");
    for (size_t i = 0; !ranks.failed && i < BUFFER_COUNT(&heat->bands, Band); i++) {
        const Band *band = &BUFFER_ITEMS(&heat->bands, Band)[i];
        if (!((band->end_ns - band->start_ns) >> heat->column_shift))
            continue;
        html_begin(json, NULL, "{");
        field_count(&fields, "start", band->start_ns);
        field_count(&fields, "end", band->end_ns);
        field_count(&fields, "launch", band->id);
        field_count(&fields, "kernel", BUFFER_ITEMS(&ranks, uint32_t)[band->kernel_id]);
        text_add(json, "}");
    }
    text_add(json, "]");
    json->failed |= ranks.failed;
    buffer_clear(&ranks);
}

static void write_maps(Buffer *json, Heat *heat) {
    const Fields fields = {json, FIELDS_JSON};
    Buffer packed = {0};
    fit_budget(heat, &packed);
    html_begin(json, "heat", "{");
    field_count(&fields, "column_ns", UINT64_C(1) << heat->column_shift);
    field_count(&fields, "columns", column_count(heat));
    write_bands(json, heat);
    html_begin(json, "maps", "[");
    for (const HeatMap *map = heat->maps; map < heat->maps + heat->map_count; map++) {
        if (!map->cells)
            continue;
        html_begin(json, NULL, "\n{");
        field_count(&fields, "place",
                    map->place - GROUPS_AT(&heat->report->summary->places, PlaceSum, 0));
        field_count(&fields, "first_byte", map->first_row << map->row_shift);
        field_count(&fields, "row_bytes", UINT64_C(1) << map->row_shift);
        field_count(&fields, "rows", map->row_count);
        field_count(&fields, "count", pack_map(heat, map, &packed));
        html_add_base64(json, "data", &packed);
        text_add(json, "}");
    }
    text_add(json, "]}");
    buffer_clear(&packed);
}

void html_add_heat_maps(Buffer *json, const Report *report) {
    const Groups *places = &report->summary->places;
    Heat heat = {
        .report = report, .column_shift = FIRST_COLUMN_SHIFT, .cursor.launches.report = report};
    for (size_t i = 0; i < GROUPS_COUNT(places, PlaceSum) && heat.map_count < MAX_MAPS; i++)
        if (GROUPS_AT(places, PlaceSum, i)->space != ACCESS_UNSEEN)
            heat.maps[heat.map_count++] =
                (HeatMap){.place = GROUPS_AT(places, PlaceSum, i), .row_shift = FIRST_ROW_SHIFT};
    while (heat.map_count && !heat.failed && report_next_trace(&heat.cursor))
        add_launch(&heat);
    if (heat.end_ns && !heat.failed)
        write_maps(json, &heat);
    json->failed |= heat.failed || heat.bands.failed;
    for (size_t i = 0; i < heat.map_count; i++)
        free(heat.maps[i].cells);
    buffer_clear(&heat.bands);
    buffer_clear(&heat.memos);
    trace_cursor_clear(&heat.cursor);
    block_worker_clear(&heat.worker);
}
