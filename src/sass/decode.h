/* From a word to what the rewriter must know about it. */
#ifndef WARPMETER_SASS_DECODE_H
#define WARPMETER_SASS_DECODE_H

#include "sass/opcodes.h"
#include "sass/registers.h"

typedef struct {
    Word word;
    const Opcode *opcode;
    RegisterSet reads, writes; /* the guard aside */
} Instruction;

/* False if the opcode, or a modifier that decides its operands, is not known. */
bool sass_decode(const Arch *arch, Word word, Instruction *instruction);

/* The distance in bytes from the next instruction to the address that this one names. For forms
 * that add a register, this is the part that the word holds. False if it names none. */
bool sass_distance(const Arch *arch, const Opcode *opcode, Word word, int64_t *distance);
Word sass_with_distance(const Arch *arch, const Opcode *opcode, Word word, int64_t distance);

static inline unsigned instruction_guard(const Instruction *instruction) {
    return (unsigned)word_get(instruction->word, FIELD_GUARD);
}

/* The guard's place in a RegisterSet. */
static inline unsigned instruction_guard_register(const Instruction *instruction) {
    return (instruction->opcode->flags & OPCODE_UNIFORM_GUARD ? FILE_UP : FILE_P) +
           instruction_guard(instruction) % PREDICATE_NOT;
}

/* The predicate that a branch, call, return or exit needs besides its guard. */
static inline unsigned instruction_condition(const Instruction *instruction) {
    if (!(instruction->opcode->flags & OPCODE_CONDITIONAL))
        return PT;
    return (unsigned)word_get(instruction->word, FIELD_PREDICATE_IN);
}

/* Whether every active lane reads all of `reads` and overwrites all of `writes`. */
static inline bool instruction_is_certain(const Instruction *instruction) {
    return instruction_guard(instruction) == PT &&
           !(instruction->opcode->flags & OPCODE_APPROXIMATE);
}

/* Whether it may touch its registers at some unknown time after issue, on any GPU that runs it. */
bool instruction_is_late(const Arch *arch, const Instruction *instruction);
/* A branch that the warp as a whole decides on: BRA.U, BRA.DIV and their like. */
bool instruction_is_warp_branch(const Instruction *instruction);
/* A BRA.DIV, which leads to the code for lanes that have not come together. */
bool instruction_tests_divergence(const Instruction *instruction);
/* Whether other lanes of the warp, which share its uniform registers, may get their turn at it. */
static inline bool instruction_may_switch_lanes(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    return opcode->flow != FLOW_NEXT || opcode->effect == DOES_POLL ||
           opcode->effect == DOES_BARRIER || opcode->effect == DOES_LEAVE_REGION ||
           opcode->effect == DOES_MOVE_REGIONS;
}
/* The predicate that a global or generic load needs besides its guard. */
unsigned instruction_load_condition(const Instruction *instruction);
/* Whether each lane takes its target from the register in source A. */
bool instruction_has_lane_targets(const Instruction *instruction);
/* A WARPSYNC.EXCLUSIVE, which lets lanes with different masks go on one after the other. */
bool instruction_is_exclusive_sync(const Instruction *instruction);
/* Whether FIELD_CONSTANT_BANK may name a bank that it reads; and whether it surely reads just the
 * place that its field for an offset names there. */
bool instruction_may_read_bank(const Instruction *instruction);
bool instruction_reads_fixed_constant(const Instruction *instruction);
Field instruction_constant_offset(const Instruction *instruction);
/* A call whose target is in a register. */
bool instruction_is_indirect_call(const Instruction *instruction);
/* A WARPSYNC.COLLECTIVE: up to its ENDCOLLECTIVE, lanes run with others that came from elsewhere.
 */
bool instruction_starts_collective(const Instruction *instruction);

#endif
