/* The probes that count the sectors and bytes of global, local and bulk accesses. */
#include "model/caches.h"
#include "rewrite/access_emitter.h"

/* The low word of `from`, plus the parts of the address that all lanes share and that can move it
 * within a sector. Gives `to`, or `from` if there are none. */
static unsigned add_shared_parts(Emitter *emitter, unsigned to, unsigned from) {
    const Address *address = &emitter->operand->address;
    if (address->offset % SECTOR_BYTES) {
        emit(emitter, sass_add(to, from, IMMEDIATE(address->offset), RZ));
        from = to;
    }
    if (address->uniform == NO_UNIFORM)
        return from;
    emit(emitter, sass_add(to, from, UNIFORM_REGISTER(address->uniform), RZ));
    return to;
}

/* The address, less the lane's distance from the first if they are consecutive. */
static uint32_t test_for_one_run(Emitter *emitter) {
    const Address *address = &emitter->operand->address;
    unsigned a = emitter->a;
    Source back = IMMEDIATE(-emitter->operand->width);
    emit(emitter, sass_read_special(a, SR_LANE));
    emit(emitter, address->base_is_pair ? sass_multiply_add_pair(a, a, back, address->base, true)
                                        : sass_multiply_add(a, a, back, address->base));
    add_shared_parts(emitter, a, a);
    return emit_branch_if_irregular(emitter, a, address->base_is_pair, SECTOR_BYTES - 1);
}

/* Lanes that fill whole sectors, in rising order, give the same answers. Each lane starts a sector,
 * or goes on where the one before ended. The steps are too short to wrap around. */
static uint32_t test_for_rows(Emitter *emitter) {
    const Address *address = &emitter->operand->address;
    unsigned a = emitter->a, goes_on = emitter->p, width = emitter->operand->width;
    const uint32_t long_step = ~(UINT32_MAX / WARP_SIZE);
    emit(emitter, sass_from_lane_before(a, address->base));
    emit(emitter, sass_read_special(a + 1, SR_LANE));
    emit(emitter,
         sass_combine(RZ, goes_on, IN_A & IN_B, a + 1, IMMEDIATE(SECTOR_BYTES / width - 1), RZ));
    emit(emitter, sass_subtract(a, address->base, REGISTER(RZ), a));
    unsigned low = add_shared_parts(emitter, a + 1, address->base);
    emit(emitter, sass_and(a + 1, low, SECTOR_BYTES - 1));
    emit_if(emitter, goes_on, sass_add(a, a, IMMEDIATE(-width), RZ));
    emit_if(emitter, NOT(goes_on),
            sass_combine(a, PT, (IN_A & IN_B) | IN_C, a, IMMEDIATE(long_step), a + 1));
    emit(emitter, sass_copy(a + 1, REGISTER(address->base + 1U)));
    return emit_branch_if_irregular(emitter, a, true, UINT32_MAX);
}

/* Asynchronous copies mostly fetch the rows of a tile. */
uint32_t sectors_test(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    return operand->move == MOVE_ASYNC_COPY && operand->address.base_is_pair &&
                   operand->address.base != RZ
               ? test_for_rows(emitter)
               : test_for_one_run(emitter);
}

/* `to` becomes the lanes that are the first with their key. A match takes time for each key. */
static void find_firsts(Emitter *emitter, unsigned to, unsigned key, bool is_pair) {
    emit(emitter, sass_match_lanes(to, key, is_pair, false));
    emit_first(emitter, emitter->p, emitter->on, to, emitter->x + 1, emitter->x + 1);
    emit(emitter, sass_vote(VOTE_ANY, to, PT, emitter->p));
}

/* Leaves the first lanes of each address in `x`, and of each sector in `value`. */
static void match_addresses(Emitter *emitter, unsigned address, bool is_pair) {
    unsigned lanes = emitter->x, key = emitter->place, sectors = emitter->value;
    emit(emitter, sass_and(key, address, ~(SECTOR_BYTES - 1U)));
    if (is_pair)
        emit(emitter, sass_copy(key + 1, REGISTER(address + 1)));
    find_firsts(emitter, sectors, key, is_pair);
    if (!wants(emitter, ANSWER_BYTES))
        return;
    emit(emitter, sass_compare(emitter->p, sectors, IS_EQUAL, REGISTER(lanes), PT));
    uint32_t all_apart = emit_branch(emitter, emitter->p);
    find_firsts(emitter, lanes, address, is_pair);
    emit_landing(emitter, all_apart);
}

/* Where addresses never fall from one lane to the next, a lane is the first with its sector or
 * address if it differs from the lane before. */
void sectors_detour(Emitter *emitter) {
    unsigned lanes = emitter->x, lower = lanes + 1, before = emitter->place, value = emitter->value;
    unsigned on = emitter->on, p = emitter->p, follows = emitter->q;
    emit(emitter, sass_read_special(lower, SR_LOWER_LANES));
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, on));
    unsigned address = emit_address(emitter);
    emit(emitter, sass_logic(lower, PT, LOGIC_AND, lanes, lower));
    emit(emitter, sass_highest_bit(value, lower));
    emit(emitter, sass_compare(follows, lower, IS_UNEQUAL, REGISTER(RZ), on));
    emit(emitter, sass_compare(emitter->leader, lower, IS_EQUAL, REGISTER(RZ), on));
    emit(emitter, sass_from_lane(before, address, value));
    emit(emitter, sass_from_lane(before + 1, address + 1, value));
    emit(emitter, sass_compare(p, address + 1, IS_UNEQUAL, REGISTER(before + 1), follows));
    emit(emitter, sass_compare(follows, address, IS_BELOW, REGISTER(before), follows));
    emit(emitter, sass_logic(value, PT, LOGIC_XOR, address, before));
    emit(emitter, sass_choose(value, NOT(emitter->leader), value, IMMEDIATE(-1)));
    emit_any(emitter, p);
    emit(emitter, sass_vote(VOTE_ANY, RZ, follows, follows));
    uint32_t far_apart = emit_branch(emitter, p), unordered = emit_branch(emitter, follows);

    emit(emitter, sass_compare(p, value, IS_ABOVE, IMMEDIATE(SECTOR_BYTES - 1), on));
    emit(emitter, sass_compare(follows, value, IS_UNEQUAL, REGISTER(RZ), on));
    emit(emitter, sass_vote(VOTE_ANY, value, PT, p));
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, follows));
    uint32_t found = assembler_label(&emitter->assembler);
    if (answers_without_lanes(emitter->probe))
        emit_leader(emitter);
    emit_lanes_as_answers(emitter, (const unsigned[ANSWERS]){value, lanes});
    emit_exit(emitter, PT);

    for (int is_pair = 0; is_pair < 2; is_pair++) {
        emit_landing(emitter, is_pair ? far_apart : unordered);
        match_addresses(emitter, address, is_pair);
        writer_aim(emitter->assembler.writer, emit_branch(emitter, PT), found);
    }
}

uint32_t local_sectors_test(Emitter *emitter) {
    return emit_branch_if_irregular(emitter, emitter->operand->address.base, false, 0);
}

void local_sectors_detour(Emitter *emitter) {
    unsigned lanes = emitter->x, lower = lanes + 1, octet = emitter->place, same = octet + 1;
    emit(emitter, sass_read_special(lower, SR_LOWER_LANES));
    emit(emitter, sass_read_special(octet, SR_LANE));
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->on));
    emit(emitter, sass_and(same, emit_low_address(emitter), ~3U));
    emit(emitter, sass_match_lanes(same, same, false, false));
    emit(emitter, sass_and(octet, octet, ~(LOCAL_SECTOR_LANES - 1U)));
    emit(emitter, sass_combine(same, PT, IN_A & IN_B & IN_C, same, REGISTER(lower), lanes));
    emit(emitter, sass_shift_right(same, same, REGISTER(octet), false));
    emit(emitter, sass_compare(emitter->p, same, IS_EQUAL, REGISTER(RZ), emitter->on));
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->p));
    emit_leader(emitter);
    emit_lanes_as_answers(emitter, (const unsigned[ANSWERS]){lanes});
}

/* Words of a Hopper tensor map. Sizes and steps are stored less one. */
enum {
    MAP_KIND = 8,        /* bit 0: im2col; 4-6: dimensions; 7-10: the type of an element */
    MAP_FIRST_SIZE = 52, /* in the top byte; from the bottom, each dimension's step */
    MAP_OTHER_SIZES = 56,
    MAP_PIXELS = 60, /* for im2col */
    /* Two bits for each type: the logarithm of its size. */
    ELEMENT_SIZES = 0 | 1 << 2 | 2 << 4 | 2 << 6 | 3 << 8 | 3 << 10 | 1 << 12 | 2 << 14 | 2 << 16 |
                    3 << 18 | 1 << 20,
    STEP_BITS = 3,
    MOST_DIMENSIONS = 5,
    OTHER_STEPS = (1 << STEP_BITS * MOST_DIMENSIONS) - (1 << STEP_BITS),
    MOST_PIXELS = 1024,
};

static void extract(Emitter *emitter, unsigned to, unsigned word, unsigned shift, uint32_t mask) {
    emit(emitter, sass_shift_right(to, word, IMMEDIATE(shift), false));
    emit(emitter, sass_and(to, to, mask));
}

/* Multiplies by size / step + 1. Steps other than 1 are rare, so it divides by subtracting. */
static void multiply_by_steps(Emitter *emitter, unsigned bytes, unsigned size, unsigned step,
                              unsigned spare) {
    unsigned p = emitter->p;
    emit(emitter, sass_compare(p, step, IS_EQUAL, REGISTER(RZ), PT));
    emit_if(emitter, p, sass_multiply_add(bytes, bytes, REGISTER(size), bytes));
    uint32_t plain = emit_branch(emitter, p);
    emit(emitter, sass_copy(spare, REGISTER(bytes)));
    emit(emitter, sass_move(bytes, 0));
    uint32_t again = assembler_label(&emitter->assembler);
    emit(emitter, sass_add(bytes, bytes, REGISTER(spare), RZ));
    emit(emitter, sass_subtract(size, size, IMMEDIATE(-1), step));
    emit(emitter, sass_compare(p, size, IS_LESS, REGISTER(RZ), PT));
    writer_aim(emitter->assembler.writer, emit_branch(emitter, NOT(p)), again);
    emit_landing(emitter, plain);
}

/* Leaves them in `x`. What a map holds for dimensions that it lacks is anything at all. */
static void read_box_bytes(Emitter *emitter) {
    unsigned map = emitter->a, kind = emitter->place, others = kind + 1, bytes = emitter->x;
    unsigned first = bytes + 1, value = emitter->value, pixels = value + 1, is_im2col = emitter->q;
    emit(emitter, sass_copy(map, UNIFORM_REGISTER(emitter->operand->address.uniform)));
    emit(emitter, sass_copy(map + 1, UNIFORM_REGISTER(emitter->operand->address.uniform + 1U)));
    emit(emitter, sass_fetch_generic(kind, map, MAP_KIND));
    emit(emitter, sass_fetch_generic(first, map, MAP_FIRST_SIZE));
    emit(emitter, sass_fetch_generic(others, map, MAP_OTHER_SIZES));
    emit(emitter, sass_fetch_generic(pixels, map, MAP_PIXELS));
    emit(emitter, sass_combine(RZ, is_im2col, IN_A & IN_B, kind, IMMEDIATE(1), RZ));
    extract(emitter, value, kind, 1, 7 * 8);
    emit(emitter, sass_move(bytes, UINT32_MAX));
    emit_if(emitter, NOT(is_im2col), sass_shift_left(bytes, bytes, REGISTER(value)));
    emit(emitter, sass_combine(others, PT, IN_A & ~IN_B, others, REGISTER(bytes), RZ));

    extract(emitter, kind, kind, 6, 15 * 2);
    emit(emitter, sass_move(bytes, ELEMENT_SIZES));
    emit(emitter, sass_shift_right(kind, bytes, REGISTER(kind), false));
    emit(emitter, sass_and(kind, kind, 3));
    extract(emitter, bytes, first, 24, UINT8_MAX);
    emit(emitter, sass_add(bytes, bytes, IMMEDIATE(1), RZ));
    emit(emitter, sass_shift_left(bytes, bytes, REGISTER(kind)));
    emit(emitter, sass_and(pixels, pixels, MOST_PIXELS - 1));
    emit_if(emitter, is_im2col, sass_multiply_add(bytes, bytes, REGISTER(pixels), bytes));

    emit(emitter, sass_combine(RZ, emitter->p, IN_A & IN_B, first, IMMEDIATE(OTHER_STEPS), RZ));
    uint32_t has_steps = emit_branch(emitter, emitter->p);
    for (unsigned dimension = 1; dimension < MOST_DIMENSIONS; dimension++) {
        extract(emitter, value, others, 8 * (dimension - 1), UINT8_MAX);
        emit(emitter, sass_multiply_add(bytes, bytes, REGISTER(value), bytes));
    }
    uint32_t done = emit_branch(emitter, PT);
    emit_landing(emitter, has_steps);
    for (unsigned dimension = 1; dimension < MOST_DIMENSIONS; dimension++) {
        extract(emitter, value, others, 8 * (dimension - 1), UINT8_MAX);
        extract(emitter, value + 1, first, STEP_BITS * dimension, (1 << STEP_BITS) - 1);
        multiply_by_steps(emitter, bytes, value, value + 1, kind);
    }
    emit_landing(emitter, done);
}

/* The instruction runs once for the warp, whichever lanes are active. */
void bulk_bytes_detour(Emitter *emitter) {
    unsigned bytes = emitter->x;
    emit_leader(emitter);
    if (emitter->operand->move == MOVE_TENSOR) {
        read_box_bytes(emitter);
    } else {
        emit(emitter, sass_copy(bytes, UNIFORM_REGISTER(emitter->operand->address.uniform)));
        emit(emitter, sass_and(bytes, bytes, UINT16_MAX));
    }
    emit_row(emitter);
    emit_answers(emitter, (const unsigned[ANSWERS]){[ANSWER_BYTES] = bytes});
}
