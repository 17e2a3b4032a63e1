#include "rewrite/access_emitter.h"

void emit_exit(Emitter *emitter, unsigned guard) {
    emitter->exits[emitter->exit_count++] = emit_branch(emitter, guard);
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
unsigned emit_irregularity(Emitter *emitter, unsigned key, bool is_pair, uint32_t bits) {
    unsigned a = emitter->a, p = emitter->p;
    emit(emitter, sass_match_lanes(a + 1, key, is_pair, true));
    emit(emitter, sass_combine(a + 1, emitter->on == PT ? p : PT, (IN_A & IN_B) | ~IN_C,
                               bits ? a : RZ, IMMEDIATE(bits), a + 1));
    if (emitter->on == PT)
        return p;
    emit(emitter, sass_compare(p, a + 1, IS_EQUAL, REGISTER(RZ), emitter->on));
    emit_any(emitter, NOT(p));
    return p;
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

static void add_to_counter(Emitter *emitter, unsigned guard, uint32_t offset) {
    const Placement *placement = emitter->all->probes->placement;
    emit_if(emitter, guard,
            placement->uniform
                ? sass_add_to_memory_at_uniform(placement->row, offset, emitter->value)
                : sass_add_to_memory(emitter->place, offset, emitter->value));
}

void emit_answer(Emitter *emitter, unsigned answer, unsigned count, int factor, int baseline) {
    uint32_t counter = emitter->probe->counters[answer];
    unsigned value = emitter->value;
    if (counter == WIRE_NONE)
        return;
    if (factor != 1)
        emit(emitter, sass_multiply_add(value, count, IMMEDIATE(factor), RZ));
    emit(emitter, sass_add(value, factor != 1 ? value : count, IMMEDIATE(-baseline), RZ));
    emit(emitter, sass_compare(emitter->p, value, IS_UNEQUAL, REGISTER(RZ), emitter->leader));
    emit(emitter, sass_shift_right(value + 1, value, IMMEDIATE(31), true));
    counter += (uint32_t)BUFFER_COUNT(&emitter->all->probes->plan->counters, Counter);
    add_to_counter(emitter, emitter->p, counter * (uint32_t)sizeof(uint64_t));
}

uint32_t ring_counter_offset(const Emitter *emitter, unsigned counter) {
    return (emitter->all->probes->plan->ring_counter + counter) * (uint32_t)sizeof(uint64_t);
}

void emit_ring_count(Emitter *emitter, unsigned counter) {
    add_to_counter(emitter, emitter->leader, ring_counter_offset(emitter, counter));
}
