/* No probe makes a warp diverge: its branches depend on a vote, so the program's own convergence,
 * and what the compiler assumed about it, stay as they were. */
#include "rewrite/probes.h"

#include "sass/operations.h"

typedef struct {
    const Probes *probes;
    Writer *writer;
    const Probe *probe;
    const Counter *counter;
    const Site *site;
    unsigned value, predicate, scoreboard;
    bool tested; /* it is only reached if it has something to add */
} Emitter;

static uint32_t counter_offset(const Probe *probe) {
    return probe->counter * (uint32_t)sizeof(uint64_t);
}

void probes_write_prologue(const Probes *probes, Writer *writer) {
    const Placement *placement = probes->placement;
    if (placement->sm) {
        writer_put_load(writer, sass_uniform_read_special(placement->sm, SR_SM_ID), 0);
        writer_wait(writer, 1);
        writer_put(writer,
                   sass_uniform_and(placement->sm, placement->sm, probes->table.row_count - 1),
                   STALL_UNIFORM_TO_VECTOR);
    }
    if (!placement->uniform)
        return;
    unsigned row = placement->row, sm = placement->temporary;
    writer_put_load(writer, sass_uniform_read_special(sm, SR_SM_ID), 0);
    writer_put(writer, sass_uniform_load_parameter_pair(row, probes->table.parameter_offset),
               STALL_NONE);
    increments_write_prologue(placement, writer);
    writer_wait(writer, 1);
    writer_put(writer, sass_uniform_and(sm, sm, probes->table.row_count - 1), STALL_UNIFORM);
    writer_put(writer, sass_uniform_multiply_add(row, sm, probes->table.row_bytes, row),
               STALL_UNIFORM_TO_VECTOR);
}

/* Puts an instruction of unknown latency, whose result the next instruction needs. */
static void put_and_wait(const Emitter *emitter, Word word) {
    writer_put_load(emitter->writer, word, emitter->scoreboard);
    writer_wait(emitter->writer, 1U << emitter->scoreboard);
}

static int spill_offset(int pair_kind) {
    return -8 * (pair_kind + 1);
}

static void save_registers(const Emitter *emitter) {
    const Scratch *scratch = &emitter->probe->scratch;
    Writer *writer = emitter->writer;
    if (!emitter->probe->saves)
        return;
    for (int left = scratch->lead_in; left > 0; left -= MAX_STALL)
        writer_put(writer, sass_nop(), left < MAX_STALL ? (unsigned)left : MAX_STALL);
    if (scratch->spilled) {
        writer_wait(writer, ALL_SCOREBOARDS);
        for (int i = 0; i < PAIR_KINDS; i++)
            if (scratch->spilled >> i & 1)
                writer_put_store(writer,
                                 sass_store_pair_on_stack(spill_offset(i), scratch->pairs[i]),
                                 emitter->scoreboard);
        writer_wait(writer, 1U << emitter->scoreboard);
    }
    if (scratch->pairs[PAIR_SAVED_PREDICATE] != RZ)
        writer_put(writer,
                   sass_save_predicate(scratch->pairs[PAIR_SAVED_PREDICATE], scratch->predicate),
                   STALL_NONE);
}

static void restore_predicate(const Emitter *emitter) {
    const Scratch *scratch = &emitter->probe->scratch;
    if (!emitter->probe->restores || scratch->pairs[PAIR_SAVED_PREDICATE] == RZ)
        return;
    writer_wait(emitter->writer, scratch->restore_wait);
    writer_put(emitter->writer,
               sass_restore_predicate(scratch->predicate, scratch->pairs[PAIR_SAVED_PREDICATE]),
               STALL_PREDICATE);
}

static void restore_registers(const Emitter *emitter) {
    const Scratch *scratch = &emitter->probe->scratch;
    Writer *writer = emitter->writer;
    if (!emitter->probe->restores || !scratch->spilled)
        return;
    for (int i = 0; i < PAIR_KINDS; i++)
        if (scratch->spilled >> i & 1)
            writer_put_load(writer, sass_load_pair_from_stack(scratch->pairs[i], spill_offset(i)),
                            emitter->scoreboard);
    writer_wait(writer, 1U << emitter->scoreboard);
    writer_put(writer, sass_nop(), STALL_SCOREBOARD);
}

/* Lanes that fall through get a target that no instruction can have. */
static unsigned compare_targets(const Emitter *emitter, Test test) {
    Writer *writer = emitter->writer;
    unsigned same = emitter->value, others = emitter->value + 1, predicate = emitter->predicate;
    unsigned target = (unsigned)word_get(emitter->site->instruction.word, FIELD_SOURCE_A);
    writer_put(writer, sass_select(same, predicate, target, 1), STALL_TO_MEMORY);
    put_and_wait(emitter, sass_match(same, same));
    if (test == TEST_FIRST_WITH_TARGET) {
        put_and_wait(emitter, sass_read_special(others, SR_LOWER_LANES));
        writer_put(writer, sass_logic(RZ, predicate, LOGIC_AND, same, others), STALL_PREDICATE);
        return predicate + PREDICATE_NOT;
    }
    writer_put(writer, sass_vote(VOTE_ANY, others, PT, PT), STALL_REGISTER);
    writer_put(writer, sass_logic(RZ, predicate, LOGIC_XOR, same, others), STALL_PREDICATE);
    return predicate;
}

/* Returns the predicate that holds where the counter's condition does. */
static unsigned evaluate_condition(const Emitter *emitter) {
    Condition condition = emitter->counter->condition;
    if (!probe_needs_predicate(emitter->probe, emitter->counter))
        return condition.guard;
    const Instruction *instruction = &emitter->site->instruction;
    unsigned in_window = PT;
    if (condition.test >= TEST_GLOBAL && condition.test <= TEST_SHARED) {
        in_window = emitter->predicate;
        MemoryOperand operands[MAX_MEMORY_OPERANDS];
        sass_memory_operands(emitter->writer->arch, instruction, operands);
        put_and_wait(emitter,
                     sass_query_address(in_window, (AddressWindow)(condition.test - TEST_GLOBAL),
                                        operands[0].address));
    }
    writer_put(emitter->writer,
               sass_and_predicates(emitter->predicate, in_window, condition.second, condition.guard,
                                   condition.uniform_guard),
               STALL_PREDICATE);
    return condition.test >= TEST_FIRST_WITH_TARGET ? compare_targets(emitter, condition.test)
                                                    : emitter->predicate;
}

/* Leaves the amount on its way to the value register. Returns the branch, if any, that is taken
 * when there is nothing to add. */
static uint32_t find_amount(const Emitter *emitter, unsigned condition) {
    Writer *writer = emitter->writer;
    CountKind kind = emitter->counter->kind;
    unsigned value = emitter->value, some = emitter->predicate, negation = 0;
    if (kind == COUNT_ABSENT) {
        writer_put(writer, sass_vote(VOTE_ANY, value, PT, PT), STALL_REGISTER);
        writer_put(writer, sass_logic(value, some, LOGIC_NOT_A, value, RZ), STALL_PREDICATE);
    } else if (emitter->tested) {
        if (kind <= COUNT_FAILED)
            writer_put(writer, sass_vote(VOTE_ANY, value, PT, condition), STALL_TO_MEMORY);
    } else if (kind != COUNT_WARPS) {
        VoteMode mode = vote_for(kind, &negation);
        writer_put(writer, sass_vote(mode, value, some, condition), STALL_PREDICATE);
    }
    uint32_t skip = NO_BRANCH;
    if (kind != COUNT_WARPS && !emitter->tested && !(emitter->site->marks & SITE_IN_COLLECTIVE))
        skip = writer_put_branch(writer, (some + negation) ^ PREDICATE_NOT);
    if (kind == COUNT_WARPS || kind > COUNT_FAILED)
        writer_put(writer, sass_move(value, 1), STALL_NONE);
    else
        writer_put_load(writer, sass_count_bits(value, value), emitter->scoreboard);
    return skip;
}

static Word prepare_uniform_addition(const Emitter *emitter) {
    writer_put(emitter->writer, sass_move(emitter->value + 1, 0), STALL_NONE);
    writer_put(emitter->writer, sass_elect(emitter->predicate), STALL_PREDICATE);
    return sass_guarded(emitter->predicate, sass_add_to_memory_at_uniform(
                                                emitter->probes->placement->row,
                                                counter_offset(emitter->probe), emitter->value));
}

/* The address is worked out while the election takes its time. */
static Word prepare_quick_addition(const Emitter *emitter) {
    const CounterTable *table = &emitter->probes->table;
    Writer *writer = emitter->writer;
    unsigned address = emitter->probe->scratch.pairs[PAIR_ADDRESS];
    unsigned sm = emitter->probes->placement->sm;
    if (!sm)
        writer_put_load(writer, sass_read_special(address, SR_SM_ID), emitter->scoreboard);
    writer_put(writer, sass_elect(emitter->predicate), STALL_NONE);
    writer_put(writer, sass_move(emitter->value + 1, 0), STALL_NONE);
    writer_put(writer, sass_move(address + 1, table->row_bytes), STALL_NONE);
    if (!sm)
        writer_wait(writer, 1U << emitter->scoreboard);
    writer_put(writer,
               sm ? sass_copy(address, UNIFORM_REGISTER(sm))
                  : sass_and(address, address, table->row_count - 1),
               STALL_REGISTER);
    writer_put(
        writer,
        sass_add_product_to_parameter(address, address, address + 1, table->parameter_offset),
        STALL_TO_MEMORY);
    return sass_guarded(
        emitter->predicate,
        sass_add_to_memory(address, counter_offset(emitter->probe), emitter->value));
}

/* The lowest active lane adds, at an address that is worked out afresh. */
static Word prepare_plain_addition(const Emitter *emitter) {
    const CounterTable *table = &emitter->probes->table;
    Writer *writer = emitter->writer;
    unsigned address = emitter->probe->scratch.pairs[PAIR_ADDRESS], sm = emitter->value + 1;
    writer_put(writer, sass_vote(VOTE_ANY, address, PT, PT), STALL_REGISTER);
    writer_put_load(writer, sass_read_special(address + 1, SR_LOWER_LANES), emitter->scoreboard);
    put_and_wait(emitter, sass_read_special(sm, SR_SM_ID));
    writer_put(writer, sass_logic(RZ, emitter->predicate, LOGIC_AND, address, address + 1),
               STALL_NONE);
    writer_put(writer, sass_and(sm, sm, table->row_count - 1), STALL_REGISTER);
    put_and_wait(emitter, sass_load_parameter_pair(address, table->parameter_offset));
    writer_put(writer, sass_add_product_to_pair(address, sm, table->row_bytes), STALL_SCOREBOARD);
    writer_put(writer, sass_move(sm, 0), STALL_TO_MEMORY);
    return sass_guarded(
        emitter->predicate + PREDICATE_NOT,
        sass_add_to_memory(address, counter_offset(emitter->probe), emitter->value));
}

static void count_in_memory(const Emitter *emitter, unsigned condition) {
    Writer *writer = emitter->writer;
    uint32_t skip = find_amount(emitter, condition);
    const Placement *placement = emitter->probes->placement;
    Word addition = placement->uniform ? prepare_uniform_addition(emitter)
                    : placement->quick ? prepare_quick_addition(emitter)
                                       : prepare_plain_addition(emitter);
    writer_wait(writer, 1U << emitter->scoreboard);
    writer_put_store(writer, addition, emitter->scoreboard);
    /* The atomic reads its guard at once, and its registers while that is being put back. */
    if (skip == NO_BRANCH)
        restore_predicate(emitter);
    writer_wait(writer, 1U << emitter->scoreboard);
    writer_put(writer, sass_nop(), STALL_NONE);
    if (skip != NO_BRANCH) {
        writer_aim(writer, skip, writer_position(writer));
        restore_predicate(emitter);
    }
}

static Emitter emitter_for(const Probes *probes, const Probe *probe, Writer *writer) {
    return (Emitter){.probes = probes,
                     .writer = writer,
                     .probe = probe,
                     .counter = &BUFFER_ITEMS(&probes->plan->counters, Counter)[probe->counter],
                     .site = &probes->plan->graph->program->sites[probe->site],
                     .value = probe->scratch.pairs[PAIR_VALUE],
                     .predicate = probe->scratch.predicate,
                     .scoreboard = probe->scratch.scoreboard};
}

/* One branch tells that such a probe has nothing to add, which spares it a vote. */
static uint32_t write_test(const Emitter *emitter) {
    CountKind kind = emitter->counter->kind;
    Condition condition = emitter->counter->condition;
    unsigned adds =
        condition.guard ^ (kind == COUNT_FAILED || kind == COUNT_NONE ? PREDICATE_NOT : 0);
    if (!condition.uniform_guard)
        return writer_put_warp_branch(emitter->writer, kind == COUNT_NONE ? VOTE_ALL : VOTE_ANY,
                                      adds);
    writer_put(emitter->writer, sass_uniform_branch(adds), STALL_BRANCH);
    return writer_position(emitter->writer) - 1;
}

uint32_t probes_write(const Probes *probes, const Probe *probe, Increments *increments) {
    Emitter emitter = emitter_for(probes, probe, increments->writer);
    Condition condition = emitter.counter->condition;
    bool needs_predicate = probe_needs_predicate(probe, emitter.counter);
    if (!probe->resident || needs_predicate)
        increments_finish(increments);
    if (condition.guard != PT || condition_is_compound(condition))
        writer_wait(emitter.writer,
                    (unsigned)word_get(emitter.site->instruction.word, FIELD_WAIT_MASK));
    if (probe->detours)
        return write_test(&emitter);
    save_registers(&emitter);
    unsigned holds = evaluate_condition(&emitter);
    if (emitter.counter->kind == COUNT_FAILED)
        holds ^= PREDICATE_NOT;
    if (probe->resident) {
        increments_start(increments, probe, emitter.counter->kind, holds,
                         condition.uniform_guard && !needs_predicate);
        restore_predicate(&emitter);
    } else {
        count_in_memory(&emitter, holds);
    }
    restore_registers(&emitter);
    return NO_BRANCH;
}

void probes_write_detour(const Probes *probes, ProbeDetour detour, Writer *writer) {
    Emitter emitter = emitter_for(probes, detour.probe, writer);
    Condition condition = emitter.counter->condition;
    emitter.tested = true;
    writer_aim(writer, detour.branch, writer_position(writer));
    save_registers(&emitter);
    unsigned negation = emitter.counter->kind == COUNT_FAILED ? PREDICATE_NOT : 0;
    count_in_memory(&emitter, condition.uniform_guard ? PT : condition.guard ^ negation);
    restore_registers(&emitter);
    writer_aim(writer, writer_put_branch(writer, PT), detour.branch + 1);
}
