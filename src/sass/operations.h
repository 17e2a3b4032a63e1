/* More instructions for probes, in the manner of build.h: the integer arithmetic and the memory
 * operations with which the longer ones work on addresses. */
#ifndef WARPMETER_SASS_OPERATIONS_H
#define WARPMETER_SASS_OPERATIONS_H

#include "sass/build.h"

typedef struct {
    enum {
        FROM_REGISTER,
        FROM_IMMEDIATE,
        FROM_UNIFORM
    } kind;
    uint32_t value;
} Source;

#define REGISTER(number) ((Source){FROM_REGISTER, number})
#define IMMEDIATE(value) ((Source){FROM_IMMEDIATE, (uint32_t)(value)})
#define UNIFORM_REGISTER(number) ((Source){FROM_UNIFORM, number})

/* Any expression in these is the truth table of a sass_combine. */
enum {
    IN_A = 0xf0,
    IN_B = 0xcc,
    IN_C = 0xaa
};

/* Unsigned, but for the last. */
typedef enum {
    IS_BELOW = 1,
    IS_EQUAL,
    IS_AT_MOST,
    IS_ABOVE,
    IS_UNEQUAL,
    IS_LESS = 9,
} Comparison;

/* Who is sure to see a store, and whose stores a load is sure to see. */
typedef enum {
    SCOPE_NONE,
    SCOPE_GPU = 7,
    SCOPE_SYSTEM = 10
} Scope;

#define SR_LANE ((SpecialRegister)0x00)
#define SR_THREAD ((SpecialRegister)0x20) /* x | y << 16 | z << 26 */

Word sass_copy(unsigned to, Source from);
Word sass_choose(unsigned to, unsigned p, unsigned if_true, Source if_false);
Word sass_add(unsigned to, unsigned a, Source b, unsigned c);
Word sass_subtract(unsigned to, unsigned a, Source b, unsigned minus);
Word sass_add_low(unsigned to, unsigned p_carry, unsigned a, Source b);
Word sass_add_high(unsigned to, unsigned p_carry, unsigned a, Source b);
Word sass_multiply_add(unsigned to, unsigned a, Source b, unsigned c);
Word sass_multiply_add_pair(unsigned to, unsigned a, Source b, unsigned c_pair, bool is_signed);
Word sass_combine(unsigned to, unsigned p_nonzero, int table, unsigned a, Source b, unsigned c);
Word sass_shift_left(unsigned to, unsigned a, Source count);
Word sass_shift_right(unsigned to, unsigned a, Source count, bool is_signed);
Word sass_shift_pair_right(unsigned low_to, unsigned pair, unsigned count);
Word sass_compare(unsigned p_to, unsigned a, Comparison comparison, Source b, unsigned p_and);
Word sass_highest_bit(unsigned to, unsigned from); /* -1 if there is none */

/* The lanes that hold this lane's value. With `all`: none, unless every active lane does. */
Word sass_match_lanes(unsigned to, unsigned from, bool is_pair, bool all);
Word sass_from_lane(unsigned to, unsigned from, unsigned lane);
Word sass_from_lane_before(unsigned to, unsigned from); /* lane 0 gets its own */
Word sass_or_lanes_to_uniform(unsigned u_to, unsigned from);

Word sass_read_cycles(unsigned to, bool is_pair);
Word sass_load_parameter(unsigned to, unsigned offset);
Word sass_save_predicates(unsigned to, unsigned mask);
Word sass_restore_predicates(unsigned mask, unsigned from);
Word sass_to_uniform(unsigned u_to, unsigned from);
Word sass_uniform_load_parameter(unsigned u_to, unsigned offset);

Word sass_fetch_pair(unsigned to, unsigned address_pair, uint32_t offset, Scope scope);
Word sass_fetch_generic(unsigned to, unsigned address_pair, uint32_t offset);
Word sass_send_pair(unsigned address_pair, uint32_t offset, unsigned value_pair);
Word sass_fetch_and_add(unsigned to, unsigned address_pair, uint32_t offset, unsigned value);
Word sass_raise_in_memory(unsigned address_pair, uint32_t offset, unsigned value_pair);

#endif
