#include "rewrite/stamps.h"

#include "sass/build.h"

#define LINE_WORDS 8

/* Nothing is live yet, and every kernel may have this many registers. */
enum {
    TIME = 2,
    ADDRESS = START_STAMP_LAST_PAIR,
    OTHER_BLOCK = 0
};

/* A short loop runs some percent faster or slower when it moves within the instruction cache's
 * lines, so what comes before one fills whole lines. */
static void pad_to_lines(Writer *writer, uint32_t start, unsigned words_to_come) {
    while ((writer_position(writer) + words_to_come - start) % LINE_WORDS && !writer->words.failed)
        writer_put(writer, sass_nop(), STALL_NONE);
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
    pad_to_lines(writer, 0, placement->uniform ? 4 : 2);
    writer_wait(writer, 1);
    writer_put(writer, sass_any_nonzero(OTHER_BLOCK, block[0], block[1], block[2]),
               placement->uniform ? STALL_NONE : STALL_PREDICATE);
    if (placement->uniform) {
        writer_wait(writer, 2);
        writer_put(writer, sass_uniform_and(sm, sm, STAMP_ROWS - 1), STALL_UNIFORM);
        writer_put(writer, sass_uniform_multiply_add(row, sm, STAMP_ROW_BYTES, row), STALL_UNIFORM);
    }
    return writer_put_branch(writer, OTHER_BLOCK + PREDICATE_NOT);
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
    if (!probes->placement->uniform) {
        writer_put_load(writer, sass_guarded(guard, sass_read_special(time, SR_SM_ID)), scoreboard);
        writer_put_load(
            writer,
            sass_guarded(guard, sass_load_parameter_pair(address, probes->table.parameter_offset)),
            scoreboard);
        writer_wait(writer, 1U << scoreboard);
        writer_put(writer, sass_guarded(guard, sass_and(time, time, STAMP_ROWS - 1)),
                   STALL_REGISTER);
        writer_put(writer,
                   sass_guarded(guard, sass_add_product_to_pair(address, time, STAMP_ROW_BYTES)),
                   STALL_REGISTER);
        store = sass_store_pair(address, 0, time);
    }
    writer_put(writer, sass_guarded(guard, sass_read_timer(time)), STALL_TIMER);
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
