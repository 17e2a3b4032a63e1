/* The probe that counts the passes of an access over the 32 banks of shared memory. */
#include "rewrite/access_emitter.h"

enum {
    BANK_BYTES = 4,
    ALL_BANKS_BYTES = 128
};

/* Each of these is a mask of lanes. */
typedef struct {
    unsigned lanes, lower;
    unsigned group;
    unsigned same_bank, same_word;
} Masks;

static bool wants(const Emitter *emitter, unsigned answer) {
    return emitter->probe->counters[answer] != WIRE_NONE;
}

/* Rows of matrices are hardly ever consecutive. */
unsigned banks_test(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    unsigned a = emitter->a, base = operand->address.base;
    if (operand->move == MOVE_MATRIX)
        return PT;
    emit(emitter, sass_read_special(a + 1, SR_LANE));
    if (operand->address.scale > 1 || operand->width < BANK_BYTES)
        base = emit_low_address(emitter);
    emit(emitter, sass_multiply_add(a, a + 1, IMMEDIATE(-operand->width), base));
    return emit_irregularity(emitter, a, false, 0);
}

/* A vote for each bit is quicker than a match of many different values. */
static void find_same_bank(Emitter *emitter, const Masks *masks, unsigned address) {
    unsigned width = emitter->operand->width, ones = emitter->value, from = masks->lanes;
    for (unsigned bit = width < BANK_BYTES ? BANK_BYTES : width; bit < ALL_BANKS_BYTES; bit *= 2) {
        unsigned p = emitter->p;
        emit(emitter, sass_combine(ones + 1, p, IN_A & IN_B, address, IMMEDIATE(bit), RZ));
        emit(emitter, sass_vote(VOTE_ANY, ones, PT, p));
        emit(emitter, sass_choose(ones + 1, p, RZ, IMMEDIATE(-1)));
        emit(emitter, sass_combine(masks->same_bank, PT, IN_A & (IN_B ^ IN_C), from, REGISTER(ones),
                                   ones + 1));
        from = masks->same_bank;
    }
}

static void find_group(Emitter *emitter, const Masks *masks, unsigned lanes_in_group) {
    unsigned first = emitter->value;
    bool whole = lanes_in_group >= WARP_SIZE;
    emit(emitter, sass_move(masks->group, whole ? UINT32_MAX : (1U << lanes_in_group) - 1));
    if (whole)
        return;
    emit(emitter, sass_read_special(first, SR_LANE));
    emit(emitter, sass_and(first, first, ~(lanes_in_group - 1)));
    emit(emitter, sass_shift_left(masks->group, masks->group, REGISTER(first)));
}

/* Groups of a wide load are served two at a time if every lane has the address of its neighbour,
 * or every lane that of its neighbour but one. Lanes that are off agree with any. */
static void merge_groups(Emitter *emitter, const Masks *masks, unsigned on) {
    unsigned lane = emitter->value, others = lane + 1, p = emitter->p, q = emitter->q;
    emit(emitter, sass_read_special(lane, SR_LANE));
    for (unsigned distance = 1; distance <= 2; distance++) {
        unsigned differs = distance == 1 ? p : q;
        emit(emitter,
             sass_combine(others, PT, IN_A & ~IN_B, masks->lanes, REGISTER(masks->same_word), RZ));
        emit(emitter,
             sass_combine(lane, PT, IN_A ^ IN_B, lane, IMMEDIATE(distance == 1 ? 1 : 3), RZ));
        emit(emitter, sass_shift_right(others, others, REGISTER(lane), false));
        emit(emitter, sass_and(others, others, 1));
        emit(emitter, sass_compare(differs, others, IS_UNEQUAL, REGISTER(RZ), on));
    }
    emit_any(emitter, p);
    emit(emitter, sass_vote(VOTE_ANY, RZ, q, q));
    emit(emitter, sass_and_predicates(p, p, q, PT, false));
    uint32_t apart = emit_branch(emitter, p);
    find_group(emitter, masks, 2 * bank_group_lanes(emitter->operand));
    emit_landing(emitter, apart);
}

/* Leaves the first lanes with each address in `a`, if bytes are wanted. Where no bank is used
 * twice, no two lanes can have one address. */
static void find_same_word(Emitter *emitter, const Masks *masks, unsigned address, unsigned on) {
    const MemoryOperand *operand = emitter->operand;
    bool merges = operand->move == MOVE_PLAIN && operand->effect == DOES_LOAD &&
                  operand->width > BANK_BYTES && wants(emitter, ANSWER_CONFLICTS);
    bool bytes = wants(emitter, ANSWER_BYTES), narrow = operand->width < BANK_BYTES;
    bool needs_match = bytes || !operand->serial;
    bool banks_decide = operand->width <= BANK_BYTES || (!bytes && !merges);
    unsigned p = emitter->p, first_lanes = emitter->value;
    uint32_t all_apart = 0;
    emit(emitter, sass_move(masks->same_word, 0));
    if (!needs_match)
        return;
    if (banks_decide) {
        emit(emitter, sass_combine(first_lanes, PT, IN_A & IN_B & IN_C, masks->same_bank,
                                   REGISTER(masks->group), masks->lower));
        emit(emitter, sass_compare(p, first_lanes, IS_UNEQUAL, REGISTER(RZ), on));
        emit(emitter, sass_copy(first_lanes, REGISTER(masks->lanes)));
        emit_any(emitter, p);
        all_apart = emit_branch(emitter, NOT(p));
    }
    if (!narrow || bytes)
        emit(emitter, sass_match_lanes(masks->same_word, address, false, false));
    if (merges)
        merge_groups(emitter, masks, on);
    if (bytes) {
        emit_first(emitter, p, on, masks->same_word, masks->lanes, masks->lower);
        emit(emitter, sass_vote(VOTE_ANY, first_lanes, PT, p));
    }
    if (narrow) {
        emit(emitter, sass_and(masks->same_word, address, ~(BANK_BYTES - 1U)));
        emit(emitter, sass_match_lanes(masks->same_word, masks->same_word, false, false));
    }
    if (banks_decide)
        emit_landing(emitter, all_apart);
    if (bytes)
        emit(emitter, sass_copy(emitter->a, REGISTER(first_lanes)));
}

/* A lane that is the first of its group with its word waits for those before it in its bank: that
 * is its turn. Each different turn in a group is a pass. Leaves masks with a lane for each group in
 * `group`, and with a lane for each further pass in `lower`. */
static void find_passes(Emitter *emitter, const Masks *masks, unsigned on) {
    unsigned before = masks->lower, firsts = masks->same_word, turn = masks->same_bank;
    unsigned p = emitter->p, first = emitter->q;
    emit(emitter, sass_combine(before, PT, IN_A & IN_B & IN_C, before, REGISTER(masks->lanes),
                               masks->group));
    emit(emitter, sass_compare(p, before, IS_EQUAL, REGISTER(RZ), on));
    emit_first(emitter, first, on, emitter->operand->serial ? RZ : masks->same_word, before,
               before);
    emit(emitter, sass_vote(VOTE_ANY, masks->group, PT, p));
    emit(emitter, sass_vote(VOTE_ANY, firsts, PT, first));
    emit(emitter, sass_combine(turn, PT, IN_A & IN_B & IN_C, turn, REGISTER(firsts), before));
    emit(emitter, sass_compare(first, turn, IS_UNEQUAL, REGISTER(RZ), first));
    emit(emitter, sass_copy(emitter->value, REGISTER(before)));
    emit(emitter, sass_vote(VOTE_ANY, before, p, first));
    uint32_t no_conflict = emit_branch(emitter, NOT(p));
    emit(emitter, sass_count_bits(turn, turn));
    emit(emitter, sass_match_lanes(turn, turn, false, false));
    emit_first(emitter, p, first, turn, before, emitter->value);
    emit(emitter, sass_vote(VOTE_ANY, before, PT, p));
    emit_landing(emitter, no_conflict);
}

void banks_detour(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    Masks masks = {emitter->x, emitter->x + 1, emitter->a + 1, emitter->place, emitter->place + 1};
    unsigned on = emitter->on, group_lanes = bank_group_lanes(operand);
    emit(emitter, sass_read_special(masks.lower, SR_LOWER_LANES));
    if (operand->lanes < WARP_SIZE) {
        on = emitter->leader;
        emit(emitter, sass_compare(on, masks.lower, IS_BELOW, IMMEDIATE((1U << operand->lanes) - 1),
                                   emitter->on));
    }
    emit_lanes(emitter, masks.lanes, on);
    unsigned address = operand->address.scale == 1 && operand->width >= BANK_BYTES
                           ? operand->address.base
                           : emit_low_address(emitter);
    find_same_bank(emitter, &masks, address);
    find_group(emitter, &masks, group_lanes);
    find_same_word(emitter, &masks, address, on);
    if (wants(emitter, ANSWER_CONFLICTS))
        find_passes(emitter, &masks, on);

    const unsigned counts[ANSWERS] = {masks.group, emitter->a, masks.lower};
    emit(emitter, sass_read_special(emitter->value, SR_LOWER_LANES));
    for (unsigned answer = 0; answer < ANSWERS; answer++)
        if (wants(emitter, answer))
            emit(emitter, sass_count_bits(counts[answer], counts[answer]));
    emit_first(emitter, emitter->leader, on, masks.lanes, emitter->value, emitter->value);
    emit_row(emitter);
    emit_answer(emitter, ANSWER_UNITS, masks.group, 1, (int)(operand->lanes / group_lanes));
    emit_answer(emitter, ANSWER_BYTES, emitter->a, operand->width, operand->lanes * operand->width);
    emit_answer(emitter, ANSWER_CONFLICTS, masks.lower, 1, 0);
}
