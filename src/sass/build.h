/* The instructions that probes are made of, unguarded and without scheduling bits. Registers are
 * numbers; `u` marks a uniform one, `p` a predicate. tests/oracle holds each to nvdisasm's text. */
#ifndef WARPMETER_SASS_BUILD_H
#define WARPMETER_SASS_BUILD_H

#include "sass/access.h"

enum {
    URZ = 63
};
typedef enum {
    VOTE_ALL,
    VOTE_ANY,
    VOTE_EQUAL
} VoteMode;
typedef enum {
    SR_BLOCK_X = 0x25,
    SR_LOWER_LANES = 0x39,
    SR_SM_ID = 0x43
} SpecialRegister;
typedef enum {
    WINDOW_GLOBAL,
    WINDOW_LOCAL,
    WINDOW_SHARED
} AddressWindow;
typedef enum {
    LOGIC_AND = 0xc0,
    LOGIC_OR = 0xfc,
    LOGIC_XOR = 0x3c,
    LOGIC_NOT_A = 0x0f
} Logic;

static inline Word sass_guarded(unsigned p, Word word) {
    return word_with(word, FIELD_GUARD, p);
}

/* The builders make words for Hopper. This gives the word that means the same on `arch`. */
Word sass_for_target(const Arch *arch, Word word);

Word sass_nop(void);
Word sass_trap(void);
Word sass_exit(void);
Word sass_branch(void); /* to be aimed */
Word sass_call(void);   /* to be relocated */

/* Branches to be aimed, which all the active lanes take or none: if the guard holds for all of
 * them, if it holds for any, or on a uniform predicate. */
Word sass_warp_branch(VoteMode mode);
Word sass_uniform_branch(unsigned up);

Word sass_move(unsigned to, uint32_t value);
Word sass_select(unsigned to, unsigned p, unsigned if_true, uint32_t if_false);
Word sass_read_special(unsigned to, SpecialRegister from);
Word sass_read_timer(unsigned pair);
Word sass_load_parameter_pair(unsigned to, unsigned offset);
Word sass_and(unsigned to, unsigned a, uint32_t mask);
Word sass_logic(unsigned to, unsigned p_nonzero, Logic logic, unsigned a, unsigned b);
Word sass_any_nonzero(unsigned p_to, unsigned a, unsigned b, unsigned c);
Word sass_add_product_to_pair(unsigned pair, unsigned a, uint32_t factor);
/* The low half of `pair`, shifted right by the register `count`, modulo 64. */
Word sass_shift_pair_by(unsigned to, unsigned pair, unsigned count);
/* to = a * b + the 64-bit parameter at that offset. */
Word sass_add_product_to_parameter(unsigned to, unsigned a, unsigned b, unsigned offset);
Word sass_count_bits(unsigned to, unsigned from);
Word sass_equals(unsigned p_to, unsigned a, uint32_t value, unsigned p_and);
Word sass_and_predicates(unsigned p_to, unsigned p_a, unsigned p_b, unsigned p_c,
                         bool c_is_uniform);
Word sass_save_predicate(unsigned to, unsigned p);
Word sass_restore_predicate(unsigned p, unsigned from);

Word sass_vote(VoteMode mode, unsigned ballot, unsigned p_result, unsigned p);
Word sass_elect(unsigned p_to);
Word sass_match(unsigned to, unsigned from);
/* Asks whether a generic address lies in the window. */
Word sass_query_address(unsigned p_to, AddressWindow window, Address address);

Word sass_add_to_memory(unsigned address_pair, uint32_t offset, unsigned value_pair);
Word sass_add_to_memory_at_uniform_index(unsigned u_address_pair, unsigned index, uint32_t offset,
                                         unsigned value_pair);
Word sass_add_to_memory_at_uniform(unsigned u_address_pair, uint32_t offset, unsigned value_pair);
Word sass_store_pair(unsigned address_pair, uint32_t offset, unsigned value_pair);
Word sass_store_pair_at_uniform(unsigned u_address_pair, unsigned value_pair);
Word sass_store_pair_on_stack(int offset, unsigned pair);
Word sass_load_pair_from_stack(unsigned pair, int offset);

Word sass_uniform_move(unsigned u_to, uint32_t value);
Word sass_uniform_read_special(unsigned u_to, SpecialRegister from);
Word sass_uniform_load_parameter_pair(unsigned u_to, unsigned offset);
Word sass_uniform_and(unsigned u_to, unsigned u_a, uint32_t mask);
/* u_to = u_a * factor + u_addend, in 64 bits. */
Word sass_uniform_multiply_add(unsigned u_to, unsigned u_a, uint32_t factor, unsigned u_addend);
/* u_sum += u_a * factor, in 32 bits. */
Word sass_uniform_accumulate(unsigned u_sum, unsigned u_a, uint32_t factor);
Word sass_uniform_add(unsigned u_to, unsigned up_carry, unsigned u_a, uint32_t value);
Word sass_uniform_count_bits(unsigned u_to, unsigned u_from);
Word sass_uniform_vote(VoteMode mode, unsigned u_ballot, unsigned up_result, unsigned p);

#endif
