#include "sass/assembler.h"

static bool overlap(const RegisterSet *a, const RegisterSet *b) {
    for (unsigned i = 0; i < REGISTER_SET_WORDS; i++)
        if (a->bits[i] & b->bits[i])
            return true;
    return false;
}

static bool overlap_within(const RegisterSet *a, const RegisterSet *b, unsigned first,
                           unsigned end) {
    for (unsigned i = first; i < end; i++)
        if (registers_has(a, i) && registers_has(b, i))
            return true;
    return false;
}

static Word *last_word(const Assembler *assembler) {
    return &BUFFER_ITEMS(&assembler->writer->words, Word)[writer_position(assembler->writer) - 1];
}

/* Lengthens the last instruction's stall, so that the next one issues no sooner than `cycle`. */
static void delay_until(Assembler *assembler, unsigned cycle) {
    if (cycle <= assembler->now || assembler->writer->words.failed)
        return;
    Word *last = last_word(assembler);
    *last = word_with(*last, FIELD_STALL, word_get(*last, FIELD_STALL) + cycle - assembler->now);
    assembler->now = cycle;
}

/* Only plain arithmetic takes its operands at the earliest; a guard never does. */
static unsigned latency(const Arch *arch, const RecentResult *result, const RegisterSet *touched,
                        unsigned guard, bool is_arithmetic) {
    if (!overlap(&result->writes, touched))
        return 0;
    if (result->slow || overlap_within(&result->writes, touched, FILE_UR, FILE_P))
        return MAX_STALL;
    if (arch->register_cycles)
        return overlap_within(&result->writes, touched, FILE_P, FILE_UP) ? arch->predicate_cycles
                                                                         : arch->register_cycles;
    if (overlap_within(&result->writes, touched, FILE_P, FILE_UP) &&
        (!is_arithmetic || registers_has(&result->writes, guard)))
        return STALL_PREDICATE;
    return is_arithmetic ? STALL_REGISTER : STALL_TO_MEMORY;
}

static void await_results(Assembler *assembler, const RegisterSet *touched, unsigned guard,
                          bool is_arithmetic) {
    for (unsigned i = 0; i < ASSEMBLER_MEMORY; i++) {
        const RecentResult *result = &assembler->recent[i];
        if (result->issued_at + MAX_STALL > assembler->now)
            delay_until(assembler, result->issued_at + latency(assembler->writer->arch, result,
                                                               touched, guard, is_arithmetic));
    }
}

static void await_scoreboard(Assembler *assembler) {
    if (assembler->pending)
        writer_wait(assembler->writer, 1U << assembler->scoreboard);
    assembler->pending = false;
    assembler->pending_reads = assembler->pending_writes = (RegisterSet){0};
}

static void put_late(Assembler *assembler, Word word, const Instruction *instruction) {
    Effect effect = instruction->opcode->effect;
    if (effect == DOES_STORE || effect == DOES_REDUCTION)
        writer_put_store(assembler->writer, word, assembler->scoreboard);
    else
        writer_put_load(assembler->writer, word, assembler->scoreboard);
    RegisterSet sources = registers_general(&instruction->reads);
    registers_add_all(&assembler->pending_reads, &sources);
    registers_add_all(&assembler->pending_writes, &instruction->writes);
    assembler->pending = true;
    assembler->now += STALL_SCOREBOARD;
}

void assemble(Assembler *assembler, Word word) {
    const Arch *arch = assembler->writer->arch;
    Instruction instruction;
    if (!sass_decode(arch, sass_for_target(arch, word), &instruction)) {
        assembler->writer->words.failed = true;
        return;
    }
    const Opcode *opcode = instruction.opcode;
    unsigned guard = instruction_guard_register(&instruction);
    RegisterSet touched = instruction.reads;
    registers_add_all(&touched, &instruction.writes);
    registers_add(&touched, guard);
    bool late = opcode->flags & OPCODE_LATE;
    await_results(assembler, &touched, guard, !late && opcode->thread_class == CLASS_INTEGER);
    if (overlap(&touched, &assembler->pending_writes) ||
        overlap(&instruction.writes, &assembler->pending_reads))
        await_scoreboard(assembler);
    if (late) {
        put_late(assembler, word, &instruction);
        return;
    }
    assembler->recent[assembler->count++ % ASSEMBLER_MEMORY] =
        (RecentResult){instruction.writes, assembler->now, opcode->effect == DOES_READ_CLOCK};
    writer_put_exactly(assembler->writer, word, STALL_NONE);
    if (!assembler->writer->words.failed)
        assembler->now += (unsigned)word_get(*last_word(assembler), FIELD_STALL);
}

static void await_everything(Assembler *assembler) {
    RegisterSet all;
    memset(&all, 0xff, sizeof all);
    await_results(assembler, &all, FILE_P + PT, false);
    await_scoreboard(assembler);
}

void assembler_settle(Assembler *assembler) {
    await_everything(assembler);
    if (!assembler->writer->wait)
        return;
    writer_put(assembler->writer, sass_nop(), STALL_SCOREBOARD);
    assembler->now += STALL_SCOREBOARD;
}

uint32_t assembler_branch(Assembler *assembler, unsigned guard) {
    await_everything(assembler);
    assembler->now += STALL_BRANCH;
    return writer_put_branch(assembler->writer, guard);
}

uint32_t assembler_warp_branch(Assembler *assembler, VoteMode mode, unsigned guard) {
    await_everything(assembler);
    assembler->now += STALL_BRANCH;
    writer_put(assembler->writer, sass_guarded(guard, sass_warp_branch(mode)), STALL_BRANCH);
    return writer_position(assembler->writer) - 1;
}

uint32_t assembler_label(Assembler *assembler) {
    assembler_settle(assembler);
    return writer_position(assembler->writer);
}

void assembler_land(Assembler *assembler, uint32_t branch) {
    writer_aim(assembler->writer, branch, assembler_label(assembler));
}
