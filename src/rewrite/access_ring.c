#include "rewrite/access_ring.h"

static void load_constant(Emitter *emitter, unsigned pair, uint64_t value) {
    emit(emitter, sass_move(pair, (uint32_t)value));
    emit(emitter, sass_move(pair + 1, (uint32_t)(value >> 32)));
}

void emit_first_row(Emitter *emitter, unsigned guard, unsigned pair) {
    emit_if(emitter, guard,
            sass_load_parameter_pair(pair, emitter->all->probes->table.parameter_offset));
}

void emit_ticket(Emitter *emitter, unsigned guard, Scope scope) {
    emit_first_row(emitter, guard, emitter->value);
    emit_if(emitter, guard,
            sass_fetch_pair(emitter->value, emitter->value,
                            ring_counter_offset(emitter, RING_COUNTER_TICKET), scope));
}

void emit_exit_without_ticket(Emitter *emitter) {
    emit(emitter, sass_compare(emitter->p, emitter->value + 1, IS_EQUAL, REGISTER(RZ), PT));
    emit_exit(emitter, emitter->p);
}

void emit_highest_as_leader(Emitter *emitter, unsigned lanes, unsigned number) {
    emit(emitter, sass_highest_bit(number, lanes));
    emit(emitter, sass_read_special(emitter->value + 1, SR_LANE));
    emit(emitter,
         sass_compare(emitter->leader, number, IS_EQUAL, REGISTER(emitter->value + 1), PT));
}

void emit_reservation(Emitter *emitter, unsigned position, unsigned lanes) {
    const RingPlace *ring = &emitter->all->ring;
    unsigned limit = emitter->value, place = emitter->place;
    unsigned leader = emitter->leader, p = emitter->p;
    emit_row(emitter);
    load_constant(emitter, limit, 1);
    emit_ring_count(emitter, RING_COUNTER_RECORDS);
    load_constant(emitter, place, ring->control);
    emit_if(emitter, leader,
            sass_fetch_and_add(position, place, offsetof(RingControl, head), position));
    uint32_t look = assembler_label(&emitter->assembler);
    emit(emitter, sass_fetch_pair(limit, place, offsetof(RingControl, limit), SCOPE_GPU));
    emit(emitter, sass_compare(p, limit + 1, IS_LESS, REGISTER(RZ), leader));
    emit(emitter, sass_subtract(limit, limit, IMMEDIATE(-RING_SLACK_UNITS), position));
    emit_any(emitter, p);
    emit_exit(emitter, p);
    emit(emitter, sass_compare(p, limit, IS_LESS, REGISTER(RZ), leader));
    emit_any(emitter, p);
    uint32_t has_room = emit_branch(emitter, NOT(p));
    emit(emitter, sass_compare(p, limit, IS_LESS, IMMEDIATE(-RING_SLACK_UNITS), leader));
    emit_any(emitter, p);
    writer_aim(emitter->assembler.writer, emit_branch(emitter, p), look);
    load_constant(emitter, limit, ring->pages);
    emit(emitter, sass_fetch_pair(limit, limit, offsetof(RingPages, limit), SCOPE_SYSTEM));
    emit_if(emitter, leader, sass_raise_in_memory(place, offsetof(RingControl, limit), limit));
    writer_aim(emitter->assembler.writer, emit_branch(emitter, PT), look);

    emit_landing(emitter, has_room);
    emit(emitter, sass_highest_bit(limit, lanes));
    load_constant(emitter, place, ring->pages + offsetof(RingPages, units));
    emit(emitter, sass_from_lane(position, position, limit));
    emit(emitter, sass_and(position, position, ring->capacity - 1));
    emit(emitter, sass_add_product_to_pair(place, position, UNIT_BYTES));
}

void emit_unit_of_each(Emitter *emitter, unsigned guard, unsigned lanes, size_t offset) {
    unsigned rank = emitter->value;
    emit(emitter, sass_read_special(rank, SR_LOWER_LANES));
    emit(emitter, sass_logic(rank, PT, LOGIC_AND, rank, lanes));
    emit(emitter, sass_count_bits(rank, rank));
    emit(emitter, sass_add_product_to_pair(emitter->place, rank, UNIT_BYTES));
    emit_if(emitter, guard, sass_send_pair(emitter->place, (uint32_t)offset, emitter->a));
}
