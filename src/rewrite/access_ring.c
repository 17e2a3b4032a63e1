/* The probes that send records through the ring: wire/ring.h gives their layout. */
#include "model/caches.h"
#include "rewrite/access_emitter.h"
#include "rewrite/parameters.h"
#include "wire/accesses.h"

#define UNIT_BYTES 8
#define WINDOW_BITS 0xffffffU /* the rest of a shared or local address names the window */
#define LATENCY_SHIFT 10
#define UNIT_SHIFT 26 /* a lane keeps the number of its unit above the latency */
#define LINE_SHIFT 7
#define SECTOR_SHIFT 5

static void load_constant(Emitter *emitter, unsigned pair, uint64_t value) {
    emit(emitter, sass_move(pair, (uint32_t)value));
    emit(emitter, sass_move(pair + 1, (uint32_t)(value >> 32)));
}

static void load_first_row(Emitter *emitter, unsigned guard, unsigned pair) {
    emit_if(emitter, guard,
            sass_load_parameter_pair(pair, emitter->all->probes->table.parameter_offset));
}

/* The high half of `value` becomes the ticket, and the low half the samples so far. */
static void load_ticket(Emitter *emitter, unsigned guard, Scope scope) {
    load_first_row(emitter, guard, emitter->value);
    emit_if(emitter, guard,
            sass_fetch_pair(emitter->value, emitter->value,
                            ring_counter_offset(emitter, RING_COUNTER_TICKET), scope));
}

/* A graph's twins also run in replays that are not measured, and then have no ticket. */
static void exit_without_ticket(Emitter *emitter) {
    emit(emitter, sass_compare(emitter->p, emitter->value + 1, IS_EQUAL, REGISTER(RZ), PT));
    emit_exit(emitter, emitter->p);
}

/* Makes the highest of the lanes the leader, and leaves its number in `number`. */
static void elect_highest(Emitter *emitter, unsigned lanes, unsigned number) {
    emit(emitter, sass_highest_bit(number, lanes));
    emit(emitter, sass_read_special(emitter->value + 1, SR_LANE));
    emit(emitter,
         sass_compare(emitter->leader, number, IS_EQUAL, REGISTER(emitter->value + 1), PT));
}

/* Counts the record, takes `position` units, waits for room, and points `place` at them. Only the
 * first few warps that wait ask the host for its limit, since the bus serves them one by one; the
 * others watch the copy. Takes `value` and `p`. */
static void reserve(Emitter *emitter, unsigned position, unsigned lanes) {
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

/* Each of the lanes, in which `guard` holds, sends `a` as one unit after `offset`. */
static void send_by_lane(Emitter *emitter, unsigned guard, unsigned lanes, size_t offset) {
    unsigned rank = emitter->value;
    emit(emitter, sass_read_special(rank, SR_LOWER_LANES));
    emit(emitter, sass_logic(rank, PT, LOGIC_AND, rank, lanes));
    emit(emitter, sass_count_bits(rank, rank));
    emit(emitter, sass_add_product_to_pair(emitter->place, rank, UNIT_BYTES));
    emit_if(emitter, guard, sass_send_pair(emitter->place, (uint32_t)offset, emitter->a));
}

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
    load_ticket(emitter, PT, SCOPE_GPU);
    exit_without_ticket(emitter);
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
    elect_highest(emitter, lanes, value);
    load_first_row(emitter, PT, emitter->place);
    emit(emitter, sass_multiply_add_pair(value, count, IMMEDIATE(1), RZ, false));
    emit_if(emitter, emitter->leader,
            sass_add_to_memory(emitter->place, ring_counter_offset(emitter, RING_COUNTER_TICKET),
                               value));
    emit(emitter, sass_add(position, count, IMMEDIATE(1), RZ));
    reserve(emitter, position, lanes);

    emit(emitter, sass_read_special(position, SR_SM_ID));
    load_ticket(emitter, PT, SCOPE_NONE);
    emit(emitter, sass_move(value, RING_SAMPLES));
    emit(emitter, sass_multiply_add(value, count, IMMEDIATE(1 << 2), value));
    emit(emitter, sass_multiply_add(value, level, IMMEDIATE(1 << 8), value));
    emit(emitter, sass_multiply_add(value, position, IMMEDIATE(1 << 16), value));
    emit_if(emitter, emitter->leader, sass_send_pair(emitter->place, 0, value));
    send_by_lane(emitter, emitter->q, lanes, sizeof(RingSamples));
}

/* The cycle counter, hashed, serves as a die. */
uint32_t record_test(Emitter *emitter) {
    uint32_t sample = emitter->all->trace->sample;
    unsigned die = emitter->a;
    if (sample <= 1)
        return emit_branch(emitter, PT);
    emit(emitter, sass_read_cycles(die, false));
    emit(emitter, sass_multiply_add(die, die, IMMEDIATE(LINE_HASH_FACTOR), RZ));
    emit(emitter,
         sass_compare(emitter->p, die, IS_AT_MOST, IMMEDIATE(UINT32_MAX / sample), emitter->on));
    return emit_branch_on_vote(emitter, VOTE_ANY, emitter->p);
}

static void load_address(Emitter *emitter) {
    unsigned a = emitter->a;
    Space space = emitter->operand->space;
    if (space == SPACE_GLOBAL) {
        unsigned address = emit_address(emitter);
        if (address != a)
            emit(emitter, sass_multiply_add_pair(a, RZ, IMMEDIATE(0), address, false));
        return;
    }
    emit(emitter, sass_and(a, space ? emit_low_address(emitter) : RZ, WINDOW_BITS));
    emit(emitter, sass_move(a + 1, 0));
}

/* Guesses the stride from the two highest lanes, and sets `q` if it does not fit them all. Expects
 * the highest lane's number in `highest`. */
static void find_stride(Emitter *emitter, unsigned lanes, unsigned highest, unsigned stride) {
    unsigned a = emitter->a, value = emitter->value, top = emitter->place, p = emitter->p;
    emit(emitter, sass_move(value, 1));
    emit(emitter, sass_shift_left(value, value, REGISTER(highest)));
    emit(emitter, sass_combine(value, p, IN_A & ~IN_B, lanes, REGISTER(value), RZ));
    emit(emitter, sass_highest_bit(value, value));
    emit(emitter, sass_from_lane(top, a, highest));
    emit(emitter, sass_from_lane(top + 1, a + 1, highest));
    emit(emitter, sass_from_lane(stride, a, value));
    emit(emitter, sass_subtract(value, highest, REGISTER(RZ), value));
    emit(emitter, sass_highest_bit(value, value));
    emit(emitter, sass_read_special(value + 1, SR_LANE));
    emit(emitter, sass_subtract(stride, top, REGISTER(RZ), stride));
    emit(emitter, sass_shift_right(stride, stride, REGISTER(value), true));
    emit(emitter, sass_choose(stride, p, stride, REGISTER(RZ)));
    emit(emitter, sass_subtract(value, value + 1, REGISTER(RZ), highest));
    emit(emitter, sass_multiply_add_pair(top, value, REGISTER(stride), top, true));
    emit(emitter, sass_logic(top + 1, PT, LOGIC_XOR, top + 1, a + 1));
    emit(emitter, sass_combine(top, PT, (IN_A ^ IN_B) | IN_C, top, REGISTER(a), top + 1));
    emit(emitter, sass_compare(p, top, IS_UNEQUAL, REGISTER(RZ), emitter->on));
    emit(emitter, sass_vote(VOTE_ANY, RZ, emitter->q, p));
}

/* The load is made twice, and the first is timed. Nothing earlier may be ahead of it in a queue. */
static void measure_latency(Emitter *emitter, unsigned latency, unsigned spare) {
    const Program *program = emitter->all->probes->plan->graph->program;
    Word load;
    if (!emitter->all->trace->latency ||
        !sass_repeat_load(program->arch, &program->sites[emitter->probe->site].instruction,
                          &load)) {
        emit(emitter, sass_move(latency, ACCESS_NO_LATENCY));
        return;
    }
    assembler_settle(&emitter->assembler);
    writer_wait(emitter->assembler.writer, (1U << SCOREBOARDS) - 1);
    emit(emitter, sass_read_cycles(spare, false));
    emit_if(emitter, emitter->on, load);
    assembler_settle(&emitter->assembler);
    emit(emitter, sass_read_cycles(latency, false));
    emit(emitter, sass_subtract(latency, latency, REGISTER(RZ), spare));
    Source most = IMMEDIATE((RING_MARK_32 - 1) >> LATENCY_SHIFT);
    emit(emitter, sass_compare(emitter->p, latency, IS_BELOW, most, PT));
    emit(emitter, sass_choose(latency, emitter->p, latency, most));
}

static void mark(Emitter *emitter, unsigned guard, unsigned word) {
    emit_if(emitter, guard, sass_combine(word, PT, IN_A | IN_B, word, IMMEDIATE(RING_MARK_32), RZ));
}

/* Sets `p` in the lanes whose unit comes before this offset in the record. */
static unsigned is_before(Emitter *emitter, unsigned unit, size_t offset) {
    emit(emitter, sass_compare(emitter->p, unit, IS_BELOW,
                               IMMEDIATE(offset / UNIT_BYTES << UNIT_SHIFT), PT));
    return emitter->p;
}

/* Leaves each lane's unit of the RingAccess in `value`. The address comes first, since every lane
 * must take part in passing it on; then the last unit, and the others from the top down. */
static void make_units(Emitter *emitter, unsigned lanes, unsigned stride, unsigned unit) {
    unsigned value = emitter->value, high = value + 1;
    emit(emitter, sass_highest_bit(value, lanes));
    emit(emitter, sass_from_lane(high, emitter->a + 1, value));
    emit(emitter, sass_from_lane(value, emitter->a, value));

    unsigned p = NOT(is_before(emitter, unit, offsetof(RingAccess, thread)));
    emit_if(emitter, p, sass_read_special(value, SR_THREAD));
    emit_if(emitter, p, sass_read_special(high, SR_SM_ID));
    emit_if(emitter, p, sass_multiply_add(high, unit, IMMEDIATE(1 << LATENCY_SHIFT), high));
    mark(emitter, p, high);

    p = is_before(emitter, unit, offsetof(RingAccess, address));
    emit_if(emitter, p, sass_read_special(value, (SpecialRegister)(SR_BLOCK_X + 2)));
    emit_if(emitter, p, sass_read_special(high, (SpecialRegister)(SR_BLOCK_X + 1)));
    emit_if(emitter, p, sass_multiply_add(high, value, IMMEDIATE(1 << 16), high));
    emit_if(emitter, p, sass_read_special(value, SR_BLOCK_X));
    mark(emitter, p, value);

    p = is_before(emitter, unit, offsetof(RingAccess, block_x));
    emit_if(emitter, p, sass_copy(value, REGISTER(lanes)));
    emit_if(emitter, p, sass_copy(high, REGISTER(stride)));

    p = is_before(emitter, unit, offsetof(RingAccess, mask));
    emit_if(emitter, p, sass_read_timer(value));

    Space space = emitter->operand->space;
    uint32_t what = (space ? space - SPACE_GLOBAL : ACCESS_UNSEEN) << 2 | emitter->probe->number
                                                                              << 4;
    p = is_before(emitter, unit, offsetof(RingAccess, time_ns));
    load_ticket(emitter, p, SCOPE_NONE);
    emit_if(emitter, p, sass_move(value, what | RING_LISTED));
    emit_if(emitter, p, sass_choose(value, emitter->q, value, IMMEDIATE(what | RING_STRIDED)));
}

/* Moves each lane on by as many units as `lanes` holds. */
static void pass_units(Emitter *emitter, unsigned unit, unsigned lanes) {
    emit(emitter, sass_count_bits(lanes, lanes));
    emit(emitter, sass_add_product_to_pair(emitter->place, lanes, UNIT_BYTES));
    emit(emitter, sass_multiply_add(unit, lanes, IMMEDIATE(1 << UNIT_SHIFT), unit));
}

/* The bus carries a limited number of writes, whatever their size. So the active lanes make a unit
 * each and send them in one, in several rounds only if they are too few. */
static void send_access(Emitter *emitter, unsigned lanes, unsigned stride, unsigned unit) {
    unsigned value = emitter->value;
    measure_latency(emitter, unit, value);
    mark(emitter, PT, emitter->a + 1);
    emit(emitter, sass_read_special(value, SR_LOWER_LANES));
    emit(emitter, sass_vote(VOTE_ANY, value + 1, PT, PT));
    emit(emitter, sass_logic(value, PT, LOGIC_AND, value, value + 1));
    pass_units(emitter, unit, value);
    uint32_t round = assembler_label(&emitter->assembler);
    make_units(emitter, lanes, stride, unit);
    emit_if(emitter, is_before(emitter, unit, sizeof(RingAccess)),
            sass_send_pair(emitter->place, 0, value));
    emit(emitter, sass_vote(VOTE_ANY, value, PT, PT));
    pass_units(emitter, unit, value);
    emit_any(emitter, is_before(emitter, unit, sizeof(RingAccess)));
    writer_aim(emitter->assembler.writer, emit_branch(emitter, emitter->p), round);

    uint32_t strided = emit_branch(emitter, NOT(emitter->q));
    emit(emitter, sass_shift_right(value, unit, IMMEDIATE(UNIT_SHIFT), false));
    emit(emitter, sass_multiply_add_pair(emitter->place, value, IMMEDIATE(-UNIT_BYTES),
                                         emitter->place, true));
    send_by_lane(emitter, emitter->on, lanes, sizeof(RingAccess));
    emit_landing(emitter, strided);
}

void record_detour(Emitter *emitter) {
    unsigned lanes = emitter->x, stride = lanes + 1, began = emitter->y, position = began + 1;
    unsigned value = emitter->value;
    emit(emitter, sass_read_cycles(began, false));
    load_ticket(emitter, PT, SCOPE_NONE);
    exit_without_ticket(emitter);
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->on));
    load_address(emitter);
    elect_highest(emitter, lanes, position);
    find_stride(emitter, lanes, position, stride);
    emit(emitter, sass_count_bits(position, lanes));
    emit(emitter, sass_choose(position, emitter->q, position, REGISTER(RZ)));
    emit(emitter, sass_add(position, position, IMMEDIATE(RING_ACCESS_UNITS), RZ));
    reserve(emitter, position, lanes);
    send_access(emitter, lanes, stride, position);

    emit_row(emitter);
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, PT));
    emit(emitter, sass_count_bits(lanes, lanes));
    emit(emitter, sass_read_cycles(position, false));
    emit(emitter, sass_subtract(position, position, REGISTER(RZ), began));
    emit(emitter, sass_multiply_add_pair(value, position, REGISTER(lanes), RZ, false));
    emit_ring_count(emitter, RING_COUNTER_PROBE_CYCLES);
}

static void invert_if_start(Emitter *emitter, unsigned pair) {
    for (unsigned i = 0; emitter->probe->question == ASK_START && i < 2; i++)
        emit(emitter, sass_logic(pair + i, PT, LOGIC_NOT_A, pair + i, RZ));
}

/* Each thread takes the cycle counter off as it starts, and adds it as it exits. */
void lifetime_detour(Emitter *emitter) {
    unsigned a = emitter->a, value = emitter->value, lanes = emitter->x;
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->on));
    elect_highest(emitter, lanes, value);
    emit(emitter, sass_count_bits(lanes, lanes));
    emit_row(emitter);
    emit(emitter, sass_read_cycles(a, true));
    invert_if_start(emitter, a);
    emit(emitter, sass_multiply_add_pair(value, a, REGISTER(lanes), RZ, false));
    emit(emitter, sass_multiply_add(value + 1, a + 1, REGISTER(lanes), value + 1));
    emit_ring_count(emitter, RING_COUNTER_THREAD_CYCLES);
    load_first_row(emitter, PT, emitter->x);
    emit(emitter, sass_read_timer(a));
    invert_if_start(emitter, a);
    unsigned counter =
        emitter->probe->question == ASK_START ? RING_COUNTER_START : RING_COUNTER_END;
    emit_if(emitter, emitter->leader,
            sass_raise_in_memory(emitter->x, ring_counter_offset(emitter, counter), a));
}
