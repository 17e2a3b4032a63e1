/* Sums one block of accesses. This is the part of a summary that threads share out. */
#ifndef WARPMETER_REPORT_BLOCK_SUMS_H
#define WARPMETER_REPORT_BLOCK_SUMS_H

#include "report/access_filter.h"
#include "report/bandwidth.h"
#include "report/traffic.h"
#include "store/traces.h"

#define LATENCY_BUCKETS 33

/* An array that is mostly empty. */
typedef struct {
    Buffer cells; /* Traffic */
    Buffer used;  /* uint32_t indexes */
} TrafficCells;

/* Takes one of the cells in use out, and gives its index. False once all are empty. */
bool traffic_cells_take(TrafficCells *cells, uint32_t *index, Traffic *traffic);

typedef struct {
    /* Given. */
    Buffer packed, regions;
    const StoredSite *sites;
    uint32_t site_count;
    const AccessFilter *filter;
    uint64_t timer_offset_ns;
    bool follows_lines;
    uint32_t address_space; /* for the keys of lines */
    unsigned reuse_level;
    /* Found; the cells must be taken before the next block. */
    TrafficCells by_site; /* at site * ACCESS_SPACES + space */
    TrafficCells
        by_place; /* at the space outside all regions, or else ACCESS_SPACES + the region */
    Buffer lines; /* uint64_t keys, as they were touched */
    Status error; /* "" if it is sound */
} BlockSums;

/* One thread's working memory, and its sums over all its blocks. All zero is empty. */
typedef struct {
    AccessCodec *codec;
    AccessBatch batch;
    Buffer streaks, open_streaks;
    Bandwidth bandwidth;
    uint64_t latencies[LATENCY_BUCKETS]; /* loads of less than 2^index cycles, and in no earlier
                                            bucket */
} BlockWorker;

/* Unpacks into the worker's batch, and checks that each access is of one of the sites. */
bool block_unpack(BlockWorker *worker, Span packed, uint32_t site_count, Status *status);
void block_sum(BlockWorker *worker, BlockSums *block);

void block_sums_clear(BlockSums *block);
void block_worker_clear(BlockWorker *worker);

#endif
