#include "report/block_sums.h"

#include "report/reuse.h"

/* A site's requests in one space since they last moved to another region. */
typedef struct {
    uint32_t requests, patterns[PATTERNS], sectors, lanes;
    Latencies latencies;
    Extent extent;
    bool open; /* it is among the worker's */
} Streak;

static bool make_room(Buffer *cells, size_t size) {
    return cells->size >= size || buffer_extend(cells, size - cells->size);
}

bool traffic_cells_take(TrafficCells *cells, uint32_t *index, Traffic *traffic) {
    if (!cells->used.size)
        return false;
    cells->used.size -= sizeof *index;
    memcpy(index, cells->used.data + cells->used.size, sizeof *index);
    Traffic *cell = &BUFFER_ITEMS(&cells->cells, Traffic)[*index];
    *traffic = *cell;
    *cell = (Traffic){0};
    return true;
}

static void add_to_cell(TrafficCells *cells, uint32_t index, const Traffic *traffic) {
    Traffic *cell = &BUFFER_ITEMS(&cells->cells, Traffic)[index];
    if (!cell->requests)
        BUFFER_PUSH(&cells->used, uint32_t, index);
    traffic_add(cell, traffic);
}

static inline void extend_streak(Streak *streak, Pattern pattern, uint32_t sectors, unsigned lanes,
                                 uint32_t latency) {
    streak->requests++;
    streak->patterns[pattern]++;
    streak->sectors += sectors;
    streak->lanes += lanes;
    if (latency != ACCESS_NO_LATENCY)
        latencies_add(&streak->latencies, (Latencies){1, latency, latency, latency});
}

static Traffic traffic_of(const Streak *streak, const StoredSite *site, AccessSpace space) {
    uint64_t bytes = space == ACCESS_UNSEEN ? 0 : (uint64_t)streak->lanes * site->width;
    Traffic traffic = {.requests = streak->requests,
                       .sectors = streak->sectors,
                       .requests_with_sectors = streak->sectors ? streak->requests : 0,
                       .bytes = bytes,
                       .read_bytes = kind_reads(site->kind) ? bytes : 0,
                       .written_bytes = kind_writes(site->kind) ? bytes : 0,
                       .latencies = streak->latencies};
    for (int i = 0; i < PATTERNS; i++)
        traffic.patterns[i] = streak->patterns[i];
    return traffic;
}

static Traffic traffic_of_request(const Access *access, const StoredSite *site, Pattern pattern,
                                  uint32_t sectors, unsigned lanes) {
    Streak streak = {0};
    extend_streak(&streak, pattern, sectors, lanes, access->latency);
    return traffic_of(&streak, site, access->space);
}

static uint32_t place_of(uint32_t region) {
    return region == NO_REGION ? ACCESS_GLOBAL : ACCESS_SPACES + region;
}

static void end_streak(BlockSums *block, Streak *streak, uint32_t index) {
    AccessSpace space = index % ACCESS_SPACES;
    if (streak->requests) {
        Traffic traffic = traffic_of(streak, &block->sites[index / ACCESS_SPACES], space);
        add_to_cell(&block->by_site, index, &traffic);
        add_to_cell(&block->by_place,
                    space == ACCESS_GLOBAL ? place_of(streak->extent.index) : space, &traffic);
    }
    *streak = (Streak){.open = true};
}

/* A request counts in each region that it touches, with the lanes that fall there. */
static void count_by_lane(BlockSums *block, const Access *access, const uint64_t *listed,
                          Pattern pattern, uint32_t sectors) {
    uint64_t room[ACCESS_LANES], own[ACCESS_LANES];
    uint32_t regions[ACCESS_LANES], done = 0;
    const uint64_t *addresses = request_addresses(access, listed, room);
    const StoredSite *site = &block->sites[access->site];
    unsigned lanes = access_lane_count(access);
    Traffic traffic = traffic_of_request(access, site, pattern, sectors, lanes);
    add_to_cell(&block->by_site, access->site * ACCESS_SPACES + ACCESS_GLOBAL, &traffic);
    Extent extent = {0};
    for (unsigned i = 0; i < lanes; i++)
        regions[i] = regions_follow(&block->regions, &extent, addresses[i]);
    for (unsigned first = 0; first < lanes; first++) {
        if (done >> first & 1)
            continue;
        unsigned own_count = 0;
        for (unsigned i = first; i < lanes; i++)
            if (regions[i] == regions[first]) {
                own[own_count++] = addresses[i];
                done |= 1U << i;
            }
        RequestShape shape;
        shape_of_addresses(own, own_count, site->width, &shape);
        traffic = traffic_of_request(access, site, pattern, shape.sectors, own_count);
        add_to_cell(&block->by_place, place_of(regions[first]), &traffic);
    }
}

static inline void follow_lines(BlockSums *block, const RequestShape *shape) {
    uint64_t line = 0;
    for (const Piece *piece = shape->pieces; piece < shape->pieces + shape->piece_count; piece++) {
        uint64_t first = piece->first / REUSE_LINE_BYTES;
        for (line = first > line ? first : line; line <= piece->last / REUSE_LINE_BYTES; line++) {
            uint64_t key = reuse_key(line, block->address_space);
            if (reuse_follows(key, block->reuse_level))
                BUFFER_PUSH(&block->lines, uint64_t, key);
        }
    }
}

static inline void add_access(BlockWorker *worker, BlockSums *block, const Access *access,
                              const uint64_t *listed) {
    const StoredSite *site = &block->sites[access->site];
    uint32_t index = access->site * ACCESS_SPACES + access->space;
    Streak *streak = &BUFFER_ITEMS(&worker->streaks, Streak)[index];
    if (!streak->open) {
        streak->open = true;
        BUFFER_PUSH(&worker->open_streaks, uint32_t, index);
    }
    unsigned lanes = access_lane_count(access);
    RequestShape shape;
    shape_of_request(access, listed, site->width, &shape);
    if (access->latency != ACCESS_NO_LATENCY)
        worker->latencies[32 - __builtin_clz(access->latency)]++;
    if (shape.sectors) {
        Flow *flow =
            bandwidth_step(&worker->bandwidth, (int64_t)(access->time_ns + block->timer_offset_ns));
        flow->read += lanes * site->width * kind_reads(site->kind);
        flow->written += lanes * site->width * kind_writes(site->kind);
    }
    if (shape.piece_count && !extent_holds(&streak->extent, shape.pieces[0].first)) {
        end_streak(block, streak, index);
        streak->extent = regions_find(&block->regions, shape.pieces[0].first);
    }
    if (!shape.piece_count ||
        extent_holds(&streak->extent, shape.pieces[shape.piece_count - 1].last))
        extend_streak(streak, shape.pattern, shape.sectors, lanes, access->latency);
    else
        count_by_lane(block, access, listed, shape.pattern, shape.sectors);
    if (block->follows_lines)
        follow_lines(block, &shape);
}

static void close_streaks(BlockWorker *worker, BlockSums *block) {
    for (size_t i = 0; i < BUFFER_COUNT(&worker->open_streaks, uint32_t); i++) {
        uint32_t index = BUFFER_ITEMS(&worker->open_streaks, uint32_t)[i];
        Streak *streak = &BUFFER_ITEMS(&worker->streaks, Streak)[index];
        end_streak(block, streak, index);
        streak->open = false;
    }
    worker->open_streaks.size = 0;
}

bool block_unpack(BlockWorker *worker, Span packed, uint32_t site_count, Status *status) {
    if (!worker->codec && !(worker->codec = access_codec_new()))
        return status_no_memory(status);
    if (!accesses_unpack(worker->codec, packed, &worker->batch, status))
        return false;
    return !worker->batch.accesses.size || access_codec_last_site(worker->codec) < site_count ||
           status_fail(status, "an access is of a site that is missing");
}

void block_sum(BlockWorker *worker, BlockSums *block) {
    block->lines.size = 0;
    block->error.message[0] = 0;
    if (!block_unpack(worker, buffer_span(&block->packed), block->site_count, &block->error))
        return;
    size_t site_cells = (size_t)block->site_count * ACCESS_SPACES;
    size_t place_cells = ACCESS_SPACES + BUFFER_COUNT(&block->regions, Region);
    bool room = !worker->open_streaks.failed &&
                make_room(&worker->streaks, site_cells * sizeof(Streak)) &&
                make_room(&block->by_site.cells, site_cells * sizeof(Traffic)) &&
                make_room(&block->by_place.cells, place_cells * sizeof(Traffic));
    bool filters = access_filter_splits_launches(block->filter);
    const uint64_t *listed = BUFFER_ITEMS(&worker->batch.addresses, uint64_t);
    const Access *access = BUFFER_ITEMS(&worker->batch.accesses, Access);
    for (size_t left = room ? BUFFER_COUNT(&worker->batch.accesses, Access) : 0; left--; access++) {
        if (!filters || access_filter_takes(block->filter, &block->regions, access, listed))
            add_access(worker, block, access, listed);
        if (access->listed)
            listed += access_lane_count(access);
    }
    close_streaks(worker, block);
    if (!room || worker->open_streaks.failed || block->lines.failed || block->by_site.used.failed ||
        block->by_place.used.failed)
        status_set(&block->error, "out of memory");
}

void block_sums_clear(BlockSums *block) {
    Buffer *buffers[] = {&block->packed,       &block->regions,        &block->by_site.cells,
                         &block->by_site.used, &block->by_place.cells, &block->by_place.used,
                         &block->lines};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
}

void block_worker_clear(BlockWorker *worker) {
    access_codec_free(worker->codec);
    buffer_clear(&worker->batch.accesses);
    buffer_clear(&worker->batch.addresses);
    buffer_clear(&worker->streaks);
    buffer_clear(&worker->open_streaks);
}
