/* Sets of registers, over all four register files. */
#ifndef WARPMETER_SASS_REGISTERS_H
#define WARPMETER_SASS_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

/* Where each file starts in a set. */
enum {
    FILE_R = 0,
    FILE_UR = 256,
    FILE_P = 368,
    FILE_UP = 376,
    REGISTER_SET_WORDS = 6
};

typedef struct {
    uint64_t bits[REGISTER_SET_WORDS];
} RegisterSet;

static inline void registers_add(RegisterSet *set, unsigned index) {
    set->bits[index / 64] |= (uint64_t)1 << index % 64;
}

static inline bool registers_has(const RegisterSet *set, unsigned index) {
    return set->bits[index / 64] >> index % 64 & 1;
}

/* Returns whether the set grew. */
static inline bool registers_add_all(RegisterSet *set, const RegisterSet *more) {
    uint64_t grown = 0;
    for (int i = 0; i < REGISTER_SET_WORDS; i++) {
        grown |= more->bits[i] & ~set->bits[i];
        set->bits[i] |= more->bits[i];
    }
    return grown != 0;
}

static inline void registers_remove_all(RegisterSet *set, const RegisterSet *fewer) {
    for (int i = 0; i < REGISTER_SET_WORDS; i++)
        set->bits[i] &= ~fewer->bits[i];
}

static inline unsigned registers_count(const RegisterSet *set) {
    unsigned count = 0;
    for (int i = 0; i < REGISTER_SET_WORDS; i++)
        count += (unsigned)__builtin_popcountll(set->bits[i]);
    return count;
}

/* Only the set's general registers. */
static inline RegisterSet registers_general(const RegisterSet *set) {
    return (RegisterSet){{set->bits[0], set->bits[1], set->bits[2], set->bits[3]}};
}

/* One more than the highest general register in the set. */
static inline unsigned registers_general_end(const RegisterSet *set) {
    for (unsigned i = FILE_UR / 64; i-- > 0;)
        if (set->bits[i])
            return 64 * i + 64 - (unsigned)__builtin_clzll(set->bits[i]);
    return 0;
}

#endif
