#include "report/source.h"

#include "report/profile.h"
#include "report/trace_summary.h"
#include "store/source_lines.h"
#include "store/splits.h"

/* A kernel's codes may differ, and lie in several recordings, so all is merged by key. */
typedef struct {
    KernelSource *source;
    SourceVisitor visitor;
    Groups files, lines, places;
    Buffer key;
    LineListing listing; /* of the code at hand */
    Buffer merged;       /* for each of its places, the kernel's */
    bool failed;
} Gathering;

#define INDEX_IN(groups, Type, item) ((uint32_t)((item)-GROUPS_AT(groups, Type, 0)))

static uint32_t merge_file(Gathering *gathering, Recording *recording, const StoredFile *stored) {
    const uint64_t version[] = {stored->modified, stored->size};
    buffer_append(&gathering->key, version, sizeof version);
    buffer_append_string(&gathering->key, stored->path);
    SourceFile *file = groups_take_key(&gathering->files, &gathering->key, sizeof *file);
    if (!file)
        return WIRE_NONE;
    if (!file->path || stored->state > file->state)
        *file = (SourceFile){stored->path, stored->state, recording, stored->id};
    return INDEX_IN(&gathering->files, SourceFile, file);
}

static SourceLine *merge_line(Gathering *gathering, uint32_t file, uint32_t number) {
    const uint32_t key[] = {file, number};
    SourceLine *line = groups_item(&gathering->lines, KEY_OF(key), sizeof *line);
    if (line) {
        line->file = file;
        line->number = number;
    }
    return line;
}

static bool merge_place(Gathering *gathering, Recording *recording, WirePlace stored) {
    uint32_t file = merge_file(gathering, recording,
                               &BUFFER_ITEMS(&gathering->listing.files, StoredFile)[stored.file]);
    SourceLine *line = file == WIRE_NONE ? NULL : merge_line(gathering, file, stored.line);
    if (!line)
        return false;
    const uint32_t key[] = {INDEX_IN(&gathering->lines, SourceLine, line),
                            stored.caller == WIRE_NONE
                                ? WIRE_NONE
                                : BUFFER_ITEMS(&gathering->merged, uint32_t)[stored.caller]};
    SourcePlace *place = groups_item(&gathering->places, KEY_OF(key), sizeof *place);
    if (!place)
        return false;
    line->has_code = true;
    place->line = key[0];
    place->caller = key[1];
    BUFFER_PUSH(&gathering->merged, uint32_t, INDEX_IN(&gathering->places, SourcePlace, place));
    return !gathering->merged.failed;
}

static void begin_code(Gathering *gathering, Recording *recording, int64_t owner) {
    LineListing *listing = &gathering->listing;
    line_listing_clear(listing);
    line_listing_read(listing, recording, owner);
    gathering->merged.size = 0;
    for (size_t i = 0; !gathering->failed && i < BUFFER_COUNT(&listing->places, WirePlace); i++)
        gathering->failed =
            !merge_place(gathering, recording, BUFFER_ITEMS(&listing->places, WirePlace)[i]);
}

/* `own` describes the instruction at `position`. Returns the kernel's place for it. */
static uint32_t add_costs(Gathering *gathering, uint32_t position, const SourcePlace *own) {
    uint32_t listed = line_listing_place(&gathering->listing, position);
    SourcePlace *place = NULL;
    if (listed == WIRE_NONE) {
        /* Longer than the key of a place with a line. */
        const uint64_t offset = own->offset;
        buffer_append(&gathering->key, &offset, sizeof offset);
        buffer_append_string(&gathering->key, own->function);
        buffer_append_string(&gathering->key, own->opcode);
        if ((place = groups_take_key(&gathering->places, &gathering->key, sizeof *place)))
            place->line = place->caller = WIRE_NONE;
    } else if (!gathering->failed) {
        place = GROUPS_AT(&gathering->places, SourcePlace,
                          BUFFER_ITEMS(&gathering->merged, uint32_t)[listed]);
    }
    if (!place)
        return WIRE_NONE;
    if (!place->function) {
        place->function = own->function;
        place->opcode = own->opcode;
        place->offset = own->offset;
    }
    costs_add(&place->costs, &own->costs);
    return INDEX_IN(&gathering->places, SourcePlace, place);
}

static void add_instruction(Gathering *gathering, const Profile *profile, uint32_t position,
                            WideCount splits) {
    const ListedInstruction *listed = profile_instruction(profile, position);
    InstructionCounts counts = profile_counts(profile, listed);
    Quantities memory;
    ExecutedInstruction executed = {.opcode = profile_opcode(profile, listed),
                                    .warps = counts.values[TALLY_WARP_INSTRUCTIONS],
                                    .threads = counts.values[TALLY_THREAD_INSTRUCTIONS],
                                    .threads_on = counts.values[TALLY_THREAD_INSTRUCTIONS_ON],
                                    .splits = splits};
    if (listed->term_count && profile_quantities(profile, position, &memory))
        executed.memory = &memory;
    SourcePlace own = {
        .function = listed->function, .opcode = executed.opcode, .offset = listed->offset};
    costs_of_instruction(&executed, &own.costs);
    if (!memcmp(&own.costs, &(Costs){0}, sizeof own.costs))
        return;
    uint32_t place = add_costs(gathering, position, &own);
    if (place != WIRE_NONE && gathering->visitor.call)
        gathering->visitor.call(gathering->visitor.context, &executed, place);
}

static void add_profile(Gathering *gathering, const Profile *profile) {
    Buffer splits = {0};
    gathering->source->known &= costs_known(profile->known);
    if (!splits_read(&profile->recording->database, profile->code, &profile->listing, &splits))
        gathering->source->known &= ~(1U << COST_SPLITS);
    begin_code(gathering, profile->recording, profile->code);
    const Split *split = BUFFER_ITEMS(&splits, Split);
    size_t next = 0;
    for (uint32_t position = 0; position < profile_size(profile); position++) {
        bool branches = next < BUFFER_COUNT(&splits, Split) && split[next].position == position;
        add_instruction(gathering, profile, position,
                        branches ? BUFFER_ITEMS(&profile->sums, WideCount)[split[next++].slot] : 0);
    }
    gathering->failed |= splits.failed;
    buffer_clear(&splits);
}

static void add_trace(Gathering *gathering, const Report *report, const KernelSum *kernel) {
    gathering->source->known = 1U << COST_ACCESSES | 1U << COST_REQUESTS | 1U << COST_SECTORS;
    const Groups *sums = &report->summary->lines;
    const StoredSite *last = NULL;
    for (size_t i = 0; i < GROUPS_COUNT(sums, LineSum); i++) {
        const LineSum *sum = GROUPS_AT(sums, LineSum, i);
        const StoredSite *site = sum->site;
        if (sum->kernel_id != kernel->id)
            continue;
        if (!last || last->recording != site->recording || last->set != site->set)
            begin_code(gathering, site->recording, OWNER_OF_SITES(site->set));
        last = site;
        SourcePlace own = {
            .function = site->function, .opcode = site->opcode, .offset = site->offset};
        own.costs.values[COST_ACCESSES] = sum->traffic.requests;
        if (sum->space == ACCESS_GLOBAL) {
            own.costs.values[COST_REQUESTS] = sum->traffic.requests;
            own.costs.values[COST_SECTORS] = sum->traffic.sectors;
        }
        add_costs(gathering, site->position, &own);
    }
}

Cost source_main_cost(const KernelSource *source) {
    return source->known >> COST_ACCESSES & 1 ? COST_ACCESSES : COST_WARPS;
}

static void sum_lines(Gathering *gathering) {
    KernelSource *source = gathering->source;
    const SourcePlace *places = GROUPS_AT(&gathering->places, SourcePlace, 0);
    for (size_t i = 0; i < GROUPS_COUNT(&gathering->places, SourcePlace); i++) {
        costs_add(&source->total, &places[i].costs);
        if (places[i].line != WIRE_NONE)
            costs_add(&GROUPS_AT(&gathering->lines, SourceLine, places[i].line)->costs,
                      &places[i].costs);
        for (uint32_t call = places[i].caller; call != WIRE_NONE; call = places[call].caller)
            GROUPS_AT(&gathering->lines, SourceLine, places[call].line)->inlined_warps +=
                places[i].costs.values[source_main_cost(source)];
    }
}

static void gather(Gathering *gathering, const Report *report, const KernelSum *kernel) {
    *gathering->source = (KernelSource){.known = kernel->launches ? ~0U : 0};
    Profile profile = {0};
    if (report->traced)
        add_trace(gathering, report, kernel);
    else
        for (size_t position = 0; profile_next_of_kernel(&profile, report, kernel, &position);)
            add_profile(gathering, &profile);
    gathering->failed |=
        gathering->files.failed || gathering->lines.failed || gathering->places.failed;
    if (!gathering->failed && gathering->places.items.size)
        sum_lines(gathering);
}

static bool hand_over(Gathering *gathering) {
    KernelSource *source = gathering->source;
    Groups *groups[] = {&gathering->files, &gathering->lines, &gathering->places};
    Buffer *items[] = {&source->files, &source->lines, &source->places};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        gathering->failed |= groups[i]->failed;
        *items[i] = groups[i]->items;
        interner_clear(&groups[i]->index);
    }
    line_listing_clear(&gathering->listing);
    buffer_clear(&gathering->merged);
    buffer_clear(&gathering->key);
    if (gathering->failed)
        source_clear(source);
    return !gathering->failed;
}

bool source_visit(KernelSource *source, const Report *report, const KernelSum *kernel,
                  SourceVisitor visitor) {
    Gathering gathering = {.source = source, .visitor = visitor};
    gather(&gathering, report, kernel);
    return hand_over(&gathering);
}

static const char *read_text(TextReader *reader, const SourceFile *file, uint32_t number) {
    if (reader->recording != file->recording)
        text_reader_clear(reader);
    reader->recording = file->recording;
    return text_reader_line(reader, &(StoredFile){.id = file->id, .state = file->state}, number);
}

const char *source_line_text(const KernelSource *source, const SourceLine *line) {
    TextReader reader = {0};
    const char *text =
        read_text(&reader, &BUFFER_ITEMS(&source->files, SourceFile)[line->file], line->number);
    text_reader_clear(&reader);
    return text;
}

static void add_texts(Gathering *gathering) {
    TextReader reader = {0};
    for (size_t i = 0, count = GROUPS_COUNT(&gathering->lines, SourceLine); i < count; i++) {
        SourceLine centre = *GROUPS_AT(&gathering->lines, SourceLine, i);
        const SourceFile *file = GROUPS_AT(&gathering->files, SourceFile, centre.file);
        for (int step = -SOURCE_CONTEXT; step <= SOURCE_CONTEXT; step++) {
            const uint32_t key[] = {centre.file, centre.number + (uint32_t)step};
            uint32_t known;
            if (step && interner_find(&gathering->lines.index, KEY_OF(key), &known))
                continue;
            const char *text = read_text(&reader, file, key[1]);
            SourceLine *line = text ? merge_line(gathering, key[0], key[1]) : NULL;
            if (line)
                line->text = text;
        }
    }
    text_reader_clear(&reader);
}

static int compare_lines(const void *left, const void *right) {
    const SourceLine *one = left, *other = right;
    return one->file != other->file ? ORDER(one->file, other->file)
                                    : ORDER(one->number, other->number);
}

/* The index still knows each line by its old number. */
static void sort_lines(Gathering *gathering) {
    Groups *lines = &gathering->lines;
    size_t count = GROUPS_COUNT(lines, SourceLine);
    gathering->merged.size = 0;
    uint32_t *moved = buffer_extend(&gathering->merged, (count + 1) * sizeof *moved);
    gathering->failed |= !moved || lines->failed;
    if (gathering->failed)
        return;
    sort_items(&lines->items, sizeof(SourceLine), compare_lines);
    for (uint32_t i = 0, old = 0; i < count; i++) {
        const SourceLine *line = GROUPS_AT(lines, SourceLine, i);
        const uint32_t key[] = {line->file, line->number};
        interner_find(&lines->index, KEY_OF(key), &old);
        moved[old] = i;
    }
    for (size_t i = 0; i < GROUPS_COUNT(&gathering->places, SourcePlace); i++) {
        SourcePlace *place = GROUPS_AT(&gathering->places, SourcePlace, i);
        place->line = place->line == WIRE_NONE ? WIRE_NONE : moved[place->line];
    }
}

bool source_of_kernel(KernelSource *source, const Report *report, const KernelSum *kernel) {
    Gathering gathering = {.source = source};
    gather(&gathering, report, kernel);
    if (!gathering.failed) {
        add_texts(&gathering);
        sort_lines(&gathering);
    }
    return hand_over(&gathering);
}

void source_clear(KernelSource *source) {
    buffer_clear(&source->files);
    buffer_clear(&source->lines);
    buffer_clear(&source->places);
}

static int compare_callers(const void *left, const void *right) {
    const InlinedAt *one = left, *other = right;
    return one->line != other->line       ? ORDER(one->line, other->line)
           : one->weight != other->weight ? ORDER(other->weight, one->weight)
                                          : ORDER(one->caller, other->caller);
}

void source_list_callers(const KernelSource *source, Buffer *callers) {
    const SourcePlace *places = BUFFER_ITEMS(&source->places, SourcePlace);
    Groups sums = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&source->places, SourcePlace); i++) {
        WideCount weight = places[i].costs.values[source_main_cost(source)];
        for (const SourcePlace *at = &places[i]; weight && at->caller != WIRE_NONE;
             at = &places[at->caller]) {
            const uint32_t key[] = {at->line, places[at->caller].line};
            InlinedAt *sum = groups_item(&sums, KEY_OF(key), sizeof *sum);
            if (sum)
                *sum = (InlinedAt){key[0], key[1], sum->weight + weight};
        }
    }
    sort_items(&sums.items, sizeof(InlinedAt), compare_callers);
    buffer_append(callers, sums.items.data, sums.items.size);
    callers->failed |= sums.failed;
    groups_clear(&sums);
}

const char *source_state_caveat(SourceState state) {
    static const char *const caveats[] = {
        [SOURCE_MISSING] = "The recording holds no text of this file, and the file that was "
                           "compiled is not at this path.",
        [SOURCE_WITHHELD] = "The text of the toolkit's headers is not recorded.",
        [SOURCE_CHANGED] = "The file has changed since the build, so its text is not shown; "
                           "rebuild the program.",
        [SOURCE_UNVERIFIED] =
            "The file's date is not the build's, or the build noted none, so it may have changed, "
            "and the text may not be what ran; rebuild the program to be sure.",
        [SOURCE_MATCHES] = ""};
    return caveats[state];
}
