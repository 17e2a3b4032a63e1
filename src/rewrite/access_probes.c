#include "rewrite/access_emitter.h"

#include "rewrite/parameters.h"

static uint32_t always(Emitter *emitter) {
    return emit_branch(emitter, PT);
}

static const struct {
    uint32_t (*test)(Emitter *);
    void (*detour)(Emitter *);
} parts[] = {
    [ASK_SECTORS] = {sectors_test, sectors_detour},
    [ASK_LOCAL_SECTORS] = {local_sectors_test, local_sectors_detour},
    [ASK_BANKS] = {banks_test, banks_detour},
    [ASK_BULK_BYTES] = {always, bulk_bytes_detour},
    [ASK_SAMPLES] = {samples_test, samples_detour},
    [ASK_RECORD] = {record_test, record_detour},
    [ASK_START] = {always, lifetime_detour},
    [ASK_END] = {always, lifetime_detour},
};

static const Loans *loans_of(const AccessProbes *all, uint32_t probe) {
    return &BUFFER_ITEMS(&all->probes->placement->loans, Loans)[probe];
}

/* Whether one of the program's predicates says which lanes make the access. */
static bool is_one_predicate(Condition condition) {
    return !condition.test &&
           (condition.guard == PT || (condition.second == PT && !condition.uniform_guard));
}

static Emitter emitter_for(const AccessProbes *all, uint32_t index, Writer *writer) {
    const AccessProbe *probe = &BUFFER_ITEMS(&all->probes->plan->accesses, AccessProbe)[index];
    const Loans *loans = loans_of(all, index);
    Condition condition = probe->condition;
    const uint8_t *pairs = loans->detour.pairs;
    return (Emitter){.all = all,
                     .probe = probe,
                     .operand = &probe->operand,
                     .assembler = {.writer = writer, .scoreboard = loans->scoreboard},
                     .a = loans->test.pairs[0],
                     .value = pairs[0],
                     .place = pairs[1],
                     .x = pairs[2],
                     .y = pairs[3],
                     .on = !is_one_predicate(condition) ? loans->test.predicates[1]
                           : condition.guard == PT      ? condition.second
                                                        : condition.guard,
                     .p = loans->test.predicates[0],
                     .q = loans->detour.predicates[0],
                     .leader = loans->detour.predicates[1]};
}

void access_write_prologue(const AccessProbes *all, Writer *writer) {
    const Probes *probes = all->probes;
    if (probes->placement->threshold)
        writer_put(writer,
                   sass_uniform_load_parameter(probes->placement->threshold,
                                               probes->table.parameter_offset +
                                                   offsetof(AddedParameter, first_threshold)),
                   STALL_UNIFORM_TO_VECTOR);
}

static void evaluate_condition(Emitter *emitter) {
    Condition condition = emitter->probe->condition;
    if (is_one_predicate(condition))
        return;
    if (condition.test)
        emit(emitter, sass_query_address(emitter->on, (AddressWindow)(condition.test - TEST_GLOBAL),
                                         emitter->operand->address));
    emit(emitter, sass_and_predicates(emitter->on, condition.test ? emitter->on : PT,
                                      condition.second, condition.guard, condition.uniform_guard));
}

/* No other probe goes on without a lane that is on. A test for samples is too short to be worth
 * skipping, unless it is one of a generic access's, which mostly lies in one space. */
static void skip_if_all_are_off(Emitter *emitter) {
    const AccessProbe *probe = emitter->probe;
    bool goes_on =
        probe->question == ASK_SAMPLES ? !probe->condition.test : answers_without_lanes(probe);
    if (emitter->on != PT && !goes_on)
        emitter->exits[emitter->exit_count++] =
            emit_branch_on_vote(emitter, VOTE_ALL, NOT(emitter->on));
}

static void land_exits(Emitter *emitter) {
    for (uint32_t i = 0; i < emitter->exit_count; i++)
        emit_landing(emitter, emitter->exits[i]);
}

/* The instruction's operands are ready in time for it, but registers that it does not read may
 * still be on their way. */
static void lead_in(Writer *writer, const Loan *loan, unsigned least) {
    if (loan->spilled || loan->borrowed || least)
        writer_put(writer, sass_nop(), loan->spilled || loan->borrowed ? MAX_STALL : least);
}

AccessDetour access_write_test(const AccessProbes *all, uint32_t probe, Writer *writer) {
    Emitter emitter = emitter_for(all, probe, writer);
    const Loan *loan = &loans_of(all, probe)->test;
    const Instruction *instruction =
        &all->probes->plan->graph->program->sites[emitter.probe->site].instruction;
    writer_wait(writer, (unsigned)word_get(instruction->word, FIELD_WAIT_MASK));
    bool follows_another = probe && emitter.probe[-1].site == emitter.probe->site;
    lead_in(writer, loan, follows_another ? 0 : STALL_TO_MEMORY);
    loan_open(&emitter.assembler, loan, NULL);
    evaluate_condition(&emitter);
    skip_if_all_are_off(&emitter);
    AccessDetour detour = {.probe = probe};
    detour.branch = parts[emitter.probe->question].test(&emitter);
    detour.resume = assembler_label(&emitter.assembler);
    land_exits(&emitter);
    loan_close(&emitter.assembler, loan, NULL);
    return detour;
}

void access_write_detour(const AccessProbes *all, AccessDetour detour, Writer *writer) {
    Emitter emitter = emitter_for(all, detour.probe, writer);
    const Loans *loans = loans_of(all, detour.probe);
    emit_landing(&emitter, detour.branch);
    lead_in(writer, &loans->detour, 0);
    loan_open(&emitter.assembler, &loans->detour, &loans->test);
    parts[emitter.probe->question].detour(&emitter);
    land_exits(&emitter);
    loan_close(&emitter.assembler, &loans->detour, &loans->test);
    writer_aim(writer, emit_branch(&emitter, PT), detour.resume);
}
