#include "report/html_slices.h"

#include "report/html_data.h"
#include "store/spool.h"

#define MAX_LANES 4096
#define MAX_LANES_OF_TRACK 128
#define FIRST_RESOLUTION_NS 1000

static Spool *lane_at(const SliceStore *store, size_t lane) {
    return &BUFFER_ITEMS(&store->lanes, Spool)[lane];
}

static PageSlice *last_of(Spool *lane) {
    return lane->count ? spool_change(lane, lane->count - 1) : NULL;
}

static int64_t end_of(const PageSlice *slice) {
    return slice->start_ns + slice->duration_ns;
}

static void pack_signed(Buffer *packed, uint64_t difference) {
    html_pack_number(packed, difference >> 63 ? ~(difference << 1) : difference << 1);
}

/* `value` is that of the last slice that was not merged. */
static void pack_slice(Buffer *packed, const PageSlice *slice, int64_t time_ns, uint64_t value) {
    bool changes = !slice->merged && slice->value != value;
    html_pack_number(packed, (uint64_t)slice->label << 2 | changes << 1 | (slice->merged != 0));
    pack_signed(packed, (uint64_t)slice->start_ns - (uint64_t)time_ns);
    html_pack_number(packed, (uint64_t)slice->duration_ns);
    if (changes)
        pack_signed(packed, slice->value - value);
    if (slice->merged) {
        html_pack_number(packed, slice->merged);
        html_pack_number(packed, slice->busy_ns);
    }
}

static void pack_lane(SliceStore *store, const Spool *lane) {
    int64_t time_ns = 0;
    uint64_t value = 0;
    store->scratch.size = 0;
    for (size_t i = 0; i < lane->count; i++) {
        const PageSlice *slice = SPOOL_AT(lane, PageSlice, i);
        pack_slice(&store->scratch, slice, time_ns, value);
        time_ns = end_of(slice);
        value = slice->merged ? value : slice->value;
    }
}

static uint64_t busy_ns_of(const PageSlice *slice) {
    return slice->merged ? slice->busy_ns : (uint64_t)slice->duration_ns;
}

static bool merge(const SliceStore *store, PageSlice *run, const PageSlice *next) {
    if (!run || !store->resolution_ns || end_of(next) - run->start_ns > store->resolution_ns)
        return false;
    run->busy_ns = busy_ns_of(run) + busy_ns_of(next);
    run->merged = (run->merged ? run->merged : 1) + (next->merged ? next->merged : 1);
    run->duration_ns = end_of(next) - run->start_ns;
    run->label = run->label == next->label ? run->label : MIXED_LABEL;
    return true;
}

/* Merges what the resolution allows, and measures the rest. */
static void remerge(SliceStore *store) {
    store->size = 0;
    for (size_t number = 0; number < BUFFER_COUNT(&store->lanes, Spool); number++) {
        Spool *lane = lane_at(store, number);
        Spool kept = {0};
        for (size_t i = 0; i < lane->count; i++)
            if (!merge(store, last_of(&kept), spool_at(lane, i)))
                spool_append(&kept, spool_at(lane, i), sizeof(PageSlice));
        store->failed |= spool_failed(lane);
        spool_clear(lane);
        *lane = kept;
        pack_lane(store, lane);
        store->size += store->scratch.size;
    }
}

static void shrink_to(SliceStore *store, size_t size) {
    while (store->size > size && store->resolution_ns < INT64_MAX / 2) {
        store->resolution_ns =
            store->resolution_ns ? 2 * store->resolution_ns : FIRST_RESOLUTION_NS;
        remerge(store);
    }
}

static Spool *free_lane(SliceStore *store, Buffer *track, int64_t start_ns) {
    for (size_t i = 0; i < BUFFER_COUNT(track, uint32_t); i++) {
        Spool *lane = lane_at(store, BUFFER_ITEMS(track, uint32_t)[i]);
        if (!lane->count || end_of(last_of(lane)) <= start_ns)
            return lane;
    }
    uint32_t number = (uint32_t)BUFFER_COUNT(&store->lanes, Spool);
    if (number == MAX_LANES || BUFFER_COUNT(track, uint32_t) == MAX_LANES_OF_TRACK)
        return NULL;
    Spool *lane = buffer_extend(&store->lanes, sizeof *lane);
    if (lane)
        BUFFER_PUSH(track, uint32_t, number);
    store->failed |= !lane || track->failed;
    return lane;
}

void slices_add(SliceStore *store, Buffer *track, PageSlice slice) {
    Spool *lane = free_lane(store, track, slice.start_ns);
    store->left_out += !lane;
    if (!lane || merge(store, last_of(lane), &slice))
        return;
    const PageSlice *last = last_of(lane);
    store->scratch.size = 0;
    pack_slice(&store->scratch, &slice, last ? end_of(last) : 0, last ? last->value : 0);
    store->size += store->scratch.size;
    spool_append(lane, &slice, sizeof slice);
    /* Well below the budget, so that this is seldom needed. */
    if (store->size > store->budget)
        shrink_to(store, store->budget / 4 * 3);
}

void slices_finish(SliceStore *store) {
    if (store->resolution_ns)
        remerge(store);
    shrink_to(store, store->budget);
}

void slices_add_lane_json(Buffer *json, SliceStore *store, uint32_t lane) {
    html_begin(json, NULL, "{");
    field_count(&(Fields){json, FIELDS_JSON}, "count", lane_at(store, lane)->count);
    pack_lane(store, lane_at(store, lane));
    html_add_base64(json, "data", &store->scratch);
    text_add(json, "}");
    json->failed |= store->failed || spool_failed(lane_at(store, lane));
}

void slices_clear(SliceStore *store) {
    for (size_t i = 0; i < BUFFER_COUNT(&store->lanes, Spool); i++)
        spool_clear(lane_at(store, i));
    buffer_clear(&store->lanes);
    buffer_clear(&store->scratch);
}
