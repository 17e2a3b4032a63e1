#include "rewrite/increments.h"

/* Cycles, on Hopper. A vote works at issue, and the uniform unit's arithmetic some stages later. */
enum {
    VOTE_TO_ARITHMETIC = 2,
    VOTE_TO_GUARD = 6,
    ARITHMETIC_TO_ARITHMETIC = 4,
    ARITHMETIC_TO_GUARD = 12,
    READ_TO_VOTE = 3,
    LONGEST_KEPT_STALL = 11,
};

Word increments_refuel(const Placement *placement) {
    return sass_uniform_add(placement->fuel, placement->no_fuel, URZ,
                            -fuel_for(placement->tiers[TIER_LOOPED].bits));
}

void increments_write_prologue(const Placement *placement, Writer *writer) {
    if (placement->tiers[TIER_WIDE].count)
        writer_put(writer, sass_uniform_move(placement->one, 1), STALL_NONE);
    if (placement->tiers[TIER_LOOPED].count)
        writer_put(writer, increments_refuel(placement), STALL_NONE);
    for (const Tier *tier = placement->tiers; tier < placement->tiers + TIERS; tier++)
        for (unsigned i = 0; i < tier->pair_count; i++)
            writer_put(writer, clear_uniform_pair(tier->pairs[i]), STALL_NONE);
}

/* The scheduler is asked to stay with the warp, which saves a cycle. */
static uint32_t put(Increments *increments, Word word) {
    writer_put(increments->writer, word_with(word, FIELD_KEEP_WARP, 1), STALL_NONE);
    return increments->last_at = writer_position(increments->writer);
}

static unsigned cycles_short(const Increments *increments, uint32_t since, unsigned needed) {
    unsigned passed = since ? writer_cycles_since(increments->writer, since - 1) : needed;
    return passed < needed ? needed - passed : 0;
}

static void delay(Increments *increments, unsigned cycles) {
    Writer *writer = increments->writer;
    if (!cycles || writer->words.failed)
        return;
    if (increments->last_at != writer_position(writer)) {
        put(increments, sass_nop());
        cycles--;
    }
    if (writer->words.failed)
        return;
    Word *last = &BUFFER_ITEMS(&writer->words, Word)[increments->last_at - 1];
    uint64_t stall = word_get(*last, FIELD_STALL) + cycles;
    *last = word_with(word_with(*last, FIELD_STALL, stall), FIELD_KEEP_WARP,
                      stall <= LONGEST_KEPT_STALL);
}

static unsigned cycles_until_addition(const Increments *increments, const Probe *probe) {
    return cycles_short(increments, increments->added_at[probe->resident],
                        ARITHMETIC_TO_ARITHMETIC);
}

static void put_addition(Increments *increments, const Probe *probe, Word addition) {
    delay(increments, cycles_until_addition(increments, probe));
    increments->added_at[probe->resident] = increments->last_added_at = put(increments, addition);
}

static Word addition_of(const Probe *probe, unsigned amount) {
    return probe->bits == 64
               ? sass_uniform_multiply_add(probe->resident, amount, 1, probe->resident)
               : sass_uniform_accumulate(probe->resident, amount, 1U << probe->shift);
}

static Word addition_of_one(const Placement *placement, const Probe *probe) {
    return probe->bits == 64
               ? addition_of(probe, placement->one)
               : sass_uniform_add(probe->resident, PT, probe->resident, 1U << probe->shift);
}

static unsigned cycles_until_step(const Increments *increments) {
    return cycles_short(increments, increments->stepped_at,
                        increments->counted ? ARITHMETIC_TO_ARITHMETIC : VOTE_TO_ARITHMETIC);
}

static void step(Increments *increments) {
    unsigned amount = increments->placement->temporary;
    delay(increments, cycles_until_step(increments));
    if (increments->counted) {
        put_addition(increments, increments->unfinished,
                     addition_of(increments->unfinished, amount));
        increments->unfinished = NULL;
    } else {
        put(increments, sass_uniform_count_bits(amount, amount));
    }
    increments->counted = !increments->counted;
    increments->stepped_at = increments->last_at;
}

void increments_finish(Increments *increments) {
    while (increments->unfinished)
        step(increments);
}

/* The wait that was asked for belongs to the vote, not to what is finished before it. */
static void start_lanes(Increments *increments, unsigned holds, bool is_uniform) {
    unsigned amount = increments->placement->temporary, wait = increments->writer->wait;
    increments->writer->wait = 0;
    increments_finish(increments);
    delay(increments, cycles_short(increments, increments->stepped_at, READ_TO_VOTE));
    writer_wait(increments->writer, wait);
    put(increments, sass_uniform_vote(VOTE_ANY, amount, PT, is_uniform ? PT : holds));
    if (is_uniform) {
        delay(increments, 1);
        put(increments, sass_guarded(holds ^ PREDICATE_NOT, sass_uniform_move(amount, 0)));
    }
    increments->stepped_at = increments->last_at;
}

void increments_start(Increments *increments, const Probe *probe, CountKind kind, unsigned holds,
                      bool is_uniform) {
    const Placement *placement = increments->placement;
    unsigned guard = PT;
    if (kind != COUNT_WARPS && kind <= COUNT_FAILED) {
        start_lanes(increments, holds, is_uniform);
        increments->unfinished = probe;
        return;
    }
    if (kind != COUNT_WARPS) {
        VoteMode mode = vote_for(kind, &guard);
        guard += placement->uniform_predicate;
        delay(increments, cycles_short(increments, increments->last_added_at, READ_TO_VOTE));
        put(increments, sass_uniform_vote(mode, URZ, placement->uniform_predicate, holds));
        delay(increments, VOTE_TO_GUARD - STALL_NONE);
    }
    put_addition(increments, probe, sass_guarded(guard, addition_of_one(placement, probe)));
}

/* Once the fuel has run out it stays so, even if other lanes come by before the flush. */
void increments_burn_fuel(Increments *increments) {
    const Placement *placement = increments->placement;
    Word burn = sass_uniform_add(placement->fuel, placement->no_fuel, placement->fuel, 1);
    increments->burnt_at = put(increments, sass_guarded(placement->no_fuel + PREDICATE_NOT, burn));
}

/* Fences and waits are not known to let other lanes run, but nothing is lost by assuming so. */
static bool may_wait_for_others(const Instruction *instruction) {
    const Opcode *opcode = instruction->opcode;
    return instruction_may_switch_lanes(instruction) ||
           (!registers_count(&instruction->writes) && opcode->space == SPACE_NONE &&
            opcode->effect != DOES_OPEN_REGION);
}

void increments_advance(Increments *increments, const Graph *graph, uint32_t site) {
    const Site *sites = graph->program->sites;
    bool is_last = site + 1 == graph->segments[graph->segment_of[site]].end;
    if (is_last || may_wait_for_others(&sites[site].instruction) ||
        (sites[site].marks | sites[site + 1].marks) & (SITE_ATTACHED | SITE_REPEATED))
        increments_finish(increments);
    else if (increments->unfinished && !cycles_until_step(increments) &&
             !cycles_until_addition(increments, increments->unfinished))
        step(increments);
    if (!is_last && !(sites[site + 1].marks & SITE_ATTACHED))
        return;
    /* Whatever segment comes next may use any resident at once. */
    unsigned added = cycles_short(increments, increments->last_added_at, ARITHMETIC_TO_ARITHMETIC);
    unsigned burnt = cycles_short(increments, increments->burnt_at, ARITHMETIC_TO_GUARD);
    unsigned needed = added > burnt ? added : burnt;
    unsigned given = (unsigned)word_get(sites[site].instruction.word, FIELD_STALL);
    delay(increments, needed > given ? needed - given : 0);
}
