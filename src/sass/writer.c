#include "sass/writer.h"

enum {
    PADDING_WORDS = 8
};

/* Without hardware to try on, every result lands before the next instruction issues. */
static unsigned cautious_stall(const Arch *arch, Word word) {
    Instruction instruction;
    if (!sass_decode(arch, word, &instruction))
        return MAX_STALL;
    RegisterSet general = registers_general(&instruction.writes);
    if (registers_count(&general) < registers_count(&instruction.writes) ||
        instruction.opcode->effect == DOES_READ_CLOCK)
        return arch->predicate_cycles;
    return registers_count(&general) ? arch->register_cycles : 0;
}

static void put(Writer *writer, Word word, unsigned stall, unsigned written, unsigned read) {
    /* An operand that the instruction before kept for its successor would now be stale. */
    uint32_t position = writer_position(writer);
    Word *before = position ? &BUFFER_ITEMS(&writer->words, Word)[position - 1] : NULL;
    if (before && word_get(*before, FIELD_KEEP_WARP))
        *before = word_with(*before, FIELD_REUSE, 0);

    word = sass_for_target(writer->arch, word);
    word = word_with(word, FIELD_STALL, stall);
    word = word_with(word, FIELD_WRITE_SCOREBOARD, written);
    word = word_with(word, FIELD_READ_SCOREBOARD, read);
    writer_copy(writer, word_with(word, FIELD_WAIT_MASK, writer->wait));
    writer->wait = 0;
}

void writer_put(Writer *writer, Word word, unsigned stall) {
    unsigned least = writer->arch->register_cycles ? cautious_stall(writer->arch, word) : 0;
    writer_put_exactly(writer, word, stall < least ? least : stall);
}

void writer_put_exactly(Writer *writer, Word word, unsigned stall) {
    put(writer, word, stall, NO_SCOREBOARD, NO_SCOREBOARD);
}

void writer_put_load(Writer *writer, Word word, unsigned scoreboard) {
    put(writer, word, STALL_SCOREBOARD, scoreboard, NO_SCOREBOARD);
}

void writer_put_store(Writer *writer, Word word, unsigned scoreboard) {
    put(writer, word, STALL_SCOREBOARD, NO_SCOREBOARD, scoreboard);
}

void writer_copy(Writer *writer, Word word) {
    buffer_append(&writer->words, &word, sizeof word);
}

unsigned writer_cycles_since(const Writer *writer, uint32_t position) {
    unsigned cycles = 0;
    for (; position < writer_position(writer) && cycles <= MAX_STALL; position++)
        cycles += (unsigned)word_get(BUFFER_ITEMS(&writer->words, Word)[position], FIELD_STALL);
    return cycles;
}

uint32_t writer_put_branch(Writer *writer, unsigned guard) {
    uint32_t position = writer_position(writer);
    writer_put(writer, sass_guarded(guard, sass_branch()), STALL_BRANCH);
    return position;
}

uint32_t writer_put_warp_branch(Writer *writer, VoteMode mode, unsigned guard) {
    uint32_t position = writer_position(writer);
    writer_put(writer, sass_guarded(guard, sass_warp_branch(mode)), STALL_BRANCH);
    return position;
}

void writer_aim(Writer *writer, uint32_t position, uint32_t target) {
    if (writer->words.failed)
        return;
    Word *word = &BUFFER_ITEMS(&writer->words, Word)[position];
    int64_t distance = ((int64_t)target - position - 1) * WORD_BYTES;
    *word = sass_with_distance(writer->arch, opcode_find(writer->arch, *word), *word, distance);
}

void writer_finish(Writer *writer) {
    uint32_t end = writer_put_branch(writer, PT);
    writer_aim(writer, end, end);
    for (uint64_t i = end + 1; i < round_up(end + 1 + PADDING_WORDS, PADDING_WORDS); i++)
        writer_put(writer, sass_nop(), 0);
}
