#include "rewrite/workarounds.h"

enum {
    NEVER = PT + PREDICATE_NOT,
    ORIN_FLAG = FILE_UR + 2,
    ORIN_PREAMBLE_WORDS = 20
};

#define FIELD_MMA_STEP FIELD(79, 2)

static bool decode_at(const Arch *arch, Span code, size_t index, Instruction *instruction) {
    Word word;
    return span_read(code, index * WORD_BYTES, &word, sizeof word) &&
           sass_decode(arch, word, instruction);
}

/* A shuffle or load that no lane executes, but that still passes through the queue. */
static bool is_dummy(const Instruction *instruction) {
    return instruction_guard(instruction) == NEVER && instruction->opcode->flags & OPCODE_LATE;
}

/* Unless UR2 says that it has been done, sm_87 code moves a mask through every convergence barrier
 * and then sets UR2. */
static bool has_orin_preamble(const Arch *arch, Span code) {
    Instruction test, branch, set, after;
    int64_t distance;
    return decode_at(arch, code, 0, &test) && registers_has(&test.reads, ORIN_FLAG) &&
           decode_at(arch, code, 1, &branch) &&
           sass_distance(arch, branch.opcode, branch.word, &distance) &&
           distance == (int64_t)(ORIN_PREAMBLE_WORDS - 2) * WORD_BYTES &&
           decode_at(arch, code, ORIN_PREAMBLE_WORDS - 1, &set) &&
           registers_has(&set.writes, ORIN_FLAG) &&
           decode_at(arch, code, ORIN_PREAMBLE_WORDS, &after);
}

/* Volta code loads its stack pointer and then has a dummy shuffle. */
static bool has_volta_preamble(const Arch *arch, Span code) {
    Instruction load, shuffle;
    return decode_at(arch, code, 0, &load) && instruction_reads_fixed_constant(&load) &&
           !registers_count(&load.reads) && !instruction_is_late(arch, &load) &&
           decode_at(arch, code, 1, &shuffle) && is_dummy(&shuffle);
}

Span workarounds_find_preamble(const Arch *arch, Span code, uint32_t *skipped) {
    *skipped = has_orin_preamble(arch, code) ? ORIN_PREAMBLE_WORDS : 0;
    size_t words = *skipped ? *skipped : has_volta_preamble(arch, code) ? 2 : 0;
    return (Span){code.data, words * WORD_BYTES};
}

/* Its old place and the one after it must be free for itself and a branch back. */
static bool can_pin(const Program *program, uint32_t index) {
    const Function *function = &program->functions[program->sites[index].function];
    bool in_kernel = function == program->functions;
    return program_offset_of(program, index) > (in_kernel ? program->preamble.size : 0) &&
           index + 1 < function->end && !(program->sites[index - 1].marks & SITE_PINNED) &&
           !((program->sites[index].marks | program->sites[index + 1].marks) & SITE_ENTRY);
}

static bool needs_no_probe(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    return opcode->flow == FLOW_NEXT && instruction_guard(instruction) == PT &&
           opcode->thread_class != CLASS_MEMORY && opcode->thread_class != CLASS_CONTROL;
}

/* Blackwell code frees a register for a few instructions by parking its value. A probe's branch
 * could overwrite that, so none may come until it is back. */
static bool attach_until_unparked(Program *program, uint32_t index) {
    Site *sites = program->sites;
    uint32_t end = program->functions[sites[index].function].end;
    while (needs_no_probe(&sites[index].instruction)) {
        if (sites[index].instruction.opcode->effect == DOES_UNPARK_VALUE)
            return true;
        if (++index == end || sites[index].marks & (SITE_ENTRY | SITE_PARKED))
            break;
        sites[index].marks |= SITE_ATTACHED | SITE_PARKED;
    }
    return false;
}

/* Without a value parked just before, what comes back is an address, which differs in a twin. */
static bool bypasses_parking(const Site *sites, const Site *site) {
    if (site->instruction.opcode->effect == DOES_UNPARK_VALUE)
        return !(site->marks & SITE_PARKED);
    return site->target != NO_SITE && sites[site->target].marks & SITE_PARKED;
}

static bool mark_parked_values(Program *program, Status *status) {
    const Site *sites = program->sites;
    for (uint32_t i = 0; i < program->site_count; i++)
        if (sites[i].instruction.opcode->effect == DOES_PARK_VALUE &&
            !attach_until_unparked(program, i))
            return status_fail(status, "it sets a return address at offset 0x%x",
                               program_offset_of(program, i));
    for (uint32_t i = 0; i < program->site_count; i++)
        if (bypasses_parking(sites, &sites[i]))
            return status_fail(status, "it reads a return address, by way of offset 0x%x",
                               program_offset_of(program, i));
    return true;
}

bool workarounds_mark(Program *program, Status *status) {
    for (uint32_t i = 0; i < program->site_count; i++) {
        Site *site = &program->sites[i];
        const Instruction *instruction = &site->instruction;
        Effect effect = instruction->opcode->effect;
        if (i && site->marks & SITE_ENTRY && !site->function &&
            program_offset_of(program, i) <= program->preamble.size)
            return status_fail(status, "it jumps into its preamble");
        if (effect == DOES_READ_ADDRESS && !can_pin(program, i))
            return status_fail(status, "it reads its own address at offset 0x%x",
                               program_offset_of(program, i));
        if (effect == DOES_READ_ADDRESS)
            site->marks |= SITE_PINNED;
        /* On Hopper, probes between these have been seen to do no harm. */
        if (is_dummy(instruction) && !program->arch->run_on_hardware)
            site->marks |= SITE_REPEATED;
        /* The compiler itself puts loads and barriers between other steps. */
        if (effect == DOES_HMMA_STEP && word_get(instruction->word, FIELD_MMA_STEP) && i &&
            site[-1].instruction.opcode->effect == DOES_HMMA_STEP)
            site->marks |= SITE_ATTACHED;
    }
    return mark_parked_values(program, status);
}
