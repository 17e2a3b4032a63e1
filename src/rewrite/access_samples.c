/* The probe that sends the cache model its samples. */
#include "model/caches.h"
#include "rewrite/access_ring.h"
#include "rewrite/parameters.h"

#define LINE_SHIFT 7
#define SECTOR_SHIFT 5

static uint32_t added_offset(const Emitter *emitter, size_t field) {
    return emitter->all->probes->table.parameter_offset + (uint32_t)field;
}

/* Leaves it in `a`. */
static void find_line(Emitter *emitter) {
    const Address *address = &emitter->operand->address;
    bool moves_whole_lines = address->base_is_pair && address->base != RZ &&
                             address->uniform == NO_UNIFORM && address->offset % LINE_BYTES == 0;
    unsigned line = emitter->a, pair = moves_whole_lines ? address->base : emit_address(emitter);
    emit(emitter, sass_shift_pair_right(line, pair, LINE_SHIFT));
    if (moves_whole_lines && address->offset)
        emit(emitter, sass_add(line, line, IMMEDIATE(address->offset / LINE_BYTES), RZ));
}

uint32_t samples_test(Emitter *emitter) {
    unsigned hash = emitter->a, threshold = emitter->all->probes->placement->threshold;
    find_line(emitter);
    if (!threshold)
        emit(emitter,
             sass_load_parameter(hash + 1,
                                 added_offset(emitter, offsetof(AddedParameter, first_threshold))));
    emit(emitter, sass_multiply_add(hash, hash, IMMEDIATE(LINE_HASH_FACTOR), RZ));
    emit(emitter,
         sass_compare(emitter->p, hash, IS_AT_MOST,
                      threshold ? UNIFORM_REGISTER(threshold) : REGISTER(hash + 1), emitter->on));
    return emit_branch_on_vote(emitter, VOTE_ANY, emitter->p);
}

/* Sets `q` in the lanes that the launch's present level samples. The warp remembers that level
 * for its later tests, if it has a register for that. */
static void apply_level(Emitter *emitter, unsigned level, unsigned line) {
    unsigned value = emitter->value, threshold = emitter->all->probes->placement->threshold;
    emit(emitter,
         sass_load_parameter(level, added_offset(emitter, offsetof(AddedParameter, first_level))));
    emit_ticket(emitter, PT, SCOPE_GPU);
    emit_exit_without_ticket(emitter);
    emit(emitter, sass_combine(value + 1, PT, IN_A | IN_B, value, IMMEDIATE(1 << LEVEL_LAG), RZ));
    emit(emitter, sass_highest_bit(value + 1, value + 1));
    emit(emitter, sass_shift_right(value, value, IMMEDIATE(SAMPLES_PER_LEVEL_LOG2), false));
    emit(emitter, sass_add(value + 1, value + 1, IMMEDIATE(-LEVEL_LAG), RZ));
    emit(emitter, sass_compare(emitter->p, value, IS_BELOW, REGISTER(value + 1), PT));
    emit(emitter, sass_choose(value, emitter->p, value, REGISTER(value + 1)));
    emit(emitter, sass_compare(emitter->p, value, IS_ABOVE, REGISTER(level), PT));
    emit(emitter, sass_choose(level, emitter->p, value, REGISTER(level)));
    emit(emitter, sass_move(value, UINT32_MAX));
    emit(emitter, sass_shift_right(value, value, REGISTER(level), false));
    if (threshold)
        emit(emitter, sass_to_uniform(threshold, value));
    emit(emitter, sass_multiply_add(value + 1, line, IMMEDIATE(LINE_HASH_FACTOR), RZ));
    emit(emitter, sass_compare(emitter->q, value + 1, IS_AT_MOST, REGISTER(value), emitter->on));
}

/* Leaves each line's RingLine in `a` of its first lane, and those lanes in `q` and `lanes`. */
static void describe_lines(Emitter *emitter, unsigned lanes, unsigned sector) {
    unsigned what = emitter->a + 1, same = emitter->place, value = emitter->value, p = emitter->p;
    emit(emitter, sass_match_lanes(same, emitter->a, false, false));
    emit(emitter, sass_logic(same, PT, LOGIC_AND, same, lanes));
    emit(emitter, sass_count_bits(what, same));
    emit(emitter, sass_shift_left(what, what, IMMEDIATE(4)));
    emit(emitter, sass_add(what, what, IMMEDIATE(emitter->probe->number << 10), RZ));
    for (unsigned i = 0; i < LINE_BYTES / SECTOR_BYTES; i++) {
        emit(emitter, sass_compare(p, sector, IS_EQUAL, IMMEDIATE(i << SECTOR_SHIFT), PT));
        emit(emitter, sass_vote(VOTE_ANY, value, PT, p));
        emit(emitter, sass_logic(RZ, p, LOGIC_AND, value, same));
        emit_if(emitter, p, sass_add(what, what, IMMEDIATE(1U << i), RZ));
    }
    emit(emitter, sass_read_special(value, SR_LOWER_LANES));
    emit_first(emitter, emitter->q, emitter->q, same, value, value);
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->q));
}

void samples_detour(Emitter *emitter) {
    unsigned lanes = emitter->x, level = lanes + 1, count = emitter->y, position = count + 1;
    unsigned value = emitter->value, sector = position, address = emit_address(emitter);
    emit(emitter, sass_and(sector, address, LINE_BYTES - SECTOR_BYTES));
    emit(emitter, sass_shift_pair_right(emitter->a, address, LINE_SHIFT));
    apply_level(emitter, level, emitter->a);
    emit_lanes(emitter, lanes, emitter->q);
    describe_lines(emitter, lanes, sector);
    emit(emitter, sass_count_bits(count, lanes));
    emit_highest_as_leader(emitter, lanes, value);
    emit_first_row(emitter, PT, emitter->place);
    emit(emitter, sass_multiply_add_pair(value, count, IMMEDIATE(1), RZ, false));
    emit_if(emitter, emitter->leader,
            sass_add_to_memory(emitter->place, ring_counter_offset(emitter, RING_COUNTER_TICKET),
                               value));
    emit(emitter, sass_add(position, count, IMMEDIATE(1), RZ));
    emit_reservation(emitter, position, lanes);

    emit(emitter, sass_read_special(position, SR_SM_ID));
    emit_ticket(emitter, PT, SCOPE_NONE);
    emit(emitter, sass_move(value, RING_SAMPLES));
    emit(emitter, sass_multiply_add(value, count, IMMEDIATE(1 << 2), value));
    emit(emitter, sass_multiply_add(value, level, IMMEDIATE(1 << 8), value));
    emit(emitter, sass_multiply_add(value, position, IMMEDIATE(1 << 16), value));
    emit_if(emitter, emitter->leader, sass_send_pair(emitter->place, 0, value));
    emit_unit_of_each(emitter, emitter->q, lanes, sizeof(RingSamples));
}
