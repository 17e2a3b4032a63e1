#include "report/join_pairs.h"

#include "base/text.h"
#include "report/groups.h"
#include "store/timeline.h"

enum {
    TIMED_RUN,
    COUNTED_RUN,
    RUNS
};

static const char only_timed[] = "the counted run has no launch of this kernel and shape",
                  only_counted[] = "the timed run has no launch of this kernel and shape",
                  numbers_differ[] =
                      "the runs launched this kernel and shape a different number of "
                      "times",
                  order_unknown[] = "launches of this kernel and shape differ in their counts, and "
                                    "their order may differ between the runs";

/* The launches of one kernel and shape, by one program and rank. */
typedef struct {
    uint32_t launches[RUNS];
    uint32_t owner[RUNS];           /* of the first */
    bool shared;                    /* by several owners, who may take turns in any order */
    uint32_t first_counted, cursor; /* in the chain of its counted launches */
    uint64_t counts_hash;
    bool counts_vary;
} Shape;

/* A thread of the timed run, or a process of the counted one, which knows no threads. */
typedef struct {
    uint32_t latest_partner;
    bool reordered;
} Owner;

typedef struct {
    uint32_t shape, next; /* the next launch of its shape, in the counted run */
} Link;

typedef struct {
    Pairing *pairing;
    Groups shapes, owners;
    Spool links[RUNS]; /* parallel to the launches */
    Buffer key;
} Matching;

/* An uploaded program is in another folder at each run. */
static void add_file_name(Buffer *key, const char *path) {
    const char *slash = strrchr(path, '/');
    buffer_append_string(key, slash ? slash + 1 : path);
}

static void add_device_key(Buffer *key, const void *item) {
    const StoredDevice *device = item;
    buffer_append(key, &device->ordinal, sizeof device->ordinal);
    buffer_append_string(key, device->name);
}

static void add_kernel_key(Buffer *key, const void *item) {
    const StoredKernel *kernel = item;
    const uint32_t resources[] = {kernel->registers, kernel->static_shared_bytes,
                                  kernel->local_bytes};
    buffer_append(key, resources, sizeof resources);
    buffer_append_string(key, kernel->name);
    add_file_name(key, kernel->library);
    if (kernel->device)
        add_device_key(key, kernel->device);
}

/* For each counted item, the place of the first timed one with the same key. */
static Buffer match_items(const Buffer *timed, const Buffer *counted, size_t size,
                          void (*add_key)(Buffer *key, const void *item)) {
    Groups places = {0}; /* each one more than the place */
    Buffer key = {0}, matches = {0};
    for (size_t at = 0; at < timed->size + counted->size; at += size) {
        bool is_timed = at < timed->size;
        add_key(&key, is_timed ? timed->data + at : counted->data + (at - timed->size));
        uint32_t *place = groups_take_key(&places, &key, sizeof *place);
        if (place && is_timed && !*place)
            *place = (uint32_t)(at / size) + 1;
        else if (place && !is_timed)
            BUFFER_PUSH(&matches, uint32_t, *place ? *place - 1 : WIRE_NONE);
    }
    matches.failed |= places.failed;
    groups_clear(&places);
    buffer_clear(&key);
    return matches;
}

static Shape *shape_of(Matching *matching, const StoredSetup *setup) {
    Buffer *key = &matching->key;
    buffer_append(key, setup->grid, sizeof setup->grid);
    buffer_append(key, setup->block, sizeof setup->block);
    buffer_append(key, &setup->dynamic_shared_bytes, sizeof setup->dynamic_shared_bytes);
    buffer_append(key, &setup->process->rank, sizeof setup->process->rank);
    add_file_name(key, setup->process->program);
    add_kernel_key(key, setup->kernel);
    return groups_take_key(&matching->shapes, key, sizeof(Shape));
}

static uint32_t owner_of(Matching *matching, Recording *recording, uint32_t run,
                         const StoredLaunch *launch) {
    const StoredProcess *process = launch->setup->process;
    StoredCall call;
    bool called = timeline_find_call(recording, process, launch->call, &call);
    const uint32_t key[] = {run, process->id, called ? call.thread : WIRE_NONE};
    Owner *owner = groups_item(&matching->owners, KEY_OF(key), sizeof *owner);
    return owner ? (uint32_t)(owner - GROUPS_AT(&matching->owners, Owner, 0)) : 0;
}

/* The model's figures vary with the order in which warps happened to run. */
static uint64_t hash_of_exact(const StoredCounts *counts) {
    return counts ? hash_of((Span){(const uint8_t *)counts->tallies,
                                   TALLY_MODEL_LOADED * sizeof *counts->tallies})
                  : 0;
}

static void chain_counted(Matching *matching, Shape *shape, const StoredLaunch *launch) {
    uint32_t place = (uint32_t)matching->links[COUNTED_RUN].count;
    uint64_t hash = hash_of_exact(launch->counts);
    if (shape->launches[COUNTED_RUN]) {
        SPOOL_CHANGE(&matching->links[COUNTED_RUN], Link, shape->cursor)->next = place;
        shape->counts_vary |= hash != shape->counts_hash;
    } else {
        shape->first_counted = place;
    }
    shape->cursor = place;
    shape->counts_hash = hash;
}

static bool read_run(Matching *matching, uint32_t run, Recording *recording, Spool *launches) {
    StoredLaunch launch;
    for (recording_rewind(recording); recording_next_launch(recording, &launch);) {
        uint32_t owner = owner_of(matching, recording, run, &launch);
        Shape *shape = shape_of(matching, launch.setup);
        if (!shape || spool_failed(&matching->links[run]))
            return false;
        if (run == COUNTED_RUN)
            chain_counted(matching, shape, &launch);
        if (!shape->launches[run]++)
            shape->owner[run] = owner;
        shape->shared |= shape->owner[run] != owner;
        SPOOL_PUSH(&matching->links[run], Link,
                   (uint32_t)(shape - GROUPS_AT(&matching->shapes, Shape, 0)), WIRE_NONE);
        SPOOL_PUSH(launches, PairedLaunch, .partner = WIRE_NONE,
                   .counts = launch.counts ? launch.counts->id : WIRE_NONE,
                   .outcome = launch.outcome);
    }
    return !(spool_failed(launches) || spool_failed(&matching->links[run]) ||
             matching->owners.failed);
}

static Shape *shape_at(const Matching *matching, uint32_t run, size_t launch) {
    return GROUPS_AT(&matching->shapes, Shape,
                     SPOOL_AT(&matching->links[run], Link, launch)->shape);
}

/* A thread whose partners are out of order made other choices in the second run. */
static void pair_in_order(Matching *matching) {
    for (size_t i = 0; i < GROUPS_COUNT(&matching->shapes, Shape); i++) {
        Shape *shape = GROUPS_AT(&matching->shapes, Shape, i);
        shape->cursor = shape->first_counted;
    }
    Pairing *pairing = matching->pairing;
    for (uint32_t i = 0; i < matching->links[TIMED_RUN].count; i++) {
        Shape *shape = shape_at(matching, TIMED_RUN, i);
        if (shape->launches[TIMED_RUN] != shape->launches[COUNTED_RUN])
            continue;
        uint32_t partner = shape->cursor;
        if (partner == WIRE_NONE) /* a spool has failed */
            return;
        SPOOL_CHANGE(&pairing->timed_launches, PairedLaunch, i)->partner = partner;
        SPOOL_CHANGE(&pairing->counted_launches, PairedLaunch, partner)->partner = i;
        shape->cursor = SPOOL_AT(&matching->links[COUNTED_RUN], Link, partner)->next;
        if (shape->shared)
            continue;
        Owner *owner = GROUPS_AT(&matching->owners, Owner, shape->owner[TIMED_RUN]);
        owner->reordered |= partner < owner->latest_partner;
        owner->latest_partner = partner;
    }
}

static const char *why_unjoined(const Matching *matching, const Shape *shape) {
    if (shape->launches[TIMED_RUN] != shape->launches[COUNTED_RUN])
        return !shape->launches[TIMED_RUN]     ? only_counted
               : !shape->launches[COUNTED_RUN] ? only_timed
                                               : numbers_differ;
    bool uncertain =
        shape->shared || GROUPS_AT(&matching->owners, Owner, shape->owner[TIMED_RUN])->reordered;
    return uncertain && shape->counts_vary ? order_unknown : "";
}

/* Returns how many have no match at all. */
static uint64_t undo_doubtful(const Matching *matching, uint32_t run, Spool *launches) {
    uint64_t unmatched = 0;
    for (size_t i = 0; i < matching->links[run].count; i++) {
        PairedLaunch *launch = spool_change(launches, i);
        launch->unjoined = why_unjoined(matching, shape_at(matching, run, i));
        launch->by_shape = launch->unjoined == order_unknown;
        unmatched += *launch->unjoined && !launch->by_shape;
        if (*launch->unjoined)
            launch->partner = WIRE_NONE;
    }
    return unmatched;
}

static void end_note(Buffer *notes) {
    buffer_append_string(notes, ".");
}

static void add_ending(Buffer *text, const StoredRun *run) {
    if (run->exit_signal != WIRE_NONE)
        text_format(text, "signal %u", run->exit_signal);
    else
        text_format(text, "exit code %u", run->exit_code);
}

static void note_other_differences(const Matching *matching) {
    Buffer *notes = &matching->pairing->notes;
    const StoredRun *timed = &matching->pairing->timed->run,
                    *counted = &matching->pairing->counted->run;
    if (timed->exit_code != counted->exit_code || timed->exit_signal != counted->exit_signal) {
        text_add(notes, "The runs differ: the timed one ended with ");
        add_ending(notes, timed);
        text_add(notes, ", and the counted one with ");
        add_ending(notes, counted);
        end_note(notes);
    }
    if (!text_equal(timed->command, counted->command)) {
        text_format(notes,
                    "The runs differ: the counted one's command was '%.300s'. Rates hold only if "
                    "both did the same work",
                    counted->command);
        end_note(notes);
    }
    bool reordered = false;
    for (size_t i = 0; i < GROUPS_COUNT(&matching->owners, Owner); i++)
        reordered |= GROUPS_AT(&matching->owners, Owner, i)->reordered;
    if (reordered) {
        text_add(notes, "The runs differ: a thread launched its kernels in another order");
        end_note(notes);
    }
}

static void note_unmatched(Pairing *pairing, uint64_t timed, uint64_t counted) {
    if (!timed && !counted)
        return;
    Buffer *notes = &pairing->notes;
    text_add(notes, "The runs differ in their launches: ");
    text_add_grouped_count(notes, timed);
    text_add(notes, " of the timed one's ");
    text_add_grouped_count(notes, pairing->timed_launches.count);
    text_add(notes, " and ");
    text_add_grouped_count(notes, counted);
    text_add(notes, " of the counted one's ");
    text_add_grouped_count(notes, pairing->counted_launches.count);
    text_add(notes, " cannot be matched, and give no rates. For a program that does not repeat "
                    "itself, use 'warpmeter analyze --once'");
    end_note(notes);
}

bool pairing_init(Pairing *pairing, Recording *timed, Recording *counted, Status *status) {
    *pairing = (Pairing){.timed = timed,
                         .counted = counted,
                         .devices = match_items(&timed->devices, &counted->devices,
                                                sizeof(StoredDevice), add_device_key),
                         .kernels = match_items(&timed->kernels, &counted->kernels,
                                                sizeof(StoredKernel), add_kernel_key)};
    Matching matching = {.pairing = pairing};
    bool read = read_run(&matching, TIMED_RUN, timed, &pairing->timed_launches) &&
                read_run(&matching, COUNTED_RUN, counted, &pairing->counted_launches);
    if (read) {
        pair_in_order(&matching);
        note_unmatched(pairing, undo_doubtful(&matching, TIMED_RUN, &pairing->timed_launches),
                       undo_doubtful(&matching, COUNTED_RUN, &pairing->counted_launches));
        note_other_differences(&matching);
    }
    groups_clear(&matching.shapes);
    groups_clear(&matching.owners);
    for (int run = 0; run < RUNS; run++) {
        read = read && !spool_failed(&matching.links[run]);
        spool_clear(&matching.links[run]);
    }
    buffer_clear(&matching.key);
    bool enough_memory =
        read && !(pairing->devices.failed || pairing->kernels.failed || pairing->notes.failed);
    return recording_check(timed, status) && recording_check(counted, status) &&
           (enough_memory || status_no_memory(status));
}

void pairing_clear(Pairing *pairing) {
    spool_clear(&pairing->timed_launches);
    spool_clear(&pairing->counted_launches);
    buffer_clear(&pairing->devices);
    buffer_clear(&pairing->kernels);
    buffer_clear(&pairing->notes);
}
