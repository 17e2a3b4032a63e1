/* A 128-bit SASS instruction word, and the fields that every instruction has. */
#ifndef WARPMETER_SASS_WORD_H
#define WARPMETER_SASS_WORD_H

#include <stdbool.h>
#include <stdint.h>

#define WORD_BYTES 16

typedef struct {
    uint64_t low, high;
} Word;

typedef struct {
    uint8_t bit, width;
} Field;

#define FIELD(bit, width) ((Field){bit, width})
#define FIELD_OPERATION FIELD(0, 9)
#define FIELD_FORM FIELD(9, 3)
#define FIELD_GUARD FIELD(12, 4)
#define FIELD_DESTINATION FIELD(16, 8)
#define FIELD_SOURCE_A FIELD(24, 8)
#define FIELD_SOURCE_B FIELD(32, 8)
#define FIELD_IMMEDIATE FIELD(32, 32)
#define FIELD_CONSTANT_OFFSET FIELD(38, 16)
#define FIELD_CONSTANT_BANK FIELD(54, 5)
#define FIELD_SOURCE_C FIELD(64, 8)
#define FIELD_PREDICATE_OUT FIELD(81, 3)
#define FIELD_PREDICATE_IN FIELD(87, 4)
#define FIELD_UNIFORM_FORM FIELD(91, 1)
#define FIELD_STALL FIELD(105, 4)
#define FIELD_KEEP_WARP FIELD(109, 1)
#define FIELD_WRITE_SCOREBOARD FIELD(110, 3)
#define FIELD_READ_SCOREBOARD FIELD(113, 3)
#define FIELD_WAIT_MASK FIELD(116, 6)
#define FIELD_REUSE FIELD(122, 4)

enum {
    RZ = 255,
    STACK_POINTER = 1,
    PT = 7,
    PREDICATE_NOT = 8, /* added to a predicate's number in a guard or source */
    SCOREBOARDS = 6,
    ALL_SCOREBOARDS = (1 << SCOREBOARDS) - 1,
    NO_SCOREBOARD = 7,
    MAX_STALL = 15,
};

static inline unsigned __int128 word_bits(Word word) {
    return (unsigned __int128)word.high << 64 | word.low;
}

static inline uint64_t word_get(Word word, Field field) {
    return (uint64_t)(word_bits(word) >> field.bit) & (UINT64_MAX >> (64 - field.width));
}

static inline bool word_bit(Word word, unsigned bit) {
    return word_get(word, FIELD((uint8_t)bit, 1));
}

static inline int64_t word_get_signed(Word word, Field field) {
    uint64_t sign = (uint64_t)1 << (field.width - 1);
    return (int64_t)((word_get(word, field) ^ sign) - sign);
}

/* The word with the field replaced by the low bits of the value. */
static inline Word word_with(Word word, Field field, uint64_t value) {
    unsigned __int128 mask = (unsigned __int128)(UINT64_MAX >> (64 - field.width)) << field.bit;
    unsigned __int128 bits =
        (word_bits(word) & ~mask) | ((unsigned __int128)value << field.bit & mask);
    return (Word){(uint64_t)bits, (uint64_t)(bits >> 64)};
}

#endif
