#include "store/code.h"

#include "base/intern.h"
#include "store/schema.h"

#define FIRST_CLASS TALLY_CLASS_FP16
#define LAST_CLASS TALLY_CLASS_UNIFORM

typedef struct {
    uint32_t tally, slot;
    uint64_t weight;
} ReducedTerm;

WireInstruction code_event_instruction(const CodeEvent *code, uint32_t index) {
    WireInstruction instruction = {0};
    span_read(code->instructions, index * sizeof instruction, &instruction, sizeof instruction);
    return instruction;
}

WireTerm code_event_term(const CodeEvent *code, uint32_t index) {
    WireTerm term = {0};
    span_read(code->terms, index * sizeof term, &term, sizeof term);
    return term;
}

static bool check_instruction(const WireCode *header, WireInstruction instruction, Status *status) {
    const uint32_t slots[] = {instruction.warps_slot, instruction.threads_slot,
                              instruction.threads_on_slot};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        if (slots[i] != WIRE_NONE && slots[i] >= header->slot_count)
            return status_fail(status, "an instruction uses slot %u of %u", slots[i],
                               header->slot_count);
    if (instruction.function >= header->function_count)
        return status_fail(status, "an instruction lies in function %u of %u", instruction.function,
                           header->function_count);
    if (instruction.thread_class != WIRE_NONE &&
        (instruction.thread_class < FIRST_CLASS || instruction.thread_class > LAST_CLASS))
        return status_fail(status, "tally %u is no thread class", instruction.thread_class);
    if (!instruction.opcode[0] || !memchr(instruction.opcode, 0, sizeof instruction.opcode))
        return status_fail(status, "an opcode is empty or has no end");
    return true;
}

bool code_event_parse(Span payload, CodeEvent *code, Status *status) {
    WireCode *header = &code->header;
    if (!span_read(payload, 0, header, sizeof *header) ||
        !span_slice(payload, sizeof *header, header->instruction_count * sizeof(WireInstruction),
                    &code->instructions) ||
        !span_slice(payload, sizeof *header + code->instructions.size,
                    header->term_count * sizeof(WireTerm), &code->terms))
        return status_fail(status, "a kernel's code is cut short");
    size_t names_at = sizeof *header + code->instructions.size + code->terms.size;
    code->function_names = (Span){payload.data + names_at, payload.size - names_at};
    size_t offset = 0;
    for (uint32_t i = 0; i < header->function_count; i++) {
        const char *name = span_string(code->function_names, offset);
        if (!name)
            return status_fail(status, "a kernel's function names are cut short");
        offset += strlen(name) + 1;
    }
    if (!lines_event_parse(code->function_names, offset, header->instruction_count, &code->lines,
                           status))
        return false;
    if (header->tallies & ~TALLY_ALL)
        return status_fail(status, "a kernel's code claims tallies that do not exist");
    if (header->slot_count > MAX_SLOTS)
        return status_fail(status, "a kernel is over the limit of %u counts", MAX_SLOTS);
    for (uint32_t i = 0; i < header->instruction_count; i++)
        if (!check_instruction(header, code_event_instruction(code, i), status))
            return false;
    for (uint32_t i = 0; i < header->term_count; i++) {
        WireTerm term = code_event_term(code, i);
        if (term.instruction >= header->instruction_count || term.slot >= header->slot_count ||
            term.tally <= LAST_CLASS || term.tally >= TALLY_COUNT)
            return status_fail(status, "a term is out of range: instruction %u, tally %u, slot %u",
                               term.instruction, term.tally, term.slot);
    }
    return true;
}

static void add_term(TallyRule *rule, Interner *seen, uint32_t tally, uint32_t slot,
                     uint32_t weight) {
    if (tally == WIRE_NONE || slot == WIRE_NONE || !(rule->tallies & TALLY_BIT(tally)))
        return;
    const uint32_t key[] = {tally, slot};
    uint32_t index = 0;
    bool added = false;
    if (!interner_add(seen, KEY_OF(key), &index, &added))
        rule->terms.failed = true;
    else if (added)
        BUFFER_PUSH(&rule->terms, ReducedTerm, tally, slot, weight);
    else if (index < BUFFER_COUNT(&rule->terms, ReducedTerm))
        BUFFER_ITEMS(&rule->terms, ReducedTerm)[index].weight += weight;
}

bool tally_rule_init(TallyRule *rule, const CodeEvent *code) {
    *rule = (TallyRule){.tallies = code->header.tallies, .slot_count = code->header.slot_count};
    Interner seen = {0};
    for (uint32_t i = 0; i < code->header.instruction_count; i++) {
        WireInstruction instruction = code_event_instruction(code, i);
        add_term(rule, &seen, TALLY_WARP_INSTRUCTIONS, instruction.warps_slot, 1);
        add_term(rule, &seen, TALLY_THREAD_INSTRUCTIONS, instruction.threads_slot, 1);
        add_term(rule, &seen, TALLY_THREAD_INSTRUCTIONS_ON, instruction.threads_on_slot, 1);
        add_term(rule, &seen, instruction.thread_class, instruction.threads_on_slot, 1);
    }
    for (uint32_t i = 0; i < code->header.term_count; i++) {
        WireTerm term = code_event_term(code, i);
        add_term(rule, &seen, term.tally, term.slot, term.weight);
    }
    interner_clear(&seen);
    return !rule->terms.failed;
}

bool tally_rule_apply(const TallyRule *rule, Span slots, int64_t tallies[TALLY_COUNT]) {
    memset(tallies, 0, TALLY_COUNT * sizeof *tallies);
    for (size_t i = 0; i < BUFFER_COUNT(&rule->terms, ReducedTerm); i++) {
        const ReducedTerm *term = &BUFFER_ITEMS(&rule->terms, ReducedTerm)[i];
        uint64_t value = 0;
        int64_t product = 0;
        span_read(slots, term->slot * sizeof value, &value, sizeof value);
        if (__builtin_mul_overflow(value, term->weight, &product) ||
            __builtin_add_overflow(tallies[term->tally], product, &tallies[term->tally]))
            return false;
    }
    return true;
}

void tally_rule_clear(TallyRule *rule) {
    buffer_clear(&rule->terms);
}
