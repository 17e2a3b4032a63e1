#include "sass/mma.h"

#include "base/span.h"

#define WARPGROUP_SIZE 128
#define FIRST_WITH_NARROW_FLOATS 120

/* Narrow floats take a byte each. */
static unsigned input_bits(Effect effect, MmaType type) {
    static const unsigned bits[] = {
        [MMA_FP8] = 8,   [MMA_FP16] = 16, [MMA_BF16] = 16, [MMA_TF32] = 32,
        [MMA_FP64] = 64, [MMA_INT8] = 8,  [MMA_INT1] = 1,  [MMA_NARROW] = 8};
    return effect == DOES_IMMA && type == MMA_NARROW ? 4 : bits[type];
}

/* A k of 0 marks an unknown shape. */
static MmaShape warp_shape(const Opcode *opcode, Word word) {
    Effect effect = opcode->effect;
    MmaShape shape = {.m = 16, .n = 8, .threads = WARP_SIZE};
    if (effect == DOES_HMMA) {
        static const unsigned depths[] = {8, 16, 4, 32};
        uint64_t type = word_get(word, FIELD(82, 2));
        shape.type = (MmaType)(MMA_FP16 + type);
        shape.k = type == 3 ? 0 : depths[word_bit(word, 75) + 2 * word_bit(word, 78)];
        shape.sparse = word_bit(word, 73);
    } else if (effect == DOES_IMMA) {
        static const unsigned depths[] = {16, 32, 32, 64, 16, 32, 64, 128};
        uint64_t size = word_bit(word, 75) + 2 * word_get(word, FIELD(85, 2));
        uint64_t narrow = word_get(word, FIELD(83, 2));
        shape.type = narrow ? MMA_NARROW : MMA_INT8;
        shape.m = size < 4 ? 8 : 16;
        shape.k = narrow % 3 ? 0 : depths[size];
        shape.sparse = word_bit(word, 72);
    } else if (effect == DOES_QMMA) {
        static const unsigned depths[] = {16, 32, 64, 0};
        bool narrow = opcode->since >= FIRST_WITH_NARROW_FLOATS && word_get(word, FIELD(82, 4));
        shape.type = narrow ? MMA_NARROW : MMA_FP8;
        shape.k = depths[word_get(word, FIELD(75, 2))];
        shape.sparse = word_bit(word, 80);
    } else if (effect == DOES_BMMA) {
        static const unsigned depths[] = {128, 128, 256, 0};
        uint64_t size = word_get(word, FIELD(75, 2));
        shape.type = MMA_INT1;
        shape.m = size ? 16 : 8;
        shape.k = depths[size];
    } else {
        static const unsigned depths[] = {4, 4, 8, 16};
        uint64_t size = word_get(word, FIELD(76, 2));
        shape.type = MMA_FP64;
        shape.m = size ? 16 : 8;
        shape.k = depths[size];
    }
    return shape;
}

/* Integer products come in widths of 8, 16, 24 and 32, and then in steps of 16. */
static unsigned integer_width(unsigned index) {
    return index < 4 ? 8 * (index + 1) : 16 * (index - 1);
}

static MmaShape warpgroup_shape(Effect effect, Word word) {
    MmaShape shape = {.m = 64, .threads = WARPGROUP_SIZE, .sparse = word_bit(word, 73)};
    unsigned size = (unsigned)word_get(word, FIELD(53, 7));
    if (effect == DOES_HGMMA) {
        static const unsigned depths[] = {16, 8, 32, 0};
        uint64_t type = word_get(word, FIELD(76, 2));
        shape.type = (MmaType)(MMA_FP16 + type);
        shape.n = 8 * (size % 32 + 1);
        shape.k = type == 3 ? 0 : depths[size / 32];
    } else if (effect == DOES_QGMMA) {
        shape.type = MMA_FP8;
        shape.n = 8 * (size % 32 + 1);
        shape.k = size % 64 < 32 ? 32 : 64;
    } else if (effect == DOES_IGMMA) {
        static const unsigned depths[] = {32, 64, 0};
        shape.type = MMA_INT8;
        shape.n = integer_width(size % 64 / 3);
        shape.k = depths[size % 64 % 3];
    } else {
        shape.type = MMA_INT1;
        shape.n = integer_width(size % 64);
        shape.k = 256;
        shape.sparse = false;
    }
    return shape;
}

static unsigned accumulator_bits(Effect effect, Word word) {
    if (effect == DOES_HMMA)
        return word_bit(word, 76) ? 32 : 16;
    if (effect == DOES_QMMA)
        return word_bit(word, 77) ? 32 : 16;
    if (effect == DOES_HGMMA || effect == DOES_QGMMA)
        return word_bit(word, 75) ? 32 : 16;
    return effect == DOES_DMMA ? 64 : 32;
}

bool mma_shape(const Opcode *opcode, Word word, MmaShape *shape) {
    Effect effect = opcode->effect;
    if (effect == DOES_HMMA_STEP) {
        /* Each eight lanes have a product of 8x8x4 of their own, and a step does a part of it. */
        *shape = (MmaShape){MMA_FP16, 8, word_bit(word, 76) ? 2 : 4, 4, 8, false, 2, 2, 2};
        return true;
    }
    *shape = effect >= DOES_HGMMA ? warpgroup_shape(effect, word) : warp_shape(opcode, word);
    if (!shape->k || shape->n > 256)
        return false;
    unsigned bits_per_register = 32 * shape->threads;
    unsigned depth_bits = shape->k * input_bits(effect, shape->type);
    shape->a_registers = shape->m * depth_bits / bits_per_register / (shape->sparse ? 2 : 1);
    shape->b_registers = shape->n * depth_bits / bits_per_register;
    shape->accumulator_registers =
        shape->m * shape->n * accumulator_bits(effect, word) / bits_per_register;
    /* Whatever the type, a row of A holds 128 or 256 bits, or twice that before it is thinned. */
    unsigned row_bits = depth_bits / (shape->sparse ? 2 : 1);
    return shape->type == MMA_FP64 || row_bits == 256 ||
           (row_bits == 128 && shape->threads == WARP_SIZE);
}
