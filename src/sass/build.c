#include "sass/build.h"

#include "sass/orders.h"

#define FIELD_ADDRESS_OFFSET FIELD(40, 24)

/* `high` holds the fixed modifiers in bits 64-104; `b` fills bits 32-63. */
static Word make(unsigned opcode, uint64_t high, unsigned destination, unsigned a, uint32_t b) {
    return (Word){opcode | PT << 12 | (uint64_t)destination << 16 | (uint64_t)a << 24 |
                      (uint64_t)b << 32,
                  high};
}

static Word with_predicates(Word word, unsigned out, unsigned in) {
    return word_with(word_with(word, FIELD_PREDICATE_OUT, out), FIELD_PREDICATE_IN, in);
}

Word sass_for_target(const Arch *arch, Word word) {
    const Opcode *opcode = opcode_find(arch, word);
    if (opcode && (opcode->space == SPACE_GLOBAL || opcode->space == SPACE_GENERIC))
        return with_order(arch, word, (unsigned)word_get(word, FIELD_ORDER));
    return word;
}

Word sass_nop(void) {
    return make(0x918, 0, 0, 0, 0);
}

Word sass_trap(void) {
    return make(0x95c, 0x300000, 0, 0, 4);
}

Word sass_exit(void) {
    return make(0x94d, 0x3800000, 0, 0, 0);
}

Word sass_branch(void) {
    return make(0x947, 0x3800000, 0, 0, 0);
}

Word sass_warp_branch(VoteMode mode) {
    return make(0x947, mode == VOTE_ANY ? 0x3900000 : 0x3800000, 0, 0, 1);
}

Word sass_uniform_branch(unsigned up) {
    return make(0x547, 0xb800000, 0, up, 1);
}

Word sass_call(void) {
    return make(0x943, 0x3c00000, 0, 0, 0);
}

Word sass_move(unsigned to, uint32_t value) {
    return make(0x802, 0xf00, to, 0, value);
}

Word sass_select(unsigned to, unsigned p, unsigned if_true, uint32_t if_false) {
    return word_with(make(0x807, 0, to, if_true, if_false), FIELD_PREDICATE_IN, p);
}

Word sass_read_special(unsigned to, SpecialRegister from) {
    return make(0x919, (uint64_t)from << 8, to, 0, 0);
}

Word sass_read_timer(unsigned pair) {
    return make(0x805, 0x15200, pair, 0, 0);
}

Word sass_load_parameter_pair(unsigned to, unsigned offset) {
    return word_with(make(0xb82, 0xa00, to, RZ, 0), FIELD_CONSTANT_OFFSET, offset);
}

Word sass_and(unsigned to, unsigned a, uint32_t mask) {
    return make(0x812, 0x78e0000 | LOGIC_AND << 8 | RZ, to, a, mask);
}

Word sass_logic(unsigned to, unsigned p_nonzero, Logic logic, unsigned a, unsigned b) {
    return with_predicates(make(0x212, (uint64_t)logic << 8 | RZ, to, a, b), p_nonzero,
                           PT + PREDICATE_NOT);
}

Word sass_any_nonzero(unsigned p_to, unsigned a, unsigned b, unsigned c) {
    return with_predicates(make(0x212, 0xfe00 | c, RZ, a, b), p_to, PT + PREDICATE_NOT);
}

Word sass_add_product_to_pair(unsigned pair, unsigned a, uint32_t factor) {
    return make(0x825, 0x78e0000 | pair, pair, a, factor);
}

Word sass_add_product_to_parameter(unsigned to, unsigned a, unsigned b, unsigned offset) {
    return word_with(make(0x625, 0x78e0000 | b, to, a, 0), FIELD_CONSTANT_OFFSET, offset);
}

Word sass_shift_pair_by(unsigned to, unsigned pair, unsigned count) {
    return make(0x219, 0x1a00 | (pair + 1), to, pair, count);
}

Word sass_count_bits(unsigned to, unsigned from) {
    return make(0x309, 0, to, 0, from);
}

Word sass_equals(unsigned p_to, unsigned a, uint32_t value, unsigned p_and) {
    return with_predicates(make(0x80c, 0x702070, 0, a, value), p_to, p_and);
}

Word sass_and_predicates(unsigned p_to, unsigned p_a, unsigned p_b, unsigned p_c,
                         bool c_is_uniform) {
    uint64_t sources = p_b << 13 | p_c << 4 | (unsigned)c_is_uniform << 3;
    return with_predicates(make(0x81c, 0x701000 | sources, 0, 0, 0), p_to, p_a);
}

Word sass_save_predicate(unsigned to, unsigned p) {
    return make(0x803, 0, to, RZ, 1U << p);
}

Word sass_restore_predicate(unsigned p, unsigned from) {
    return make(0x804, 0, 0, from, 1U << p);
}

Word sass_vote(VoteMode mode, unsigned ballot, unsigned p_result, unsigned p) {
    return with_predicates(make(0x806, (uint64_t)mode << 8, ballot, 0, 0), p_result, p);
}

Word sass_elect(unsigned p_to) {
    return with_predicates(make(0x82f, 0, URZ, 0, 0), p_to, PT);
}

Word sass_match(unsigned to, unsigned from) {
    return make(0x3a1, 0xe8000, to, from, 0);
}

Word sass_query_address(unsigned p_to, AddressWindow window, Address address) {
    bool adds_uniform = address.uniform != NO_UNIFORM;
    uint64_t high = (uint64_t)window << 9 | (uint64_t)(adds_uniform || address.base_is_pair) << 8;
    Word query = make(adds_uniform ? 0x9aa : 0x3aa, high, RZ, address.base,
                      adds_uniform ? address.uniform : 0);
    query = word_with(query, FIELD(90, 1), adds_uniform && address.base_is_pair);
    query = word_with(query, FIELD_UNIFORM_FORM, adds_uniform);
    /* A longer offset, which only plain loads and stores have, cannot start in another window. */
    if (address.offset >= -(1 << 23) && address.offset < 1 << 23)
        query = word_with(query, FIELD_ADDRESS_OFFSET, (uint64_t)address.offset);
    return word_with(query, FIELD_PREDICATE_OUT, p_to);
}

Word sass_add_to_memory(unsigned address_pair, uint32_t offset, unsigned value_pair) {
    return word_with(make(0x98e, 0x10e500, 0, address_pair, value_pair), FIELD_ADDRESS_OFFSET,
                     offset);
}

Word sass_add_to_memory_at_uniform_index(unsigned u_address_pair, unsigned index, uint32_t offset,
                                         unsigned value_pair) {
    Word word = sass_add_to_memory(index, offset, value_pair);
    word.high |= 0x8000000 | u_address_pair;
    return word;
}

Word sass_add_to_memory_at_uniform(unsigned u_address_pair, uint32_t offset, unsigned value_pair) {
    return sass_add_to_memory_at_uniform_index(u_address_pair, RZ, offset, value_pair);
}

Word sass_store_pair(unsigned address_pair, uint32_t offset, unsigned value_pair) {
    return word_with(make(0x386, 0x100b00, 0, address_pair, value_pair), FIELD_ADDRESS_OFFSET,
                     offset);
}

Word sass_store_pair_at_uniform(unsigned u_address_pair, unsigned value_pair) {
    return make(0x986, 0x8100b00 | u_address_pair, 0, RZ, value_pair);
}

Word sass_store_pair_on_stack(int offset, unsigned pair) {
    return word_with(make(0x387, 0x100a00, 0, STACK_POINTER, pair), FIELD_ADDRESS_OFFSET,
                     (uint64_t)offset);
}

Word sass_load_pair_from_stack(unsigned pair, int offset) {
    return word_with(make(0x983, 0x100a00, pair, STACK_POINTER, 0), FIELD_ADDRESS_OFFSET,
                     (uint64_t)offset);
}

Word sass_uniform_move(unsigned u_to, uint32_t value) {
    return make(0x882, 0, u_to, 0, value);
}

Word sass_uniform_read_special(unsigned u_to, SpecialRegister from) {
    return make(0x9c3, (uint64_t)from << 8, u_to, 0, 0);
}

Word sass_uniform_load_parameter_pair(unsigned u_to, unsigned offset) {
    return word_with(make(0xab9, 0xa00, u_to, 0, 0), FIELD_CONSTANT_OFFSET, offset);
}

Word sass_uniform_and(unsigned u_to, unsigned u_a, uint32_t mask) {
    return make(0x892, 0xf8e0000 | LOGIC_AND << 8 | URZ, u_to, u_a, mask);
}

Word sass_uniform_multiply_add(unsigned u_to, unsigned u_a, uint32_t factor, unsigned u_addend) {
    return make(0x8a5, 0xf8e0000 | u_addend, u_to, u_a, factor);
}

Word sass_uniform_accumulate(unsigned u_sum, unsigned u_a, uint32_t factor) {
    return make(0x8a4, 0xf8e0200 | u_sum, u_sum, u_a, factor);
}

Word sass_uniform_add(unsigned u_to, unsigned up_carry, unsigned u_a, uint32_t value) {
    return word_with(make(0x890, 0xfffe000 | URZ, u_to, u_a, value), FIELD_PREDICATE_OUT, up_carry);
}

Word sass_uniform_count_bits(unsigned u_to, unsigned u_from) {
    return make(0x2bf, 0x8000000, u_to, 0, u_from);
}

Word sass_uniform_vote(VoteMode mode, unsigned u_ballot, unsigned up_result, unsigned p) {
    return with_predicates(make(0x886, (uint64_t)mode << 8, u_ballot, 0, 0), up_result, p);
}
