/* In a whole warp each lane takes one counter, so one atomic adds up to 32 of them. Otherwise one
 * lane adds those that are not zero, one after the other. */
#include "rewrite/flushes.h"

#include "sass/assembler.h"
#include "sass/operations.h"

enum {
    BANK_PAIRS = FLUSH_PREDICATES - 1, /* go out in one atomic */
    COUNTER_BYTES = sizeof(uint64_t),
    RARE_BITS = 16, /* fuel for these lasts so long that the flush need not be fast */
};

typedef struct {
    const Placement *placement;
    const Flush *flush;
    Assembler assembler;
    const Tier *first_tier, *end_tier;
    unsigned packed, value; /* pairs; the value's high half stays 0 */
    unsigned offset, saved; /* of the lane's counter; the program's predicates */
    unsigned some;          /* a predicate */
} Flusher;

typedef struct {
    unsigned first, end; /* among a tier's pairs */
} Bank;

static void emit(Flusher *flusher, Word word) {
    assemble(&flusher->assembler, word);
}

static unsigned per_pair(const Tier *tier) {
    return 64 / tier->bits;
}

static bool is_reached(const Flusher *flusher, const Tier *tier, unsigned pair) {
    return flusher->flush->reached >> tier->pairs[pair] / 2 & 1;
}

/* Moves on to the next pairs that go out together. False if there are none. */
static bool next_bank(const Flusher *flusher, const Tier *tier, Bank *bank) {
    for (bank->first = bank->end;
         bank->first < tier->pair_count && !is_reached(flusher, tier, bank->first);)
        bank->first++;
    for (unsigned pair = bank->first; pair < tier->pair_count && pair < bank->first + BANK_PAIRS;
         pair++)
        if (is_reached(flusher, tier, pair))
            bank->end = pair + 1;
    return bank->first < tier->pair_count;
}

/* Adds the counter in the low bits of `from`, or in the whole packed pair, unless it is zero. */
static void add_counter(Flusher *flusher, const Tier *tier, unsigned pair, unsigned from) {
    unsigned amount = tier->bits == 64 ? flusher->packed : flusher->value;
    emit(flusher, tier->bits == 64 ? sass_logic(RZ, flusher->some, LOGIC_OR, amount, amount + 1)
                                   : sass_combine(amount, flusher->some, IN_A & IN_B, from,
                                                  IMMEDIATE((1U << tier->bits) - 1), RZ));
    uint32_t counter = tier->first + pair * per_pair(tier);
    emit(flusher, sass_guarded(flusher->some, sass_add_to_memory_at_uniform_index(
                                                  flusher->placement->row, flusher->offset,
                                                  counter * COUNTER_BYTES, amount)));
}

/* Lanes where the predicate holds take the pair. The others keep what they have, or get 0. */
static void take_pair(Flusher *flusher, const Tier *tier, unsigned pair, unsigned where,
                      bool keep) {
    for (unsigned half = 0; half < 2; half++) {
        unsigned to = flusher->packed + half;
        emit(flusher, sass_choose(to, where + PREDICATE_NOT, keep ? to : RZ,
                                  UNIFORM_REGISTER(tier->pairs[pair] + half)));
    }
}

static void add_tier_together(Flusher *flusher, const Tier *tier) {
    const uint8_t *in_pair = flusher->flush->predicates + 1;
    unsigned compared = 0;
    for (Bank bank = {0}; next_bank(flusher, tier, &bank);) {
        for (; compared < bank.end - bank.first; compared++)
            emit(flusher,
                 sass_compare(in_pair[compared], flusher->offset, IS_BELOW,
                              IMMEDIATE((compared + 1) * per_pair(tier) * COUNTER_BYTES), PT));
        for (unsigned pair = bank.end; pair-- > bank.first;)
            take_pair(flusher, tier, pair, in_pair[pair - bank.first], pair + 1 < bank.end);
        unsigned shift = flusher->offset;
        if (tier->bits < 64 && tier->bits > COUNTER_BYTES) {
            shift = flusher->value;
            emit(flusher, sass_multiply_add(shift, flusher->offset,
                                            IMMEDIATE(tier->bits / COUNTER_BYTES), RZ));
        }
        if (tier->bits < 64)
            emit(flusher, sass_shift_pair_by(flusher->value, flusher->packed, shift));
        add_counter(flusher, tier, bank.first, flusher->value);
    }
}

/* Returns the branch that is taken, with nothing done, if the warp is not whole. */
static uint32_t add_together(Flusher *flusher) {
    emit(flusher, sass_read_special(flusher->offset, SR_LANE));
    emit(flusher, sass_vote(VOTE_ANY, flusher->packed, PT, PT));
    emit(flusher, sass_compare(flusher->some, flusher->packed, IS_UNEQUAL, IMMEDIATE(-1), PT));
    uint32_t not_whole = assembler_branch(&flusher->assembler, flusher->some);
    emit(flusher,
         sass_multiply_add(flusher->offset, flusher->offset, IMMEDIATE(COUNTER_BYTES), RZ));
    for (const Tier *tier = flusher->first_tier; tier < flusher->end_tier; tier++)
        add_tier_together(flusher, tier);
    for (const Tier *tier = flusher->first_tier; tier < flusher->end_tier; tier++)
        for (Bank bank = {0};
             flusher->flush->kind != FLUSH_LAST && next_bank(flusher, tier, &bank);)
            for (unsigned pair = bank.first; pair < bank.end; pair++)
                emit(flusher, clear_uniform_pair(tier->pairs[pair]));
    return not_whole;
}

/* Other lanes may count at any branch, so the pair is cleared as it is read. */
static void add_pair_alone(Flusher *flusher, const Tier *tier, unsigned pair, unsigned elected) {
    unsigned packed = flusher->packed;
    take_pair(flusher, tier, pair, elected, false);
    emit(flusher, sass_move(flusher->offset, 0));
    emit(flusher, clear_uniform_pair(tier->pairs[pair]));
    if (tier->bits == 64) {
        add_counter(flusher, tier, pair, packed);
        return;
    }
    uint32_t again = assembler_label(&flusher->assembler);
    add_counter(flusher, tier, pair, packed);
    emit(flusher, sass_shift_pair_right(packed, packed, tier->bits));
    emit(flusher, sass_shift_right(packed + 1, packed + 1, IMMEDIATE(tier->bits), false));
    emit(flusher, sass_logic(RZ, flusher->some, LOGIC_OR, packed, packed + 1));
    emit(flusher, sass_add(flusher->offset, flusher->offset, IMMEDIATE(COUNTER_BYTES), RZ));
    assembler_settle(&flusher->assembler);
    Writer *writer = flusher->assembler.writer;
    writer_aim(writer, writer_put_warp_branch(writer, VOTE_ANY, flusher->some), again);
}

/* Returns the branch that is taken if they are all zero. */
static uint32_t test_pairs(Flusher *flusher, const Tier *tier, unsigned first, unsigned end) {
    unsigned packed = flusher->packed;
    for (unsigned pair = first; pair < end; pair++)
        for (unsigned half = 0; half < 2; half++)
            emit(flusher,
                 sass_combine(packed + half, PT, IN_A | IN_B, pair > first ? packed + half : RZ,
                              UNIFORM_REGISTER(tier->pairs[pair] + half), RZ));
    emit(flusher, sass_logic(RZ, flusher->some, LOGIC_OR, packed, packed + 1));
    return assembler_branch(&flusher->assembler, flusher->some + PREDICATE_NOT);
}

static void add_alone(Flusher *flusher) {
    unsigned elected = flusher->flush->predicates[1];
    emit(flusher, sass_elect(elected));
    for (const Tier *tier = flusher->first_tier; tier < flusher->end_tier; tier++) {
        for (Bank bank = {0}; next_bank(flusher, tier, &bank);) {
            uint32_t all_zero = test_pairs(flusher, tier, bank.first, bank.end);
            for (unsigned pair = bank.first; pair < bank.end; pair++)
                add_pair_alone(flusher, tier, pair, elected);
            assembler_land(&flusher->assembler, all_zero);
        }
    }
}

static void put_exit(Flusher *flusher, Buffer *exits) {
    Writer *writer = flusher->assembler.writer;
    BUFFER_PUSH(exits, uint32_t, writer_position(writer));
    writer_put(writer, sass_exit(), STALL_BRANCH);
    flusher->assembler = (Assembler){.writer = writer, .scoreboard = flusher->flush->scoreboard};
}

static void write_last(Flusher *flusher, Buffer *exits) {
    uint32_t not_whole = add_together(flusher);
    put_exit(flusher, exits);
    assembler_land(&flusher->assembler, not_whole);
    add_alone(flusher);
    put_exit(flusher, exits);
}

static void go_back(Flusher *flusher, uint32_t back) {
    if (flusher->flush->borrowed) {
        writer_wait(flusher->assembler.writer, flusher->flush->restore_wait);
        emit(flusher, sass_restore_predicates(flusher->flush->borrowed, flusher->saved));
    }
    writer_aim(flusher->assembler.writer, assembler_branch(&flusher->assembler, PT), back);
}

static void write_returning(Flusher *flusher, uint32_t back) {
    const Flush *flush = flusher->flush;
    Assembler *assembler = &flusher->assembler;
    if (flush->borrowed)
        emit(flusher, sass_save_predicates(flusher->saved, flush->borrowed));
    if (flush->kind == FLUSH_NO_FUEL)
        emit(flusher, increments_refuel(flusher->placement));
    if (flush->kind == FLUSH_PARTING) {
        assembler_land(assembler, add_together(flusher));
    } else if (flush->kind == FLUSH_NO_FUEL && flusher->first_tier->bits >= RARE_BITS) {
        add_alone(flusher);
    } else {
        uint32_t not_whole = add_together(flusher);
        go_back(flusher, back);
        assembler_land(assembler, not_whole);
        add_alone(flusher);
    }
    go_back(flusher, back);
}

static void write_detour(const Placement *placement, const FlushDetour *detour, Writer *writer,
                         Buffer *exits) {
    const Flush *flush = detour->flush;
    const Tier *only = flush->kind == FLUSH_NO_FUEL ? &placement->tiers[TIER_LOOPED] : NULL;
    Flusher flusher = {.placement = placement,
                       .flush = flush,
                       .assembler = {.writer = writer, .scoreboard = flush->scoreboard},
                       .first_tier = only ? only : placement->tiers,
                       .end_tier = only ? only + 1 : placement->tiers + TIERS,
                       .packed = flush->pairs[PAIR_ADDRESS],
                       .value = flush->pairs[PAIR_VALUE],
                       .offset = flush->pairs[PAIR_SAVED_PREDICATE],
                       .saved = flush->pairs[PAIR_SAVED_PREDICATE] + 1U,
                       .some = flush->predicates[0]};
    if (flush->kind == FLUSH_LAST)
        writer_wait(writer, ALL_SCOREBOARDS);
    writer_put(writer, sass_nop(),
               (flush->borrowed ? STALL_PREDICATE : STALL_TO_MEMORY) - STALL_BRANCH);
    emit(&flusher, sass_move(flusher.value + 1, 0));
    if (flush->kind == FLUSH_LAST)
        write_last(&flusher, exits);
    else
        write_returning(&flusher, detour->branch + 1);
}

FlushDetour flush_write_test(const Probes *probes, const Flush *flush, Increments *increments) {
    Writer *writer = increments->writer;
    increments_finish(increments);
    if (flush->kind == FLUSH_NO_FUEL) {
        FlushDetour detour = {flush, writer_position(writer), 0};
        writer_put(writer, sass_uniform_branch(probes->placement->no_fuel), STALL_BRANCH);
        increments_burn_fuel(increments);
        return detour;
    }
    const Instruction *exit = &probes->plan->graph->program->sites[flush->site].instruction;
    if (flush->kind == FLUSH_AHEAD || !instruction_may_fall_through(exit))
        return (FlushDetour){flush, writer_put_branch(writer, PT), 0};
    Condition condition = condition_of(exit);
    unsigned leaves = condition.guard;
    writer_wait(writer, (unsigned)word_get(exit->word, FIELD_WAIT_MASK));
    if (condition.second != PT) {
        writer_put(writer, sass_nop(), STALL_TO_MEMORY);
        writer_put(writer, sass_and_predicates(flush->leaving, PT, condition.second, leaves, false),
                   STALL_PREDICATE);
        leaves = flush->leaving;
    }
    VoteMode mode = flush->kind == FLUSH_LAST ? VOTE_ALL : VOTE_ANY;
    return (FlushDetour){flush, writer_put_warp_branch(writer, mode, leaves), 0};
}

static bool share_body(const Flush *a, const Flush *b) {
    return a->kind == FLUSH_LAST && b->kind == FLUSH_LAST && a->reached == b->reached &&
           !memcmp(a->pairs, b->pairs, sizeof a->pairs) &&
           !memcmp(a->predicates, b->predicates, sizeof a->predicates);
}

void flush_write_detours(const Probes *probes, Buffer *detours, Writer *writer, Buffer *exits) {
    FlushDetour *all = BUFFER_ITEMS(detours, FlushDetour);
    for (size_t i = 0; i < BUFFER_COUNT(detours, FlushDetour); i++) {
        size_t same = 0;
        while (same < i && !share_body(all[same].flush, all[i].flush))
            same++;
        if (same == i) {
            all[i].body = writer_position(writer);
            write_detour(probes->placement, &all[i], writer, exits);
        }
        writer_aim(writer, all[i].branch, all[same].body);
    }
}
