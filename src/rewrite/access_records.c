/* The probes of a trace. */
#include "model/caches.h"
#include "rewrite/access_ring.h"
#include "wire/accesses.h"

#define WINDOW_BITS 0xffffffU /* the rest of a shared or local address names the window */
#define LATENCY_SHIFT 10
#define UNIT_SHIFT 26 /* a lane keeps the number of its unit above the latency */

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
    emit_ticket(emitter, p, SCOPE_NONE);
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
    emit_unit_of_each(emitter, emitter->on, lanes, sizeof(RingAccess));
    emit_landing(emitter, strided);
}

void record_detour(Emitter *emitter) {
    unsigned lanes = emitter->x, stride = lanes + 1, began = emitter->y, position = began + 1;
    unsigned value = emitter->value;
    emit(emitter, sass_read_cycles(began, false));
    emit_ticket(emitter, PT, SCOPE_NONE);
    emit_exit_without_ticket(emitter);
    emit(emitter, sass_vote(VOTE_ANY, lanes, PT, emitter->on));
    load_address(emitter);
    emit_highest_as_leader(emitter, lanes, position);
    find_stride(emitter, lanes, position, stride);
    emit(emitter, sass_count_bits(position, lanes));
    emit(emitter, sass_choose(position, emitter->q, position, REGISTER(RZ)));
    emit(emitter, sass_add(position, position, IMMEDIATE(RING_ACCESS_UNITS), RZ));
    emit_reservation(emitter, position, lanes);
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
    emit_highest_as_leader(emitter, lanes, value);
    emit(emitter, sass_count_bits(lanes, lanes));
    emit_row(emitter);
    emit(emitter, sass_read_cycles(a, true));
    invert_if_start(emitter, a);
    emit(emitter, sass_multiply_add_pair(value, a, REGISTER(lanes), RZ, false));
    emit(emitter, sass_multiply_add(value + 1, a + 1, REGISTER(lanes), value + 1));
    emit_ring_count(emitter, RING_COUNTER_THREAD_CYCLES);
    emit_first_row(emitter, PT, emitter->x);
    emit(emitter, sass_read_timer(a));
    invert_if_start(emitter, a);
    unsigned counter =
        emitter->probe->question == ASK_START ? RING_COUNTER_START : RING_COUNTER_END;
    emit_if(emitter, emitter->leader,
            sass_raise_in_memory(emitter->x, ring_counter_offset(emitter, counter), a));
}
