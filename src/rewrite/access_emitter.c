#include "rewrite/access_emitter.h"

void emit_exit(Emitter *emitter, unsigned guard) {
    emitter->exits[emitter->exit_count++] = emit_branch(emitter, guard);
}

uint32_t emit_branch_on_vote(Emitter *emitter, VoteMode mode, unsigned holds) {
    if (emitter->all->probes->placement->uniform)
        return assembler_warp_branch(&emitter->assembler, mode, holds);
    emit(emitter, sass_vote(mode, RZ, emitter->p, holds));
    return emit_branch(emitter, emitter->p);
}

void emit_lanes(Emitter *emitter, unsigned mask, unsigned holds) {
    emit(emitter, sass_vote(VOTE_ANY, mask, holds == PT ? PT : emitter->p, holds));
    if (holds != PT)
        emit_exit(emitter, NOT(emitter->p));
}

void emit_any(Emitter *emitter, unsigned holds) {
    emit(emitter, sass_vote(VOTE_ANY, RZ, emitter->p, holds));
}

void emit_first(Emitter *emitter, unsigned to, unsigned holds, unsigned a, unsigned b, unsigned c) {
    emit(emitter, sass_combine(emitter->value + 1, PT, IN_A & IN_B & IN_C, a, REGISTER(b), c));
    emit(emitter, sass_compare(to, emitter->value + 1, IS_EQUAL, REGISTER(RZ), holds));
}

static void add_to_pair(Emitter *emitter, unsigned low, unsigned high, Source low_part,
                        Source high_part) {
    emit(emitter, sass_add_low(emitter->a, emitter->p, low, low_part));
    emit(emitter, sass_add_high(emitter->a + 1, emitter->p, high, high_part));
}

unsigned emit_address(Emitter *emitter) {
    const Address *address = &emitter->operand->address;
    unsigned low = address->base, high = address->base_is_pair && low != RZ ? low + 1 : RZ;
    if (address->offset || (high == RZ && address->uniform == NO_UNIFORM)) {
        add_to_pair(emitter, low, high, IMMEDIATE(address->offset),
                    IMMEDIATE(address->offset < 0 ? -1 : 0));
        low = emitter->a;
        high = low + 1;
    }
    if (address->uniform == NO_UNIFORM)
        return low;
    add_to_pair(emitter, low, high, UNIFORM_REGISTER(address->uniform),
                UNIFORM_REGISTER(address->uniform + 1U));
    return emitter->a;
}

unsigned emit_low_address(Emitter *emitter) {
    const Address *address = &emitter->operand->address;
    unsigned a = emitter->a, sum = address->base;
    if (address->scale > 1) {
        emit(emitter, sass_multiply_add(a, sum, IMMEDIATE(address->scale), RZ));
        sum = a;
    }
    if (address->offset) {
        emit(emitter, sass_add(a, sum, IMMEDIATE(address->offset), RZ));
        sum = a;
    }
    if (address->uniform == NO_UNIFORM)
        return sum;
    emit(emitter, sass_add(a, sum, UNIFORM_REGISTER(address->uniform), RZ));
    return a;
}

/* A whole warp matches in all 32 lanes, and so leaves no bit of the inverted mask. */
uint32_t emit_branch_if_irregular(Emitter *emitter, unsigned key, bool is_pair, uint32_t bits) {
    unsigned a = emitter->a, p = emitter->p, on = emitter->on;
    emit(emitter, sass_match_lanes(a + 1, key, is_pair, true));
    if (on == PT || bits)
        emit(emitter, sass_combine(a + 1, on == PT ? p : PT, (IN_A & IN_B) | ~IN_C, bits ? a : RZ,
                                   IMMEDIATE(bits), a + 1));
    if (on == PT)
        return emit_branch(emitter, p);
    emit(emitter, sass_compare(p, a + 1, IS_EQUAL, IMMEDIATE(bits ? 0 : UINT32_MAX), on));
    return emit_branch_on_vote(emitter, VOTE_ANY, NOT(p));
}

void emit_leader(Emitter *emitter) {
    unsigned lanes = emitter->place, lower = lanes + 1;
    if (emitter->assembler.writer->arch->has_elect) {
        emit(emitter, sass_elect(emitter->leader));
        return;
    }
    emit(emitter, sass_read_special(lower, SR_LOWER_LANES));
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, PT));
    emit_first(emitter, emitter->leader, PT, lanes, lower, lower);
}

void emit_row(Emitter *emitter) {
    const Probes *probes = emitter->all->probes;
    unsigned sm = emitter->value + 1;
    if (probes->placement->uniform)
        return;
    emit(emitter, sass_read_special(sm, SR_SM_ID));
    emit(emitter, sass_load_parameter_pair(emitter->place, probes->table.parameter_offset));
    emit(emitter, sass_and(sm, sm, probes->table.row_count - 1));
    emit(emitter, sass_add_product_to_pair(emitter->place, sm, probes->table.row_bytes));
}

static void add_to_counter(Emitter *emitter, unsigned guard, uint32_t offset, unsigned pair) {
    const Placement *placement = emitter->all->probes->placement;
    emit_if(emitter, guard,
            placement->uniform ? sass_add_to_memory_at_uniform(placement->row, offset, pair)
                               : sass_add_to_memory(emitter->place, offset, pair));
}

/* Step by step for all of them, so that they wait out their latencies together. */
void emit_answers(Emitter *emitter, const unsigned pairs[ANSWERS]) {
    const AccessProbe *probe = emitter->probe;
    const unsigned differs[ANSWERS] = {emitter->p, emitter->q, emitter->leader};
    size_t first = BUFFER_COUNT(&emitter->all->probes->plan->counters, Counter);
    int32_t baselines[ANSWERS];
    access_baselines(probe, baselines);
    for (unsigned i = 0; i < ANSWERS; i++) {
        if (!wants(emitter, i))
            continue;
        emit(emitter, sass_compare(differs[i], pairs[i], IS_UNEQUAL, IMMEDIATE(baselines[i]),
                                   emitter->leader));
        emit(emitter, baselines[i] ? sass_add(pairs[i], pairs[i], IMMEDIATE(-baselines[i]), RZ)
                                   : sass_move(pairs[i] + 1, 0));
    }
    for (unsigned i = 0; i < ANSWERS; i++)
        if (wants(emitter, i) && baselines[i])
            emit(emitter, sass_shift_right(pairs[i] + 1, pairs[i], IMMEDIATE(31), true));
    for (unsigned i = 0; i < ANSWERS; i++)
        if (wants(emitter, i))
            add_to_counter(emitter, differs[i],
                           (uint32_t)((first + probe->counters[i]) * sizeof(uint64_t)), pairs[i]);
}

void emit_lanes_as_answers(Emitter *emitter, const unsigned pairs[ANSWERS]) {
    for (unsigned i = 0; i < ANSWERS; i++)
        if (wants(emitter, i))
            emit(emitter, sass_count_bits(pairs[i], pairs[i]));
    emit_row(emitter);
    emit_answers(emitter, pairs);
}

uint32_t ring_counter_offset(const Emitter *emitter, unsigned counter) {
    return (emitter->all->probes->plan->ring_counter + counter) * (uint32_t)sizeof(uint64_t);
}

void emit_ring_count(Emitter *emitter, unsigned counter) {
    add_to_counter(emitter, emitter->leader, ring_counter_offset(emitter, counter), emitter->value);
}
