/* The probe that counts the passes of an access over the 32 banks of shared memory. */
#include "rewrite/access_emitter.h"

enum {
    BANK_BYTES = 4,
    ALL_BANKS_BYTES = 128
};

/* Each of these is a mask of lanes. */
typedef struct {
    unsigned lanes, lower;
    unsigned same_bank, same_word;
    unsigned group; /* at first, the lane's number */
} Masks;

/* What all lanes add to it moves whole words, and so changes no answer. */
static unsigned telling_address(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    return operand->address.scale == 1 && operand->width >= BANK_BYTES ? operand->address.base
                                                                       : emit_low_address(emitter);
}

/* A wide access can still repeat an address of another group. */
static bool banks_can_settle(const Emitter *emitter) {
    unsigned width = emitter->operand->width;
    return emitter->all->probes->placement->uniform &&
           (width == BANK_BYTES || (width > BANK_BYTES && !wants(emitter, ANSWER_BYTES)));
}

/* Each lane sets a bit for its group and its banks. If all are set, no bank is used twice. */
static uint32_t test_for_all_banks(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    unsigned a = emitter->a, p = emitter->p, used = emitter->all->probes->placement->temporary;
    unsigned group_lanes = bank_group_lanes(operand), lane = group_lanes < WARP_SIZE ? a + 1 : RZ;
    if (lane != RZ)
        emit(emitter, sass_read_special(lane, SR_LANE));
    emit(emitter, sass_shift_right(a, telling_address(emitter),
                                   IMMEDIATE(__builtin_ctz(operand->width)), false));
    emit(emitter,
         sass_combine(a, PT, (IN_A & IN_B) | (IN_C & ~IN_B), a, IMMEDIATE(group_lanes - 1), lane));
    emit(emitter, sass_choose(a + 1, NOT(emitter->on), RZ, IMMEDIATE(1)));
    emit(emitter, sass_shift_left(a, a + 1, REGISTER(a)));
    emit(emitter, sass_or_lanes_to_uniform(used, a));
    if (operand->lanes < WARP_SIZE)
        emit(emitter, sass_move(a + 1, UINT32_MAX << operand->lanes));
    emit(emitter, sass_combine(RZ, p, ~(IN_A | IN_B), operand->lanes < WARP_SIZE ? a + 1 : RZ,
                               UNIFORM_REGISTER(used), RZ));
    return emit_branch(emitter, p);
}

/* Rows of matrices are hardly ever consecutive. */
uint32_t banks_test(Emitter *emitter) {
    unsigned a = emitter->a;
    if (banks_can_settle(emitter))
        return test_for_all_banks(emitter);
    if (emitter->operand->move == MOVE_MATRIX)
        return emit_branch(emitter, PT);
    emit(emitter, sass_read_special(a + 1, SR_LANE));
    emit(emitter, sass_multiply_add(a, a + 1, IMMEDIATE(-emitter->operand->width),
                                    telling_address(emitter)));
    return emit_branch_if_irregular(emitter, a, false, 0);
}

/* `to` becomes those of `among` whose addresses have this lane's bits, from `bit` up to `end`. A
 * vote for each bit is quicker than a match of many values. Two are under way at a time. */
static void vote_on_bits(Emitter *emitter, unsigned to, unsigned among, unsigned address,
                         unsigned bit, unsigned end) {
    const unsigned is_set[] = {emitter->p, emitter->q}, alike = emitter->value;
    for (; bit < end; bit *= 4, among = to) {
        unsigned count = 2 * bit < end ? 2 : 1;
        for (unsigned i = 0; i < count; i++)
            emit(emitter,
                 sass_combine(RZ, is_set[i], IN_A & IN_B, address, IMMEDIATE(bit << i), RZ));
        for (unsigned i = 0; i < count; i++)
            emit(emitter, sass_vote(VOTE_ANY, alike + i, PT, is_set[i]));
        for (unsigned i = 0; i < count; i++)
            emit_if(emitter, NOT(is_set[i]), sass_logic(alike + i, PT, LOGIC_NOT_A, alike + i, RZ));
        emit(emitter,
             sass_combine(to, PT, IN_A & IN_B & IN_C, among, REGISTER(alike), alike + count - 1));
    }
}

/* A match takes time for each value, and most accesses keep to a few rows of banks. So it only
 * compares the rows, while votes compare the banks. */
static void find_alike(Emitter *emitter, const Masks *masks, unsigned address) {
    const MemoryOperand *operand = emitter->operand;
    bool needs_words = wants(emitter, ANSWER_BYTES) || !operand->serial;
    if (needs_words) {
        emit(emitter, sass_and(masks->same_word, address, ~(ALL_BANKS_BYTES - 1U)));
        emit(emitter, sass_match_lanes(masks->same_word, masks->same_word, false, false));
    }
    vote_on_bits(emitter, masks->same_bank, masks->lanes, address,
                 operand->width < BANK_BYTES ? BANK_BYTES : operand->width, ALL_BANKS_BYTES);
    if (needs_words)
        emit(emitter,
             sass_logic(masks->same_word, PT, LOGIC_AND, masks->same_word, masks->same_bank));
}

/* Groups of a wide load are served two at a time if every lane has the address of its neighbour,
 * or every lane that of its neighbour but one. Lanes that are off agree with any. Gives the
 * predicate that holds if they are. */
static unsigned find_merging(Emitter *emitter, const Masks *masks) {
    static const uint32_t lower_of_two[] = {0x55555555, 0x33333333};
    const unsigned differs[] = {emitter->p, emitter->q}, others = emitter->value;
    emit(emitter,
         sass_combine(others, PT, IN_A & ~IN_B, masks->lanes, REGISTER(masks->same_word), RZ));
    emit(emitter, sass_shift_right(others, others, REGISTER(masks->group), false));
    for (unsigned i = 0; i < 2; i++)
        emit(emitter, sass_combine(RZ, differs[i], IN_A & IN_B, others, IMMEDIATE(2 << i), RZ));
    for (unsigned i = 0; i < 2; i++)
        emit(emitter, sass_vote(VOTE_ANY, others + i, PT, differs[i]));
    for (unsigned i = 0; i < 2; i++)
        emit(emitter, sass_combine(others + i, i ? PT : differs[0], IN_A & IN_B & IN_C, others + i,
                                   IMMEDIATE(lower_of_two[i]), masks->lanes));
    emit(emitter, sass_compare(differs[0], others + 1, IS_UNEQUAL, REGISTER(RZ), differs[0]));
    return NOT(differs[0]);
}

/* Leaves only the lower lanes of this lane's group in `lower`. */
static void keep_to_group(Emitter *emitter, const Masks *masks) {
    const MemoryOperand *operand = emitter->operand;
    unsigned size = bank_group_lanes(operand), first = emitter->value, from_first = first + 1;
    bool may_merge = operand->move == MOVE_PLAIN && operand->effect == DOES_LOAD;
    unsigned merges = may_merge ? find_merging(emitter, masks) : NOT(PT);
    emit(emitter, sass_and(first, masks->group, ~(size - 1)));
    emit(emitter, sass_move(from_first, UINT32_MAX));
    if (may_merge)
        emit_if(emitter, merges, sass_and(first, masks->group, ~(2 * size - 1)));
    emit(emitter, sass_shift_left(from_first, from_first, REGISTER(first)));
    emit(emitter, sass_logic(masks->lower, PT, LOGIC_AND, masks->lower, from_first));
}

/* A lane that is the first of its group with its word waits for those before it in its bank: that
 * is its turn. Each different turn in a group is a pass. Leaves a mask with a lane for each further
 * pass in `passes`, and the lanes that are the first with their word in `firsts`. */
static void find_passes(Emitter *emitter, const Masks *masks, unsigned on, unsigned firsts,
                        unsigned passes) {
    unsigned before = masks->lower, turn = masks->same_bank, p = emitter->p, first = emitter->q;
    if (emitter->operand->serial) {
        emit(emitter, sass_logic(turn, PT, LOGIC_AND, turn, before));
        emit(emitter, sass_compare(first, turn, IS_UNEQUAL, REGISTER(RZ), on));
    } else {
        emit_first(emitter, first, on, masks->same_word, before, before);
        emit(emitter, sass_vote(VOTE_ANY, firsts, PT, first));
        emit(emitter, sass_combine(turn, PT, IN_A & IN_B & IN_C, turn, REGISTER(firsts), before));
        emit(emitter, sass_compare(first, turn, IS_UNEQUAL, REGISTER(RZ), first));
    }
    emit(emitter, sass_vote(VOTE_ANY, passes, p, first));
    uint32_t no_conflict = emit_branch(emitter, NOT(p));
    emit(emitter, sass_count_bits(turn, turn));
    emit(emitter, sass_match_lanes(turn, turn, false, false));
    emit_first(emitter, p, first, turn, passes, before);
    emit(emitter, sass_vote(VOTE_ANY, passes, PT, p));
    emit_landing(emitter, no_conflict);
}

/* Gives the predicate that holds in them. */
static unsigned find_lanes(Emitter *emitter, const Masks *masks) {
    unsigned count = emitter->operand->lanes;
    if (count == WARP_SIZE) {
        emit(emitter, sass_vote(VOTE_ANY, masks->lanes, PT, emitter->on));
        return emitter->on;
    }
    emit(emitter,
         sass_compare(emitter->leader, masks->group, IS_BELOW, IMMEDIATE(count), emitter->on));
    emit_lanes(emitter, masks->lanes, emitter->leader);
    return emitter->leader;
}

void banks_detour(Emitter *emitter) {
    const MemoryOperand *operand = emitter->operand;
    Masks masks = {emitter->x, emitter->x + 1, emitter->place, emitter->place + 1, emitter->a + 1};
    const unsigned answers[ANSWERS] = {emitter->value, emitter->a, emitter->x};
    bool is_wide = operand->width > BANK_BYTES, conflicts = wants(emitter, ANSWER_CONFLICTS);
    emit(emitter, sass_read_special(masks.lower, SR_LOWER_LANES));
    if (is_wide)
        emit(emitter, sass_read_special(masks.group, SR_LANE));
    unsigned on = find_lanes(emitter, &masks), address = telling_address(emitter);
    find_alike(emitter, &masks, address);

    bool words_are_addresses = conflicts && operand->width == BANK_BYTES && !operand->serial;
    if (wants(emitter, ANSWER_BYTES) && !words_are_addresses) {
        unsigned same = operand->width < BANK_BYTES ? emitter->a : masks.same_word;
        vote_on_bits(emitter, same, masks.same_word, address, operand->width, BANK_BYTES);
        emit_first(emitter, emitter->p, on, same, masks.lower, masks.lower);
        emit(emitter, sass_vote(VOTE_ANY, answers[ANSWER_BYTES], PT, emitter->p));
    }
    if (conflicts && is_wide)
        keep_to_group(emitter, &masks);
    if (wants(emitter, ANSWER_UNITS)) {
        emit_first(emitter, emitter->p, on, masks.lanes, masks.lower, masks.lower);
        emit(emitter, sass_vote(VOTE_ANY, answers[ANSWER_UNITS], PT, emitter->p));
    }
    if (conflicts)
        find_passes(emitter, &masks, on, words_are_addresses ? answers[ANSWER_BYTES] : masks.group,
                    answers[ANSWER_CONFLICTS]);
    emit_leader(emitter);
    emit_lanes_as_answers(emitter, answers);
}
