#include "sass/operations.h"

#include "sass/orders.h"

#define FIELD_OFFSET FIELD(40, 24)

/* `high` holds the fixed modifiers in bits 64-104, and source C. */
static Word encode(unsigned opcode, uint64_t high, unsigned destination, unsigned a, uint32_t b) {
    return (Word){opcode | PT << 12 | (uint64_t)destination << 16 | (uint64_t)a << 24 |
                      (uint64_t)b << 32,
                  high};
}

static Word with_source(unsigned operation, uint64_t high, unsigned to, unsigned a, Source b) {
    static const unsigned forms[] = {
        [FROM_REGISTER] = 0x200, [FROM_IMMEDIATE] = 0x800, [FROM_UNIFORM] = 0xc00};
    return word_with(encode(forms[b.kind] | operation, high, to, a, b.value), FIELD_UNIFORM_FORM,
                     b.kind == FROM_UNIFORM);
}

Word sass_copy(unsigned to, Source from) {
    return with_source(0x02, 0xf00, to, 0, from);
}

Word sass_choose(unsigned to, unsigned p, unsigned if_true, Source if_false) {
    return word_with(with_source(0x07, 0, to, if_true, if_false), FIELD_PREDICATE_IN, p);
}

Word sass_add(unsigned to, unsigned a, Source b, unsigned c) {
    return with_source(0x10, 0x7ffe000 | c, to, a, b);
}

Word sass_subtract(unsigned to, unsigned a, Source b, unsigned minus) {
    return word_with(sass_add(to, a, b, minus), FIELD(75, 1), 1);
}

Word sass_add_low(unsigned to, unsigned p_carry, unsigned a, Source b) {
    return word_with(sass_add(to, a, b, RZ), FIELD_PREDICATE_OUT, p_carry);
}

Word sass_add_high(unsigned to, unsigned p_carry, unsigned a, Source b) {
    return word_with(word_with(sass_add(to, a, b, RZ), FIELD(74, 1), 1), FIELD_PREDICATE_IN,
                     p_carry);
}

Word sass_multiply_add(unsigned to, unsigned a, Source b, unsigned c) {
    return with_source(0x24, 0x78e0200 | c, to, a, b);
}

Word sass_multiply_add_pair(unsigned to, unsigned a, Source b, unsigned c_pair, bool is_signed) {
    return with_source(0x25, 0x78e0000 | (unsigned)is_signed << 9 | c_pair, to, a, b);
}

Word sass_combine(unsigned to, unsigned p_nonzero, int table, unsigned a, Source b, unsigned c) {
    return word_with(with_source(0x12, 0x7800000 | (unsigned)(table & 0xff) << 8 | c, to, a, b),
                     FIELD_PREDICATE_OUT, p_nonzero);
}

Word sass_shift_left(unsigned to, unsigned a, Source count) {
    return with_source(0x19, 0x600 | RZ, to, a, count);
}

Word sass_shift_right(unsigned to, unsigned a, Source count, bool is_signed) {
    return with_source(0x19, (is_signed ? 0x11400 : 0x11600) | a, to, RZ, count);
}

Word sass_shift_pair_right(unsigned low_to, unsigned pair, unsigned count) {
    return with_source(0x19, 0x1200 | (pair + 1), low_to, pair, IMMEDIATE(count));
}

Word sass_compare(unsigned p_to, unsigned a, Comparison comparison, Source b, unsigned p_and) {
    uint64_t high = 0x700070 | (comparison & 7U) << 12 | (comparison >> 3U) << 9;
    return word_with(word_with(with_source(0x0c, high, 0, a, b), FIELD_PREDICATE_OUT, p_to),
                     FIELD_PREDICATE_IN, p_and);
}

Word sass_highest_bit(unsigned to, unsigned from) {
    return encode(0x300, 0xe0000, to, 0, from);
}

Word sass_match_lanes(unsigned to, unsigned from, bool is_pair, bool all) {
    return encode(0x3a1, (all ? 0xe0000 : 0xe8000) | (unsigned)is_pair << 9, to, from, 0);
}

Word sass_from_lane(unsigned to, unsigned from, unsigned lane) {
    return encode(0x589, 0xe0000, to, from, 0x1f00 | lane);
}

Word sass_from_lane_before(unsigned to, unsigned from) {
    return encode(0xf89, 0xe0000, to, from, 0x4200000);
}

Word sass_or_lanes_to_uniform(unsigned u_to, unsigned from) {
    return encode(0x3c4, 0x4000, u_to, from, 0);
}

Word sass_read_cycles(unsigned to, bool is_pair) {
    return encode(0x805, is_pair ? 0x15000 : 0x5000, to, 0, 0);
}

Word sass_load_parameter(unsigned to, unsigned offset) {
    return word_with(encode(0xb82, 0x800, to, RZ, 0), FIELD_CONSTANT_OFFSET, offset);
}

Word sass_save_predicates(unsigned to, unsigned mask) {
    return encode(0x803, 0, to, RZ, mask);
}

Word sass_restore_predicates(unsigned mask, unsigned from) {
    return encode(0x804, 0, 0, from, mask);
}

Word sass_to_uniform(unsigned u_to, unsigned from) {
    return encode(0x2ca, 0xe0000, u_to, from, 0);
}

Word sass_uniform_load_parameter(unsigned u_to, unsigned offset) {
    return word_with(encode(0xab9, 0x800, u_to, 0, 0), FIELD_CONSTANT_OFFSET, offset);
}

static Word in_memory(Word word, uint32_t offset, Scope scope) {
    return word_with(word_with(word, FIELD_OFFSET, offset), FIELD_ORDER, scope);
}

Word sass_fetch_pair(unsigned to, unsigned address_pair, uint32_t offset, Scope scope) {
    return in_memory(encode(0x381, 0x1e0b00, to, address_pair, 0), offset, scope);
}

Word sass_fetch_generic(unsigned to, unsigned address_pair, uint32_t offset) {
    return word_with(encode(0x980, 0x100900, to, address_pair, offset), FIELD_ORDER, SCOPE_GPU);
}

Word sass_send_pair(unsigned address_pair, uint32_t offset, unsigned value_pair) {
    return in_memory(encode(0x386, 0x100b00, 0, address_pair, value_pair), offset, SCOPE_SYSTEM);
}

Word sass_fetch_and_add(unsigned to, unsigned address_pair, uint32_t offset, unsigned value) {
    return in_memory(encode(0x3a8, 0x1e0100, to, address_pair, value), offset, SCOPE_GPU);
}

Word sass_raise_in_memory(unsigned address_pair, uint32_t offset, unsigned value_pair) {
    return in_memory(encode(0x98e, 0x1100500, 0, address_pair, value_pair), offset, SCOPE_GPU);
}
