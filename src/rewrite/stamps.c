#include "rewrite/stamps.h"

#include "rewrite/parameters.h"
#include "sass/operations.h"

#define LINE_WORDS 8
#define SM_PAIR_BITS (2 * (STAMP_ROWS - 1))
#define ODD_SM_OFFSET 16
#define WARP_TIME_OFFSET 8

/* Nothing is live yet, and every kernel may have this many registers. */
enum {
    TIME = 2,
    ADDRESS = START_STAMP_LAST_PAIR,
    MASK = ADDRESS + 2,
    OTHER_BLOCK = 0,
    UNTIMED_BLOCK = 1,
    FIRST_LANE = 1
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
    if (probes->residence)
        writer_put(writer, sass_uniform_and(odd, sm, 1), STALL_NONE);
    writer_put(writer, sass_uniform_and(sm, sm, probes->residence ? SM_PAIR_BITS : STAMP_ROWS - 1),
               STALL_UNIFORM);
    writer_put(writer,
               sass_uniform_multiply_add(row, sm, STAMP_ROW_BYTES >> probes->residence, row),
               STALL_UNIFORM);
    if (probes->residence)
        writer_put(writer, sass_uniform_multiply_add(row, odd, ODD_SM_OFFSET, row), STALL_NONE);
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

static void read_block(Writer *writer, unsigned guard, const unsigned block[3],
                       unsigned scoreboard) {
    for (unsigned axis = 0; axis < 3; axis++)
        writer_put_load(writer,
                        sass_guarded(guard, sass_read_special(
                                                block[axis], (SpecialRegister)(SR_BLOCK_X + axis))),
                        scoreboard);
}

static Word load_mask(const Probes *probes, unsigned to) {
    return sass_load_parameter(to, probes->table.parameter_offset +
                                       offsetof(AddedParameter, untimed_blocks));
}

/* Narrows `chosen` to the warp's first lane. Takes `lane` where `guard` holds. */
static void choose_first_lane(Writer *writer, unsigned guard, unsigned chosen, unsigned lane,
                              unsigned scoreboard) {
    writer_put_load(writer, sass_guarded(guard, sass_read_special(lane, SR_LANE)), scoreboard);
    writer_wait(writer, 1U << scoreboard);
    writer_put(writer, sass_compare(chosen, lane, IS_EQUAL, REGISTER(RZ), chosen), STALL_PREDICATE);
}

static void finish_store(Writer *writer, Word store, unsigned scoreboard) {
    writer_put_store(writer, store, scoreboard);
    writer_wait(writer, 1U << scoreboard);
}

/* For residence, the branch is also taken by the blocks that time their warps. What is not 0 in
 * the others stays in a uniform register. */
uint32_t stamps_write_start_test(const Probes *probes, Writer *writer) {
    const Placement *placement = probes->placement;
    unsigned row = placement->row, sm = placement->temporary;
    const unsigned block[] = {0, ADDRESS, ADDRESS + 1};
    bool times = times_warps(probes);
    /* Read first of all: the first block's next instructions may miss in the cache. */
    writer_put(writer, sass_read_timer(TIME), STALL_SCOREBOARD);
    if (placement->uniform)
        writer_put_load(writer, sass_uniform_read_special(sm, SR_SM_ID), 1);
    read_block(writer, PT, block, 0);
    if (times)
        writer_put_load(writer, load_mask(probes, MASK), 0);
    if (placement->uniform)
        writer_put(writer, sass_uniform_load_parameter_pair(row, probes->table.parameter_offset),
                   STALL_NONE);
    pad_to_lines(writer, 0,
                 2 + 2 * times + (placement->uniform ? 2 + 2 * probes->residence + times : 0));
    writer_wait(writer, 1);
    writer_put(writer, sass_any_nonzero(OTHER_BLOCK, block[0], block[1], block[2]),
               placement->uniform || times ? STALL_NONE : STALL_PREDICATE);
    if (times) {
        writer_put(writer, sass_add(0, block[0], REGISTER(block[1]), block[2]), STALL_REGISTER);
        writer_put(writer, sass_logic(0, UNTIMED_BLOCK, LOGIC_AND, 0, MASK),
                   placement->uniform ? STALL_NONE : STALL_PREDICATE);
    }
    if (placement->uniform) {
        writer_wait(writer, 2);
        find_uniform_row(probes, writer);
    }
    if (placement->uniform && times)
        writer_put(writer, sass_to_uniform(sm, 0), STALL_SCOREBOARD);
    return writer_put_branch(writer, (times ? UNTIMED_BLOCK : OTHER_BLOCK) + PREDICATE_NOT);
}

/* With its bits inverted, the time is taken off, and a nanosecond more. The stack pointer's pair is
 * still free. */
static void write_arrival(const Probes *probes, Writer *writer) {
    writer_put(writer, sass_compare(FIRST_LANE, RZ, IS_EQUAL, REGISTER(RZ), PT), STALL_PREDICATE);
    choose_first_lane(writer, PT, FIRST_LANE, 0, 0);
    if (!probes->placement->uniform)
        find_row(probes, writer, PT, ADDRESS, 0, 0);
    writer_put(writer, sass_logic(TIME, PT, LOGIC_NOT_A, TIME, RZ), STALL_NONE);
    writer_put(writer, sass_logic(TIME + 1, PT, LOGIC_NOT_A, TIME + 1, RZ), STALL_TO_MEMORY);
    finish_store(writer, sass_guarded(FIRST_LANE, add_warp_time(probes, ADDRESS, TIME)), 0);
}

void stamps_write_start(const Probes *probes, uint32_t test, Writer *writer) {
    bool times = times_warps(probes);
    writer_aim(writer, test, writer_position(writer));
    writer_put_load(writer, sass_load_parameter_pair(ADDRESS, probes->table.parameter_offset), 0);
    writer_wait(writer, 1);
    finish_store(writer,
                 sass_guarded(times ? OTHER_BLOCK + PREDICATE_NOT : PT,
                              sass_store_pair(ADDRESS, STAMP_ROWS * STAMP_ROW_BYTES, TIME)),
                 0);
    if (times)
        write_arrival(probes, writer);
    writer_aim(writer, writer_put_branch(writer, PT), test + 1);
}

static bool precedes_loop(const Graph *graph, uint32_t site) {
    for (uint32_t i = graph->segment_of[site] + 1; i < graph->segment_count; i++)
        if (graph->segments[i].loop_depth)
            return true;
    return false;
}

/* Sets the scratch predicate where `guard` holds in a block that times its warps. Without uniform
 * registers, only in the first lane. */
static void test_block(const Probes *probes, const Scratch *scratch, unsigned guard,
                       Writer *writer) {
    unsigned sum = scratch->pairs[PAIR_VALUE], mask = scratch->pairs[PAIR_ADDRESS];
    if (probes->placement->uniform) {
        writer_put(writer,
                   sass_compare(scratch->predicate, RZ, IS_EQUAL,
                                UNIFORM_REGISTER(probes->placement->temporary), guard),
                   STALL_NONE);
        return;
    }
    read_block(writer, guard, (const unsigned[]){sum, sum + 1, mask + 1}, scratch->scoreboard);
    writer_put_load(writer, sass_guarded(guard, load_mask(probes, mask)), scratch->scoreboard);
    writer_wait(writer, 1U << scratch->scoreboard);
    writer_put(writer, sass_guarded(guard, sass_add(sum, sum, REGISTER(sum + 1), mask + 1)),
               STALL_REGISTER);
    writer_put(writer, sass_guarded(guard, sass_logic(sum, PT, LOGIC_AND, sum, mask)),
               STALL_REGISTER);
    writer_put(writer, sass_compare(scratch->predicate, sum, IS_EQUAL, REGISTER(RZ), guard),
               STALL_PREDICATE);
    choose_first_lane(writer, guard, scratch->predicate, sum, scratch->scoreboard);
}

/* With uniform registers, most warps only pass a branch that all their lanes take. */
static void write_departure(const Probes *probes, const Instruction *exit, const Scratch *scratch,
                            Writer *writer) {
    unsigned chosen = scratch->predicate, address = scratch->pairs[PAIR_ADDRESS];
    bool uniform = probes->placement->uniform;
    uint32_t skip = uniform ? writer_put_branch(writer, chosen + PREDICATE_NOT) : 0;
    writer_put(writer,
               sass_and_predicates(chosen, chosen, instruction_condition(exit),
                                   instruction_guard(exit), false),
               STALL_PREDICATE);
    if (uniform)
        choose_first_lane(writer, instruction_guard(exit), chosen, address, scratch->scoreboard);
    finish_store(writer,
                 sass_guarded(chosen, add_warp_time(probes, address, scratch->pairs[PAIR_VALUE])),
                 scratch->scoreboard);
    writer_put(writer, sass_nop(), STALL_NONE);
    if (uniform)
        writer_aim(writer, skip, writer_position(writer));
}

/* All under the exit's guard: it changes registers only in lanes that are about to leave. */
static void write_end(const Probes *probes, const EndStamp *stamp, Writer *writer) {
    const Instruction *exit = &probes->plan->graph->program->sites[stamp->site].instruction;
    const Scratch *scratch = &stamp->scratch;
    unsigned guard = instruction_guard(exit), scoreboard = scratch->scoreboard;
    unsigned time = scratch->pairs[PAIR_VALUE], address = scratch->pairs[PAIR_ADDRESS];
    bool times = times_warps(probes), uniform = probes->placement->uniform;
    if (scratch->lead_in)
        writer_put(writer, sass_nop(), scratch->lead_in);
    writer_wait(writer, stamp->wait | (unsigned)word_get(exit->word, FIELD_WAIT_MASK));
    Word store = sass_store_pair_at_uniform(probes->placement->row, time);
    if (times)
        test_block(probes, scratch, uniform ? PT : guard, writer);
    if (!uniform) {
        find_row(probes, writer, guard, address, time, scoreboard);
        store = sass_store_pair(address, 0, time);
    }
    writer_put(writer, sass_guarded(guard, sass_read_timer(time)), STALL_TIMER);
    if (instruction_condition(exit) == PT) {
        writer_put(writer, sass_guarded(guard, store), STALL_NONE);
    } else {
        /* A second predicate keeps some of these lanes, and they may soon reuse the registers. */
        finish_store(writer, sass_guarded(guard, store), scoreboard);
        writer_put(writer, sass_nop(), STALL_NONE);
    }
    if (times)
        write_departure(probes, exit, scratch, writer);
}

void stamps_write_end(const Probes *probes, const EndStamp *stamp, Writer *writer) {
    uint32_t start = writer_position(writer);
    write_end(probes, stamp, writer);
    if (precedes_loop(probes->plan->graph, stamp->site))
        pad_to_lines(writer, start, 0);
}
