/* What the hazard checker knows about each instruction. */
#ifndef WARPMETER_TESTS_HAZARDS_STEPS_H
#define WARPMETER_TESTS_HAZARDS_STEPS_H

#include "rewrite/graph.h"
#include "sass/mma.h"

/* Instructions of one queue read their operands, and write their results, in order. */
typedef enum {
    QUEUE_NONE,
    QUEUE_MEMORY,
    QUEUE_MATH,
    QUEUE_FP64,
    QUEUE_FP16,
    QUEUE_TENSOR,
    QUEUE_UNIFORM
} Queue;

typedef struct {
    RegisterSet reads, writes;
} Operands;

typedef struct {
    const Instruction *instruction;
    Operands sure, possible; /* the table's approximate rows make these differ */
    unsigned guard;          /* its place in a RegisterSet */
    unsigned stall, waits;
    unsigned write_scoreboard, read_scoreboard; /* as masks */
    Queue queue;
    bool is_probe;
} Step;

static inline RegisterSet registers_shared(const RegisterSet *a, const RegisterSet *b) {
    RegisterSet shared;
    for (int i = 0; i < REGISTER_SET_WORDS; i++)
        shared.bits[i] = a->bits[i] & b->bits[i];
    return shared;
}

/* The lowest register of the set; -1 if it is empty. */
static inline int registers_first(const RegisterSet *set) {
    for (int i = 0; i < REGISTER_SET_WORDS; i++)
        if (set->bits[i])
            return 64 * i + __builtin_ctzll(set->bits[i]);
    return -1;
}

static inline void registers_remove(RegisterSet *set, unsigned index) {
    set->bits[index / 64] &= ~((uint64_t)1 << index % 64);
}

static inline bool is_named(const Instruction *instruction, const char *name) {
    return !strcmp(instruction->opcode->name, name);
}

/* Of an operand whose length the table only bounds, just the first register is sure. */
static inline Operands sure_operands(const Arch *arch, const Instruction *instruction) {
    Operands sure = {instruction->reads, instruction->writes};
    const Opcode *opcode = instruction->opcode;
    for (int i = 0; opcode->flags & OPCODE_APPROXIMATE && i < MAX_OPERANDS; i++) {
        Operand operand = opcode->operands[i];
        if (operand.span >= SPAN_ACCESS || operand.bit >= SLOT_B || operand.file >= FILE_P)
            continue;
        uint8_t width = operand.file == FILE_R ? 8 : (uint8_t)arch->uniform_field_bits;
        unsigned first =
            operand.file + (unsigned)word_get(instruction->word, FIELD(operand.bit, width));
        for (unsigned j = first + 1; j < first + operand.span && j < FILE_P; j++)
            registers_remove(operand.written ? &sure.writes : &sure.reads, j);
    }
    /* The table names PLOP3's third source in both files. */
    if (word_get(instruction->word, FIELD(0, 12)) == 0x81c) {
        unsigned third = (unsigned)word_get(instruction->word, FIELD(68, 3));
        registers_remove(&sure.reads, (word_bit(instruction->word, 67) ? FILE_P : FILE_UP) + third);
    }
    /* And it names these whether or not a modifier uses them. */
    if (is_named(instruction, "BAR") || opcode->space == SPACE_LOCAL)
        sure.reads = registers_general(&sure.reads);
    if (is_named(instruction, "TXQ") || is_named(instruction, "TMML"))
        sure.writes = registers_general(&sure.writes);
    return sure;
}

static inline Queue queue_of(const Arch *arch, const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    bool has_scoreboard = word_get(instruction->word, FIELD(110, 6)) != 077;
    if (opcode_is_mma(opcode))
        return QUEUE_TENSOR;
    if (!has_scoreboard &&
        (!instruction_is_late(arch, instruction) || opcode->thread_class == CLASS_CONTROL))
        return QUEUE_NONE;
    if (opcode->flags & OPCODE_UNIFORM_GUARD)
        return QUEUE_UNIFORM;
    switch (opcode->thread_class) {
    case CLASS_FP64:
        return QUEUE_FP64;
    case CLASS_FP16:
        return QUEUE_FP16;
    case CLASS_FP32:
    case CLASS_INTEGER:
    case CLASS_BIT:
    case CLASS_CONVERSION:
        return QUEUE_MATH;
    default:
        return QUEUE_MEMORY;
    }
}

static inline Step step_of(const Arch *arch, const Instruction *instruction, bool is_probe) {
    const unsigned all = (1U << SCOREBOARDS) - 1;
    Word word = instruction->word;
    unsigned stall = (unsigned)word_get(word, FIELD_STALL);
    Step step = {.instruction = instruction,
                 .sure = sure_operands(arch, instruction),
                 .possible = {instruction->reads, instruction->writes},
                 .guard = instruction_guard_register(instruction),
                 .stall = stall ? stall : 2 * MAX_STALL, /* 0 drains the pipelines */
                 .waits = (unsigned)word_get(word, FIELD_WAIT_MASK),
                 .write_scoreboard = 1U << word_get(word, FIELD_WRITE_SCOREBOARD) & all,
                 .read_scoreboard = 1U << word_get(word, FIELD_READ_SCOREBOARD) & all,
                 .queue = queue_of(arch, instruction),
                 .is_probe = is_probe};
    if (instruction_guard(instruction) == PT + PREDICATE_NOT)
        step.sure = step.possible = (Operands){0};
    registers_add(&step.sure.reads, step.guard);
    registers_add(&step.possible.reads, step.guard);
    return step;
}

#endif
