#include "report/profile.h"

#include <stdlib.h>

#include "base/bisect.h"
#include "report/values.h"

const char *const instruction_count_names[INSTRUCTION_TALLIES] = {"warps", "threads", "threads_on"};

bool profile_init(Profile *profile, Recording *recording, uint32_t code) {
    *profile = (Profile){.recording = recording, .code = code, .known = TALLY_ALL};
    if (!listing_read(&profile->listing, recording, code))
        return false;
    if (!buffer_extend(&profile->sums, profile->listing.slot_count * sizeof(WideCount)))
        database_fail(&recording->database, "out of memory");
    return !profile->sums.failed;
}

bool profile_add(Profile *profile, uint32_t counts, TallySet known, uint64_t times) {
    profile->known &= known;
    profile->launches += times;
    return listing_add_slots(&profile->listing, profile->recording, counts, times,
                             BUFFER_ITEMS(&profile->sums, WideCount));
}

void profile_reset(Profile *profile) {
    if (profile->sums.size)
        memset(profile->sums.data, 0, profile->sums.size);
    profile->known = TALLY_ALL;
    profile->launches = 0;
}

void profile_clear(Profile *profile) {
    listing_clear(&profile->listing);
    buffer_clear(&profile->sums);
}

bool profile_next_of_kernel(Profile *profile, const Report *report, const KernelSum *kernel,
                            size_t *position) {
    profile_clear(profile);
    const Spool *uses = &report->uses;
    size_t at = *position;
    BISECT(at, uses->count, SPOOL_AT(uses, CountsUse, at)->kernel < kernel->id);
    if (at == uses->count || SPOOL_AT(uses, CountsUse, at)->kernel != kernel->id)
        return false;
    CountsUse first = *SPOOL_AT(uses, CountsUse, at);
    bool read = profile_init(profile, &report->request.recordings[first.recording], first.code);
    for (; read && at < uses->count; at++) {
        const CountsUse *use = SPOOL_AT(uses, CountsUse, at);
        if (use->kernel != first.kernel || use->recording != first.recording ||
            use->code != first.code)
            break;
        read = profile_add(profile, use->counts, use->known, use->times);
    }
    *position = at;
    if (!read)
        profile_clear(profile);
    return read;
}

size_t profile_size(const Profile *profile) {
    return BUFFER_COUNT(&profile->listing.instructions, ListedInstruction);
}

const ListedInstruction *profile_instruction(const Profile *profile, size_t index) {
    return &BUFFER_ITEMS(&profile->listing.instructions, ListedInstruction)[index];
}

const char *profile_opcode(const Profile *profile, const ListedInstruction *instruction) {
    return BUFFER_ITEMS(&profile->recording->opcodes, const char *)[instruction->opcode];
}

InstructionCounts profile_counts(const Profile *profile, const ListedInstruction *instruction) {
    InstructionCounts counts = {0};
    for (int i = 0; i < INSTRUCTION_TALLIES; i++) {
        if (instruction->slots[i] == WIRE_NONE)
            continue;
        counts.values[i] = BUFFER_ITEMS(&profile->sums, WideCount)[instruction->slots[i]];
        counts.known |= TALLY_BIT(i);
    }
    return counts;
}

TallySet profile_quantities(const Profile *profile, size_t index, Quantities *quantities) {
    TallySet known = profile->known & ~TALLY_DEFAULT ? profile->known & TALLY_MEMORY : 0, own = 0;
    for (int i = 0; i < QUANTITY_COUNT; i++) {
        quantities->values[i] = 0;
        quantities->missing[i] = i >= TALLY_COUNT || !(known & TALLY_BIT(i));
    }
    const ListedInstruction *instruction = profile_instruction(profile, index);
    for (uint32_t i = 0; i < instruction->term_count; i++) {
        const ListedTerm *term =
            &BUFFER_ITEMS(&profile->listing.terms, ListedTerm)[instruction->first_term + i];
        quantities->values[term->tally] +=
            BUFFER_ITEMS(&profile->sums, WideCount)[term->slot] * term->weight;
        own |= TALLY_BIT(term->tally);
    }
    return own & known;
}

void profile_add_json_metrics(Buffer *json, const Profile *profile, size_t index,
                              const MetricSelection *metrics) {
    if (!profile_instruction(profile, index)->term_count)
        return;
    Quantities quantities;
    TallySet own = profile_quantities(profile, index, &quantities);
    const char *separator = "";
    text_add(json, ", \"metrics\": {");
    for (size_t i = 0; i < selection_count(metrics); i++) {
        const MetricChoice *choice = selection_at(metrics, i);
        MetricValue value = metric_evaluate(choice->metric, &quantities);
        if (!value.known || !(metric_tallies(choice->metric) & own))
            continue;
        text_add(json, separator);
        json_add_string(json, choice->name);
        text_add(json, ": ");
        value_add_plain(json, choice, value);
        separator = ", ";
    }
    text_add(json, "}");
}

static int compare_opcodes(const void *left, const void *right) {
    const OpcodeSum *one = left, *other = right;
    for (int i = 0; i < INSTRUCTION_TALLIES; i++)
        if (one->values[i] != other->values[i])
            return one->values[i] > other->values[i] ? -1 : 1;
    return strcmp(one->opcode, other->opcode);
}

/* By name, because each recording numbers the opcodes its own way. */
static void merge(Histogram *histogram, const OpcodeSum *more) {
    for (size_t at = 0; at < BUFFER_COUNT(&histogram->opcodes, OpcodeSum); at++) {
        OpcodeSum *sum = &BUFFER_ITEMS(&histogram->opcodes, OpcodeSum)[at];
        if (!text_equal(sum->opcode, more->opcode))
            continue;
        for (int i = 0; i < INSTRUCTION_TALLIES; i++)
            sum->values[i] += more->values[i];
        return;
    }
    buffer_append(&histogram->opcodes, more, sizeof *more);
}

void histogram_add(Histogram *histogram, const Profile *profile) {
    histogram->missing |= ~profile->known;
    size_t opcode_count = BUFFER_COUNT(&profile->recording->opcodes, const char *);
    OpcodeSum *sums = calloc(opcode_count + 1, sizeof *sums);
    if (!sums) {
        histogram->opcodes.failed = true;
        return;
    }
    for (size_t at = 0; at < profile_size(profile); at++) {
        const ListedInstruction *instruction = profile_instruction(profile, at);
        InstructionCounts counts = profile_counts(profile, instruction);
        for (int i = 0; i < INSTRUCTION_TALLIES; i++) {
            if (!counts.values[i] || !(profile->known & TALLY_BIT(i)))
                continue;
            sums[instruction->opcode].opcode = profile_opcode(profile, instruction);
            sums[instruction->opcode].values[i] += counts.values[i];
        }
    }
    for (size_t i = 0; i < opcode_count; i++)
        if (sums[i].opcode)
            merge(histogram, &sums[i]);
    free(sums);
    if (histogram->opcodes.size)
        qsort(histogram->opcodes.data, BUFFER_COUNT(&histogram->opcodes, OpcodeSum),
              sizeof(OpcodeSum), compare_opcodes);
}

void histogram_add_kernel(Histogram *histogram, const Report *report, const KernelSum *kernel) {
    Profile profile = {0};
    for (size_t position = 0; profile_next_of_kernel(&profile, report, kernel, &position);)
        histogram_add(histogram, &profile);
}

InstructionCounts histogram_counts(const Histogram *histogram, const OpcodeSum *sum) {
    InstructionCounts counts = {.known = ~histogram->missing};
    memcpy(counts.values, sum->values, sizeof counts.values);
    return counts;
}

void histogram_clear(Histogram *histogram) {
    buffer_clear(&histogram->opcodes);
    histogram->missing = 0;
}
