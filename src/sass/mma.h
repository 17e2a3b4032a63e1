/* The shapes of tensor-core instructions. */
#ifndef WARPMETER_SASS_MMA_H
#define WARPMETER_SASS_MMA_H

#include "sass/opcodes.h"

typedef enum {
    MMA_FP8,
    MMA_FP16,
    MMA_BF16,
    MMA_TF32,
    MMA_FP64,
    MMA_INT8,
    MMA_INT1,
    MMA_NARROW /* 4 or 6 bits, for which there is no metric */
} MmaType;

typedef struct {
    MmaType type;
    unsigned m, n, k;
    unsigned threads; /* that share the product */
    bool sparse;
    unsigned a_registers, b_registers, accumulator_registers; /* in each thread */
} MmaShape;

static inline bool opcode_is_mma(const Opcode *opcode) {
    return opcode->effect >= DOES_HMMA && opcode->effect <= DOES_QGMMA;
}

/* False if the word holds a shape or type that is not known. */
bool mma_shape(const Opcode *opcode, Word word, MmaShape *shape);

#endif
