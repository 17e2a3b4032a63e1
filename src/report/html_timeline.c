/* The tracks of the page's timeline, and the labels that their slices share. */
#include "report/html_data.h"
#include "report/html_slices.h"
#include "report/sections.h"
#include "report/trace_summary.h"
#include "report/values.h"

#define MAX_TRACKS 1024
#define RANGE_WIDTH 200
#define TITLE_WIDTH 60
#define UNNAMED_LABEL (MIXED_LABEL + 1)

/* In the order in which they are drawn. Each has a budget of its own. */
typedef enum {
    LAYER_RANGES,
    LAYER_GPU,
    LAYER_CALLS,
    LAYERS
} Layer;

static const struct {
    const char *name;
    size_t percent_of_room;
} layers[LAYERS] = {{"NVTX ranges", 10}, {"kernels and copies", 72}, {"calls", 18}};

typedef struct {
    const StoredProcess *process;
    size_t recording, number;
    Layer layer;
    uint64_t order[2];
    Buffer title, lanes;
} Track;

typedef struct {
    const Report *report;
    size_t kernels_shown;
    Buffer ranks, first_kernels;
    SliceStore stores[LAYERS];
    Groups tracks;
    Interner label_keys;
    Buffer labels, key, text; /* the first is the items of a JSON array */
    uint64_t launches, unnamed;
    bool failed;
} Timeline;

/* The track for the key that is being built. A new one has no title yet. NULL if there is no room.
 */
static Track *track_for(Timeline *timeline, Track own) {
    const uint64_t key[] = {(uintptr_t)own.process, own.layer, own.order[0], own.order[1]};
    buffer_append(&timeline->key, key, sizeof key);
    uint32_t ignored;
    own.number = GROUPS_COUNT(&timeline->tracks, Track);
    if (own.number == MAX_TRACKS &&
        !interner_find(&timeline->tracks.index, buffer_span(&timeline->key), &ignored)) {
        timeline->key.size = 0;
        timeline->stores[own.layer].left_out++;
        return NULL;
    }
    Track *track = groups_take_key(&timeline->tracks, &timeline->key, sizeof *track);
    if (track && !track->process)
        *track = own;
    return track;
}

static void add_slice(Timeline *timeline, Track *track, int64_t offset_ns, PageSlice slice) {
    slice.start_ns += offset_ns;
    timeline->unnamed += slice.label == UNNAMED_LABEL;
    slices_add(&timeline->stores[track->layer], &track->lanes, slice);
}

/* Finds the label of the key that is being built. If it returns true, the label is new and its
 * object is open. A new one is UNNAMED_LABEL if the labels have passed the limit. */
static bool begin_label(Timeline *timeline, const char *type, size_t limit, uint32_t *label) {
    buffer_append_string(&timeline->key, type);
    Span key = buffer_span(&timeline->key);
    bool added = false;
    if (timeline->labels.size <= limit)
        timeline->failed |= !interner_add(&timeline->label_keys, key, label, &added);
    else if (!interner_find(&timeline->label_keys, key, label))
        *label = UNNAMED_LABEL;
    timeline->key.size = 0;
    if (added) {
        html_begin(&timeline->labels, NULL, "{");
        field_string(&(Fields){&timeline->labels, FIELDS_JSON}, "type", type);
    }
    return added;
}

/* Adds timeline->text to the open label, and empties it. */
static void take_text(Timeline *timeline, const char *key) {
    field_string(&(Fields){&timeline->labels, FIELDS_JSON}, key, text_string(&timeline->text));
    timeline->text.size = 0;
}

static void add_fixed_label(Timeline *timeline, const char *name) {
    uint32_t label;
    buffer_append_string(&timeline->key, name);
    if (!begin_label(timeline, "mixed", HTML_LABEL_BUDGET, &label))
        return;
    field_string(&(Fields){&timeline->labels, FIELDS_JSON}, "name", name);
    text_add(&timeline->labels, "}");
}

/* Launches that differ in shape have labels of their own, until half the budget is spent. */
static uint32_t kernel_label(Timeline *timeline, size_t recording, const StoredSetup *setup,
                             const char *timed_by) {
    const Fields fields = {&timeline->labels, FIELDS_JSON};
    size_t kernel = BUFFER_ITEMS(&timeline->first_kernels, size_t)[recording] + setup->kernel->id;
    uint32_t id = BUFFER_ITEMS(&timeline->report->kernel_ids, uint32_t)[kernel];
    uint32_t label = UNNAMED_LABEL;
    for (int plain = 0; id && plain < 2 && label == UNNAMED_LABEL; plain++) {
        uint32_t rank = BUFFER_ITEMS(&timeline->ranks, uint32_t)[id - 1];
        BUFFER_PUSH(&timeline->key, uint32_t, rank);
        buffer_append_string(&timeline->key, timed_by);
        if (!plain) {
            buffer_append(&timeline->key, setup->grid, sizeof setup->grid);
            buffer_append(&timeline->key, setup->block, sizeof setup->block);
        }
        if (!begin_label(timeline, "kernel", HTML_LABEL_BUDGET / (plain ? 1 : 2), &label))
            continue;
        field_count(&fields, "kernel", rank);
        if (rank >= timeline->kernels_shown)
            html_add_kernel_name(&fields, "name", setup->kernel->name);
        html_begin(&timeline->labels, "facts", "{");
        if (!plain) {
            section_add_sizes(&timeline->text, setup->grid, false);
            take_text(timeline, "Grid");
            section_add_sizes(&timeline->text, setup->block, false);
            take_text(timeline, "Block");
        }
        field_text(&fields, "Timed by", timed_by);
        text_add(&timeline->labels, "}}");
    }
    return label;
}

static uint32_t transfer_label(Timeline *timeline, const StoredActivity *transfer) {
    uint32_t label = UNNAMED_LABEL;
    section_add_transfer(&timeline->key, transfer->direction, transfer->from, transfer->to);
    if (begin_label(timeline, "copy", SIZE_MAX, &label)) {
        section_add_transfer(&timeline->text, transfer->direction, transfer->from, transfer->to);
        take_text(timeline, "name");
        text_add(&timeline->labels, ",\"facts\":{\"Timed by\":\"events\"}}");
    }
    return label;
}

static Track *stream_track(Timeline *timeline, size_t recording, const StoredProcess *process,
                           const StoredDevice *device, uint64_t stream) {
    Track *track = track_for(timeline, (Track){.process = process,
                                               .recording = recording,
                                               .layer = LAYER_GPU,
                                               .order = {device ? device->id + 1 : 0, stream}});
    if (track && !track->title.size) {
        text_add(&track->title, "GPU");
        if (device)
            text_format(&track->title, " %u", device->ordinal);
        text_add(&track->title, " stream ");
        text_add_count(&track->title, stream);
    }
    return track;
}

static void add_activities(Timeline *timeline) {
    size_t recording = 0;
    int64_t offset_ns = report_offset_ns(timeline->report, 0);
    for (ActivityCursor cursor = {.report = timeline->report}; report_next_activity(&cursor);) {
        const StoredActivity *activity = &cursor.activity;
        if (cursor.recording != recording)
            offset_ns = report_offset_ns(timeline->report, recording = cursor.recording);
        bool kernel = activity->kind == ACTIVITY_KERNEL;
        timeline->launches += kernel;
        Track *track = stream_track(timeline, recording, activity->process, activity->device,
                                    activity->stream);
        if (!track)
            continue;
        uint32_t label =
            kernel ? kernel_label(timeline, recording, activity->launch.setup, activity->timed_by)
                   : transfer_label(timeline, activity);
        add_slice(timeline, track, offset_ns,
                  (PageSlice){.start_ns = activity->start_ns,
                              .duration_ns = activity->duration_ns,
                              .value = kernel ? activity->launch.id : activity->bytes,
                              .label = label});
    }
}

static void add_traced_launches(Timeline *timeline) {
    const Spool *launches = &timeline->report->summary->launches;
    for (size_t i = 0; i < launches->count; i++) {
        const LaunchSum *launch = SPOOL_AT(launches, LaunchSum, i);
        const StoredSetup *setup = launch->setup;
        timeline->launches += launch->sum.timed;
        Track *track = launch->sum.timed ? stream_track(timeline, launch->recording, setup->process,
                                                        setup->kernel->device, setup->stream)
                                         : NULL;
        if (track)
            add_slice(timeline, track, report_offset_ns(timeline->report, launch->recording),
                      (PageSlice){.start_ns = launch->start_ns,
                                  .duration_ns = (int64_t)launch->sum.traced_ns,
                                  .value = launch->id,
                                  .label = kernel_label(timeline, launch->recording, setup, "")});
    }
}

static uint32_t range_label(Timeline *timeline, const StoredRange *range) {
    uint32_t label = UNNAMED_LABEL;
    BUFFER_PUSH(&timeline->key, bool, range->unfinished);
    buffer_append_string(&timeline->key, range->text);
    if (begin_label(timeline, range->kind == WIRE_MARK ? "mark" : "range", HTML_LABEL_BUDGET,
                    &label)) {
        section_add_range(&timeline->text, "", range->text, RANGE_WIDTH);
        take_text(timeline, "name");
        text_add(&timeline->labels,
                 range->unfinished ? ",\"facts\":{\"Unfinished\":\"it ends with its process\"}}"
                                   : "}");
    }
    return label;
}

static void add_ranges(Timeline *timeline, size_t recording) {
    const Report *report = timeline->report;
    int64_t offset_ns = report_offset_ns(report, recording);
    StoredRange range;
    for (TimelineCursor cursor = {.recording = &report->request.recordings[recording]};
         timeline_next_range(&cursor, &range);) {
        bool of_thread = range.kind != WIRE_STARTED_RANGE;
        buffer_append_string(&timeline->key, range.domain);
        Track *track = track_for(timeline, (Track){.process = range.process,
                                                   .recording = recording,
                                                   .layer = LAYER_RANGES,
                                                   .order = {of_thread, of_thread * range.thread}});
        if (!track)
            continue;
        if (!track->title.size) {
            text_add(&track->title, *range.domain ? "NVTX " : "NVTX");
            section_add_range(&track->title, "", range.domain, TITLE_WIDTH);
            if (of_thread)
                text_format(&track->title, ", thread %u", range.thread);
        }
        bool has_work = range.kind != WIRE_MARK && !report->traced;
        add_slice(timeline, track, offset_ns,
                  (PageSlice){.start_ns = range.start_ns,
                              .duration_ns = range.duration_ns,
                              .value = has_work
                                           ? timing_range_gpu_ns(&report->timing, recording, &range)
                                           : 0,
                              .label = range_label(timeline, &range)});
    }
}

static uint32_t call_label(Timeline *timeline, const StoredCall *call) {
    const Fields fields = {&timeline->labels, FIELDS_JSON};
    const StoredFunction *function = call->function;
    uint32_t label = UNNAMED_LABEL;
    BUFFER_PUSH(&timeline->key, int32_t, call->result);
    buffer_append_string(&timeline->key, function->name);
    buffer_append_string(&timeline->key, function->runtime_name);
    if (begin_label(timeline, "call", HTML_LABEL_BUDGET, &label)) {
        field_string(&fields, "name", function->name);
        html_begin(&timeline->labels, "facts", "{");
        field_text(&fields, "On behalf of", function->runtime_name);
        field_signed(&fields, "Error", call->result != 0, call->result);
        text_add(&timeline->labels, "}}");
    }
    return label;
}

static void add_calls(Timeline *timeline, size_t recording) {
    int64_t offset_ns = report_offset_ns(timeline->report, recording);
    StoredCall call;
    for (TimelineCursor cursor = {.recording = &timeline->report->request.recordings[recording]};
         timeline_next_call(&cursor, &call);) {
        Track *track = track_for(timeline, (Track){.process = call.function->process,
                                                   .recording = recording,
                                                   .layer = LAYER_CALLS,
                                                   .order = {call.thread}});
        if (!track)
            continue;
        if (!track->title.size)
            text_format(&track->title, "Calls, thread %u", call.thread);
        add_slice(timeline, track, offset_ns,
                  (PageSlice){.start_ns = call.start_ns,
                              .duration_ns = call.duration_ns,
                              .label = call_label(timeline, &call)});
    }
}

static int compare_tracks(const void *left, const void *right) {
    const Track *one = left, *other = right;
    const int orders[] = {
        ORDER(one->process->rank, other->process->rank), ORDER(one->recording, other->recording),
        ORDER(one->process->id, other->process->id),     ORDER(one->layer, other->layer),
        ORDER(one->order[0], other->order[0]),           ORDER(one->order[1], other->order[1])};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return ORDER(one->number, other->number);
}

static void write_track(Buffer *json, Timeline *timeline, Track *track) {
    const Fields fields = {json, FIELDS_JSON};
    const StoredProcess *process = track->process;
    Buffer *text = &timeline->text;
    text->size = 0;
    if (process->rank != WIRE_NONE)
        text_format(text, "Rank %u: ", process->rank);
    text_format(text, "%.100s (pid %u on %.100s)", process->program, process->pid,
                timeline->report->request.recordings[track->recording].run.host);
    html_begin(json, NULL, "\n{");
    field_string(&fields, "title", text_string(&track->title));
    field_string(&fields, "process", text_string(text));
    field_flag(&fields, "on_gpu", track->layer == LAYER_GPU);
    html_begin(json, "lanes", "[");
    for (size_t i = 0; i < BUFFER_COUNT(&track->lanes, uint32_t); i++)
        slices_add_lane_json(json, &timeline->stores[track->layer],
                             BUFFER_ITEMS(&track->lanes, uint32_t)[i]);
    text_add(json, "]}");
    json->failed |= track->title.failed;
}

static void write_thinning(Buffer *json, const Timeline *timeline) {
    const Fields fields = {json, FIELDS_JSON};
    field_count(&fields, "launches", timeline->launches);
    field_count(&fields, "unnamed", timeline->unnamed);
    html_begin(json, "layers", "[");
    for (int i = 0; i < LAYERS; i++) {
        html_begin(json, NULL, "{");
        field_string(&fields, "name", layers[i].name);
        field_count(&fields, "merged_within_ns", (uint64_t)timeline->stores[i].resolution_ns);
        field_count(&fields, "left_out", timeline->stores[i].left_out);
        text_add(json, "}");
    }
    text_add(json, "]");
}

static void write_timeline(Buffer *json, Timeline *timeline) {
    for (int i = 0; i < LAYERS; i++)
        slices_finish(&timeline->stores[i]);
    sort_items(&timeline->tracks.items, sizeof(Track), compare_tracks);
    html_begin(json, "timeline", "{\"labels\":[");
    buffer_append(json, timeline->labels.data, timeline->labels.size);
    text_add(json, "],\"tracks\":[");
    for (size_t i = 0; i < GROUPS_COUNT(&timeline->tracks, Track); i++)
        if (GROUPS_AT(&timeline->tracks, Track, i)->lanes.size)
            write_track(json, timeline, GROUPS_AT(&timeline->tracks, Track, i));
    text_add(json, "]");
    write_thinning(json, timeline);
    text_add(json, "}");
}

/* Whether memory sufficed. */
static bool timeline_clear(Timeline *timeline) {
    bool failed = timeline->failed || timeline->tracks.failed;
    for (size_t i = 0; i < GROUPS_COUNT(&timeline->tracks, Track); i++) {
        buffer_clear(&GROUPS_AT(&timeline->tracks, Track, i)->title);
        buffer_clear(&GROUPS_AT(&timeline->tracks, Track, i)->lanes);
    }
    for (int i = 0; i < LAYERS; i++) {
        failed |= timeline->stores[i].failed;
        slices_clear(&timeline->stores[i]);
    }
    groups_clear(&timeline->tracks);
    interner_clear(&timeline->label_keys);
    Buffer *buffers[] = {&timeline->ranks, &timeline->first_kernels, &timeline->labels,
                         &timeline->key, &timeline->text};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        failed |= buffers[i]->failed;
        buffer_clear(buffers[i]);
    }
    return !failed;
}

void html_add_timeline(Buffer *json, const Report *report, size_t kernels_shown) {
    const ReportRequest *request = &report->request;
    Timeline timeline = {
        .report = report, .kernels_shown = kernels_shown, .ranks = html_kernel_ranks(report)};
    size_t room = json->size < HTML_DATA_BUDGET ? (HTML_DATA_BUDGET - json->size) / 4 * 3 : 0;
    for (int i = 0; i < LAYERS; i++)
        timeline.stores[i].budget = room / 100 * layers[i].percent_of_room;
    for (size_t i = 0, first = 0; i < request->recording_count; i++) {
        BUFFER_PUSH(&timeline.first_kernels, size_t, first);
        first += BUFFER_COUNT(&request->recordings[i].kernels, StoredKernel);
    }
    if (!timeline.ranks.failed && !timeline.first_kernels.failed) {
        add_fixed_label(&timeline, "Various");
        add_fixed_label(&timeline, "(name left out)");
        (report->traced ? add_traced_launches : add_activities)(&timeline);
        for (size_t i = 0; i < request->recording_count; i++)
            add_calls(&timeline, i);
        /* Last, since their names may be endless. */
        for (size_t i = 0; i < request->recording_count; i++)
            add_ranges(&timeline, i);
        write_timeline(json, &timeline);
    }
    json->failed |= !timeline_clear(&timeline);
}
