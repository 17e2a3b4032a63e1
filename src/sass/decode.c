#include "sass/decode.h"

#include "sass/mma.h"

enum {
    UNKNOWN = -1,
    FORM_REGISTER = 1,
    FORM_CONSTANT_C = 3,
    FORM_IMMEDIATE = 4,
    FORM_CONSTANT_B = 5,
    SIZE_UNIFORM_128 = 7
};

static int mma_span(const Instruction *instruction, SpanRule rule) {
    MmaShape shape;
    if (!mma_shape(instruction->opcode, instruction->word, &shape))
        return UNKNOWN;
    return (int)(rule == SPAN_MMA_A             ? shape.a_registers
                 : rule == SPAN_MMA_B           ? shape.b_registers
                 : rule == SPAN_MMA_ACCUMULATOR ? shape.accumulator_registers
                                                : shape.sparse);
}

/* A shape of 16 lanes by 128 or 256 bits takes two or four registers for each repeat. */
static int tensor_memory_span(Word word) {
    uint64_t shape = word_get(word, FIELD(81, 2)) + 4 * word_get(word, FIELD(87, 1));
    return (shape < 2 ? 2 << shape : 1) << word_get(word, FIELD(83, 3));
}

static int span_of(const Arch *arch, const Instruction *instruction, unsigned rule) {
    static const int accesses[] = {1, 1, 1, 1, 1, 2, 4, UNKNOWN};
    static const int atomics[] = {1, 1, 2, 2, 4, UNKNOWN, UNKNOWN, UNKNOWN};
    static const int any_atomics[] = {1, 1, 2, 1, 1, 2, 2, UNKNOWN};
    static const int float_atomics[] = {1,       2, 4, 1, 2, 4, UNKNOWN, UNKNOWN,
                                        UNKNOWN, 1, 2, 4, 1, 2, 4,       2};
    static const int matrices[] = {1, 2, 4, UNKNOWN};
    Word word = instruction->word;
    bool uniform_form = word_get(word, FIELD_UNIFORM_FORM);
    if (rule >= SPAN_ONE_IF)
        return (rule >= SPAN_PAIR_IF) +
               (word_bit(word, rule % SPAN_ONE_IF) == (rule < SPAN_PAIR_UNLESS));
    switch (rule) {
    case SPAN_ACCESS:
        if (arch->scoped_memory_orders && word_get(word, FIELD(73, 3)) == SIZE_UNIFORM_128)
            return 4;
        return accesses[word_get(word, FIELD(73, 3))];
    case SPAN_ATOMIC:
        return (arch->float_atomic_opcodes ? atomics : any_atomics)[word_get(word, FIELD(73, 3))];
    case SPAN_FLOAT_ATOMIC:
        return float_atomics[word_get(word, FIELD(73, 4))];
    case SPAN_ADDRESS:
        return 1 + word_bit(word, uniform_form ? 90 : 72);
    case SPAN_UNIFORM_ADDRESS:
        return uniform_form ? 2 : 0;
    case SPAN_UNIFORM_OFFSET:
        return uniform_form;
    case SPAN_CONVERT_TO:
        return word_get(word, FIELD(75, 2)) == 3 ? 2 : 1;
    case SPAN_CONVERT_FROM:
        return word_get(word, FIELD(84, 2)) == 3 ? 2 : 1;
    case SPAN_MATRICES:
        return matrices[word_get(word, FIELD(72, 2))];
    case SPAN_TEXELS:
        return __builtin_popcountll(word_get(word, FIELD(72, 4))) == 1 ? 1 : 2;
    case SPAN_TENSOR_MEMORY:
        return tensor_memory_span(word);
    case SPAN_LEA_HIGH:
        return word_bit(word, 80) && !word_bit(word, 73);
    default:
        return rule >= SPAN_MMA_A ? mma_span(instruction, (SpanRule)rule) : (int)rule;
    }
}

static void add_registers(const Arch *arch, RegisterSet *set, unsigned file, Word word,
                          unsigned bit, int span) {
    unsigned width = file == FILE_R ? 8 : file == FILE_UR ? arch->uniform_field_bits : 3;
    unsigned end = file == FILE_R ? RZ : file == FILE_UR ? arch->uniform_registers : PT;
    unsigned first = (unsigned)word_get(word, FIELD((uint8_t)bit, (uint8_t)width));
    for (unsigned number = first; number < end && number < first + (unsigned)span; number++)
        registers_add(set, file + number);
}

/* The form moves one source out of the register file, into bits 32-63; if that is C, B takes C's
 * place. */
static void add_source(const Arch *arch, RegisterSet *set, Operand operand, Word word, int span) {
    uint64_t form = word_get(word, FIELD_FORM);
    bool c_moved = form == 2 || form == 3 || form == 7;
    bool moved =
        form != FORM_REGISTER && (operand.bit == SLOT_SECOND || (operand.bit == SLOT_C) == c_moved);
    if (!moved)
        add_registers(arch, set, operand.file, word, operand.bit == SLOT_C || c_moved ? 64 : 32,
                      span);
    else if (form >= 6)
        add_registers(arch, set, FILE_UR, word, 32, span);
    else if (form % 2 && word_get(word, FIELD_UNIFORM_FORM))
        add_registers(arch, set, FILE_UR, word, 32, 2); /* names a constant buffer */
}

static void add_masked_predicates(RegisterSet *set, unsigned file, Word word) {
    bool known = word_get(word, FIELD_FORM) == FORM_IMMEDIATE;
    for (unsigned number = 0; number < PT; number++)
        if (!known || word_bit(word, 32 + number))
            registers_add(set, file + number);
}

bool sass_decode(const Arch *arch, Word word, Instruction *instruction) {
    *instruction = (Instruction){.word = word, .opcode = opcode_find(arch, word)};
    if (!instruction->opcode)
        return false;
    const Operand *operands = instruction->opcode->operands;
    for (int i = 0; i < MAX_OPERANDS && operands[i].span; i++) {
        Operand operand = operands[i];
        RegisterSet *set = operand.written ? &instruction->writes : &instruction->reads;
        int span = span_of(arch, instruction, operand.span);
        if (span == UNKNOWN)
            return false;
        if (operand.span == SPAN_MASK)
            add_masked_predicates(set, operand.file, word);
        else if (operand.span == SPAN_INVERTED)
            add_registers(arch, set, operand.file, (Word){~word.low, ~word.high}, operand.bit, 1);
        else if (operand.bit >= SLOT_B)
            add_source(arch, set, operand, word, span);
        else
            add_registers(arch, set, operand.file, word, operand.bit, span);
    }
    return true;
}

static TargetEncoding encoding_of(const Opcode *opcode, Word word) {
    if (opcode->target == TARGET_WORDS_IF_COLLECTIVE)
        return word_bit(word, 86) ? TARGET_WORDS : TARGET_NONE;
    if (opcode->target == TARGET_WORDS_IF_RELATIVE)
        return word_bit(word, 85) ? TARGET_NONE : TARGET_WORDS;
    return opcode->target;
}

#define FIELD_WORDS FIELD(34, 48)
#define FIELD_WORDS_LOW FIELD(16, 8)
#define FIELD_WORDS_SHORT FIELD(34, 30)
#define FIELD_BYTES FIELD(24, 58)

bool sass_distance(const Arch *arch, const Opcode *opcode, Word word, int64_t *distance) {
    switch (encoding_of(opcode, word)) {
    case TARGET_WORDS:
        *distance = word_get_signed(word, FIELD_WORDS);
        if (arch->split_branch_offset)
            *distance = *distance * 256 + (int64_t)word_get(word, FIELD_WORDS_LOW);
        *distance *= 4;
        return true;
    case TARGET_WORDS_SHORT:
        *distance = 4 * word_get_signed(word, FIELD_WORDS_SHORT);
        return true;
    case TARGET_BYTES:
        *distance = word_get_signed(word, FIELD_BYTES);
        return true;
    default:
        return false;
    }
}

Word sass_with_distance(const Arch *arch, const Opcode *opcode, Word word, int64_t distance) {
    uint64_t words = (uint64_t)(distance / 4);
    switch (encoding_of(opcode, word)) {
    case TARGET_WORDS:
        if (!arch->split_branch_offset)
            return word_with(word, FIELD_WORDS, words);
        return word_with(word_with(word, FIELD_WORDS_LOW, words), FIELD_WORDS, words >> 8);
    case TARGET_WORDS_SHORT:
        return word_with(word, FIELD_WORDS_SHORT, words);
    case TARGET_BYTES:
        return word_with(word, FIELD_BYTES, (uint64_t)distance);
    default:
        return word;
    }
}

bool instruction_is_late(const Arch *arch, const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    return opcode->flags & OPCODE_LATE ||
           (opcode->thread_class == CLASS_FP64 && arch->queued_fp64) ||
           (opcode->thread_class == CLASS_FP16 && arch->queued_fp16);
}

bool instruction_is_warp_branch(const Instruction *instruction) {
    return instruction->opcode->flow == FLOW_BRANCH &&
           (word_get(instruction->word, FIELD(32, 2)) ||
            word_get(instruction->word, FIELD_UNIFORM_FORM));
}

bool instruction_tests_divergence(const Instruction *instruction) {
    return instruction->opcode->flow == FLOW_BRANCH &&
           word_get(instruction->word, FIELD(32, 2)) == 2;
}

bool instruction_is_indirect_call(const Instruction *instruction) {
    return instruction->opcode->flow == FLOW_CALL &&
           (word_get(instruction->word, FIELD_FORM) == FORM_REGISTER ||
            word_get(instruction->word, FIELD_UNIFORM_FORM));
}

bool instruction_starts_collective(const Instruction *instruction) {
    return instruction->opcode->effect == DOES_WARP_SYNC &&
           encoding_of(instruction->opcode, instruction->word) != TARGET_NONE;
}

bool instruction_is_exclusive_sync(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    return opcode->effect == DOES_WARP_SYNC &&
           word_bit(instruction->word, opcode->target == TARGET_NONE ? 86 : 85);
}

unsigned instruction_load_condition(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    bool far = opcode->space == SPACE_GLOBAL || opcode->space == SPACE_GENERIC;
    for (int i = 0; far && opcode->effect == DOES_LOAD && i < MAX_OPERANDS; i++)
        if (opcode->operands[i].span == SPAN_INVERTED)
            return (unsigned)word_get(instruction->word, FIELD(opcode->operands[i].bit, 4)) ^ PT;
    return PT;
}

bool instruction_has_lane_targets(const Instruction *instruction) {
    Flow flow = instruction->opcode->flow;
    return (flow == FLOW_JUMP_TABLE || flow == FLOW_RETURN ||
            instruction_is_indirect_call(instruction)) &&
           !word_get(instruction->word, FIELD_UNIFORM_FORM);
}

bool instruction_may_read_bank(const Instruction *instruction) {
    uint64_t form = word_get(instruction->word, FIELD_FORM);
    return form == FORM_CONSTANT_B || form == FORM_CONSTANT_C;
}

/* LDCU: the only load of a numbered bank that has the uniform form. */
static bool is_indexed_by_uniform(const Instruction *instruction) {
    return instruction->opcode->effect == DOES_LOAD_CONSTANT &&
           word_get(instruction->word, FIELD_UNIFORM_FORM);
}

Field instruction_constant_offset(const Instruction *instruction) {
    return is_indexed_by_uniform(instruction) ? FIELD(37, 17) : FIELD_CONSTANT_OFFSET;
}

bool instruction_reads_fixed_constant(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    if (is_indexed_by_uniform(instruction))
        return !registers_count(&instruction->reads);
    if (!instruction_may_read_bank(instruction) || word_get(instruction->word, FIELD_UNIFORM_FORM))
        return false;
    bool in_source = false;
    for (int i = 0; i < MAX_OPERANDS; i++)
        in_source |= opcode->operands[i].bit >= SLOT_B;
    return in_source ||
           (opcode->effect == DOES_LOAD_CONSTANT && !registers_general_end(&instruction->reads));
}
