#include "sass/access.h"

#include "base/span.h"
#include "sass/orders.h"

enum {
    OPERATION_LDSM = 0x03b,
    OPERATION_STSM = 0x044,
    OPERATION_LDG_256 = 0x17e,
    OPERATION_STG_256 = 0x17f,
    OPERATION_LD = 0x180,
    OPERATION_ST = 0x185,
    OPERATION_ATOM_CAS = 0x18b,
    OPERATION_ATOMS = 0x18c,
    OPERATION_ATOMS_CAS = 0x18d,
    OPERATION_ATOM_FLOAT = 0x1a2,
    OPERATION_ATOMG_FLOAT = 0x1a3,
    OPERATION_LDGMC = 0x1a4,
    OPERATION_LDGMC_FLOAT = 0x1a5,
    OPERATION_ATOMG_CAS = 0x1a9,
    OPERATION_LDGSTS = 0x1ae,
    OPERATION_UTMALDG = 0x1b4,
    OPERATION_UTMASTG = 0x1b5,
    OPERATION_UTMAREDG = 0x1b6,
    OPERATION_UBLKCP = 0x1ba,
    OPERATION_UBLKRED = 0x1bb,
    OPERATION_STAS = 0x1bd,
    OPERATION_REDAS = 0x1be,

    FORM_UNIFORM_TO_SHARED = 6,
    FORM_INCREMENT = 7,
    BIT_DESCRIPTOR = 76,
    EVICT_NORMALLY = 1,
    ROWS_PER_MATRIX = 8,
    ROW_BYTES = 16,
};

#define FIELD_SIZE FIELD(73, 3)
#define FIELD_OFFSET FIELD(40, 24)

static uint8_t uniform_at(const Arch *arch, Word word, uint8_t bit) {
    uint8_t number = (uint8_t)word_get(word, FIELD(bit, (uint8_t)arch->uniform_field_bits));
    return word_get(word, FIELD_UNIFORM_FORM) && number < arch->uniform_registers ? number
                                                                                  : NO_UNIFORM;
}

static bool moves_256_bits(const Instruction *instruction) {
    unsigned operation = instruction->opcode->operation;
    return operation == OPERATION_LDG_256 || operation == OPERATION_STG_256;
}

static bool names_descriptor(const Arch *arch, Word word, unsigned bit) {
    return arch->has_descriptors && word_bit(word, bit);
}

/* The opcode table knows how many registers the data takes, but not which loads are narrower. */
static uint8_t width_of(const Arch *arch, const Instruction *instruction) {
    static const uint8_t accesses[] = {1, 1, 2, 2, 4, 8, 16, 16};
    static const uint8_t atomics[] = {4, 4, 8, 8, 16, 0, 0, 0};
    static const uint8_t any_atomics[] = {4, 4, 8, 4, 4, 8, 8, 0};
    static const uint8_t float_atomics[] = {4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8};
    if (moves_256_bits(instruction))
        return 32;
    for (const Operand *operand = instruction->opcode->operands; operand->span; operand++) {
        if (operand->span == SPAN_ATOMIC)
            return (arch->float_atomic_opcodes
                        ? atomics
                        : any_atomics)[word_get(instruction->word, FIELD_SIZE)];
        if (operand->span == SPAN_FLOAT_ATOMIC)
            return float_atomics[word_get(instruction->word, FIELD(73, 4))];
    }
    return accesses[word_get(instruction->word, FIELD_SIZE)];
}

static Address near_address(const Arch *arch, Word word, bool is_load) {
    return (Address){.base = (uint8_t)word_get(word, FIELD_SOURCE_A),
                     .scale = 1,
                     .uniform = uniform_at(arch, word, is_load ? 32 : 64),
                     .offset = (int32_t)word_get_signed(word, FIELD_OFFSET)};
}

static Address far_address(const Arch *arch, const Instruction *instruction) {
    Word word = instruction->word;
    Effect effect = instruction->opcode->effect;
    unsigned operation = instruction->opcode->operation;
    Address address = near_address(arch, word, effect == DOES_LOAD);
    if (!word_get(word, FIELD_UNIFORM_FORM)) {
        address.base_is_pair = word_bit(word, 72);
        if (operation == OPERATION_LD || operation == OPERATION_ST)
            address.offset = (int32_t)word_get_signed(word, FIELD_IMMEDIATE);
        return address;
    }
    unsigned wide = effect == DOES_ATOMIC ? 70 : 90;
    unsigned descriptor = effect >= DOES_ATOMIC ? 71 : BIT_DESCRIPTOR;
    if (moves_256_bits(instruction)) {
        wide = 75;
        address.offset =
            32 * (int32_t)word_get_signed(word, FIELD(40, effect == DOES_LOAD ? 17 : 19));
    } else if (arch->moved_address_bits && effect == DOES_ATOMIC) {
        bool is_float = operation == OPERATION_ATOM_FLOAT || operation == OPERATION_ATOMG_FLOAT;
        wide = 63;
        descriptor = is_float ? 90 : BIT_DESCRIPTOR;
        address.offset = (int32_t)word_get_signed(word, FIELD(40, 23));
    } else if (arch->moved_address_bits && effect == DOES_REDUCTION) {
        descriptor = 81;
    }
    address.base_is_pair = word_bit(word, wide);
    if (names_descriptor(arch, word, descriptor))
        address.uniform = NO_UNIFORM;
    return address;
}

static bool is_past_l1(const Arch *arch, Word word) {
    static const bool orders[16] = {
        [6] = true, [7] = true, [8] = true, [10] = true, [12] = true, [15] = true};
    return orders[order_of(arch, word)];
}

static void read_plain(const Arch *arch, const Instruction *instruction, MemoryOperand *operand) {
    static const uint8_t scales[] = {1, 4, 8, 16};
    Word word = instruction->word;
    unsigned operation = instruction->opcode->operation;
    bool increments = operation == OPERATION_ATOMS && word_get(word, FIELD_FORM) == FORM_INCREMENT;
    operand->width = increments ? 4 << word_bit(word, 74) : width_of(arch, instruction);
    operand->condition = (uint8_t)instruction_load_condition(instruction);
    operand->serial = operand->effect >= DOES_ATOMIC && !increments;
    operand->compares = operation == OPERATION_ATOM_CAS || operation == OPERATION_ATOMS_CAS ||
                        operation == OPERATION_ATOMG_CAS;
    if (operand->space == SPACE_GLOBAL || operand->space == SPACE_GENERIC) {
        operand->address = far_address(arch, instruction);
        operand->past_l1 = is_past_l1(arch, word);
        return;
    }
    operand->address = near_address(arch, word, operand->effect == DOES_LOAD);
    if (operand->space == SPACE_LOCAL && names_descriptor(arch, word, BIT_DESCRIPTOR))
        operand->address.uniform = NO_UNIFORM;
    if (operand->space == SPACE_SHARED && arch->uniform_registers)
        operand->address.scale = scales[word_get(word, FIELD(78, 2))];
}

static void read_matrices(const Arch *arch, Word word, bool is_load, MemoryOperand *operand) {
    operand->move = MOVE_MATRIX;
    operand->space = SPACE_SHARED;
    operand->effect = is_load ? DOES_LOAD : DOES_STORE;
    operand->address = near_address(arch, word, is_load);
    operand->width = ROW_BYTES;
    operand->lanes = (uint8_t)(ROWS_PER_MATRIX << word_get(word, FIELD(72, 2)));
}

/* A lane whose predicate is false reads nothing, and fills its place with zeros. */
static void read_async_copy(const Arch *arch, const Instruction *instruction, MemoryOperand *from,
                            MemoryOperand *to) {
    Word word = instruction->word;
    uint8_t uniform = uniform_at(arch, word, 64);
    bool to_shared = word_get(word, FIELD_FORM) == FORM_UNIFORM_TO_SHARED;
    from->move = MOVE_ASYNC_COPY;
    from->width = arch->moved_address_bits ? (uint8_t)(4 << word_get(word, FIELD(74, 2)))
                                           : width_of(arch, instruction);
    *to = *from;
    from->space = SPACE_GLOBAL;
    from->effect = DOES_LOAD;
    from->address = (Address){(uint8_t)word_get(word, FIELD_SOURCE_A), 1,
                              to_shared || word_bit(word, BIT_DESCRIPTOR) ? NO_UNIFORM : uniform,
                              word_bit(word, arch->moved_address_bits ? 83 : 70),
                              (int32_t)word_get_signed(word, FIELD(32, 12))};
    from->condition = (uint8_t)word_get(word, FIELD_PREDICATE_IN);
    from->past_l1 = !word_bit(word, 81);
    to->space = SPACE_SHARED;
    to->effect = DOES_STORE;
    to->address =
        (Address){(uint8_t)word_get(word, FIELD_DESTINATION), 1, to_shared ? uniform : NO_UNIFORM,
                  false, (int32_t)word_get_signed(word, FIELD(44, 20))};
    to->serial = true;
}

static bool read_unseen(const Arch *arch, const Instruction *instruction, MemoryOperand *operand) {
    static const struct {
        uint16_t operation;
        MoveKind move;
        Effect effect;
    } rows[] = {
        {OPERATION_UTMALDG, MOVE_TENSOR, DOES_LOAD},
        {OPERATION_UTMASTG, MOVE_TENSOR, DOES_STORE},
        {OPERATION_UTMAREDG, MOVE_TENSOR, DOES_REDUCTION},
        {OPERATION_UBLKCP, MOVE_BULK, DOES_STORE},
        {OPERATION_UBLKRED, MOVE_BULK, DOES_REDUCTION},
        {OPERATION_STAS, MOVE_OPAQUE, DOES_STORE},
        {OPERATION_REDAS, MOVE_OPAQUE, DOES_REDUCTION},
        {OPERATION_LDGMC, MOVE_OPAQUE, DOES_LOAD},
        {OPERATION_LDGMC_FLOAT, MOVE_OPAQUE, DOES_LOAD},
    };
    const Opcode *opcode = instruction->opcode;
    operand->move = MOVE_OPAQUE;
    operand->space = SPACE_NONE;
    if (opcode->effect == DOES_TEXTURE)
        operand->effect = DOES_LOAD;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].operation != opcode->operation)
            continue;
        operand->move = rows[i].move;
        operand->effect = rows[i].effect;
        if (opcode->operation == OPERATION_UBLKCP && !word_bit(instruction->word, 74))
            operand->effect = DOES_LOAD;
        if (operand->move != MOVE_OPAQUE)
            operand->address.uniform =
                uniform_at(arch, instruction->word, operand->move == MOVE_BULK ? 64 : 24);
        return true;
    }
    return opcode->effect == DOES_TEXTURE || opcode->space == SPACE_SURFACE;
}

unsigned sass_memory_operands(const Arch *arch, const Instruction *instruction,
                              MemoryOperand operands[MAX_MEMORY_OPERANDS]) {
    const Opcode *opcode = instruction->opcode;
    operands[0] = (MemoryOperand){.space = opcode->space,
                                  .effect = opcode->effect,
                                  .address = {RZ, 1, NO_UNIFORM, false, 0},
                                  .lanes = WARP_SIZE,
                                  .condition = PT};
    if (opcode->operation == OPERATION_LDGSTS) {
        read_async_copy(arch, instruction, &operands[0], &operands[1]);
        return 2;
    }
    if (opcode->operation == OPERATION_LDSM || opcode->operation == OPERATION_STSM)
        read_matrices(arch, instruction->word, opcode->operation == OPERATION_LDSM, operands);
    else if (opcode->space != SPACE_NONE && opcode->space != SPACE_SURFACE)
        read_plain(arch, instruction, operands);
    else
        return read_unseen(arch, instruction, operands);
    return 1;
}

/* A device's register may mind being read twice, and a line that is marked as used for the last
 * time may be dropped. */
bool sass_repeat_load(const Arch *arch, const Instruction *instruction, Word *repeated) {
    MemoryOperand operands[MAX_MEMORY_OPERANDS];
    if (!sass_memory_operands(arch, instruction, operands) || operands[0].move != MOVE_PLAIN ||
        operands[0].effect != DOES_LOAD || moves_256_bits(instruction))
        return false;
    RegisterSet results = registers_general(&instruction->writes);
    if (operands[0].space != SPACE_GLOBAL &&
        registers_count(&results) < registers_count(&instruction->writes))
        return false;
    Word word = word_with(instruction->word, FIELD(105, 23), 0);
    word = word_with(word, FIELD_DESTINATION, RZ);
    if (operands[0].space == SPACE_GLOBAL)
        word = word_with(word, FIELD_PREDICATE_OUT, PT);
    if (operands[0].space != SPACE_SHARED)
        word = word_with(word, FIELD(84, 3), EVICT_NORMALLY);
    unsigned order = order_of(arch, word);
    bool far = operands[0].space == SPACE_GLOBAL || operands[0].space == SPACE_GENERIC;
    *repeated = far ? word_with(word, FIELD_ORDER, order) : word;
    return !operands[0].past_l1 || (order != ORDER_DEVICE_GPU && order != ORDER_DEVICE_SYSTEM);
}
