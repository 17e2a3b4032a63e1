#include "rewrite/stamps.h"

#include "rewrite/parameters.h"
#include "sass/operations.h"

#define LINE_WORDS 8
#define SM_PAIR_BITS (2 * (STAMP_ROWS - 1))
#define ODD_SM_OFFSET 16
#define WARP_TIME_OFFSET 8
#define SLOT_SHIFT 8

/* Nothing is live yet, and every kernel may have this many registers. */
enum {
    TIME = 2,
    ADDRESS = START_STAMP_LAST_PAIR,
    OTHER_BLOCK = 0,
    FIRST_LANE = 0
};

/* A short loop runs some percent faster or slower when it moves within the instruction cache's
 * lines, so what comes before one fills whole lines. */
static void pad_to_lines(Writer *writer, uint32_t start, unsigned words_to_come) {
    while ((writer_position(writer) + words_to_come - start) % LINE_WORDS && !writer->words.failed)
        writer_put(writer, sass_nop(), STALL_NONE);
}

/* Without a predicate to spare at each exit, the warps' column stays 0. */
static bool times_warps(const Probes *probes) {
    const Buffer *stamps = &probes->placement->end_stamps;
    for (size_t i = 0; probes->residence && i < BUFFER_COUNT(stamps, EndStamp); i++)
        if (BUFFER_ITEMS(stamps, EndStamp)[i].scratch.predicate == PT)
            return false;
    return probes->residence;
}

static void find_uniform_row(const Probes *probes, Writer *writer) {
    const Placement *placement = probes->placement;
    unsigned row = placement->row, sm = placement->temporary, odd = placement->one;
    if (probes->residence) {
        writer_put(writer, sass_uniform_and(odd, sm, 1), STALL_UNIFORM);
        writer_put(writer, sass_uniform_multiply_add(row, odd, ODD_SM_OFFSET, row), STALL_NONE);
    }
    writer_put(writer, sass_uniform_and(sm, sm, probes->residence ? SM_PAIR_BITS : STAMP_ROWS - 1),
               STALL_UNIFORM);
    writer_put(writer,
               sass_uniform_multiply_add(row, sm, STAMP_ROW_BYTES >> probes->residence, row),
               STALL_UNIFORM);
}

/* Takes the pair `sm` as well. */
static void find_row(const Probes *probes, Writer *writer, unsigned guard, unsigned address,
                     unsigned sm, unsigned scoreboard) {
    writer_put_load(writer, sass_guarded(guard, sass_read_special(sm, SR_SM_ID)), scoreboard);
    writer_put_load(
        writer,
        sass_guarded(guard, sass_load_parameter_pair(address, probes->table.parameter_offset)),
        scoreboard);
    writer_wait(writer, 1U << scoreboard);
    if (probes->residence) {
        writer_put(writer, sass_guarded(guard, sass_and(sm + 1, sm, 1)), STALL_REGISTER);
        writer_put(writer,
                   sass_guarded(guard, sass_add_product_to_pair(address, sm + 1, ODD_SM_OFFSET)),
                   STALL_NONE);
    }
    writer_put(
        writer,
        sass_guarded(guard, sass_and(sm, sm, probes->residence ? SM_PAIR_BITS : STAMP_ROWS - 1)),
        STALL_REGISTER);
    writer_put(writer,
               sass_guarded(guard, sass_add_product_to_pair(address, sm,
                                                            STAMP_ROW_BYTES >> probes->residence)),
               STALL_REGISTER);
}

static Word add_warp_time(const Probes *probes, unsigned address, unsigned time) {
    return probes->placement->uniform
               ? sass_add_to_memory_at_uniform(probes->placement->row, WARP_TIME_OFFSET, time)
               : sass_add_to_memory(address, WARP_TIME_OFFSET, time);
}

/* Sets `chosen` in the first lane of a warp that times itself, if `guard` holds there. Takes both
 * pairs. */
static void choose_lane(const Probes *probes, Writer *writer, unsigned guard, unsigned chosen,
                        const uint8_t pairs[2], unsigned scoreboard) {
    unsigned slot = pairs[0], sm = slot + 1, lane = pairs[1], mask = lane + 1;
    const Word reads[] = {sass_read_special(slot, SR_PLACE), sass_read_special(sm, SR_SM_ID),
                          sass_read_special(lane, SR_LANE),
                          sass_load_parameter(mask, probes->table.parameter_offset +
                                                        offsetof(AddedParameter, untimed_slots))};
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        writer_put_load(writer, sass_guarded(guard, reads[i]), scoreboard);
    writer_wait(writer, 1U << scoreboard);
    const Word steps[] = {sass_shift_right(slot, slot, IMMEDIATE(SLOT_SHIFT), false),
                          sass_add(slot, slot, REGISTER(sm), RZ),
                          sass_combine(slot, PT, (IN_A & IN_B) | IN_C, slot, REGISTER(mask), lane)};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        writer_put(writer, sass_guarded(guard, steps[i]), STALL_REGISTER);
    writer_put(writer, sass_compare(chosen, slot, IS_EQUAL, REGISTER(RZ), guard), STALL_PREDICATE);
}

/* With its bits inverted, the time is taken off, and a nanosecond more. The stack pointer's pair
 * is still free. */
static void write_arrival(const Probes *probes, Writer *writer) {
    uint32_t start = writer_position(writer);
    choose_lane(probes, writer, PT, FIRST_LANE, (const uint8_t[]){0, ADDRESS}, 0);
    if (!probes->placement->uniform)
        find_row(probes, writer, PT, ADDRESS, 0, 0);
    writer_put(writer, sass_logic(TIME, PT, LOGIC_NOT_A, TIME, RZ), STALL_NONE);
    writer_put(writer, sass_logic(TIME + 1, PT, LOGIC_NOT_A, TIME + 1, RZ), STALL_TO_MEMORY);
    writer_put_store(writer, sass_guarded(FIRST_LANE, add_warp_time(probes, ADDRESS, TIME)), 0);
    writer_wait(writer, 1);
    writer_put(writer, sass_nop(), STALL_NONE);
    pad_to_lines(writer, start, 0);
}

uint32_t stamps_write_start_test(const Probes *probes, Writer *writer) {
    const Placement *placement = probes->placement;
    unsigned row = placement->row, sm = placement->temporary;
    const unsigned block[] = {0, ADDRESS, ADDRESS + 1};
    /* Read first of all: the first block's next instructions may miss in the cache. */
    writer_put(writer, sass_read_timer(TIME), STALL_SCOREBOARD);
    if (placement->uniform)
        writer_put_load(writer, sass_uniform_read_special(sm, SR_SM_ID), 1);
    for (unsigned axis = 0; axis < 3; axis++)
        writer_put_load(writer,
                        sass_read_special(block[axis], (SpecialRegister)(SR_BLOCK_X + axis)), 0);
    if (placement->uniform)
        writer_put(writer, sass_uniform_load_parameter_pair(row, probes->table.parameter_offset),
                   STALL_NONE);
    pad_to_lines(writer, 0, placement->uniform ? 4 + 2 * probes->residence : 2);
    writer_wait(writer, 1);
    writer_put(writer, sass_any_nonzero(OTHER_BLOCK, block[0], block[1], block[2]),
               placement->uniform ? STALL_NONE : STALL_PREDICATE);
    if (placement->uniform) {
        writer_wait(writer, 2);
        find_uniform_row(probes, writer);
    }
    uint32_t test = writer_put_branch(writer, OTHER_BLOCK + PREDICATE_NOT);
    if (times_warps(probes))
        write_arrival(probes, writer);
    return test;
}

void stamps_write_start(const Probes *probes, uint32_t test, Writer *writer) {
    writer_aim(writer, test, writer_position(writer));
    writer_put_load(writer, sass_load_parameter_pair(ADDRESS, probes->table.parameter_offset), 0);
    writer_wait(writer, 1);
    writer_put_store(writer, sass_store_pair(ADDRESS, STAMP_ROWS * STAMP_ROW_BYTES, TIME), 0);
    writer_wait(writer, 1);
    writer_aim(writer, writer_put_branch(writer, PT), test + 1);
}

static bool precedes_loop(const Graph *graph, uint32_t site) {
    for (uint32_t i = graph->segment_of[site] + 1; i < graph->segment_count; i++)
        if (graph->segments[i].loop_depth)
            return true;
    return false;
}

/* All under the exit's guard: it changes registers only in lanes that are about to leave. */
static void write_end(const Probes *probes, const EndStamp *stamp, Writer *writer) {
    const Instruction *exit = &probes->plan->graph->program->sites[stamp->site].instruction;
    const Scratch *scratch = &stamp->scratch;
    unsigned guard = instruction_guard(exit), scoreboard = scratch->scoreboard;
    unsigned time = scratch->pairs[PAIR_VALUE], address = scratch->pairs[PAIR_ADDRESS];
    if (scratch->lead_in)
        writer_put(writer, sass_nop(), scratch->lead_in);
    writer_wait(writer, stamp->wait | (unsigned)word_get(exit->word, FIELD_WAIT_MASK));
    Word store = sass_store_pair_at_uniform(probes->placement->row, time);
    bool adds = times_warps(probes);
    if (adds)
        choose_lane(probes, writer, guard, scratch->predicate, scratch->pairs, scoreboard);
    if (adds && instruction_condition(exit) != PT)
        writer_put(writer,
                   sass_and_predicates(scratch->predicate, scratch->predicate,
                                       instruction_condition(exit), PT, false),
                   STALL_SCOREBOARD);
    if (!probes->placement->uniform) {
        find_row(probes, writer, guard, address, time, scoreboard);
        store = sass_store_pair(address, 0, time);
    }
    writer_put(writer, sass_guarded(guard, sass_read_timer(time)), STALL_TIMER);
    /* The store after it reads its sources later, and so vouches for it. */
    if (adds)
        writer_put(writer, sass_guarded(scratch->predicate, add_warp_time(probes, address, time)),
                   STALL_NONE);
    if (instruction_condition(exit) == PT) {
        writer_put(writer, sass_guarded(guard, store), STALL_NONE);
        return;
    }
    /* A second predicate keeps some of these lanes, and they may soon reuse the registers. */
    writer_put_store(writer, sass_guarded(guard, store), scoreboard);
    writer_wait(writer, 1U << scoreboard);
    writer_put(writer, sass_nop(), STALL_NONE);
}

void stamps_write_end(const Probes *probes, const EndStamp *stamp, Writer *writer) {
    uint32_t start = writer_position(writer);
    write_end(probes, stamp, writer);
    if (precedes_loop(probes->plan->graph, stamp->site))
        pad_to_lines(writer, start, 0);
}
