#include "cli/self_test_checks.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "base/text.h"
#include "report/request_shape.h"
#include "store/traces.h"

#define WORD_BYTES UINT64_C(4)
#define WARPS ((uint64_t)TEST_THREADS / WARP_SIZE)
#define MAX_KERNEL_NS 1000000000

typedef struct {
    TestKernel kernel;
    Tally tally;
    uint64_t count;
} Expected;

/* Requests, sectors and wavefronts are known only where no warp can have split. */
static const Expected expected_counts[] = {
    {TEST_SHARE, TALLY_FFMA, TEST_THREADS},
    {TEST_SHARE, TALLY_GLOBAL_LOADS, WARPS},
    {TEST_SHARE, TALLY_GLOBAL_STORES, WARPS},
    {TEST_SHARE, TALLY_SHARED_LOADS, WARPS},
    {TEST_SHARE, TALLY_SHARED_STORES, WARPS},
    {TEST_SHARE, TALLY_DIVERGENT_BRANCHES, 0},
    {TEST_SHARE, TALLY_GLOBAL_LOAD_SECTORS, 8 * WARPS},
    {TEST_SHARE, TALLY_GLOBAL_STORE_SECTORS, 4 * WARPS},
    {TEST_SHARE, TALLY_GLOBAL_LOAD_BYTES, (WORD_BYTES * TEST_THREADS)},
    {TEST_SHARE, TALLY_SHARED_LOAD_WAVEFRONTS, 2 * WARPS},
    {TEST_SHARE, TALLY_SHARED_STORE_WAVEFRONTS, 2 * WARPS},
    {TEST_DIVERGE, TALLY_FFMA, (uint64_t)TEST_THREADS / 4 * (1 + 2 + 3 + 4)},
    {TEST_DIVERGE, TALLY_GLOBAL_LOADS, WARPS},
    {TEST_DIVERGE, TALLY_GLOBAL_STORE_BYTES, (WORD_BYTES * TEST_THREADS / 2)},
    {TEST_CALL, TALLY_DFMA, (uint64_t)TEST_THREADS / 4 * (0 + 1 + 2 + 3)},
    {TEST_CALL, TALLY_GLOBAL_LOADS, WARPS},
    {TEST_CALL, TALLY_GLOBAL_LOAD_SECTORS, 8 * WARPS},
    {TEST_CALL, TALLY_GLOBAL_STORE_BYTES, (WORD_BYTES * TEST_THREADS)},
};

bool trial_check_counts(const Trial *trial, Status *status) {
    const StoredCounts *counts = trial->launch.counts;
    if (!counts)
        return status_fail(status, "it has no counts");
    for (const Expected *row = expected_counts; row < expected_counts + COUNT_OF(expected_counts);
         row++) {
        if (row->kernel != trial->kernel || !(trial->tallies & TALLY_BIT(row->tally)))
            continue;
        if (!(counts->known & TALLY_BIT(row->tally)))
            return status_fail(status, "%s is missing", tally_name(row->tally));
        if (counts->tallies[row->tally] != row->count)
            return status_fail(status, "%s is %" PRIu64 ", not %" PRIu64, tally_name(row->tally),
                               counts->tallies[row->tally], row->count);
    }
    uint64_t lanes = counts->tallies[TALLY_THREAD_INSTRUCTIONS];
    uint64_t slots = WARP_SIZE * counts->tallies[TALLY_WARP_INSTRUCTIONS];
    return (lanes && (trial->kernel == TEST_SHARE ? lanes == slots : lanes < slots)) ||
           status_fail(status, "%" PRIu64 " active lanes in %" PRIu64 " cannot be right", lanes,
                       slots);
}

bool trial_check_time(const Trial *trial, Status *status) {
    const StoredLaunch *launch = &trial->launch;
    if (!text_equal(launch->outcome->timed_by, "stamps"))
        return status_fail(status, "%s", launch->outcome->fallback);
    return (launch->duration_ns >= 0 && launch->duration_ns < MAX_KERNEL_NS) ||
           status_fail(status, "its stamps are %" PRId64 " ns apart", launch->duration_ns);
}

/* How often each thread was seen to load from and store to global memory. */
typedef struct {
    unsigned loads[TEST_THREADS], stores[TEST_THREADS];
} Sightings;

static bool sight(const Trial *trial, AccessKind kind, uint64_t thread, uint64_t address,
                  Sightings *seen, Status *status) {
    uint64_t expected = kind == ACCESS_LOAD ? trial->progress->in + thread * TEST_LOAD_STRIDE
                                            : trial->progress->out + thread * WORD_BYTES;
    if (thread >= TEST_THREADS || address != expected)
        return status_fail(status, "thread %" PRIu64 " was traced at 0x%" PRIx64 ", not 0x%" PRIx64,
                           thread, address, expected);
    (kind == ACCESS_LOAD ? seen->loads : seen->stores)[thread]++;
    return true;
}

static bool check_batch(const Trial *trial, const AccessBatch *batch, const StoredSite *sites,
                        Sightings *seen, Status *status) {
    const uint64_t *listed = BUFFER_ITEMS(&batch->addresses, uint64_t);
    for (size_t i = 0; i < BUFFER_COUNT(&batch->accesses, Access); i++) {
        const Access *access = &BUFFER_ITEMS(&batch->accesses, Access)[i];
        AccessKind kind = sites[access->site].kind;
        bool is_known =
            access->space == ACCESS_GLOBAL && (kind == ACCESS_LOAD || kind == ACCESS_STORE);
        uint64_t first = access->block * TEST_BLOCK_THREADS + (uint64_t)access->warp * WARP_SIZE;
        uint64_t room[ACCESS_LANES];
        const uint64_t *address = request_addresses(access, listed, room);
        for (unsigned lane = 0; is_known && lane < WARP_SIZE; lane++)
            if (access->mask >> lane & 1 &&
                !sight(trial, kind, first + lane, *address++, seen, status))
                return false;
        if (access->listed)
            listed += access_lane_count(access);
    }
    return true;
}

static bool read_trace(const Trial *trial, TraceReader *reader, Sightings *seen, Status *status) {
    StoredTrace trace;
    if (!trace_reader_find(reader, &trial->launch, &trace))
        return status_fail(status, "it has no trace");
    if (*trace.cut_short)
        return status_fail(status, "%s", trace.cut_short);
    const StoredSite *sites = BUFFER_ITEMS(&reader->sites, StoredSite) + trace.first_site;
    AccessCodec *codec = access_codec_new();
    AccessBatch batch = {0};
    bool well = codec || status_no_memory(status);
    for (Span packed; well && trace_reader_next_block(reader, &packed);)
        well = accesses_unpack(codec, packed, &batch, status) &&
               (access_codec_last_site(codec) < trace.site_count ||
                status_fail(status, "an access was traced to no instruction")) &&
               check_batch(trial, &batch, sites, seen, status);
    buffer_clear(&batch.accesses);
    buffer_clear(&batch.addresses);
    access_codec_free(codec);
    return well;
}

bool trial_check_trace(const Trial *trial, Status *status) {
    Sightings seen = {{0}, {0}};
    TraceReader reader;
    trace_reader_init(&reader, trial->recording);
    bool well = read_trace(trial, &reader, &seen, status);
    trace_reader_clear(&reader);
    for (unsigned thread = 0; well && thread < TEST_THREADS; thread++) {
        unsigned stores = trial->kernel == TEST_DIVERGE ? thread % 2 : 1;
        well = (seen.loads[thread] == 1 && seen.stores[thread] == stores) ||
               status_fail(status, "thread %u was traced with %u loads and %u stores, not 1 and %u",
                           thread, seen.loads[thread], seen.stores[thread], stores);
    }
    return well;
}
