#include "report/block_sums.h"

#include "report/reuse.h"

typedef struct {
    Traffic traffic;
    Extent extent; /* of a site: where it last fell */
} Cell;

static bool make_cells(TrafficCells *cells, size_t count) {
    size_t size = count * sizeof(Cell);
    return cells->cells.size >= size || buffer_extend(&cells->cells, size - cells->cells.size);
}

bool traffic_cells_take(TrafficCells *cells, uint32_t *index, Traffic *traffic) {
    if (!cells->used.size)
        return false;
    cells->used.size -= sizeof *index;
    memcpy(index, cells->used.data + cells->used.size, sizeof *index);
    Cell *cell = &BUFFER_ITEMS(&cells->cells, Cell)[*index];
    *traffic = cell->traffic;
    *cell = (Cell){0};
    return true;
}

typedef struct {
    Pattern pattern;
    uint32_t sectors, bytes, read_bytes, written_bytes, latency;
} Request;

static inline Request request_of(const StoredSite *site, const RequestShape *shape, unsigned lanes,
                                 uint32_t latency) {
    uint32_t bytes = shape->pattern == PATTERN_UNSEEN ? 0 : lanes * site->width;
    return (Request){shape->pattern,
                     shape->sectors,
                     bytes,
                     bytes * kind_reads(site->kind),
                     bytes * kind_writes(site->kind),
                     latency};
}

static inline Cell *count(TrafficCells *cells, uint32_t index, const Request *request) {
    Cell *cell = &BUFFER_ITEMS(&cells->cells, Cell)[index];
    Traffic *traffic = &cell->traffic;
    if (!traffic->requests++)
        BUFFER_PUSH(&cells->used, uint32_t, index);
    traffic->patterns[request->pattern]++;
    traffic->sectors += request->sectors;
    traffic->requests_with_sectors += request->sectors != 0;
    traffic->bytes += request->bytes;
    traffic->read_bytes += request->read_bytes;
    traffic->written_bytes += request->written_bytes;
    if (request->latency != ACCESS_NO_LATENCY)
        traffic_add_latencies(traffic, 1, request->latency, request->latency, request->latency);
    return cell;
}

static uint32_t place_of(uint32_t region) {
    return region == NO_REGION ? ACCESS_GLOBAL : ACCESS_SPACES + region;
}

/* A request counts in each region that it touches, with the lanes that fall there. */
static void count_by_lane(BlockSums *block, const Access *access, const uint64_t *listed,
                          Pattern pattern) {
    uint64_t room[ACCESS_LANES], own[ACCESS_LANES];
    uint32_t regions[ACCESS_LANES], done = 0;
    const uint64_t *addresses = request_addresses(access, listed, room);
    const StoredSite *site = &block->sites[access->site];
    unsigned lanes = access_lane_count(access);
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
        shape.pattern = pattern;
        Request request = request_of(site, &shape, own_count, access->latency);
        count(&block->by_place, place_of(regions[first]), &request);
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
    RequestShape shape;
    shape_of_request(access, listed, site->width, &shape);
    Request request = request_of(site, &shape, access_lane_count(access), access->latency);
    Cell *cell = count(&block->by_site, access->site * ACCESS_SPACES + access->space, &request);
    if (access->latency != ACCESS_NO_LATENCY)
        worker->latencies[32 - __builtin_clz(access->latency)]++;
    if (shape.sectors) {
        Flow *flow =
            bandwidth_step(&worker->bandwidth, (int64_t)(access->time_ns + block->timer_offset_ns));
        flow->read += request.read_bytes;
        flow->written += request.written_bytes;
    }
    if (access->space != ACCESS_GLOBAL) {
        count(&block->by_place, access->space, &request);
        return;
    }
    uint32_t region = regions_follow(&block->regions, &cell->extent, shape.pieces[0].first);
    if (extent_holds(&cell->extent, shape.pieces[shape.piece_count - 1].last))
        count(&block->by_place, place_of(region), &request);
    else
        count_by_lane(block, access, listed, shape.pattern);
    if (block->follows_lines)
        follow_lines(block, &shape);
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
    bool room = make_cells(&block->by_site, (size_t)block->site_count * ACCESS_SPACES) &&
                make_cells(&block->by_place, ACCESS_SPACES + BUFFER_COUNT(&block->regions, Region));
    bool filters = access_filter_splits_launches(block->filter);
    const uint64_t *listed = BUFFER_ITEMS(&worker->batch.addresses, uint64_t);
    const Access *access = BUFFER_ITEMS(&worker->batch.accesses, Access);
    for (size_t left = room ? BUFFER_COUNT(&worker->batch.accesses, Access) : 0; left--; access++) {
        if (!filters || access_filter_takes(block->filter, &block->regions, access, listed))
            add_access(worker, block, access, listed);
        if (access->listed)
            listed += access_lane_count(access);
    }
    if (!room || block->lines.failed || block->by_site.used.failed || block->by_place.used.failed)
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
}
