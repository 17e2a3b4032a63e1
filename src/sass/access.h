/* Where an instruction reaches memory: the parts of its addresses, and how much it moves. */
#ifndef WARPMETER_SASS_ACCESS_H
#define WARPMETER_SASS_ACCESS_H

#include "sass/decode.h"

#define NO_UNIFORM 0xff
#define MAX_MEMORY_OPERANDS 2

/* base * scale + uniform + offset. In global and generic addresses, `uniform` is a pair. */
typedef struct {
    uint8_t base, scale, uniform;
    bool base_is_pair;
    int32_t offset;
} Address;

typedef enum {
    MOVE_PLAIN,
    MOVE_MATRIX,     /* eight lanes for each matrix name its rows */
    MOVE_ASYNC_COPY, /* from global to shared memory: an operand for each */
    MOVE_BULK,       /* `uniform` holds the size, in units of 16 bytes */
    MOVE_TENSOR,     /* `uniform` holds the address of a tensor map */
    MOVE_OPAQUE,     /* textures and the like */
} MoveKind;

typedef struct {
    MoveKind move;
    Space space;   /* SPACE_NONE if the lanes hold no addresses */
    Effect effect; /* DOES_LOAD to DOES_REDUCTION */
    Address address;
    uint8_t width, lanes;
    uint8_t condition; /* the predicate that a lane needs besides the guard */
    bool past_l1;
    bool serial; /* in shared memory, lanes with one address still take turns */
    bool compares;
} MemoryOperand;

/* Returns how many there are. Constant loads, prefetches and barriers have none. */
unsigned sass_memory_operands(const Arch *arch, const Instruction *instruction,
                              MemoryOperand operands[MAX_MEMORY_OPERANDS]);

/* The same load, with no result and no other effect, as a builder would make it. False if it is
 * none that may be repeated. */
bool sass_repeat_load(const Arch *arch, const Instruction *instruction, Word *repeated);

#endif
